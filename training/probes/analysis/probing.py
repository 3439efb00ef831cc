"""A probe for each field and layer, on live states and on tagged copies of the same balanced rows."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from guard.toolkit.references import Field
from training.probes.analysis.trends import Trends, trends
from training.probes.dataset import FEWEST, FieldDataset, Floats
from training.probes.metrics import auc, auc_intervals, resamples
from training.probes.regression import Probe, fit_probe, trainable
from training.progress import tracked

STRENGTH = 0.01
# It takes a stored layer's index, and gives each value's `[tokens, width]` states there.
StatesAtLayer = Callable[[int], Mapping[Field, Sequence[Floats]]]


class Profile(BaseModel):
    """The probes on one kind of state. Every figure is from the test split."""

    auc: dict[Field, list[float]]
    # The layer that is best on validation data, where the comparison and the cross-field matrix are made.
    layer: dict[Field, int]
    # The best layer, and its 95% interval over resamples of whole works and topics.
    peak: dict[Field, tuple[int, int, int]]
    # The AUCs are keyed by the field that a probe was trained on, then by the field that it reads.
    cross: dict[Field, dict[Field, float]]
    trends: Trends


class Analysis(BaseModel):
    layers: list[int]
    # Each field has this many training and test values, half of them right.
    sizes: dict[Field, tuple[int, int]]
    profiles: dict[str, Profile]
    # Each field has an AUC and its interval for live states, for tagged ones, and for their difference.
    compared: dict[Field, dict[str, list[float]]]


def samples(fields: Mapping[Field, FieldDataset], most: int) -> dict[Field, FieldDataset]:
    balanced = {field: dataset.balanced(most) for field, dataset in fields.items()}
    return {
        field: dataset
        for field, dataset in balanced.items()
        if trainable(dataset) and dataset.smaller_class(dataset.split == "test") >= FEWEST
    }


def analyse(
    layers: Sequence[int], fields: Mapping[Field, FieldDataset], live: StatesAtLayer, tagged: StatesAtLayer
) -> Analysis:
    profiles, scores = {}, {}
    for name, spans in (("live", live), ("tagged", tagged)):
        profiles[name], scores[name] = _profile(name, layers, fields, spans)
    compared = {}
    for field, dataset in fields.items():
        test = dataset.split == "test"
        test_scores = {name: scores[name][field][test] for name in scores}
        compared[field] = auc_intervals(dataset.wrong[test], test_scores, dataset.group[test], ("live", "tagged"))
    sizes = {
        field: (int(sum(dataset.split == "train")), int(sum(dataset.split == "test")))
        for field, dataset in fields.items()
    }
    return Analysis(layers=list(layers), sizes=sizes, profiles=profiles, compared=compared)


def _profile(
    name: str, layers: Sequence[int], fields: Mapping[Field, FieldDataset], spans: StatesAtLayer
) -> tuple[Profile, dict[Field, Floats]]:
    probes: dict[Field, list[Probe]] = {field: [] for field in fields}
    crosses: list[dict[Field, dict[Field, float]]] = []
    for index in tracked(range(len(layers)), f"Probing {name} states", len(layers)):
        states = spans(index)
        means = {field: np.stack([span.mean(axis=0) for span in states[field]]) for field in fields}
        for field, dataset in fields.items():
            probes[field].append(fit_probe(dataset, states[field], [STRENGTH]))
        crosses.append(
            {
                trained: {
                    read: _test_auc(dataset, means[read] @ fitted[-1].weights) for read, dataset in fields.items()
                }
                for trained, fitted in probes.items()
            }
        )
    best = {field: int(np.argmax([probe.validation_auc for probe in fitted])) for field, fitted in probes.items()}
    aucs = {field: [cross[field][field] for cross in crosses] for field in fields}
    profile = Profile(
        auc=aucs,
        layer={field: layers[index] for field, index in best.items()},
        peak={field: _peak(layers, dataset, probes[field]) for field, dataset in fields.items()},
        cross={field: crosses[index][field] for field, index in best.items()},
        trends=trends(layers, aucs),
    )
    return profile, {field: probes[field][index].scores for field, index in best.items()}


def _test_auc(dataset: FieldDataset, scores: Floats) -> float:
    return round(auc(dataset.wrong[dataset.split == "test"], scores[dataset.split == "test"]), 4)


def _peak(layers: Sequence[int], dataset: FieldDataset, probes: Sequence[Probe]) -> tuple[int, int, int]:
    test = np.flatnonzero(dataset.split == "test")
    draws = [test, *(test[rows] for rows in resamples(dataset.group[test]))]
    peaks = [
        layers[int(np.argmax([auc(dataset.wrong[rows], probe.scores[rows]) for probe in probes]))]
        for rows in draws
        if 0 < dataset.wrong[rows].sum() < len(rows)
    ]
    low, high = np.percentile(peaks[1:], [2.5, 97.5], method="nearest")
    return peaks[0], int(low), int(high)
