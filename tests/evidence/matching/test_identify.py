from guard.evidence.citation import Citation, Evidence
from guard.evidence.judgement import judge
from guard.evidence.records import Record


def test_authors_choose_between_works_with_one_title():
    book = Record(title="Deep Learning", authors=("Ian Goodfellow",), year=2016)
    article = Record(title="Deep learning", authors=("Yann LeCun", "Geoffrey Hinton"), year=2015)
    citation = Citation({"title": "Deep Learning", "authors": "LeCun, Y.", "year": "2016"})
    assert judge(citation, Evidence([book, article])).record == article
