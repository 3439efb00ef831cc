"""About how long a run will take, from a moment's timing of the model, and how much memory and disk it needs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from random import sample

from guard.toolkit.engine import Family, Request, Sampling, Scheduler, Update
from training.benchmark.plan import Question
from training.pipeline.run import RunSettings
from training.pipeline.sizes import Size
from training.steering.evaluation import MOST_OF_A_LABEL
from training.steering.states import COMPONENTS

ROWS, PROMPT_TOKENS, STEPS = 32, 8, 8
# Each pair is the tokens that one such thing reads and writes, as counted in SmolLM2's runs.
QUESTION, LISTED_REFERENCE, THOUGHT = (45, 70), (10, 70), (500, 500)
TRIAL_PROMPT, HALF_KNOWN, TAGGED_VALUE, ITEM, QA_ITEM = (60, 70), (14, 0), (30, 0), (450, 25), (80, 3)
FIELDS_OF_A_REFERENCE, PROSE_ROWS = 4, 512
# A quick run and a full one make this many passes over the half-known values, and both as many over the trial prompts.
SCALINGS, TRIALS = {False: 60, True: 70}, 22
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


@dataclass(frozen=True)
class Needs:
    """In bytes."""

    weights: int
    fitting: int
    disk: int

    @classmethod
    def of(cls, family: Family, settings: RunSettings, waiting: Sequence[Question], weights: int) -> "Needs":
        references = sum(question.prompt.references for question in waiting)
        state, depth = len(settings.layers) * family.width("residual"), family.depth
        # A token's states and a field's neurons take two bytes a number. A steering example has each site twice.
        replies = 2 * references * (QUESTION[1] * state + FIELDS_OF_A_REFERENCE * depth * family.width("neurons"))
        examples = (2 + len(settings.qa)) * (min(settings.size.items, 2 * MOST_OF_A_LABEL) + PROSE_ROWS)
        steering = 4 * examples * 2 * depth * sum(map(family.width, COMPONENTS))
        return cls(weights, 10**9 + 4 * references * FIELDS_OF_A_REFERENCE * state, replies + steering)

    def __str__(self) -> str:
        return (
            f"It needs about {self.weights / 1e9:.1f} GB for the model's weights, {self.fitting / 1e9:.1f} GB more of "
            f"main memory for fitting, and {self.disk / 1e9:.1f} GB of disk."
        )


def estimate(pace: Pace, waiting: Sequence[Question], size: Size, qa_files: int, thinks: bool) -> str:
    prompts, trial_prompts = [question.prompt for question in waiting], TRIALS * size.trial_prompts
    parts = {
        "replies": pace.seconds(len(prompts), QUESTION)
        + pace.seconds(sum(prompt.references - 1 for prompt in prompts), LISTED_REFERENCE)
        + pace.seconds(thinks * sum(prompt.allows_thinking for prompt in prompts), THOUGHT),
        "analysis": pace.seconds(min(4 * size.sample, size.questions), TAGGED_VALUE),
        "steering data": pace.seconds(size.items, ITEM) + pace.seconds(qa_files * size.qa_items, QA_ITEM),
        "trials": pace.seconds(SCALINGS[size.is_full] * size.half_known, HALF_KNOWN)
        + pace.seconds(trial_prompts, TRIAL_PROMPT)
        + pace.seconds(thinks * trial_prompts, THOUGHT),
    }
    detail = ", ".join(f"{name} {_duration(seconds)}" for name, seconds in parts.items())
    return (
        f"This will take roughly {_duration(sum(parts.values()))} of the model's time ({detail}), less what an earlier "
        "run saved. Look-ups and fitting come on top. If it is stopped, it resumes."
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
