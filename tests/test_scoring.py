"""Scoring a written reply from Python gives what the server said while it was written."""

import pytest

from guard.errors import UserError
from guard.scoring import ReplyScorer
from tests.helpers.commands import serving

MESSAGES = [{"role": "user", "content": 'Cite "Drainage Maps of Small Islands". Answer with the lines Title:, Author: and Year:.'}]  # fmt: skip


def test_the_risks_are_the_servers(smollm):
    with serving("--model", smollm, "--dtype", "float32") as client:
        options = {"temperature": 0, "max_tokens": 40, "extra_body": {"guard": {"notes": False}}}
        reply = client.chat.completions.create(model=smollm, messages=MESSAGES, **options)
    scorer, text = ReplyScorer(smollm, dtype="float32"), reply.choices[0].message.content
    [values], [served] = scorer.score(MESSAGES, text), reply.guard["references"]
    assert {name: value.risk for name, value in values.items()} == pytest.approx(
        {name: field["risk"] for name, field in served["fields"].items()}, abs=0.005
    )
    assert (values["title"].flagged, values["authors"].flagged) == (False, True)
    assert text[values["authors"].start : values["authors"].end] == served["fields"]["authors"]["text"]


def test_a_model_without_a_pack_gets_the_baseline_and_thinking_is_not_read(tiny):
    scorer, reply = ReplyScorer(str(tiny())), '<think>"Emma" by Jane Austen (1815)</think>\n1. "Silt" by Ann Roe (1971)'
    [values] = scorer.score(MESSAGES, reply)
    assert (reply[values["title"].start : values["title"].end], values["title"].calibrated) == ("Silt", False)
    assert scorer.score(MESSAGES, "") == []
    with pytest.raises(UserError, match="longer than the model's context"):
        scorer.score(MESSAGES, "word " * 100_000)
