import pytest

from guard.evidence.sources import cache
from guard.evidence.sources.openalex import OpenAlex
from tests.helpers.mock_services import openalex_work

SPENT = (429, {"retry-after": 1}, {"message": "Insufficient budget."})


def cited(title, field, count, **others):
    work = {"title": title, "authors": ["Ada Marlowe"], "venue": "Birds", "year": 2015}
    return openalex_work(work, field=field, cited_by_count=count, **others)


@pytest.fixture
def add(citeprobe, services, monkeypatch):
    monkeypatch.setattr(OpenAlex, "_pause", 0.001)
    services.held["openalex"] = [
        cited("Herons", 11, 900, type="book"),
        cited("Nursing Herons", 36, 500),
        *(cited(f"Egret Colony {number}", 11, 400 - number) for number in range(150)),
    ]
    return lambda *options: citeprobe("catalog", "add", "cited", *services.options, *options)


def spend_budget_after(pages, services, monkeypatch):
    answer = services.openalex

    def answer_within_budget(path, query):
        if len(services.requests) == pages:
            services.scripted["openalex"] = [SPENT]
        return answer(path, query)

    services.requests.clear()
    monkeypatch.setattr(services, "openalex", answer_within_budget)


def pass_days(days, monkeypatch):
    later = cache.time.time() + days * cache.DAY
    monkeypatch.setattr(cache, "time", type("Clock", (), {"time": lambda: later}))


def test_every_field_and_the_books_can_then_be_searched_offline(add, citeprobe, services, check):
    assert add("--per-field", 120, "--complete").out == "cited: 122 records\n"
    assert len({request["query"]["filter"] for request in services.requests}) == 27
    found = citeprobe("search", "--offline", "--format", "bibtex", "herons")
    assert check(found.out, "found.bib").verdicts == ["verified"] * 2
    # It is a sample, whatever the flag says.
    assert check("[1] B. Lind. Pelicans of the coast. Birds, 2015.").verdicts == ["unchecked"]
    asked = len(services.requests)
    assert add("--per-field", 120).out == "cited: already in the catalogue\n"
    assert len(services.requests) == asked


def test_a_download_that_outruns_the_budget_keeps_what_it_has_and_goes_on(add, services, monkeypatch):
    spend_budget_after(2, services, monkeypatch)
    first = add()
    assert (first.code, first.out, "midnight UTC" in first.err) == (3, "cited: 101 records\n", True)
    pass_days(0.5, monkeypatch)
    second = add()
    assert (second.code, second.out) == (0, "cited: 152 records\n")
    pages = [(request["query"]["filter"], request["query"]["page"]) for request in services.requests]
    assert pages.count(pages[0]) == pages.count(pages[1]) == 1


def test_a_refresh_that_is_cut_short_loses_nothing(add, citeprobe, services, monkeypatch):
    assert add().code == 0
    pass_days(15, monkeypatch)
    spend_budget_after(1, services, monkeypatch)
    refresh = add()
    assert (refresh.code, refresh.out) == (3, "cited: keeps its 152 records\n")
    assert citeprobe("catalog", "info").out.startswith("152 records")


def test_without_the_service_it_says_why(add, services):
    assert ("--offline forbids" in add("--offline").err, services.requests) == (True, [])
    services.scripted["openalex"] = [(401, {}, "")]
    refused = add("--openalex-key", "wrong")
    assert (refused.code, "refused the key" in refused.err) == (2, True)
