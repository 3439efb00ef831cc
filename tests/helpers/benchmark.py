"""Works and replies for the tests of training."""

import asyncio
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from guard.engine.messages import Token
from guard.evidence.records import STARTER, Record, read_records
from training.benchmark.plan import plan, pools
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.verification import Sources, verify
from training.benchmark.replies import RecordedReply
from training.pipeline.sizes import SIZES
from training.rows import read_rows
from training.trials.bench import Bench
from training.trials.prose import Prose
from training.trials.proxy import Trials

WORKS = list(read_records(STARTER))
DUNE = Record(title="Dune", authors=("Frank Herbert",), year=1965, type="book")
EMMA = Record(title="Emma", authors=("Jane Austen",), year=1815, type="book")


def reply(number, text, finish_reason="stop"):
    """One token a character."""
    tokens = [Token(0, -0.5, index, index + 1) for index in range(len(text))]
    return RecordedReply(id=number, text=text, tokens=tokens, finish_reason=finish_reason)


def checks_of(questions, replies, works=(), catalog=None, services=None):
    with TemporaryDirectory() as folder:
        asyncio.run(verify(questions, replies, works, Sources(catalog, services), Path(folder, "checks.jsonl")))
        return read_rows(Path(folder, "checks.jsonl"), Check)


def small_bench(decoder, folder, **sizes):
    prose = Prose(decoder, [list(range(50, 70))], [list(range(300, 340))])
    size = replace(SIZES["quick"], half_known=12, trial_prompts=1, **sizes)
    return Bench(Trials(decoder, folder), prose, list(plan(WORKS, 60)), pools(WORKS), size)
