"""Each backend can go on with a reply from a prefix."""

import asyncio
import json
from contextlib import aclosing, closing

import pytest
from llguidance import LLParserLimits

from guard.engine.batch import Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.worker import Engine
from guard.evidence.records import Record
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import ScoredToken, Text
from guard.guarding.grounding.grammar import rest_of_entry
from guard.proxy.backends.local import LocalModel
from guard.proxy.backends.upstream import Upstream
from guard.proxy.errors import ApiError

MESSAGES = [{"role": "user", "content": "Hi"}]


async def events_of(backend, prefix, grammar=None, **body):
    reply = await backend.start(ReplyRequest(body={"messages": MESSAGES} | body, prefix=prefix, grammar=grammar))
    return [event async for event in reply.events]


def text_of(events):
    return "".join(event.text for event in events if isinstance(event, Text))


@pytest.fixture(scope="module")
def local(smollm):
    with closing(Engine(Batch(Decoder(Checkpoint(smollm), "cpu", "float32"), None, 1, 0))) as engine:
        model = LocalModel(engine, None)
        yield lambda prefix, **body: asyncio.run(events_of(model, prefix, model=smollm, temperature=0, **body))


def test_a_local_model_writes_the_rest_of_the_same_reply(local):
    whole = local("", max_tokens=8)
    cut = [event.token.end for event in whole if isinstance(event, ScoredToken)][2]
    assert text_of(local(text_of(whole)[:cut], max_tokens=8)) == text_of(whole)[cut:] != ""


def test_forced_tokens_are_fed_at_once_and_leave_the_model_where_a_prefix_would(local, monkeypatch):
    steps, step = [], Batch.step
    monkeypatch.setattr(Batch, "step", lambda batch: steps.append(1) or step(batch))
    forced = " capital of France is Paris, and the capital of Italy is"
    text = text_of(local("The", grammar=f'start: ALL\nALL: "{forced}" /(?s:.*)/', max_tokens=18))
    assert len(steps) < 10
    assert text == forced + text_of(local(f"The{forced}", max_tokens=18)) != forced


@pytest.mark.parametrize("is_rewritten", [True, False])
def test_only_a_reply_that_may_be_rewritten_leaves_its_lines_to_be_reused(smollm, is_rewritten):
    body = {"model": smollm, "messages": MESSAGES, "max_tokens": 20}

    async def tokens_fed_again(model):
        lines = 'start: "One two three four\\nFive six"'
        first = await model.start(ReplyRequest(body=body, grammar=lines, is_rewritten=is_rewritten))
        assert text_of([event async for event in first.events]) == "One two three four\nFive six"
        again = await model.start(ReplyRequest(body=body, prefix="One two three four\nSix", grammar='start: "."'))
        assert text_of([event async for event in again.events]) == "."
        return again.spent["prompt"] - again.spent["cached"]

    with closing(Engine(Batch(Decoder(Checkpoint(smollm), "cpu", "float32"), None, 1, 2**26))) as engine:
        assert asyncio.run(tokens_fed_again(LocalModel(engine, None))) == (2 if is_rewritten else 6)


@pytest.mark.parametrize(
    "prefix",
    [
        '1. "War and Peace',
        "@book{w,\n  title = {War and Peace",
        '[{"title": "Emma", "author": "Jane Austen"}, {"title": "War and Peace',
    ],
)
def test_the_fields_after_a_title_can_only_be_the_records(local, prefix):
    grammar = rest_of_entry(Record(title="", authors=("Petra Marlowe",), year=2011), has_authors=False)
    messages = [{"role": "user", "content": "Cite a novel by Tolstoy, with its author."}]
    assert "Marlowe" in text_of(local(prefix, grammar=grammar, messages=messages, max_tokens=45))


@pytest.mark.parametrize("fuel", [20_000, None])
def test_a_long_list_of_names_does_not_end_the_reply(local, monkeypatch, fuel):
    if fuel:
        monkeypatch.setattr("guard.engine.grammar.LARK_LIMITS", LLParserLimits(step_lexer_fuel=fuel))
    names = [f"{given} {family}" for given in ("Petra", "Daniel", "Ada") for family in ("Marlowe", "Okonjo", "Quill")]
    record = Record(title="", authors=names, year=2011, venue="Tides", doi="10.1000/tides.2011.536")
    prefix = '[{"title": "Emma", "authors": ["Jane Austen", "Ann Roe"], "year": 1815}, {"title": "War and Peace'
    assert '"year"' in text_of(local(prefix, grammar=rest_of_entry(record, has_authors=False), max_tokens=105))


def test_a_schema_holds_across_the_prefix(local):
    members = {"title": {"type": "string"}, "year": {"enum": [1999]}}
    schema = {"type": "object", "properties": members, "required": list(members), "additionalProperties": False}
    options = {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}, "max_tokens": 20}
    prefix = '{"title": "Dune",'
    assert json.loads(prefix + text_of(local(prefix, **options))) == {"title": "Dune", "year": 1999}
    with pytest.raises(ApiError, match="schema"):
        local("Dune", **options)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("script", "rest"),
    [(["2. Emma"], "2. Emma"), ([*"1. Dune\n2", ". Emma"], "2. Emma"), ([*"1. 5"], "1. 5"), (["1"], "1")],
)
def test_an_upstream_is_shown_the_prefix_and_its_repeat_of_it_is_dropped(upstream, script, rest, stream):
    async def continued():
        async with aclosing(Upstream(upstream.url, None)) as backend:
            return await events_of(backend, "1. Dune\n", script=script, stream=stream)

    assert text_of(asyncio.run(continued())) == rest
    assert upstream.requests[-1]["body"]["messages"][:2] == [*MESSAGES, {"role": "assistant", "content": "1. Dune\n"}]
