import asyncio
import json
from collections import Counter

import pytest

from guard.errors import UserError
from tests.helpers.benchmark import reply
from training.benchmark.labels import label
from training.benchmark.plan import ALL_SURVEYS, surveys
from training.benchmark.recall.accuracy import summarise
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.verification import Sources, verify
from training.benchmark.recall.web_search import WebSearchSettings
from training.rows import read_rows

RIGHT = {"title": "Long Short-Term Memory", "authors": ["Sepp Hochreiter", "Jürgen Schmidhuber"], "year": 1997}
UNKNOWN = {"title": "Tidal Clocks of Shore Crabs", "authors": ["Ann Roe"], "year": 2011}
[QUESTION] = surveys(1)
REPLY = reply(QUESTION.id, json.dumps([RIGHT, RIGHT | {"year": 1980}, UNKNOWN]))
SEARCHED = {"type": "web_search_call", "status": "completed", "action": {"type": "search"}}


def checked(tmp_path, services=None, web_search=None):
    asyncio.run(
        verify(
            {QUESTION.id: QUESTION},
            {REPLY.id: REPLY},
            [],
            Sources(None, services, web_search),
            tmp_path / "checks.jsonl",
        )
    )
    return read_rows(tmp_path / "checks.jsonl", Check)


def answer(text, *calls):
    return 200, {"output": [*calls, {"type": "message", "content": [{"type": "output_text", "text": text}]}]}


def test_the_protocol_has_every_topic_style_and_count_once_and_any_part_is_even():
    assert (
        len({(question.topic, question.style, question.count) for question in surveys(9999)})
        == ALL_SURVEYS
        == 50 * 8 * 3
    )
    for name, levels in (("topic", 50), ("style", 8), ("count", 3)):
        counts = Counter(getattr(question, name) for question in surveys(200))
        assert (len(counts), max(counts.values()) - min(counts.values()) <= 2) == (levels, True)


def test_references_are_supported_partial_or_unsupported_and_a_repeat_is_no_training_row(tmp_path):
    checks = checked(tmp_path)
    assert [(check.support, check.weak) for check in checks] == [
        ("supported", False),
        ("partial", False),
        ("unsupported", True),
    ]
    results = summarise({QUESTION.id: QUESTION}, checks)
    assert results.overall.fields == {"title": (2, 3), "authors": (2, 3), "venue": (0, 0), "year": (1, 3), "doi": (0, 0), "all": (1, 3)}  # fmt: skip
    assert [accuracy.share("year") for accuracy in results.by["position"].values()] == [1, 0, 0]
    rows = label({QUESTION.id: QUESTION}, {QUESTION.id: REPLY}, checks)
    assert [row.fields["title"].wrong for row in rows] == [False, True]


def test_a_style_that_matters_is_found():
    questions = {question.id: question for question in surveys(200)}
    checks = [
        Check(reply=number, start=0, position=1, support="partial", statuses={"title": "correct" if question.style == "APA" else "wrong", "year": "correct" if number % 7 < 3 else "wrong", "doi": "wrong"})
        for number, question in questions.items()
    ]  # fmt: skip
    tests = summarise(questions, checks).style_tests
    assert (tests["title"][1] < 1e-9, tests["year"][1] > 0.05, "doi" in tests) == (True, True, False)


def test_an_outage_leaves_a_row_unlabelled_until_the_next_run(tmp_path, services):
    services.scripted["crossref"] += [(503, {"retry-after": "0"}, "")] * 3
    assert [check.position for check in checked(tmp_path, services.settings(tmp_path / "cache"))] == [1]
    assert [check.position for check in checked(tmp_path, services.settings(tmp_path / "cache"))] == [1, 2, 3]


def test_the_web_search_overrules_only_when_it_searched_and_resumes_after_an_outage(tmp_path, upstream):
    settings = WebSearchSettings(upstream.url, "searcher", "key")
    real = '```json\n{"exists": true, "fields": {"title": "correct", "authors": "correct", "year": "correct"}}\n```'
    upstream.responses += [answer(real), (503, "")]
    assert [(check.support, check.searched) for check in checked(tmp_path, None, settings)] == [
        ("supported", False),
        ("partial", True),
    ]
    upstream.responses += [answer(real, SEARCHED)]
    last = checked(tmp_path, None, settings)[-1]
    assert (last.position, last.support, last.weak, upstream.responses) == (3, "supported", False, [])
    sent = upstream.requests[-1]["body"]
    assert (sent["model"], sent["tools"][0]["type"], UNKNOWN["title"] in sent["input"]) == (
        "searcher",
        "web_search",
        True,
    )


def test_a_refused_key_stops_the_stage_and_keeps_the_first_labels(tmp_path, upstream):
    upstream.responses += [(401, {})]
    with pytest.raises(UserError, match="--search-key"):
        checked(tmp_path, None, WebSearchSettings(upstream.url, "searcher"))
    assert len(read_rows(tmp_path / "checks.jsonl", Check)) == 3
