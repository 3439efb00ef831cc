"""A linear detector at every site of a component, and the directions that steer there."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from guard.toolkit.engine import Component, Vectors
from training.probes.dataset import Floats, Mask
from training.steering.states import States, Timing

Direction = Literal["mass mean", "classifier", "random"]
ACCURACY_THRESHOLD = 0.65
STATIC_LAYERS, STATIC_HEADS = 5, 50


@dataclass(frozen=True)
class Detectors:
    component: Component
    # These two are shaped `[layers, sites, width]`. `mass_means` are the grounded mean less the hallucinated.
    weights: NDArray[np.float32]
    mass_means: NDArray[np.float32]
    # These are shaped `[layers, sites]`. An accuracy is the mean of the two labels', without prose, so chance is 0.5.
    biases: NDArray[np.float32]
    validation: Floats
    test: Floats

    def vectors(self, direction: Direction = "mass mean", seed: int = 0) -> Vectors:
        noise = np.random.default_rng(seed).normal(size=self.weights.shape)
        choices = {"mass mean": self.mass_means, "classifier": -self.weights, "random": noise.astype(np.float32)}
        directions = _unit(choices[direction]) * np.linalg.norm(self.mass_means, axis=-1, keepdims=True)
        places = np.argsort(-self.validation, axis=None, kind="stable").argsort().reshape(self.validation.shape)
        best = places < (STATIC_HEADS if self.component == "heads" else STATIC_LAYERS)
        trusted = self.validation > ACCURACY_THRESHOLD
        return Vectors(self.component, directions.astype(np.float32), self.weights, self.biases, trusted, best)


def fit(
    states: States, timing: Timing, component: Component, wrong: Mask, split: NDArray[np.str_], seed: int
) -> Detectors:
    """`wrong` and `split` are the examples'. The rows after theirs are prose, on which no detector should fire."""
    prose_rows, train = states.array.shape[2] - len(wrong), split == "train"
    rows = np.append(train, np.ones(prose_rows, bool))
    labels = np.append(wrong[train], np.zeros(prose_rows, bool))
    # The two labels weigh the same, and all the prose half as much as one of them.
    sizes = np.append(np.bincount(wrong[train])[wrong[train].astype(int)], np.full(prose_rows, 2 * prose_rows))
    importance = train.sum() / 2 / sizes
    layers = []
    for layer in range(states.array.shape[1]):
        raw = states.at(timing, component, layer)
        unit, example_rows = _unit(raw), raw[: len(wrong)]
        machines = [
            LinearSVC(dual=True, random_state=seed, max_iter=5_000).fit(site, labels, importance)
            for site in unit[rows].swapaxes(0, 1)
        ]
        weights = np.array([machine.coef_[0] for machine in machines], np.float32)
        biases = np.array([machine.intercept_[0] for machine in machines], np.float32)
        fired = (unit[: len(wrong)] * weights).sum(axis=-1) + biases > 0
        accuracies = (_accuracy(fired[split == name], wrong[split == name]) for name in ("validation", "test"))
        mass_means = example_rows[train & ~wrong].mean(axis=0) - example_rows[train & wrong].mean(axis=0)
        layers.append((weights, mass_means, biases, *accuracies))
    return Detectors(component, *map(np.stack, zip(*layers, strict=True)))


def _accuracy(fired: Mask, wrong: Mask) -> Floats:
    return np.asarray(
        (fired[wrong].sum(axis=0) / max(wrong.sum(), 1) + (~fired[~wrong]).sum(axis=0) / max((~wrong).sum(), 1)) / 2
    )


def _unit(vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
