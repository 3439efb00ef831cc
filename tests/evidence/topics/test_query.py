from datetime import date

import pytest

from guard.evidence.topics.query import TopicQuery, readings

YEAR = date.today().year


@pytest.mark.parametrize(
    ("text", "subject", "conditions"),
    [
        ("graph  neural networks?", "graph neural networks", {}),
        ("Books on decision making by Kahneman", "decision making", {"authors": ("Kahneman",), "wants_books": True}),
        ("papers by Kahneman and A. Tversky on risk", "risk", {"authors": ("Kahneman", "A. Tversky"), "wants_papers": True}),
        ("Daniel Kahneman's books", "", {"authors": ("Daniel Kahneman",), "wants_books": True}),
        ("works by van der Maaten et al.", "", {"authors": ("van der Maaten",)}),
        ("papers on diffusion models since 2020", "diffusion models", {"first_year": 2020, "wants_papers": True}),
        ("parsing by Manning, published before 2015", "parsing", {"authors": ("Manning",), "last_year": 2014}),
        ("parsing after 2010 and before 2015", "parsing", {"first_year": 2011, "last_year": 2014}),
        ("parsing between 2010 and 2015", "parsing", {"first_year": 2010, "last_year": 2015}),
        ("parsing 2015–2010", "parsing", {"first_year": 2010, "last_year": 2015}),
        ("parsing from 2019", "parsing", {"first_year": 2019, "last_year": 2019}),
        ("parsing from 2019 onwards", "parsing", {"first_year": 2019}),
        ("parsing in the last 3 years", "parsing", {"first_year": YEAR - 3}),
        ("three recent studies on sleep", "sleep", {"first_year": YEAR - 5}),
        ("key exchange papers", "key exchange", {"wants_papers": True}),
        ("a good linear algebra textbook", "linear algebra", {"wants_books": True}),
        ("books about the influenza of 1918", "the influenza of 1918", {"wants_books": True}),
        ("The Book of Why", "The Book of Why", {}),
        ("work stealing", "work stealing", {}),
    ],
)  # fmt: skip
def test_a_query_is_read(text, subject, conditions):
    assert readings(text)[0] == TopicQuery(subject, **conditions)


def test_words_after_by_may_be_the_subjects():
    assert [query.authors for query in readings("Learning by Doing")] == [("Doing",), ()]
    assert [query.authors for query in readings("sorting by reversals")] == [(), ("reversals",)]
    assert [query.authors for query in readings("papers on sorting by Knuth")] == [("Knuth",)]
