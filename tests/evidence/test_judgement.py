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
    finding = judge(Citation(RIGHT | {"authors": "Tom Mitchell", "venue": "Nature"}), Evidence([PAPER]))
    assert (finding.verdict, finding.correction) == ("mismatch", None)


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


def record(title, authors, venue=None, year=None, **rest):
    return Record(title=title, authors=tuple(filter(None, authors.split(", "))), venue=venue, year=year, **rest)


def paper(**change):
    return PAPER.model_copy(update=change)


POWER = record("The Power", "Rhonda Byrne", year=2010, type="book", ratings=20_000)
# Each is a right citation, beside the only record that a source has.
INNOCENT = {
    "a journal's version": ({"venue": "Journal of Field Ornithology", "year": "2022", "doi": "10.4086/b"}, PAPER),
    "the conference's version": ({"year": "2017"}, paper(venue="Machine Learning")),
    "a reprint": ({"venue": "Nature", "year": "1950"}, paper(venue="Journal of Classic Papers", year=1980)),
    "a newsletter's reprint": ({"venue": "ACM SIGPLAN Notices", "doi": "10.5555/a"}, PAPER),
    "the print year of proceedings": ({"venue": "NeurIPS", "year": "2020"}, paper(venue="NIPS")),
    "the year that it went online": ({"venue": "IEEE TPAMI", "year": "2017"}, paper(venue="TPAMI")),
    "an earlier revision": ({"venue": "arXiv", "year": "2018", "title": "Counting Herons from Moving Trains Cheaply"}, PREPRINT),
    "an earlier revision's authors": ({"venue": "arXiv", "year": "2018", "authors": "Ada Marlowe, Leo Breiman"}, PREPRINT),
    "an earlier edition": ({"venue": "Springer", "year": "1995"}, paper(venue="Springer", type="book", source="Crossref")),
    "a workshop's version": ({"venue": "ICLR Workshop on Birds"}, PAPER),
    "a book's review": ({"venue": "MIT Press", "authors": "Ada Marlowe"}, paper(venue="Nature", authors=("Tom Mitchell",))),
    "a namesake": ({"title": "The Power", "authors": "Naomi Alderman", "venue": None, "year": "2016"}, POWER),
    "a co-author's namesake": (
        {"title": "Deep learning", "authors": "Yann LeCun, Yoshua Bengio, Geoffrey Hinton", "venue": "Nature", "year": "2015"},
        record("Deep Learning", "Ian Goodfellow, Yoshua Bengio, Aaron Courville", year=2015),
    ),
    "a namesake in the same journal": (
        {"title": "Acute myeloid leukaemia", "authors": "Elihu Estey", "venue": "The Lancet", "year": "2006"},
        record("Acute myeloid leukaemia", "Nicholas Short", "Lancet", 2018),
    ),
    "a reprint in the same journal": ({"venue": "CACM", "year": "2024", "doi": "10.1145/9"}, paper(venue="CACM", doi=None)),
    "an erratum": ({"title": f"Erratum: {PAPER.title}", "year": "2023"}, PAPER),
    "a gloss in brackets": ({"title": f"{PAPER.title} (CHMT)"}, paper(source="dblp")),
    "a folded name": ({"authors": "Lowe, D."}, paper(authors=("G. LoweDavid",)).tidied()),
    "part II": ({"title": f"{PAPER.title}. II"}, paper(title=f"{PAPER.title}. I")),
    "a cut author list": ({}, paper(authors=AUTHORS[:1], source="Crossref")),
    "a cut title": ({}, paper(title="Counting Herons from a Moving")),
    "a title without its subtitle": ({"title": f"{PAPER.title}: A Study"}, paper(source="Crossref")),
    "a list of titles": ({"venue": "CVPR", "year": "2018"}, paper(authors=())),
    "a record that a program made": ({"year": "2012"}, paper(source="Semantic Scholar")),
    "JSTOR's DOI": ({"venue": "Nature", "doi": "10.2307/1234"}, paper(venue="Nature", doi="10.1038/a")),
}  # fmt: skip


@pytest.mark.parametrize("name", INNOCENT)
def test_what_something_else_explains_is_not_accused(name):
    change, known = INNOCENT[name]
    finding = judge(Citation({field: value for field, value in (RIGHT | change).items() if value}), Evidence([known]))
    assert (finding.severity, finding.correction, finding.expected) == (None, None, {})


def test_a_record_that_differs_is_shown_in_the_reason():
    finding = judge(Citation(RIGHT | {"venue": "Journal of Field Ornithology", "year": "2022"}), Evidence([PAPER]))
    assert (finding.verdict, finding.disputed) == ("verified", {"venue": "ICML", "year": "2019"})
    assert "Not compared: venue, year." in finding.reason and "the venue “ICML” and the year “2019”" in finding.reason


def test_a_journals_version_is_ruled_out_by_a_whole_volume_that_lacks_it():
    evidence = Evidence([PAPER], should_hold=["the catalogue"], has_whole_volume=True)
    assert judge(Citation(RIGHT | {"venue": "JMLR"}), evidence).expected == {"venue": "ICML"}


@pytest.mark.parametrize(
    ("change", "severity"),
    [
        ({"title": "Counting Herosn from a Moving Train"}, "slip"),
        ({"authors": "Ada Marlowe, Philip Wadler"}, "slip"),
        ({"authors": "Ada Marlowe, Leo Brieman, Philip Wadler"}, "slip"),
        ({"authors": "Leo Breiman, Philip Wadler"}, "error"),
        ({"authors": "Ada Marlowe, Tom Mitchell, Philip Wadler"}, "error"),
        ({"year": "2020"}, "error"),
        ({"venue": "ICLR"}, "error"),
        ({"doi": "10.5555/b"}, "error"),
        ({"authors": "Tom Mitchell"}, "fabricated"),
    ],
)
def test_severity(change, severity):
    finding = judge(Citation(RIGHT | change), Evidence([PAPER]))
    [(field, written)] = change.items()
    assert finding.severity == severity and finding.expected[field] != written


@pytest.mark.parametrize(
    ("doi", "wrong"), [("10.99997/x", ["doi"]), ("10.5555/3295222.3295349", []), ("10.5281/zenodo.1", [])]
)
def test_a_venue_that_gives_no_dois_has_only_the_dois_of_copies(doi, wrong):
    assert outcome({"venue": "ICLR", "doi": doi}, [paper(venue="ICLR", doi=None)])[1] == wrong


@pytest.mark.parametrize(
    ("change", "records", "corrected"),
    [
        ({"year": "2016"}, [PAPER], ["year"]),
        ({"year": "2016"}, [paper(source="OpenAlex")], []),
        ({"title": "Counting Herosn from a Moving Train"}, [PAPER], []),
        ({"title": "Counting Herosn from a Moving Train"}, [PAPER, paper(source="dblp")], ["title"]),
        ({"title": "Counting Egrets from a Moving Train"}, [PAPER], []),
        ({"title": "Counting Egrets from a Moving Train", "doi": "10.5555/a"}, [PAPER], ["title"]),
        ({"venue": "ICLR", "year": "2018"}, [PAPER], ["venue", "year"]),
        ({"venue": "ICLR", "year": "2018"}, [PAPER, paper(venue="JMLR", year=2021, doi=None)], []),
        ({"venue": "ICLR", "authors": "Tom Mitchell"}, [PAPER], []),
    ],
)
def test_rewriting_takes_more_than_accusing(change, records, corrected):
    finding = judge(Citation(RIGHT | change), Evidence(records))
    assert (finding.verdict, list(finding.correction.values if finding.correction else [])) == ("mismatch", corrected)


def test_training_labels_know_the_version_that_was_asked_for():
    book = record("Dune", "Frank Herbert", year=1965, type="book")
    citation = Citation({"title": "Dune", "authors": "Isaac Asimov", "year": "1984"})
    assert judge(citation, Evidence([book])).statuses == {}
    assert list(judge(citation, Evidence(meant=book)).statuses.values()) == ["correct", "wrong", "wrong"]


@pytest.mark.parametrize("is_article_known", [False, True])
def test_a_namesakes_doi_is_the_fault_and_not_the_authors(is_article_known):
    article = record("Deep learning", "Yann LeCun, Geoffrey Hinton", "Nature", 2015)
    talk = record("Deep learning", "Ruslan Salakhutdinov", "KDD", 2014, doi="10.1145/2623330.2630809")
    written = {
        "title": "Deep learning",
        "authors": "LeCun and Hinton",
        "venue": "Nature",
        "year": "2015",
        "doi": talk.doi,
    }
    assert outcome(written, [talk, article] if is_article_known else [talk]) == ("mismatch", ["doi"])


def test_a_volume_of_its_own_may_be_a_second_publication():
    known = paper(venue="British Medical Journal", doi=None)
    assert outcome({"venue": "Journal of Clinical Epidemiology"}, [known]) == ("mismatch", ["venue"])
    assert outcome({"venue": "Journal of Clinical Epidemiology"}, [known], details={"volume": "134"}) == (
        "verified",
        [],
    )


def test_a_video_of_a_papers_name_is_not_the_paper():
    assert outcome({"authors": "Tom Mitchell", "venue": None}, kind="other") == ("unchecked", [])


def test_another_works_arxiv_id_does_not_date_the_entry():
    preprint = {"venue": "arXiv", "year": "2018"}
    assert outcome(preprint, [PREPRINT], arxiv="10.48550/arxiv.2311.00002") == ("mismatch", ["venue"])
