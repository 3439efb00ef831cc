import pytest

from guard.evidence.citation import Citation, Evidence
from guard.evidence.judgement import judge
from guard.evidence.records import Record

AUTHORS = ("Ada Marlowe", "Leo Breiman", "Philip Wadler")
PAPER = Record(title="Counting Herons from a Moving Train", authors=AUTHORS, venue="ICML", year=2019, doi="10.5555/a")
PREPRINT = PAPER.model_copy(update={"venue": "arXiv", "year": 2018, "doi": None, "arxiv": "1811.00001"})
RIGHT = {"title": PAPER.title, "authors": ", ".join(AUTHORS), "venue": "ICML", "year": "2019"}


def outcome(change, records=(PAPER,), **details):
    values = {name: value for name, value in (RIGHT | change).items() if value}
    finding = judge(Citation(values, **details), Evidence(records=list(records)))
    return finding.verdict, [name for name, status in finding.statuses.items() if status == "wrong"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ("verified", [])),
        ({"title": "Counting Egrets from a Moving Train"}, ("mismatch", ["title"])),
        ({"title": "Counting Egrets from a Moving Train", "venue": "ICLR", "year": "2021"}, ("unchecked", [])),
        ({"title": "Counting Egrets from a Moving Train", "authors": "Tom Mitchell"}, ("unchecked", [])),
        ({"title": "A Different Subject Altogether", "doi": "10.5555/a"}, ("mismatch", ["title"])),
        (
            {"title": "A Different Subject Altogether", "authors": "Tom Mitchell", "doi": "10.5555/a"},
            ("mismatch", ["doi"]),
        ),
        ({"authors": "Tom Mitchell"}, ("mismatch", ["authors"])),
        ({"authors": None}, ("unchecked", [])),
        ({"authors": "The Heron Team"}, ("unchecked", [])),
        ({"venue": None, "year": "2018"}, ("verified", [])),
        ({"venue": "arXiv", "year": "2018", "authors": "Ada Marlowe, Leo Breiman"}, ("unchecked", [])),
        ({"venue": "Journal of ICML", "year": "2018"}, ("verified", [])),
        ({"title": "Unknown to Every Source", "year": "2099"}, ("mismatch", ["year"])),
    ],
)
def test_verdicts(change, expected):
    assert outcome(change) == expected


def test_a_title_without_authors_does_not_verify():
    assert outcome({}, [PAPER.model_copy(update={"authors": ()})]) == ("unchecked", [])


def test_a_short_title_may_be_another_works():
    namesake = PAPER.model_copy(update={"title": "Herons"})
    assert outcome({"title": "Herons", "authors": "Tom Mitchell", "venue": "Nature"}, [namesake]) == ("unchecked", [])


def test_one_author_in_common_does_not_make_a_namesake_the_same_work():
    namesake = PAPER.model_copy(update={"title": "Herons"})
    change = {"title": "Herons", "authors": "Tom Mitchell, Leo Breiman, Jimmy Ba", "venue": "Nature", "year": "2015"}
    assert outcome(change, [namesake]) == ("unchecked", [])


def test_a_title_alone_convicts_but_does_not_license_a_correction():
    finding = judge(Citation(RIGHT | {"authors": "Tom Mitchell", "venue": "Nature", "year": "2001"}), Evidence([PAPER]))
    assert (finding.verdict, finding.correctable) == ("mismatch", False)


def test_a_preprint_may_carry_the_year_of_a_late_revision():
    published = PAPER.model_copy(update={"arxiv": PREPRINT.arxiv})
    assert outcome({"venue": None, "year": "2025"}, [published], arxiv="10.48550/arxiv.1811.00001") == ("verified", [])


def test_a_wrong_eprint_is_not_the_fault_of_a_right_venue():
    assert outcome({}, [PAPER, PREPRINT], arxiv="10.48550/arxiv.1811.00002") == ("mismatch", [])


def test_a_book_may_be_a_later_edition_but_not_an_earlier_one():
    book = PAPER.model_copy(update={"type": "book", "venue": None})
    assert [outcome({"venue": "Penguin", "year": year}, [book], kind="book")[0] for year in ("2024", "2001")] == [
        "verified",
        "mismatch",
    ]


def test_an_arxiv_id_must_be_the_works_own_and_fit_the_year():
    preprint = {"venue": "arXiv", "year": "2018"}
    assert outcome(preprint, [PREPRINT], arxiv="10.48550/arxiv.1811.00002") == ("mismatch", ["venue"])
    assert outcome(preprint, [], arxiv="10.48550/arxiv.2311.00002") == ("mismatch", ["year"])
    assert outcome(preprint, [], arxiv="10.48550/arxiv.1813.00002") == ("mismatch", ["venue"])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"year": "2018"}, {"year": "2019"}),
        ({"venue": "ICLR", "year": "2018"}, {"venue": "ICML", "year": "2019"}),
        ({"venue": "arXiv", "year": "2015"}, {"year": "2018"}),
    ],
)
def test_corrections_come_from_one_version(change, expected):
    assert judge(Citation(RIGHT | change), Evidence(records=[PREPRINT, PAPER])).expected == expected
