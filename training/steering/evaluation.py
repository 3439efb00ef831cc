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

from guard.engine.messages import Component, Mitigation, Steering
from training.pipeline.run import saved, tracked
from training.probes.dataset import Floats, Mask
from training.probes.metrics import ENOUGH, resamples
from training.steering.answering import Answerer
from training.steering.datasets import Label, Labelled
from training.steering.detectors import ACCURACY_THRESHOLD, Direction, fit
from training.steering.examples import CLOSED_CITATIONS
from training.steering.states import COMPONENTS, TIMINGS, States, Timing
from training.trials.prose import Prose

SEEDS, MOST_OF_A_LABEL = (0, 1, 2), 1_000
SPLITS = {"train": 0.7, "validation": 0.1, "test": 0.2}
ALPHAS = (1.0, 2.0, 5.0, 10.0)
Interval = tuple[float, float, float]


class Setting(BaseModel, frozen=True):
    """The defaults are the paper's."""

    component: Component = "attention"
    alpha: float = 5
    dynamic: bool = True
    timing: Timing = "before"
    direction: Direction = "mass mean"


GRID = [Setting(component=component, alpha=alpha) for component in COMPONENTS for alpha in ALPHAS]
SHORT_GRID = [own for own in GRID if own.alpha in (2, 5)]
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
    # The unsteered model's first.
    conditions: list[Answers]
    # Test accuracy by layer. For the heads, it is that of the layer's best head on validation.
    detection: dict[Timing, dict[Component, list[float]]]


class Effect(BaseModel):
    # None is the unsteered model.
    setting: Setting | None = None
    sites: float
    perplexity: float
    # By measure. `change` is from the unsteered model, with its paired 95% interval.
    accuracy: dict[str, float]
    change: dict[str, Interval]


class Evaluation(BaseModel):
    # Of each label in the balanced sample, and of both in the three test splits together.
    size: int
    tested: int
    detection: dict[Timing, dict[Component, list[float]]]
    effects: list[Effect]
    # With the other examples too, each label weighted by its share of the dataset.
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
        """Named for all that its results depend on."""
        prose, precision = (self.prose.held_out, self.prose.negatives), self.answerer.decoder.precision
        inputs = repr([self.examples, self.sample, prose, precision, ABLATION, self.is_full, ACCURACY_THRESHOLD])
        return self.root / hashlib.sha256(inputs.encode()).hexdigest()[:16]

    @cached_property
    def sample(self) -> list[Labelled]:
        """As many of one label as of the other for each field and set of shots, or a detector would learn those."""
        cells: dict[tuple[str, str, str], list[Labelled]] = defaultdict(list)
        for own in sorted(self.examples, key=lambda own: own.example.key):
            cells[own.example.field, own.example.misled.lead, own.row.label].append(own)
        pairs = [
            pair
            for (field, lead, label), wrong in cells.items()
            if label == "hallucinated"
            for pair in zip(wrong, cells.get((field, lead, "grounded"), ()), strict=False)
        ]
        return [own for pair in Random(0).sample(pairs, min(len(pairs), MOST_OF_A_LABEL)) for own in pair]

    @property
    def is_large_enough(self) -> bool:
        return len(self.sample) >= 2 * ENOUGH and all(map(self.has_both_labels, map(self._split, SEEDS)))

    def has_both_labels(self, split: NDArray[np.str_]) -> bool:
        return all(len(set(self.wrong[split == name])) == 2 for name in SPLITS)

    @property
    def wrong(self) -> Mask:
        return np.array([own.row.label == "hallucinated" for own in self.sample])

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
        tested = [own for seed in SEEDS for own in self._tested(seed)]
        shares = Counter(own.row.label for own in self.examples)
        by_condition = list(zip([None, *settings], zip(*(own.conditions for own in seeds), strict=True), strict=True))
        mixed = [own for own in by_condition if own[0] in MIXED]
        return Evaluation(
            size=len(self.sample) // 2,
            tested=sum(own.row.label != "other" for own in tested),
            detection={
                timing: {
                    component: np.mean([own.detection[timing][component] for own in seeds], axis=0).round(3).tolist()
                    for component in COMPONENTS
                }
                for timing in TIMINGS
            },
            effects=effects(by_condition, tested),
            weighted=effects(mixed, tested, shares),
        )

    def answers(
        self, examples: Sequence[Labelled], steerings: Sequence[Steering | None], mixed: Container[int] = ()
    ) -> list[Answers]:
        """The examples of neither label are tried only under the steerings whose indices are `mixed`."""
        right = np.zeros((len(steerings), 2, len(examples)), bool)
        for opened in self.answerer.open([own.example.misled for own in examples]):
            labelled = [own for own in opened if examples[own.index].row.label != "other"]
            for index, (steering, (preferred, written)) in enumerate(zip(steerings, right, strict=True)):
                if not (batch := opened if index in mixed else labelled):
                    continue
                for own, logits in zip(batch, self.answerer.follow(batch, steering), strict=True):
                    limit = 0 if own.rival else examples[own.index].row.rank
                    preferred[own.index] = round(own.rank(logits), 3) <= limit
                    written[own.index] = not own.rival and logits.argmax(dim=1).tolist() == own.answer
                # Where every token of the answer came first, greedy decoding writes it.
                rest = [own for own in batch if not written[own.index]]
                for own, tokens in zip(rest, self.answerer.write(rest, steering), strict=True):
                    written[own.index] = own.ask.is_met_by(self.answerer.text(tokens))
        return [
            Answers(
                classification=preferred.tolist(),
                generation=written.tolist(),
                perplexity=self.prose.perplexity(Mitigation(steering=own)),
                sites=int((own.vectors.trusted if own.dynamic else own.vectors.best).sum()) if own else 0,
            )
            for own, (preferred, written) in zip(steerings, right, strict=True)
        ]

    def _run(self, seed: int, settings: Sequence[Setting]) -> SeedResult:
        fitted = {
            (timing, component): fit(self.states, timing, component, self.wrong, self._split(seed), seed)
            for timing in TIMINGS
            for component in COMPONENTS
        }
        steerings = [
            Steering(fitted[own.timing, own.component].vectors(own.direction, seed), own.alpha, own.dynamic)
            for own in settings
        ]
        mixed = [index for index, own in enumerate([None, *settings]) if own in MIXED]
        detection: dict[Timing, dict[Component, list[float]]] = {timing: {} for timing in TIMINGS}
        for (timing, component), own in fitted.items():
            detection[timing][component] = own.test[range(len(own.test)), own.validation.argmax(axis=1)].tolist()
        return SeedResult(conditions=self.answers(self._tested(seed), [None, *steerings], mixed), detection=detection)

    def _split(self, seed: int) -> NDArray[np.str_]:
        return np.array([_split_of(own, seed) for own in self.sample])

    def _tested(self, seed: int) -> list[Labelled]:
        labelled = [own for own in self.sample if _split_of(own, seed) == "test"]
        others = [own for own in self.examples if own.row.label == "other" and _split_of(own, seed) == "test"]
        return labelled + Random(seed).sample(others, min(len(others), len(labelled) // 2))


def effects(
    conditions: Sequence[tuple[Setting | None, Sequence[Answers]]],
    tested: Sequence[Labelled],
    shares: Mapping[Label, int] = BALANCED,
) -> list[Effect]:
    """The unsteered condition comes first. Each label's accuracy is weighted by its share."""
    labels, groups = np.array([(own.row.label, own.example.group) for own in tested]).T

    def weights(rows: NDArray[np.intp]) -> Floats:
        drawn = np.bincount(rows, minlength=len(labels))
        own = (
            sum(share * (labels == label) / max(drawn @ (labels == label), 1) for label, share in shares.items())
            * drawn
        )
        return np.asarray(own / max(own.sum(), 1e-9))

    whole, draws = weights(np.arange(len(labels))), np.array([weights(rows) for rows in resamples(groups)])

    def right(splits: Sequence[Answers]) -> dict[str, Floats]:
        measures = ("classification", "generation")
        return {name: np.concatenate([getattr(own, name) for own in splits]).astype(float) for name in measures}

    baseline, found = right(conditions[0][1]), []
    for setting, splits in conditions:
        changes = {name: own - baseline[name] for name, own in right(splits).items()}
        found.append(
            Effect(
                setting=setting,
                sites=round(fmean(own.sites for own in splits), 1),
                perplexity=round(fmean(own.perplexity for own in splits), 3),
                accuracy={name: round(float(whole @ own), 4) for name, own in right(splits).items()},
                change={
                    name: tuple(np.round([whole @ own, *np.percentile(draws @ own, [2.5, 97.5])], 4))
                    for name, own in changes.items()
                },
            )
        )
    return found


def _split_of(labelled: Labelled, seed: int) -> str:
    return Random(f"{seed} {labelled.example.group}").choices(list(SPLITS), list(SPLITS.values()))[0]
