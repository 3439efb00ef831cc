import csv
import io

import pytest

from tests.helpers.mock_services import semanticscholar_paper
from tests.helpers.reports import wrong_fields
from tests.helpers.works import ESSAY, TALK, TRIAL, entry


def row(work=TRIAL, nature="Retraction", date="1/29/2021 0:00", reason="+Unreliable Results;"):
    return {
        "Record ID": "1",
        "Title": work["title"],
        "Journal": work["venue"],
        "Author": ";".join(work["authors"]),
        "RetractionDate": date,
        "RetractionDOI": "10.5555/notice",
        "OriginalPaperDate": f"3/4/{work['year']} 0:00",
        "OriginalPaperDOI": work.get("doi", "unavailable").upper(),
        "OriginalPaperPubMedID": f"{work.get('pmid', 0)}.0",
        "RetractionNature": nature,
        "Reason": reason,
        "Notes": "Said by the editor,\n“twice”",
        "": "",
    }


def table(*rows, delimiter=","):
    writer = csv.DictWriter(text := io.StringIO(), list(row()), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


@pytest.fixture
def add(citeprobe, tmp_path):
    def call(content):
        (tmp_path / "list.csv").write_bytes(content)
        return citeprobe("catalog", "add", "list.csv")

    return call


def notices(check, *entries):
    return [reference["notice"] for reference in check("".join(entries), "draft.bib").references]


def test_the_download_makes_a_retraction_known_offline_by_doi_pmid_or_title(citeprobe, check, services):
    services.scripted["files"] = [(200, {}, table(row())), (200, {}, "<!DOCTYPE html><title>Sign in</title>")]
    command = ["catalog", "add", "retractions", "--retractions-url", f"{services.url}/files/list"]
    assert citeprobe(*command).out == "retractions: 1 record\n"
    assert "web page in place of" in citeprobe(*command).err
    entries = entry(TRIAL), entry(TRIAL, journal=""), entry(TRIAL, "doi", title=""), entry(TRIAL, "pmid", title="")
    assert notices(check, *entries) == ["retraction"] * 4


@pytest.mark.parametrize(
    ("rows", "notice"),
    [
        ([row(nature="Correction")], None),
        ([row(nature="Reinstatement", date="10/2/2021 0:00"), row(date="9/2/2021 0:00")], None),
        ([row(nature="Reinstatement"), row(date="2022-01-01")], "retraction"),
        ([row(), row(nature="Correction", date="1/1/2023 0:00")], "retraction"),
        ([row(nature="Expression of concern")], "expression of concern"),
        ([row(), row(nature="Expression of concern")], "retraction"),
    ],
)
def test_all_of_a_papers_rows_are_weighed_by_their_dates(add, check, rows, notice):
    add(table(row(ESSAY), *rows))
    assert notices(check, entry(TRIAL, "doi")) == [notice]


def test_a_retracted_copy_says_nothing_against_its_original(add, check):
    twin = ESSAY | {"doi": "10.5555/twin"}
    add(table(row(), row(twin, reason="+Duplicate Publication through Error by Journal/Publisher;")))
    originals = [
        entry(TRIAL, journal="Choral Review"),
        entry(TRIAL, author="Ines Prado"),
        entry(TRIAL, doi="10.5555/original"),
        entry(TRIAL, year=2012),
        entry(twin),
    ]
    assert notices(check, *originals, entry(twin, "doi")) == [None] * 5 + ["retraction"]


def test_a_row_accuses_no_field_and_rewrites_nothing(add, check, tmp_path):
    add(table(row()))
    text = entry(TRIAL, "doi", author="Ada Marlowe and Ines Prado", year=1999, journal="Nature", pmid="5")
    text += entry(ESSAY, doi=TRIAL["doi"])
    first, second = check(text, "draft.bib", "--fix").references
    assert (first["retracted"], wrong_fields(first), first["details"]["pmid"]["status"]) == (True, [], "unknown")
    assert (second["verdict"], second["retracted"], (tmp_path / "draft.bib").read_text()) == ("unchecked", False, text)


def test_a_row_is_found_by_the_doi_that_another_source_brings(add, add_records, check, services, unpaced):
    talk = TALK | {"doi": "10.5555/talk"}
    add(table(row(TRIAL | {"title": "Saltwater gargles in hoarse choristers"}), row(talk | {"venue": "Robot Days"})))
    add_records([TRIAL])
    services.held["semanticscholar"] = [semanticscholar_paper(talk)]
    result = check(entry(TRIAL) + entry(TALK), "draft.bib", services=services)
    assert [reference["retracted"] for reference in result.references] == [True, True]


def test_a_search_offers_neither_a_row_nor_the_work_that_it_retracts(add, add_records, citeprobe):
    add_records([TRIAL])
    assert citeprobe("search", "--offline", "gargling choristers").code == 0
    add(table(row(), row(ESSAY, nature="Expression of concern")))
    topics = "gargling choristers", "tolls and ferries", "by Tobias Fenn"
    assert [citeprobe("search", "--offline", topic).code for topic in topics] == [1] * 3


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + table(row()).replace(b"twice", b"\xe9") + b"\r\n,,,\r\n",
        b"Exported today\n\n" + table(row(), delimiter=";").replace(b"RetractionNature", b"retraction nature"),
    ],
    ids=["marked", "from a spreadsheet"],
)
def test_the_list_is_read_as_people_save_it(add, check, content):
    assert (add(content).out, notices(check, entry(TRIAL))) == ("list.csv: 1 record\n", ["retraction"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Title,Author\nHerons,Marlowe\n", "The only CSV that a catalogue takes is Retraction Watch's"),
        (table(row()) + b"2,Cut", "line 4: the row is cut short"),
        (table(row(), row(nature="Reinstatement", date="29/1/2022")), "line 5: “29/1/2022” should be a date"),
    ],
    ids=["another table", "cut short", "date"],
)
def test_a_faulty_list_is_refused(add, content, message):
    result = add(content)
    assert (result.code, message in result.err) == (2, True)
