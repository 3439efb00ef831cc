import asyncio

import pytest

from guard.evidence import catalog
from guard.evidence.catalog import Catalog
from guard.evidence.records import Record
from guard.evidence.settings import open_verifier
from guard.evidence.topics import candidates
from guard.evidence.verifier import Verifier
from tests.helpers.mock_services import crossref_item, openalex_work


def work(title, author="Ada Marlowe", **others):
    return {"title": title, "authors": [author], "venue": "Journal of Birds", "year": 2015, "source": "dblp"} | others


def search(rows, query, limit=10):
    return asyncio.run(Verifier(Catalog.of(Record(**row) for row in rows), None).finder.search(query, limit))


def titles(rows, query, limit=10):
    return [record.title for record in search(rows, query, limit)]


def test_citations_order_the_works_that_fit_and_admit_no_others():
    rows = [
        work("Heron Migration", cited_by=2),
        work("Tracking the Migrations of Herons", "Bo Lind", cited_by=3),
        work("Heron Migration in Winter", "Cy Oren", cited_by=900),
        work("Data Migration", cited_by=90_000),
    ]
    assert titles(rows, "heron migration") == [rows[place]["title"] for place in (2, 0, 1)]
    assert titles(rows, "heron migration", 1) == ["Heron Migration in Winter"]
    assert titles(rows, "pelican migration") == titles(rows, "heron migration", 0) == titles(rows, "the?") == []


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("heron colonies", "A Heron Colony"),
        ("heron behaviour", "Heron Behavior"),
        ("counting herons with LLMs", "Large Language Models Count Herons"),
        ("large language models for herons", "LLMs for Herons"),
        ("heron nests and egret feathers", "Egret Feathers"),
        ("Fishing by Stalking", "Herons Fishing by Stalking"),
        ("A Novel Framework for Robust Heron Nest Detection in Wetlands", "Heron Nest Detection in Dutch Wetlands"),
    ],
)
def test_a_title_need_not_have_the_querys_very_words(query, title):
    assert titles([work(title), work("Pelican Nests")], query)[0] == title


def test_a_titles_stock_phrases_are_not_its_subject():
    rows = [
        work("Pelicans: A Review of Recent Advances and Future Directions"),
        work("Herons", "Bo Lind"),
        work("A Survey of Herons", "Cy Oren"),
        work("Code Review", "Di Park"),
        work("Code Breaking", "Ed Quin"),
    ]
    assert titles(rows, "Herons: A Review of Recent Advances and Future Directions") == ["A Survey of Herons", "Herons"]
    assert titles(rows, "A Novel Approach to Code Review") == ["Code Review"]


def test_a_work_that_is_named_for_the_subject_comes_first():
    rows = [work("HERON: Counting Wading Birds from Low Orbit"), work("HERON Against HERON Attacks", "Bo Lind")]
    assert titles(rows, "heron") == [row["title"] for row in rows]


def test_a_work_is_listed_once_as_its_published_version_with_the_citations_of_all():
    title = "Heron Migration"
    rows = [
        work(title, "A. Marlowe", venue=None, year=2013, source="s2", doi="10.5555/copy", cited_by=500),
        work(title, venue="arXiv", year=2014, arxiv="1401.0001", doi="10.48550/arxiv.1401.0001"),
        work(f"{title}.", "Ada Marlowe 0002", venue="Proceedings of ICML 2015, Lille, France"),
        work(title, venue="ICML", doi="10.5555/icml", source="crossref"),
        work("Heron Migration Explained", venue="arXiv", arxiv="1401.0001"),
        work("Heron Migration Routes", "Bo Lind", cited_by=50),
    ]
    first, second = search(rows, "heron migration")
    assert (first.title, first.authors, first.venue, first.year) == (title, ("Ada Marlowe",), "ICML", 2015)
    assert (first.doi, first.cited_by, second.authors) == ("10.5555/icml", 500, ("Bo Lind",))
    assert [record.venue for record in search(rows, "heron migration before 2015")] == ["arXiv"]


@pytest.mark.parametrize(
    ("held", "given"),
    [
        ({"doi": "10.48550/arXiv.1401.0001"}, (None, "1401.0001")),
        ({"doi": "10.48550/arXiv.1401.0001", "venue": "arXiv"}, ("10.48550/arXiv.1401.0001", "1401.0001")),
        ({"doi": "n/a", "arxiv": "1908.0442699999999"}, (None, "1908.04427")),
        ({"arxiv": "12"}, (None, None)),
    ],
)
def test_an_identifier_is_given_only_where_it_is_right(held, given):
    [record] = search([work("Herons", **held)], "herons")
    assert (record.doi, record.arxiv) == given


def test_a_namesake_lends_neither_its_fields_nor_its_retraction():
    rows = [work("Heron Migration", cited_by=9), work("Heron Migration", "Bo Lind", doi="10.5555/b", retracted=True)]
    assert [(record.authors, record.doi) for record in search(rows, "heron migration")] == [(("Ada Marlowe",), None)]


@pytest.mark.parametrize(
    "rows",
    [
        [work("RETRACTED: Heron Migration")],
        [work("Heron Migration", cited_by=99), work("Heron Migration", venue="arXiv", notice="withdrawal")],
        [work("Heron Migration", doi="10.5555/a"), {"title": "On Birds", "doi": "10.5555/A", "retracted": True}],
        [work("Retraction Note: Heron Migration"), work("Erratum to Heron Migration", "Bo Lind")],
        [work("Heron Migration", authors=[]), work("Heron Migration in Winter", year=None)],
    ],
)
def test_what_should_not_be_cited_is_left_out(rows):
    assert titles(rows, "heron migration") == []


@pytest.mark.parametrize("has_facets", [True, False])
def test_authors_years_and_books_are_conditions(has_facets, monkeypatch):
    if not has_facets:
        # The first release filed a record under neither.
        monkeypatch.setattr(catalog, "facet_keys", lambda _: ())
        monkeypatch.setattr(catalog, "author_keys", lambda _: ())
    rows = [work("Herons", type="book", year=1990), work("Grey Herons", "Bo Lind"), work("Night Herons", year=2021)]
    assert titles(rows, "books on herons") == titles(rows, "herons before 2015") == ["Herons"]
    assert titles(rows, "herons by B. Lind") == titles(rows, "herons by lind") == ["Grey Herons"]
    assert titles(rows, "papers on herons by Marlowe") == titles(rows, "herons since 2020") == ["Night Herons"]
    assert titles(rows, "papers on herons by Zoe Marlowe") == titles(rows, "herons since 2090") == []


def test_an_authors_book_need_not_name_its_subject():
    assert titles([work("Herons")], "books on decision making by Kahneman")[0] == "Thinking, Fast and Slow"


@pytest.mark.parametrize(
    ("query", "rare"),
    [("herons", {"cited_by": 2_000}), ("herons since 2020", {"year": 2021}), ("books on herons", {"type": "book"})],
)
def test_a_crowd_of_closer_titles_hides_no_work_that_is_wanted(query, rare, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_CANDIDATES", 20)
    rows = [*(work(f"Herons {number}") for number in range(50)), work("Long Wanted Essay on Herons", "Bo Lind", **rare)]
    assert titles(rows, query, 1) == ["Long Wanted Essay on Herons"]


@pytest.fixture
def find(services, tmp_path):
    async def ask(*arguments, **options):
        async with open_verifier(None, services.settings(tmp_path / "cache")) as verifier:
            found = await verifier.finder.find(*arguments, **options)
        return [record.title for record in found.works], found.unanswered

    services.held["openalex"] = [
        openalex_work(work("Birds of Passage", "Bo Lind"), abstract="On heron migration.", cited_by_count=40),
        openalex_work(work("Heron Migration Faked", "Cy Oren"), is_retracted=True),
    ]
    services.held["crossref"] = [
        crossref_item(work("Heron Migration Routes", "Di Park", doi="10.5555/d")),
        crossref_item(work("Data Migration", doi="10.5555/e")),
    ]
    return lambda *arguments, **options: asyncio.run(ask(*arguments, **options))


def test_a_service_is_asked_only_while_works_are_lacking(find, services, add_records):
    add_records([work("Heron Migration")])
    assert find("heron migration", 1) == find("heron migration", 5, online=False) == (["Heron Migration"], {})
    assert not services.requests
    assert find("heron migration", 2) == (["Heron Migration", "Birds of Passage"], {})
    assert not services.asked("crossref")
    assert find("heron migration", 5) == (["Heron Migration", "Heron Migration Routes", "Birds of Passage"], {})


def test_an_outage_is_survived_and_named(find, services):
    services.scripted["openalex"] = [(429, {}, {"message": "Insufficient budget."})]
    assert find("heron migration", 5) == (["Heron Migration Routes"], {"OpenAlex": "its budget for today is spent"})


def test_services_are_asked_about_the_other_reading_too(find, services):
    services.held["openalex"] = [openalex_work(work("Fishing by Stalking"))]
    assert find("Fishing by Stalking", 1) == (["Fishing by Stalking"], {})
