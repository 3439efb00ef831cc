import pytest

from guard.evidence.citation import Citation, Evidence
from guard.evidence.judgement import judge
from guard.evidence.records import Record

VALUES = {"title": "Counting Herons from a Moving Train", "authors": "Ada Marlowe and Leo Fenn", "year": "2019"}
WORK = {"title": VALUES["title"], "authors": ("Ada Marlowe", "Leo Fenn"), "year": 2019, "source": "Crossref"}
PAPER = Record(**WORK, venue="Journal of Birds", volume="12", issue="3-4", pages="189-198", pmid=31000001, doi="10.1111/heron")  # fmt: skip
BOOK = Record(**WORK, type="book", publisher=("Springer", "MIT Press"), isbn="9780262035613")
OTHER = Record(title="Voles in Peat", authors=("Bo Quill",), pmid="9500320", isbn="0226458083", source="Crossref")


def judged(details, record=PAPER, others=(), **changes):
    values = VALUES | {"venue": record.venue} | changes
    citation = Citation({name: value for name, value in values.items() if value}, details=details)
    return judge(citation, Evidence([record, *others]))


def statuses(finding):
    return [detail.status for detail in finding.details.values()]


@pytest.mark.parametrize(
    ("written", "changes", "status"),
    [
        ("189--98", {}, "correct"),
        ("193", {}, "correct"),
        ("189-199", {}, "correct"),
        ("189-204", {}, "unknown"),
        ("1-10", {}, "unknown"),
        ("289-298", {}, "wrong"),
        ("188-198", {}, "wrong"),
        ("204", {}, "wrong"),
        ("189-989", {}, "wrong"),
        ("198-189", {"pages": None}, "wrong"),
        ("041101-4", {"pages": None}, "unknown"),
        ("58", {"pages": "58:1-58:38"}, "correct"),
        ("59:1--59:38", {"pages": "58:1-58:38"}, "wrong"),
        ("e1003", {"pages": "e1003"}, "correct"),
        ("e1004", {"pages": "e1003"}, "wrong"),
        ("696-701", {"pages": "e124"}, "wrong"),
        ("696-701", {"pages": "e124", "year": 2005, "print_year": 2019}, "unknown"),
        ("7-9", {"pages": "550"}, "unknown"),
        ("S45-S46", {}, "unknown"),
        ("4S-9S", {"pages": "S4-9"}, "correct"),
        ("50", {"issue": "50"}, "unknown"),
        ("40", {"pages": "240", "type": "book"}, "unknown"),
        ("1-12", {"pages": "061102"}, "unknown"),
        ("388-408", {"pages": "169412"}, "wrong"),
        ("388-408", {"pages": "btz682", "volume": None}, "unknown"),
        ("189-198", {"pages": "1-1", "volume": None}, "unknown"),
        ("4700-4708", {"pages": "2261-2269", "venue": "CVPR"}, "unknown"),
        ("4700-4738", {"pages": "2261-2269", "venue": "CVPR"}, "wrong"),
        ("4700-4708", {"pages": "2261-2269", "venue": "EMNLP"}, "wrong"),
        ("289-298", {"source": "Semantic Scholar"}, "unknown"),
    ],
)
def test_pages(written, changes, status):
    finding = judged({"pages": written}, PAPER.model_copy(update=changes))
    assert (statuses(finding), finding.verdict) == ([status], "mismatch" if status == "wrong" else "verified")


@pytest.mark.parametrize(
    ("name", "written", "record", "status"),
    [
        ("volume", "B12", PAPER, "correct"),
        ("volume", "2019", PAPER, "unknown"),
        ("volume", "21", PAPER, "wrong"),
        ("volume", "1", PAPER.model_copy(update={"venue": "ICML"}), "unknown"),
        ("volume", "2", PAPER.model_copy(update={"year": 1905, "print_year": 2019}), "unknown"),
        ("issue", "4", PAPER, "correct"),
        ("issue", "0", PAPER.model_copy(update={"issue": "3"}), "unknown"),
        ("issue", "12", PAPER.model_copy(update={"issue": "1"}), "unknown"),
        ("issue", "Suppl 3", PAPER.model_copy(update={"issue": "3"}), "unknown"),
        ("issue", "1", PAPER.model_copy(update={"issue": "3", "pages": "550"}), "unknown"),
        ("issue", "550", PAPER.model_copy(update={"issue": "3", "pages": "550"}), "unknown"),
        ("pmid", "PMC9500320", PAPER, "unknown"),
        ("issue", "7", PAPER.model_copy(update={"issue": "3"}), "wrong"),
        ("pmid", "31000001", PAPER, "correct"),
        ("pmid", "99999999", PAPER, "wrong"),
        ("url", "https://pubmed.ncbi.nlm.nih.gov/31000001/", PAPER, "correct"),
        ("url", "https://pubmed.ncbi.nlm.nih.gov/9500320/", PAPER, "wrong"),
        ("url", "https://doi.org/10.1111/egret", PAPER, "wrong"),
        ("url", "https://doi.org/10.2307/12345", PAPER, "unknown"),
        ("url", "https://aclanthology.org/N19-1423.pdf", PAPER, "unknown"),
        ("url", "https://aclanthology.org/P02-1040", PAPER, "wrong"),
        ("url", "https://aclanthology.org/N19-1423", PAPER.model_copy(update={"doi": "10.18653/v1/n19-1423"}), "correct"),
        ("url", "https://aclanthology.org/N19-1424", PAPER.model_copy(update={"doi": "10.18653/v1/n19-1423"}), "wrong"),
        ("publisher", "Elsevier", PAPER.model_copy(update={"publisher": "Wiley"}), "unknown"),
        ("publisher", "Kluwer Academic", BOOK, "correct"),
        ("publisher", "Allen Lane", BOOK, "unknown"),
        ("publisher", "Heron House", BOOK, "unknown"),
        ("publisher", "Yale University Press", BOOK, "wrong"),
        ("publisher", "Yale University Press", BOOK.model_copy(update={"publisher": "De Gruyter"}), "unknown"),
        ("isbn", "0-262-03561-8", BOOK, "correct"),
        ("isbn", "978-0-374-27563-1", BOOK, "unknown"),
        ("isbn", "978-0-226-45808-3", BOOK, "wrong"),
        ("isbn", "978-0-226-45808-3", PAPER, "unknown"),
        ("isbn", "978-0-262-03561-4", PAPER, "wrong"),
        ("isbn", "0899-7667 (Print)", PAPER, "unknown"),
    ],
)  # fmt: skip
def test_other_details(name, written, record, status):
    assert statuses(judged({name: written}, record, [OTHER])) == [status]


@pytest.mark.parametrize("changes", [{"year": "2024"}, {"venue": "Heron Letters Abstracts"}, {"venue": "arXiv"}])
def test_another_printing_has_its_own_place(changes):
    finding = judged({"volume": "40", "pages": "7001-7030"}, **changes)
    assert (statuses(finding), finding.accuses) == (["unknown"] * 2, False)


def test_another_edition_has_its_own_publisher():
    assert statuses(judged({"publisher": "Yale University Press"}, BOOK, year="2023")) == ["unknown"]


def test_a_detail_that_may_be_misread_is_only_disputed():
    values = VALUES | {"venue": PAPER.venue}
    citation = Citation(values, details={"volume": "21"}, unclear_details=frozenset(["volume"]))
    finding = judge(citation, Evidence([PAPER]))
    assert (finding.verdict, finding.correction, finding.details["volume"].disputed) == ("verified", None, "12")
    assert finding.reason.endswith("has the volume “12”.")


def test_what_is_mended():
    invented = {"volume": "412", "pages": "9001-9020", "pmid": "99999999"}
    assert judged(invented).correction.details == {
        "volume": ("412", "12"),
        "pages": ("9001-9020", "189-198"),
        "pmid": ("99999999", "31000001"),
    }
    rival = PAPER.model_copy(update={"pages": "301-310", "source": "dblp"})
    assert list(judged(invented, others=[rival]).correction.details) == ["pmid"]
    by_openalex = judged(invented, PAPER.model_copy(update={"source": "OpenAlex"}))
    assert (by_openalex.severity, by_openalex.correction) == ("error", None)
    assert judged({"pages": "300"}).correction is None
    # The record may have the typo, unless an identifier ties the entry to it.
    slip = judged({"pages": "188-198"})
    assert (slip.severity, slip.correction) == ("slip", None)
    assert judged({"pages": "188-198"}, doi=PAPER.doi).correction.details == {"pages": ("188-198", "189-198")}


def test_what_may_be_a_second_part_is_mended_only_with_an_identifier():
    record, later = PAPER.model_copy(update={"issue": "3"}), {"volume": "12", "issue": "4", "pages": "623-656"}
    assert judged(later, record).correction is None
    assert list(judged(later, record, doi=PAPER.doi).correction.details) == ["issue", "pages"]


def test_a_publisher_is_mended_only_with_an_isbn():
    book, wrong = BOOK.model_copy(update={"publisher": "Springer", "doi": PAPER.doi}), {"publisher": "Wiley"}
    assert judged(wrong, book, doi=book.doi).correction is None
    assert judged(wrong | {"isbn": book.isbn}, book).correction.details == {"publisher": ("Wiley", "Springer")}


@pytest.mark.parametrize(
    ("written", "volume", "venue"),
    [
        ("ApJ", "12", "The Astrophysical Journal"),
        ("A&A", "12", "Astronomy & Astrophysics"),
        ("Nucl. Phys.", "B12", "Nuclear Physics B"),
    ],
)
def test_physicists_names_for_their_journals(written, volume, venue):
    record = PAPER.model_copy(update={"venue": venue})
    assert judged({"volume": volume, "pages": "189"}, record, title=None, venue=written).verdict == "verified"


def test_a_pmid_of_another_work_needs_no_record_of_this_one():
    finding = judge(Citation(VALUES, details={"pmid": "9500320"}), Evidence([OTHER]))
    assert (finding.verdict, finding.reason) == ("mismatch", "The PMID belongs to another work, “Voles in Peat”.")


@pytest.mark.parametrize(
    ("written", "recorded", "verdict"),
    [
        ("Leo Fenn et al.", ("Ada Marlowe", "Leo Fenn", "Bo Quill"), "mismatch"),
        ("Ada Marlowe, Bo Quill and Leo Fenn", ("Ada Marlowe", "Leo Fenn", "Bo Quill"), "verified"),
        ("Ada Marlowe, Bo Quill and Leo Fenn", ("Leo Fenn", "Ada Marlowe", "Bo Quill"), "verified"),
    ],
)
def test_the_first_author_must_be_first_unless_the_record_is_sorted(written, recorded, verdict):
    finding = judged({}, PAPER.model_copy(update={"authors": recorded}), authors=written)
    assert (finding.verdict, finding.correction) == (verdict, None)


@pytest.mark.parametrize(
    ("changes", "page", "verdict"),
    [
        ({}, "189", "verified"),
        ({"year": "2009"}, "189", "mismatch"),
        ({}, "289", "unchecked"),
        ({"authors": "B. Quill"}, "189", "unchecked"),
        ({"venue": "J. Voles"}, "189", "unchecked"),
    ],
)
def test_an_entry_without_a_title_is_found_by_its_place(changes, page, verdict):
    finding = judged({"volume": "12", "pages": page}, **{"title": None, "venue": "J. Birds"} | changes)
    assert finding.verdict == verdict
    assert finding.reason.startswith("No title" if verdict == "unchecked" else "Its volume and page are those of “Co")
