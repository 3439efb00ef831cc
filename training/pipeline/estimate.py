"""About how long a run will take, from a moment's timing of the model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from random import sample
from typing import Any

from guard.toolkit.engine import Request, Sampling, Scheduler, Update
from training.benchmark.plan import Question
from training.pipeline.sizes import Size
from training.trials.direct import TEST_FACTOR

ROWS, PROMPT_TOKENS, STEPS = 32, 8, 8
# Each pair is the tokens that one such thing reads and writes, as counted in SmolLM2's runs.
QUESTION, SURVEY_REFERENCE = (45, 70), (5, 95)
TRIAL_PROMPT, TAGGED_VALUE, ITEM, QA_ITEM = (45, 50), (30, 0), (450, 25), (80, 3)
FIELDS_OF_A_REFERENCE = 4
# A quick run and a full one make this many passes over the trial prompts, their tests included.
TRIALS = {False: 9 + 3 * TEST_FACTOR, True: 31 + 4 * TEST_FACTOR}
# A real run is slower than the timing, whose caches are short and which fits nothing.
OVERHEAD = 1.5


@dataclass(frozen=True)
class Pace:
    """Seconds a token."""

    reading: float
    writing: float

    @classmethod
    def of(cls, batch: Scheduler) -> "Pace":
        # The first round warms the engine up.
        _seconds(batch, 1)
        read, both = _seconds(batch, 1), _seconds(batch, 1 + STEPS)
        return cls(read / (ROWS * PROMPT_TOKENS), max(both - read, 0) / (ROWS * STEPS))

    def seconds(self, count: float, tokens: tuple[int, int]) -> float:
        return OVERHEAD * count * (tokens[0] * self.reading + tokens[1] * self.writing)


def estimate(pace: Pace, waiting: Sequence[Question], size: Size, qa_files: int, disk: int) -> str:
    references = sum(question.count or 0 for question in waiting)
    parts = {
        "replies": pace.seconds(sum(not question.count for question in waiting), QUESTION)
        + pace.seconds(references, SURVEY_REFERENCE),
        "analysis": pace.seconds(min(4 * size.sample, size.questions), TAGGED_VALUE),
        "steering data": pace.seconds(size.items, ITEM) + pace.seconds(qa_files * size.qa_items, QA_ITEM),
        "trials": pace.seconds(TRIALS[size.is_full] * size.trial_prompts, TRIAL_PROMPT),
    }
    detail = ", ".join(f"{name} {_duration(seconds)}" for name, seconds in parts.items())
    return (
        f"This will take roughly {_duration(sum(parts.values()))} of the model's time ({detail}), less what an earlier "
        f"run saved, and {disk / 1e9:.1f} GB of disk. Look-ups and fitting come on top. If it is stopped, it resumes."
    )


def disk_bytes(config: Any, layers: int, waiting: Sequence[Question]) -> int:
    """Two bytes for each token's states, and for each field's neurons."""
    tokens = sum(question.count * SURVEY_REFERENCE[1] if question.count else QUESTION[1] for question in waiting)
    fields = FIELDS_OF_A_REFERENCE * sum(question.count or 1 for question in waiting)
    return int(
        2 * (tokens * layers * config.hidden_size + fields * config.num_hidden_layers * config.intermediate_size)
    )


def _seconds(batch: Scheduler, tokens: int) -> float:
    def deliver(update: Update | Exception) -> None:
        if isinstance(update, Exception):
            failures.append(update)

    failures: list[Exception] = []
    started, endless = time.perf_counter(), Sampling(logit_bias=dict.fromkeys(batch.checkpoint.end_tokens, -100.0))
    for _ in range(ROWS):
        # The prompts are random, or the engine would reuse a prefix.
        batch.add(Request(sample(range(batch.checkpoint.config.vocab_size), PROMPT_TOKENS), tokens, endless), deliver)
    while len(batch):
        batch.step()
    if failures:
        raise failures[0]
    return time.perf_counter() - started


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:.1f} h" if seconds >= 5400 else f"{max(round(seconds / 60), 1)} min"
