"""WACK's experiment on one dataset: three splits, and on each the default steering with one thing changed."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from guard.toolkit.engine import Component, Mitigation, Steering
from training.probes.dataset import Floats, Mask
from training.probes.metrics import ENOUGH, resamples
from training.progress import tracked
from training.rows import saved
from training.steering.answering import Answerer
from training.steering.datasets import Label, Labelled
from training.steering.detectors import ACCURACY_THRESHOLD, Direction, fit
from training.steering.examples import CLOSED_CITATIONS
from training.steering.states import COMPONENTS, TIMINGS, States, Timing
from training.trials.gains import Interval
from training.trials.prose import Prose

SEEDS, MOST_OF_A_LABEL = (0, 1, 2), 1_000
SPLITS = {"train": 0.7, "validation": 0.1, "test": 0.2}
ALPHAS = (1.0, 2.0, 5.0, 10.0)


class Setting(BaseModel, frozen=True):
    """The defaults are the paper's."""

    component: Component = "attention"
    alpha: float = 5
    dynamic: bool = True
    timing: Timing = "before"
    direction: Direction = "mass mean"


GRID = [Setting(component=component, alpha=alpha) for component in COMPONENTS for alpha in ALPHAS]
SHORT_GRID = [setting for setting in GRID if setting.alpha in (2, 5)]
CONTROL = Setting(direction="random")
ABLATION = [*GRID, Setting(dynamic=False), Setting(timing="after"), Setting(direction="classifier"), CONTROL]
MIXED = (None, Setting(), CONTROL)
BALANCED: Mapping[Label, int] = {"grounded": 1, "hallucinated": 1}


class Answers(BaseModel):
    """One condition on one split, by example."""

    classification: list[bool]
    generation: list[bool]
    perplexity: float
    sites: int


class SeedResult(BaseModel):
    # The unsteered model's answers come first.
    conditions: list[Answers]
    # This is the test accuracy at each layer. For the heads, it is that of the layer's best head on validation.
    detection: dict[Timing, dict[Component, list[float]]]


class Effect(BaseModel):
    # None is the unsteered model.
    setting: Setting | None = None
    sites: float
    perplexity: float
    # Both are keyed by the measure. `change` is from the unsteered model, with its paired 95% interval.
    accuracy: dict[str, float]
    change: dict[str, Interval]


class Evaluation(BaseModel):
    # The balanced sample has `size` examples of each label. `tested` counts both labels in all three test splits.
    size: int
    tested: int
    detection: dict[Timing, dict[Component, list[float]]]
    effects: list[Effect]
    # These effects count the "other" examples too, with each label weighted by its share of the dataset.
    weighted: list[Effect]


@dataclass
class Study:
    name: str
    examples: Sequence[Labelled]
    answerer: Answerer
    prose: Prose
    root: Path
    is_full: bool

    @cached_property
    def directory(self) -> Path:
        """The study's folder, named by a digest of all that its results depend on."""
        prose, precision = (self.prose.held_out, self.prose.negatives), self.answerer.decoder.precision
        inputs = repr([self.examples, self.sample, prose, precision, ABLATION, self.is_full, ACCURACY_THRESHOLD])
        return self.root / hashlib.sha256(inputs.encode()).hexdigest()[:16]

    @cached_property
    def sample(self) -> list[Labelled]:
        """As many of one label as of the other for each field and set of shots, or a detector would learn those."""
        cells: dict[tuple[str, str, str], list[Labelled]] = defaultdict(list)
        for labelled in sorted(self.examples, key=lambda labelled: labelled.example.key):
            cells[labelled.example.field, labelled.example.misled.lead, labelled.row.label].append(labelled)
        pairs = [
            pair
            for (field, lead, label), wrong in cells.items()
            if label == "hallucinated"
            for pair in zip(wrong, cells.get((field, lead, "grounded"), ()), strict=False)
        ]
        return [labelled for pair in Random(0).sample(pairs, min(len(pairs), MOST_OF_A_LABEL)) for labelled in pair]

    @property
    def is_large_enough(self) -> bool:
        return len(self.sample) >= 2 * ENOUGH and all(map(self.has_both_labels, map(self._split, SEEDS)))

    def has_both_labels(self, split: NDArray[np.str_]) -> bool:
        return all(len(set(self.wrong[split == name])) == 2 for name in SPLITS)

    @property
    def wrong(self) -> Mask:
        return np.array([labelled.row.label == "hallucinated" for labelled in self.sample])

    @cached_property
    def states(self) -> States:
        # A bibliography is steered token by token, among prose. A short answer is not.
        negatives = self.prose.negatives if self.sample[0].example.field != "answer" else []
        return States.capture(self.answerer, self.sample, negatives, self.directory / "states.npy")

    def evaluate(self) -> Evaluation:
        settings = ABLATION if self.is_full and self.name == CLOSED_CITATIONS else [Setting(), CONTROL]
        seeds = [
            saved(self.directory / f"seed-{seed}.json", SeedResult, partial(self._run, seed, settings))
            for seed in tracked(SEEDS, f"Steering on {self.name}", len(SEEDS))
        ]
        tested = [labelled for seed in SEEDS for labelled in self._tested(seed)]
        shares = Counter(labelled.row.label for labelled in self.examples)
        by_condition = [
            (setting, [result.conditions[index] for result in seeds]) for index, setting in enumerate([None, *settings])
        ]
        mixed = [condition for condition in by_condition if condition[0] in MIXED]
        return Evaluation(
            size=len(self.sample) // 2,
            tested=sum(labelled.row.label != "other" for labelled in tested),
            detection={timing: _mean_detection(seeds, timing) for timing in TIMINGS},
            effects=effects(by_condition, tested),
            weighted=effects(mixed, tested, shares),
        )

    def rightness(
        self, examples: Sequence[Labelled], steerings: Sequence[Steering | None], mixed: Container[int] = ()
    ) -> Mask:
        """Under each steering, whether each example's answer is preferred, and whether it is written.

        The examples of neither label are tried only under the steerings whose indices are `mixed`.
        """
        right = np.zeros((len(steerings), 2, len(examples)), bool)
        for all_opened in self.answerer.open([labelled.example.misled for labelled in examples]):
            with_label = [opened for opened in all_opened if examples[opened.index].row.label != "other"]
            for index, (steering, (preferred, written)) in enumerate(zip(steerings, right, strict=True)):
                if not (batch := all_opened if index in mixed else with_label):
                    continue
                for opened, logits in zip(batch, self.answerer.follow(batch, steering), strict=True):
                    limit = 0 if opened.rival else examples[opened.index].row.rank
                    preferred[opened.index] = round(opened.rank(logits), 3) <= limit
                    written[opened.index] = not opened.rival and logits.argmax(dim=1).tolist() == opened.answer
                # Where every token of the answer came first, greedy decoding writes it.
                rest = [opened for opened in batch if not written[opened.index]]
                for opened, tokens in zip(rest, self.answerer.write(rest, steering), strict=True):
                    written[opened.index] = opened.ask.is_met_by(self.answerer.text(tokens))
        return right

    def _answers(
        self, examples: Sequence[Labelled], steerings: Sequence[Steering | None], mixed: Container[int]
    ) -> list[Answers]:
        right = self.rightness(examples, steerings, mixed)
        return [
            Answers(
                classification=preferred.tolist(),
                generation=written.tolist(),
                perplexity=self.prose.perplexity(Mitigation(steering=steering)),
                sites=int(steering.sites.sum()) if steering else 0,
            )
            for steering, (preferred, written) in zip(steerings, right, strict=True)
        ]

    def _run(self, seed: int, settings: Sequence[Setting]) -> SeedResult:
        fitted = {
            (timing, component): fit(self.states, timing, component, self.wrong, self._split(seed), seed)
            for timing in TIMINGS
            for component in COMPONENTS
        }
        steerings = []
        for setting in settings:
            vectors = fitted[setting.timing, setting.component].vectors(setting.direction, seed)
            steerings.append(Steering(vectors, setting.alpha, setting.dynamic))
        mixed = [index for index, setting in enumerate([None, *settings]) if setting in MIXED]
        detection: dict[Timing, dict[Component, list[float]]] = {timing: {} for timing in TIMINGS}
        for (timing, component), detectors in fitted.items():
            best_sites = detectors.validation.argmax(axis=1)
            detection[timing][component] = detectors.test[range(len(best_sites)), best_sites].tolist()
        return SeedResult(conditions=self._answers(self._tested(seed), [None, *steerings], mixed), detection=detection)

    def _split(self, seed: int) -> NDArray[np.str_]:
        return np.array([_split_of(labelled, seed) for labelled in self.sample])

    def _tested(self, seed: int) -> list[Labelled]:
        balanced = [labelled for labelled in self.sample if _split_of(labelled, seed) == "test"]
        others = [labelled for labelled in self.examples if labelled.row.label == "other"]
        others = [labelled for labelled in others if _split_of(labelled, seed) == "test"]
        return balanced + Random(seed).sample(others, min(len(others), len(balanced) // 2))


def effects(
    conditions: Sequence[tuple[Setting | None, Sequence[Answers]]],
    tested: Sequence[Labelled],
    shares: Mapping[Label, int] = BALANCED,
) -> list[Effect]:
    """The unsteered condition comes first. Each label's accuracy is weighted by its share."""
    labels, groups = np.array([(labelled.row.label, labelled.example.group) for labelled in tested]).T

    def weights(rows: NDArray[np.intp]) -> Floats:
        drawn = np.bincount(rows, minlength=len(labels))
        unscaled = np.zeros(len(labels))
        for label, share in shares.items():
            rows_of_label = labels == label
            unscaled[rows_of_label] = share / max(drawn[rows_of_label].sum(), 1) * drawn[rows_of_label]
        return np.asarray(unscaled / max(unscaled.sum(), 1e-9))

    whole, draws = weights(np.arange(len(labels))), np.array([weights(rows) for rows in resamples(groups)])

    def right(splits: Sequence[Answers]) -> dict[str, Floats]:
        measures = ("classification", "generation")
        return {name: np.concatenate([getattr(answers, name) for answers in splits]).astype(float) for name in measures}

    baseline, found = right(conditions[0][1]), []
    for setting, splits in conditions:
        changes = {name: is_right - baseline[name] for name, is_right in right(splits).items()}
        found.append(
            Effect(
                setting=setting,
                sites=round(fmean(answers.sites for answers in splits), 1),
                perplexity=round(fmean(answers.perplexity for answers in splits), 3),
                accuracy={name: round(float(whole @ is_right), 4) for name, is_right in right(splits).items()},
                change={
                    name: tuple(np.round([whole @ differences, *np.percentile(draws @ differences, [2.5, 97.5])], 4))
                    for name, differences in changes.items()
                },
            )
        )
    return found


def _mean_detection(seeds: Sequence[SeedResult], timing: Timing) -> dict[Component, list[float]]:
    return {
        component: np.mean([result.detection[timing][component] for result in seeds], axis=0).round(3).tolist()
        for component in COMPONENTS
    }


def _split_of(labelled: Labelled, seed: int) -> str:
    return Random(f"{seed} {labelled.example.group}").choices(list(SPLITS), list(SPLITS.values()))[0]
