"""Choosing what `steer` serves for a closed book and for an open one. No setting that loses in validation is served."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from guard.toolkit.engine import Component, Mitigation, Steering, Vectors
from guard.toolkit.packs import Book, Gain, Pack, SteerDefaults
from training.benchmark.plan import Split
from training.rows import saved
from training.steering.detectors import fit
from training.steering.evaluation import GRID, SHORT_GRID, Setting, Study
from training.steering.states import COMPONENTS
from training.trials.bench import Bench
from training.trials.gains import gain
from training.trials.risk import RiskCheck, check_risk

# This many of the best settings are tried on what the server will meet.
MOST_TRIALS = 3
MEASURES: dict[Book, str] = {
    "closed": "known values that are right after misleading examples",
    "open": "short answers that follow a note against the model's memory",
}


class Gains(BaseModel):
    gains: list[Gain]


class Candidate(BaseModel):
    setting: Setting
    sites: int
    # The first is on the study's validation examples. A setting that was tried further has more.
    gains: list[Gain]
    keeps_perplexity: bool | None = None

    @property
    def is_fit(self) -> bool:
        return bool(self.keeps_perplexity) and all(measured.points >= 0 for measured in self.gains)


class Choice(BaseModel):
    candidates: list[Candidate]
    served: SteerDefaults
    # The rest is of the served setting, on test data. It is absent where no setting was fit to serve.
    gains: list[Gain] = []
    risk: RiskCheck | None = None


@dataclass(frozen=True)
class Chooser:
    book: Book
    study: Study
    bench: Bench
    pack: Pack

    def choose(self) -> tuple[Choice, Vectors] | None:
        """Gives None with too few examples, or without a detector that can be trusted."""
        if not self.study.has_both_labels(self._splits) or not (candidates := self._candidates()):
            return None
        promising = (candidate for candidate in candidates if candidate.gains[0].points >= 0)
        tried: list[Candidate] = []
        for candidate in promising:
            candidate.keeps_perplexity = self.bench.prose.is_kept(
                Mitigation(steering=self._steering(candidate.setting))
            )
            if candidate.keeps_perplexity:
                candidate.gains += self._in_use(candidate.setting, "validation")
                tried.append(candidate)
            if len(tried) == MOST_TRIALS:
                break
        fit_ones = [candidate for candidate in tried if candidate.is_fit]
        # The test's first gain is the one that clients are told, so its like in validation decides.
        best = max(fit_ones, key=lambda candidate: candidate.gains[self.book == "open"].points, default=None)
        # Without one, the default changes nothing, and a request can still give its own alpha.
        setting = best.setting if best else candidates[0].setting.model_copy(update={"alpha": 0})
        choice = Choice(candidates=candidates, served=SteerDefaults(component=setting.component, alpha=setting.alpha))
        if best:
            self._test(setting, choice)
        return choice, self._vectors[setting.component]

    def _candidates(self) -> list[Candidate]:
        """The best on the validation examples comes first, and among equals the paper's setting."""
        grid = GRID if self.study.is_full else SHORT_GRID
        usable = [setting for setting in grid if self._vectors[setting.component].trusted.any()]
        path = self.study.directory / "validation.json"
        gains = saved(path, Gains, lambda: Gains(gains=self._on_examples(usable, "validation"))).gains
        candidates = (
            Candidate(setting=setting, sites=int(self._vectors[setting.component].trusted.sum()), gains=[measured])
            for setting, measured in zip(usable, gains, strict=True)
        )
        return sorted(candidates, key=lambda candidate: (-candidate.gains[0].points, candidate.setting != Setting()))

    def _test(self, setting: Setting, choice: Choice) -> None:
        bench, pack = self.bench, self._serving(setting)
        on_examples, in_use = self._on_examples([setting], "test"), self._in_use(setting, "test")
        if self.book == "open":
            quiz, choice.gains = bench.with_sources("test")[-1], [*in_use, *on_examples]
        else:
            quiz = bench.test_from_memory
            choice.gains = [*on_examples, *in_use, bench.trials.gain(quiz, pack, "steer")]
        choice.risk = check_risk(quiz, *(bench.trials.run(quiz, pack, mode) for mode in ("flag", "steer")))
        measured = {"gain": choice.gains[0], "recalibration": choice.risk and choice.risk.recalibration}
        choice.served = choice.served.model_copy(update=measured)

    def _on_examples(self, settings: Sequence[Setting], split: Split) -> list[Gain]:
        examples = [labelled for labelled in self.study.sample if labelled.example.split == split]
        plain, *steered = self.study.rightness(examples, [None, *map(self._steering, settings)])[:, 1]
        groups = [labelled.example.group for labelled in examples]
        return [gain(MEASURES[self.book], plain, is_right, groups) for is_right in steered]

    def _in_use(self, setting: Setting, split: Split) -> list[Gain]:
        """With sources, the proxy is asked to cite them. Without, most prompts mislead nobody, and must not suffer."""
        if self.book == "open":
            quizzes = self.bench.with_sources(split)
            return [self.bench.trials.gain(quiz, self._serving(setting), "steer") for quiz in quizzes if quiz.questions]
        items = self.bench.test_items if split == "test" else self.bench.validation_items
        return [items.gain(Mitigation(steering=self._steering(setting)))] if items.chosen else []

    def _serving(self, setting: Setting) -> Pack:
        steer = {self.book: SteerDefaults(component=setting.component, alpha=setting.alpha)}
        manifest = self.pack.manifest.model_copy(update={"steer": steer})
        return replace(self.pack, manifest=manifest, vectors={self.book: self._vectors[setting.component]})

    def _steering(self, setting: Setting) -> Steering:
        return Steering(self._vectors[setting.component], setting.alpha)

    @cached_property
    def _splits(self) -> NDArray[np.str_]:
        """The pack's own, so that the vectors have seen no work or author of its test prompts."""
        return np.array([labelled.example.split for labelled in self.study.sample])

    @cached_property
    def _vectors(self) -> dict[Component, Vectors]:
        study = self.study
        return {name: fit(study.states, "before", name, study.wrong, self._splits, 0).vectors() for name in COMPONENTS}
