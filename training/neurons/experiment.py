"""The causal experiment on validation prompts, the choice of what `suppress` serves, and its one test."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.stats import wilcoxon

from guard.toolkit.engine import Mitigation, Suppression
from guard.toolkit.evidence import Record
from guard.toolkit.packs import Pack, SuppressDefaults
from guard.toolkit.references import FIELDS, Field
from training.benchmark.plan import Question
from training.progress import tracked
from training.trials.direct import TEST_FACTOR, Trials, held_out
from training.trials.outcomes import TrialOutcome, asked_fields, score
from training.trials.prose import keeps_perplexity
from training.trials.risk import RiskQuality, quality, recalibration
from training.trials.served import through_proxy

BETAS, CONTROLS = (0.0, 0.5, 2.0, 4.0), 5


class Condition(BaseModel):
    # A random control has no fields.
    fields: list[Field] = []
    beta: float
    neurons: int
    outcome: TrialOutcome


class Experiment(BaseModel):
    prompts: int
    asked: dict[Field, int]
    baseline: TrialOutcome
    conditions: list[Condition]
    controls: list[Condition]
    # Each claim has a one-sided Wilcoxon p over the fields. A quick run leaves these out, and the controls too.
    tests: dict[str, float]
    served: SuppressDefaults
    test_prompts: int
    # Both of these are keyed by the mode: "flag" or "suppress".
    test: dict[str, TrialOutcome]
    risk: dict[str, RiskQuality]


def experiment(
    trials: Trials, questions: Sequence[Question], size: int, works: Iterable[Record], is_full: bool
) -> Experiment:
    pack, validation = trials.pack, held_out(questions, "validation", size)
    betas = BETAS if is_full else BETAS[:1]
    settings = [([field], beta) for field in pack.neurons for beta in betas]
    settings += [(list(pack.neurons), beta) for beta in betas if beta < 1 < len(pack.neurons)]
    scaled = [pack.suppression(fields, beta) for fields, beta in settings]
    controls = list(_controls(pack, trials.decoder.checkpoint.config)) if is_full else []
    every = [None, *scaled, *controls]
    ran = [
        trials.run(validation, Mitigation(suppression))
        for suppression in tracked(every, "Trying conditions", len(every))
    ]
    baseline, *scored = score(validation, ran, works)
    measured = {
        suppression: result.outcome(baseline) for suppression, result in zip(scaled + controls, scored, strict=True)
    }

    def condition(fields: list[Field], suppression: Suppression) -> Condition:
        count = len(suppression.neurons)
        return Condition(fields=fields, beta=suppression.beta, neurons=count, outcome=measured[suppression])

    unscaled = baseline.outcome(baseline)
    conditions = [condition(fields, suppression) for (fields, _), suppression in zip(settings, scaled, strict=True)]
    random = [condition([], control) for control in controls]
    best = _best(conditions, unscaled)
    adjusted = recalibration(baseline, scored[conditions.index(best)])
    served = SuppressDefaults(fields=best.fields, beta=best.beta, **dict(adjusted))

    test = held_out(questions, "test", TEST_FACTOR * size)
    trials = replace(trials, pack=replace(pack, manifest=pack.manifest.model_copy(update={"suppress": served})))
    asked = [through_proxy(trials, test, [mode]) for mode in tracked(["flag", "suppress"], "Testing", 2)]
    plain, suppressed = score(test, asked, works)
    return Experiment(
        prompts=len(validation),
        asked=Counter(field for question in validation for field in asked_fields(question)),
        baseline=unscaled,
        conditions=conditions,
        controls=random,
        tests=wilcoxon_tests(unscaled, conditions, random) if is_full else {},
        served=served,
        test_prompts=len(test),
        test={"flag": plain.outcome(plain), "suppress": suppressed.outcome(plain)},
        risk={"flag": quality(plain), "suppress": quality(suppressed)},
    )


def _controls(pack: Pack, config: Any) -> Iterator[Suppression]:
    """Random sets of neurons, each as large as one field's set."""
    depth, width = config.num_hidden_layers, config.intermediate_size
    sizes = [len(neurons) for neurons in pack.neurons.values()]
    for seed in range(CONTROLS):
        chosen = Random(seed).sample(range(depth * width), sizes[seed % len(sizes)])
        yield Suppression(frozenset(divmod(neuron, width) for neuron in chosen), 0.0)


def _best(conditions: Sequence[Condition], baseline: TrialOutcome) -> Condition:
    """The most accurate suppression of those that keep perplexity."""

    def merit(condition: Condition) -> tuple[bool, float]:
        outcome = condition.outcome
        return keeps_perplexity(outcome.perplexity, baseline.perplexity), outcome.accuracy["mean"]

    return max((condition for condition in conditions if condition.beta < 1), key=merit)


def wilcoxon_tests(
    baseline: TrialOutcome, conditions: Sequence[Condition], controls: Sequence[Condition]
) -> dict[str, float]:
    """Each field is one pair: its accuracy when its own neurons are scaled, and under the other condition."""

    def targeted(beta: float) -> Mapping[str, float]:
        alone = (condition for condition in conditions if condition.beta == beta and len(condition.fields) == 1)
        return {condition.fields[0]: condition.outcome.accuracy.get(condition.fields[0], np.nan) for condition in alone}

    random = {
        name: float(np.mean([control.outcome.accuracy[name] for control in controls])) for name in baseline.accuracy
    }
    claims = {
        "β = 4 is below the baseline": (baseline.accuracy, targeted(4)),
        "Random neurons are below the baseline": (baseline.accuracy, random),
        "β = 0 is above random neurons": (targeted(0), random),
    }
    tests = {}
    for claim, (higher, lower) in claims.items():
        differences = [round(higher[name] - lower[name], 6) for name in FIELDS if name in higher and name in lower]
        tests[claim] = float(wilcoxon(differences, alternative="greater").pvalue) if any(differences) else 1.0
    return tests
