"""Which service is asked about what, and in which order."""

import sqlite3
import threading

import pytest

from guard.evidence.sources.crossref import CrossrefWork
from guard.evidence.sources.datacite import DataCiteWork
from guard.evidence.sources.openalex import OpenAlexWork
from tests.helpers.mock_services import (
    crossref_item,
    datacite_entry,
    europepmc_result,
    openalex_work,
    openlibrary_doc,
    semanticscholar_paper,
)
from tests.helpers.works import BOOK, ESSAY, ISBN_13, TALK, TRIAL, entry

BIBLIO = {"volume": "12", "issue": "3", "first_page": "189", "last_page": "198"}
AT_PLACE = {
    "crossref": crossref_item(TRIAL, volume="12", issue="3", page="189-198"),
    "europepmc": europepmc_result(TRIAL),
    "openalex": openalex_work(TRIAL, biblio=BIBLIO),
}


def order(services):
    return " ".join(dict.fromkeys(request["service"] for request in services.requests))


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (entry(TRIAL), "europepmc crossref semanticscholar openalex"),
        (entry(ESSAY), "crossref europepmc semanticscholar openalex"),
        (entry(BOOK, kind="book"), "openlibrary crossref openalex"),
        (entry(TALK, booktitle="CVPR", journal=""), "crossref semanticscholar openalex"),
        (entry(TALK, journal="NeurIPS"), "semanticscholar crossref openalex"),
        (entry(TALK), "semanticscholar openalex crossref"),
        (entry(ESSAY, kind="phdthesis"), ""),
    ],
    ids=range(7),
)
def test_the_likeliest_service_is_searched_first(online, services, text, asked):
    online(text)
    assert order(services) == asked


def test_only_the_chosen_services_are_asked(online, citeprobe, services, monkeypatch):
    online(entry(TRIAL, "doi"), "--services", "EuropePMC, doi")
    assert order(services) == "europepmc doi"
    assert "should be one or more of crossref, " in citeprobe("check", "--services", "pubmed", "draft.bib").err
    monkeypatch.setenv("CITEPROBE_SERVICES", "crossref")
    assert "Add openalex to --services" in citeprobe("catalog", "add", "cited", *services.options).err


def test_different_services_work_at_the_same_time(online, services):
    names = ["crossref", "europepmc", "openlibrary", "semanticscholar"]
    services.held |= {
        "crossref": [crossref_item(ESSAY | {"doi": "10.5555/essay"})],
        "europepmc": [europepmc_result(TRIAL | {"doi": None})],
        "openlibrary": [openlibrary_doc(BOOK)],
        "semanticscholar": [semanticscholar_paper(TALK)],
    }
    # None answers until all four have been asked.
    services.before_answering = dict.fromkeys(names, threading.Barrier(len(names), timeout=10).wait)
    assert online(entry(ESSAY) + entry(TRIAL) + entry(BOOK, kind="book") + entry(TALK)).verdicts == ["verified"] * 4


def test_the_ration_goes_to_the_first_entry_even_if_the_second_is_ready_sooner(online, services):
    asked_last = threading.Event()
    services.before_answering = {"openlibrary": lambda: asked_last.wait(10), "semanticscholar": asked_last.set}
    services.scripted["openalex"] = [(200, {"x-ratelimit-remaining": "0"}, {"results": [openalex_work(BOOK)]})]
    assert online(entry(BOOK, kind="book") + entry(TALK)).verdicts == ["verified", "unchecked"]


def test_a_failed_search_is_not_reported_when_another_service_confirms_the_work(online, services):
    services.scripted["semanticscholar"], services.held["openalex"] = [(503, {}, "")] * 3, [openalex_work(TALK)]
    result = online(entry(TALK))
    assert (result.verdicts, result.code) == (["verified"], 0)


def test_an_outage_after_openalexs_miss_still_holds_back_the_verdict(online, services):
    services.scripted["crossref"] = [(503, {}, "")] * 3
    assert online(entry(TALK)).verdicts == ["unchecked"]


@pytest.mark.parametrize("name", AT_PLACE)
def test_an_entry_without_a_title_is_found_by_its_journal_volume_and_page(check, services, unpaced, name):
    services.held[name] = [AT_PLACE[name]]
    lines = ["Clin. Field Notes 12, 189", "Clin. Field Notes 12, 500", "Phys. Rev. Lett. 12, 189"]
    text = "".join(f"[{number}] A. Marlowe, {line} (2019).\n" for number, line in enumerate(lines, start=1))
    result = check(text, services=services)
    assert result.verdicts == ["verified", "unchecked", "unchecked"]
    assert result.references[0]["record"]["title"] == TRIAL["title"]


@pytest.mark.parametrize("name", ["volume", "pmid"])
def test_a_detail_that_the_catalogue_cannot_compare_is_searched_for(online, services, add_records, name):
    add_records([{key: TRIAL[key] for key in ("title", "authors", "venue", "year")}])
    services.held["europepmc"] = [AT_PLACE["europepmc"]]
    assert (online(entry(TRIAL)).verdicts, services.requests) == (["verified"], [])
    assert online(entry(TRIAL, **{name: "412"})).references[0]["details"][name]["expected"] == TRIAL[name]


def test_each_service_gives_the_details_that_it_has():
    published = {"source": {"display_name": "Notes", "host_organization_name": "Heron Press"}}
    pmid = {"pmid": "https://pubmed.ncbi.nlm.nih.gov/31000001"}
    deposited = datacite_entry(TRIAL, TRIAL["doi"])
    deposited["attributes"] |= {"publisher": "Zenodo", "container": {"volume": "12", "firstPage": "189"}}
    works = [
        CrossrefWork.model_validate(
            crossref_item(TRIAL, publisher="Heron", ISBN=[ISBN_13], **{"article-number": "e7"})
        ),
        OpenAlexWork.model_validate(openalex_work(TRIAL, biblio=BIBLIO, ids=pmid, primary_location=published)),
        DataCiteWork.model_validate(deposited),
    ]
    details = {"volume", "issue", "pages", "pmid", "publisher", "isbn"}
    assert [work.record().model_dump(include=details, exclude_none=True) for work in works] == [
        {"pages": "e7", "publisher": "Heron", "isbn": (ISBN_13,)},
        {"volume": "12", "issue": "3", "pages": "189-198", "pmid": "31000001", "publisher": ("Heron Press",)},
        {"volume": "12", "pages": "189", "publisher": "Zenodo"},
    ]


def test_an_answer_that_the_release_cached_is_used(online, services, tmp_path):
    answer = '[{"title": "Tolls and Ferries of the Scheldt", "authors": ["Tobias Fenn"], "doi": "10.5555/essay"}]'
    cache = sqlite3.connect(tmp_path / "cache", isolation_level=None)
    cache.executescript("PRAGMA user_version = 1; CREATE TABLE answers (question TEXT PRIMARY KEY, records, expires)")
    cache.execute("INSERT INTO answers VALUES (?, ?, 1e12)", [f"{services.url}/crossref 10.5555/essay", answer])
    cache.close()
    result = online(entry(ESSAY, journal="", year="", doi="10.5555/essay"), "--cache", "cache")
    assert (result.verdicts, services.requests) == (["verified"], [])
