import json
import time

import pytest

from guard.evidence.sources import client, crossref, datacite, openalex
from guard.evidence.sources.cache import DAY
from tests.helpers.mock_services import crossref_item, datacite_entry, openalex_work
from tests.helpers.reports import wrong_fields

WORK = {
    "title": "Counting Herons, or Not? A Field Study",
    "authors": ["Ada Marlowe"],
    "venue": "Field Notes",
    "year": 2019,
    "doi": "10.5555/a",
}
OTHER = WORK | {"title": "Drainage Maps of Small Islands", "doi": "10.5555/b"}


def bib(*works, with_doi=True):
    entry = (
        "@article{{k{0}, title={{{title}}}, author={{{authors[0]}}}, journal={{{venue}}}, year={year}, doi={{{1}}}}}\n"
    )
    return "".join(entry.format(number, work["doi"] if with_doi else "", **work) for number, work in enumerate(works))


def test_offline_connects_to_nothing(check, services):
    assert check(bib(WORK), "draft.bib", *services.options).verdicts == ["unchecked"]
    assert services.requests == []


def test_dois_are_batched_spare_the_searches_and_are_cached(online, services):
    services.held["crossref"] = [crossref_item(WORK), crossref_item(OTHER)]
    for _ in range(2):
        assert online(bib(WORK, OTHER)).verdicts == ["verified", "verified"]
    assert [request["query"]["filter"] for request in services.requests] == ["doi:10.5555/a,doi:10.5555/b"]


def test_only_openalex_can_say_that_a_title_does_not_exist(online, services):
    services.held["crossref"] = [crossref_item(OTHER)]
    result = online(bib(WORK, with_doi=False), "--openalex-key", "KEY", "--contact", "me@example.org")
    [reference], [search, looser] = result.references, services.asked("openalex")
    assert (reference["verdict"], wrong_fields(reference), result.code) == ("not_found", ["title"], 1)
    assert reference["nearest"][0]["title"] == OTHER["title"]
    assert search["query"]["filter"] == "title.search:counting herons or not a field study"
    assert looser["query"]["filter"] == "title.search:counting herons field"
    assert search["headers"]["Authorization"] == "Bearer KEY"
    assert "me@example.org" in services.asked("crossref")[0]["headers"]["User-Agent"]
    assert "KEY" not in json.dumps([services.asked("crossref"), result.files])


@pytest.mark.parametrize("change", [{"year": time.localtime().tm_year}, {"venue": "Workshop on Herons"}])
def test_absence_proves_nothing_about_new_papers_and_workshops(online, change):
    assert online(bib(WORK | change, with_doi=False)).verdicts == ["unchecked"]


@pytest.mark.parametrize(("registered", "wrong"), [([], ["doi"]), (["10.5555/a"], [])])
def test_only_doi_org_can_say_that_a_doi_does_not_exist(online, services, registered, wrong):
    services.held["openalex"], services.held["doi"] = [openalex_work(WORK | {"doi": None})], registered
    assert wrong_fields(online(bib(WORK)).references[0]) == wrong


def test_an_arxiv_id_of_another_paper_is_caught(online, services):
    services.held["datacite"] = [datacite_entry(OTHER | {"authors": ["Leo Breiman"]}, "10.48550/arxiv.1901.00001")]
    [reference] = online(bib(WORK | {"venue": "arXiv preprint arXiv:1901.00001v2"}, with_doi=False)).references
    assert "The arXiv id 1901.00001 belongs to another work" in reference["reason"]


def test_a_work_that_the_catalogue_confirms_is_still_checked_for_retraction(online, services, add_records):
    add_records([WORK])
    services.held["crossref"] = [crossref_item(WORK) | {"updated-by": [{"type": "retraction"}]}]
    result = online(bib(WORK, with_doi=False))
    assert (result.references[0]["retracted"], result.code) == (True, 1)


@pytest.mark.parametrize(
    "replies",
    [
        [(503, {}, "")] * 3,
        [(429, {"retry-after": "3600"}, "")],
        [(200, {}, "<html>Are you a bot?")],
        [(401, {}, "")],
        [(200, {}, {})],
    ],
)
def test_a_failure_is_not_an_absence_opens_the_breaker_and_is_not_cached(online, services, replies):
    services.scripted["openalex"] = list(replies)
    result = online(bib(WORK, OTHER, with_doi=False))
    assert (result.verdicts, result.code, list(result.summary["unanswered"])) == (["unchecked"] * 2, 3, ["OpenAlex"])
    assert len(services.asked("openalex")) == len(replies)
    services.held["openalex"] = [openalex_work(WORK), openalex_work(OTHER)]
    assert online(bib(WORK, OTHER, with_doi=False)).verdicts == ["verified"] * 2


def test_a_spent_budget_stops_searches_but_not_free_look_ups(online, services):
    services.scripted["openalex"] = [(429, {"retry-after": "50000"}, {"message": "Insufficient budget."})]
    assert "budget" in online(bib(WORK, with_doi=False)).summary["unanswered"]["OpenAlex"]
    services.held["openalex"] = [openalex_work(WORK), openalex_work(OTHER)]
    assert online(bib(WORK, OTHER)).verdicts == ["verified"] * 2
    assert [request["path"] for request in services.asked("openalex")] == [
        "works",
        "works/doi:10.5555/a",
        "works/doi:10.5555/b",
    ]


@pytest.mark.parametrize(("prepaid", "searches"), [("0", 1), ("5000", 2)])
def test_prepaid_credit_goes_on_where_the_days_is_spent(online, services, prepaid, searches):
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-onetime-remaining": prepaid}
    services.scripted["openalex"] = [(200, headers, {"results": [openalex_work(work)]}) for work in (WORK, OTHER)]
    assert online(bib(WORK, OTHER, with_doi=False)).verdicts.count("verified") == searches


@pytest.mark.parametrize(
    "oddity",
    [
        {"doi": "10.5555/" + "a" * 70_000},
        {"doi": "10.1000.10/unaskable"},
        {"doi": "10.5555/unaskable"},
        {"doi": "10.5555/misshapen"},
        {"doi": "10.5555/crashing"},
        {"doi": "", "title": "Of Long Words " + "a" * 70_000},
    ],
    ids=lambda oddity: str(oddity)[:40],
)
def test_one_references_fault_stays_its_own(online, services, oddity):
    odd = WORK | {"title": "Wading Birds of the Far North"} | oddity
    services.held["crossref"] = [crossref_item(WORK), crossref_item(OTHER)]
    if "misshapen" in odd["doi"]:
        services.held["crossref"].append(crossref_item(odd, author=7))
    services.held["openalex"] = [openalex_work(last := WORK | {"title": "Salt Marsh Grasses in Winter", "doi": ""})]
    services.crossref = lambda path, query, ask=services.crossref: ask(path, {"filter": ""} | query)
    first, *others = online(bib(odd, WORK, OTHER, last)).references
    assert first["verdict"] != "verified"
    sources = [(reference["verdict"], reference["record"]["source"]) for reference in others]
    assert sources == [("verified", "Crossref"), ("verified", "Crossref"), ("verified", "OpenAlex")]


def test_a_service_that_fails_on_every_question_is_left_alone(online, services):
    services.scripted["crossref"] = [(403, {}, "")] * 50
    online(bib(*(WORK | {"doi": f"10.5555/{number}"} for number in range(20))))
    assert len(services.asked("crossref")) == client.FAILED_QUESTIONS


def test_a_service_that_drips_its_reply_is_given_up_on(online, services, monkeypatch):
    monkeypatch.setattr(client, "REQUEST_SECONDS", 0.3)
    services.held["crossref"], services.drip_seconds = [crossref_item(WORK)], 0.05
    assert online(bib(WORK)).summary["unanswered"]["Crossref"] == "it timed out"


def test_an_absence_is_remembered_for_a_day_only(online, services, monkeypatch):
    assert online(bib(WORK, with_doi=False)).verdicts == ["not_found"]
    services.held["openalex"], now = [openalex_work(WORK)], time.time()
    assert online(bib(WORK, with_doi=False)).verdicts == ["not_found"]
    monkeypatch.setattr("guard.evidence.sources.cache.time.time", lambda: now + DAY + 60)
    assert online(bib(WORK, with_doi=False)).verdicts == ["verified"]


def recording(shared, name):
    return json.loads((shared / "data/recorded" / f"{name}.json").read_text())


def test_every_recorded_work_can_be_read(shared):
    counts = {}
    for service, shape in (
        ("crossref", crossref.CrossrefWork),
        ("openalex", openalex.OpenAlexWork),
        ("datacite", datacite.DataCiteWork),
    ):
        for path in (shared / "data/recorded" / service).glob("*.json"):
            reply = recording(shared, f"{service}/{path.stem}")
            if reply["status"] in (200, None):
                body = reply["json"]
                for key in ("message", "items", "results", "data"):
                    body = body.get(key, body) if isinstance(body, dict) else body
                records = [shape.model_validate(item).record() for item in (body if isinstance(body, list) else [body])]
                assert not any("<" in record.title or "\n" in record.title for record in filter(None, records)), path
                counts[service] = counts.get(service, 0) + sum(map(bool, records))
    assert counts["crossref"] > 30 and counts["openalex"] > 15 and counts["datacite"] == 4


def replay(services, shared, name):
    reply = recording(shared, name)
    services.scripted[name.partition("/")[0]].append(
        (reply["status"] or 200, reply["headers"], reply.get("json", reply.get("text")))
    )


def test_a_recorded_retraction(online, services, shared):
    replay(services, shared, "crossref/work_retracted")
    title = "Ileal-lymphoid-nodular hyperplasia, non-specific colitis, and pervasive developmental disorder in children"
    work = {
        "title": title,
        "authors": ["Wakefield, A. J. and others"],
        "venue": "Lancet",
        "year": 1998,
        "doi": "10.1016/S0140-6736(97)11096-0",
    }
    [reference] = online(bib(work)).references
    assert (reference["retracted"], wrong_fields(reference)) == (True, [])


def test_recorded_misses_and_an_irrelevant_top_hit(online, services, shared):
    for name in (
        "crossref/work_404",
        "datacite/not_found_404",
        "openalex/work_404_html",
        "crossref/query_bibliographic_invented_title",
        "openalex/title_search_empty",
    ):
        replay(services, shared, name)
    result = online(bib(WORK))
    assert (result.verdicts, wrong_fields(result.references[0]), result.summary["unanswered"]) == (
        ["not_found"],
        ["title", "doi"],
        {},
    )


def test_a_recorded_bad_record_does_not_convict_what_the_starter_list_confirms(online, services, shared):
    services.held["openalex"] = [recording(shared, "openalex/work_attention_wrong_doi_and_year")["json"]]
    work = {
        "title": "Attention Is All You Need",
        "authors": ["Vaswani, A. and others"],
        "venue": "ICML",
        "year": 2017,
        "doi": "",
    }
    [reference] = online(bib(work)).references
    assert services.asked("openalex")
    assert (wrong_fields(reference), reference["record"]["year"]) == (["venue"], 2017)


def test_a_title_that_is_indexed_otherwise_is_found_by_a_looser_search(online, services):
    work = WORK | {"title": "Qwen2.5-Heron: Counting Wading Birds Cheaply"}
    services.scripted["openalex"] = [(200, {}, {"results": []})]
    services.held["openalex"] = [openalex_work(work)]
    assert online(bib(work, with_doi=False)).verdicts == ["verified"]
    assert [request["query"]["filter"].removeprefix("title.search:") for request in services.asked("openalex")] == [
        "qwen2.5 heron counting wading birds cheaply",
        "heron counting wading birds",
    ]


def test_a_full_page_of_other_works_shows_no_absence(online, services):
    services.held["openalex"] = [openalex_work(OTHER | {"title": f"Counting herons in field {n}"}) for n in range(25)]
    assert online(bib(WORK, with_doi=False)).verdicts == ["unchecked"]


def location(name, kind, stated=None):
    return {"primary_location": {"source": name and {"display_name": name, "type": kind}, "raw_source_name": stated}}


@pytest.mark.parametrize(
    ("service", "change", "venue"),
    [
        ("openalex", location("Caltech Authors Collection", "repository"), "unknown"),
        ("openalex", location("Studies in Wading Birds", "book series"), "unknown"),
        ("openalex", location(None, None, "http://example.org/herons.pdf"), "unknown"),
        ("openalex", location("Studies in Wading Birds", "book series", "Field Notes"), "correct"),
        ("openalex", {"title": "Counting &lt;i&gt;Herons&lt;/i&gt;, or Not?\\n A Field Study"}, "correct"),
        ("crossref", {"container-title": ["Field Notes", "Papers from Bergen"]}, "correct"),
        ("crossref", {"title": ["Reiher zählen", WORK["title"]]}, "correct"),
        ("crossref", {"author": [{"family": "&NA;"}, {"given": "Ada", "family": "Marlowe"}, {"name": "Department of Zoology, Bergen"}]}, "correct"),
        ("crossref", {"type": "posted-content", "container-title": [], "issued": {"date-parts": [[2025]]}}, "unknown"),
    ],
)  # fmt: skip
def test_a_records_quirks_accuse_nothing(online, services, service, change, venue):
    services.held[service] = [(openalex_work if service == "openalex" else crossref_item)(WORK) | change]
    [reference] = online(bib(WORK)).references
    assert (reference["verdict"], reference["fields"]["venue"]["status"]) == ("verified", venue)


def test_datacites_subtitle_and_translation_are_kept_apart(online, services):
    entry = datacite_entry(WORK, WORK["doi"])
    entry["attributes"]["titles"] = [
        {"title": "A Field Study", "titleType": "Subtitle"},
        {"title": "Reiher zählen", "titleType": "TranslatedTitle"},
        {"title": "Counting Herons, or Not?"},
    ]
    services.held["datacite"] = [entry]
    assert online(bib(WORK, WORK | {"title": "Reiher zählen"})).verdicts == ["verified"] * 2


@pytest.mark.parametrize(
    ("change", "notice", "is_retracted"),
    [
        ({"title": [f"WITHDRAWN: {WORK['title']}"]}, "withdrawal", True),
        ({"updated-by": [{"type": "expression_of_concern"}, {"type": "retraction"}]}, "retraction", True),
        ({"title": [f"Retracted: {WORK['title']}"]}, "retraction", True),
        ({"updated-by": [{"type": "partial_retraction"}]}, "partial retraction", False),
        ({"updated-by": [{"type": "expression_of_concern"}]}, "expression of concern", False),
    ],
)
def test_a_notice_is_a_finding_and_is_not_counted_as_verified(online, services, change, notice, is_retracted):
    services.held["crossref"] = [crossref_item(WORK) | change]
    result = online(bib(WORK))
    [reference] = result.references
    assert (reference["notice"], reference["retracted"], reference["severity"]) == (notice, is_retracted, "error")
    assert (result.summary["verified"], result.summary["retracted"] + result.summary["concern"], result.code) == (
        0,
        1,
        1,
    )


def test_a_withdrawn_duplicate_says_nothing_against_the_paper_that_stands(online, services):
    duplicate = crossref_item(WORK | {"title": f"WITHDRAWN: {WORK['title']}", "doi": "10.5555/twin"})
    services.held["crossref"] = [duplicate, crossref_item(WORK)]
    assert [online(bib(WORK, with_doi=with_doi)).code for with_doi in (False, True)] == [0, 0]
    assert online(bib(WORK | {"doi": "10.5555/twin"})).references[0]["retracted"]


@pytest.mark.parametrize(
    ("journal", "wrong"), [("ACM Transactions on Wading Birds", ["venue"]), ("Journal of Wading Birds", [])]
)
def test_crossref_rules_out_a_journals_version_only_where_it_has_them_all(online, services, journal, wrong):
    services.held["crossref"] = [crossref_item(WORK | {"venue": "Symposium on Discrete Algorithms"})]
    assert wrong_fields(online(bib(WORK | {"venue": journal}, with_doi=False)).references[0]) == wrong
