"""Choosing what `steer` serves on validation data, and its one test, through the proxy."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel

from guard.toolkit.engine import Component, Mitigation, Steering, Vectors
from guard.toolkit.evidence import Record
from guard.toolkit.packs import SteerDefaults
from training.benchmark.plan import Question
from training.progress import tracked
from training.rows import saved
from training.steering.detectors import fit
from training.steering.evaluation import GRID, SHORT_GRID, Answers, Effect, Setting, Study, effects
from training.steering.states import COMPONENTS
from training.trials.direct import TEST_FACTOR, Trials, held_out
from training.trials.outcomes import Scored, TrialOutcome, score
from training.trials.prose import keeps_perplexity
from training.trials.risk import RiskQuality, quality, recalibration
from training.trials.served import through_proxy

# A setting may cost this much of ordinary prompts' accuracy on validation data.
ALLOWED_LOSS = 0.01
MOST_TRIALS = 4


class Tried(BaseModel):
    conditions: list[Answers]


class Choice(BaseModel):
    # The candidates were tried on the closed-book examples of the pack's validation works.
    examples: int
    candidates: list[Effect]
    # The best of them were then tried on ordinary validation prompts.
    prompts: int
    baseline: TrialOutcome
    trials: list[tuple[Setting, TrialOutcome]]
    served: SteerDefaults
    sites: int
    test_prompts: int
    # These three are keyed by the modes, joined with "+".
    test: dict[str, TrialOutcome]
    risk: dict[str, RiskQuality]
    steering: dict[str, dict[str, int]]
    steered_plain_text: float


def choose(
    study: Study, trials: Trials, questions: Sequence[Question], size: int, works: Iterable[Record]
) -> tuple[Choice, Vectors] | None:
    """Gives None when no setting both has a trusted detector and keeps perplexity."""
    # The pack's splits are used, so that the vectors have seen no work or author of its test prompts.
    split = np.array([labelled.example.split for labelled in study.sample])
    if not study.has_both_labels(split):
        return None
    vectors: dict[Component, Vectors] = {
        component: fit(study.states, "before", component, study.wrong, split, 0).vectors() for component in COMPONENTS
    }
    grid = GRID if study.is_full else SHORT_GRID
    usable = [setting for setting in grid if vectors[setting.component].trusted.any()]
    steerings = {setting: Steering(vectors[setting.component], setting.alpha) for setting in usable}
    examples = [labelled for labelled in study.sample if labelled.example.split == "validation"]
    tried = saved(
        study.directory / "candidates.json",
        Tried,
        lambda: Tried(conditions=study.answers(examples, [None, *steerings.values()])),
    )
    conditions = zip([None, *steerings], tried.conditions, strict=True)
    candidates = effects([(setting, [answers]) for setting, answers in conditions], examples)
    if not (ranked := ranking(candidates)[:MOST_TRIALS]):
        return None

    validation, outcomes, scored = held_out(questions, "validation", size), dict[Setting, TrialOutcome](), {}
    plain = trials.run(validation, Mitigation())
    for setting in ranked:
        ran = trials.run(validation, Mitigation(steering=steerings[setting]))
        baseline, scored[setting] = score(validation, [plain, ran], works)
        outcomes[setting] = scored[setting].outcome(baseline)
        if outcomes[setting].change["mean"][0] >= -ALLOWED_LOSS:
            break
    best = max(outcomes, key=lambda setting: outcomes[setting].accuracy["mean"])
    steering, pack = steerings[best], trials.pack
    served = SteerDefaults(component=best.component, alpha=best.alpha, **dict(recalibration(baseline, scored[best])))
    modes = [["flag"], ["steer"]]
    if suppress := pack.manifest.suppress:
        both = trials.run(validation, Mitigation(pack.suppression(suppress.fields, suppress.beta), steering))
        with_suppress = recalibration(baseline, *score(validation, [both], works))
        served = served.model_copy(update={"with_suppress": with_suppress})
        modes = [["flag"], ["suppress"], ["steer"]]
        if study.is_full:
            modes.append(["suppress", "steer"])

    pack = replace(pack, manifest=pack.manifest.model_copy(update={"steer": served}), vectors=steering.vectors)
    test = held_out(questions, "test", TEST_FACTOR * size)
    asked = [
        through_proxy(replace(trials, pack=pack), test, combination)
        for combination in tracked(modes, "Testing", len(modes))
    ]
    results: dict[str, Scored] = dict(zip(map("+".join, modes), score(test, asked, works), strict=True))
    choice = Choice(
        examples=len(examples),
        candidates=candidates,
        prompts=len(validation),
        baseline=baseline.outcome(baseline),
        trials=list(outcomes.items()),
        served=served,
        sites=int(steering.vectors.trusted.sum()),
        test_prompts=len(test),
        test={name: result.outcome(results["flag"]) for name, result in results.items()},
        risk={name: quality(result) for name, result in results.items()},
        steering={name: result.trial.steering for name, result in results.items() if result.trial.steering},
        steered_plain_text=trials.prose.steered_share(Mitigation(steering=steering)),
    )
    return choice, steering.vectors


def ranking(candidates: Sequence[Effect]) -> list[Setting]:
    """The settings that keep perplexity, best first. Other components must gain more than attention's interval."""
    unsteered, *steered = candidates
    kept = [effect for effect in steered if keeps_perplexity(effect.perplexity, unsteered.perplexity)]
    attention = [effect for effect in kept if effect.setting and effect.setting.component == "attention"]
    bar = max(attention, key=lambda effect: effect.accuracy["generation"]).change["generation"][2] if attention else -1
    clear = [effect for effect in kept if effect in attention or effect.change["generation"][0] > bar]
    clear.sort(key=lambda effect: -effect.accuracy["generation"])
    return [effect.setting for effect in clear if effect.setting]
