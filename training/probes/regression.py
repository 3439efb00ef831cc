"""The paper's probe, which the analysis fits at one layer: L2 logistic regression on the tokens of its spans."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from training.probes.dataset import FEWEST, FieldDataset, Floats, Mask, balancing_weights

# These are inverse L2 strengths. The strongest penalty comes first, and each fit starts from the one before.
STRENGTHS = (0.001, 0.01, 0.1)


@dataclass(frozen=True)
class Probe:
    weights: Floats
    bias: float
    # The scores are the probe's output on the mean state of every span, in all splits.
    scores: Floats
    validation_auc: float


def trainable(dataset: FieldDataset) -> bool:
    return all(dataset.smaller_class(dataset.split == split) >= FEWEST for split in ("train", "validation"))


def fit_probe(dataset: FieldDataset, spans: Sequence[Floats], strengths: Sequence[float] = STRENGTHS) -> Probe:
    """`spans` holds each value's `[tokens, width]` states. The strength is chosen on validation data."""
    return max(_fits(dataset, spans, strengths), key=lambda probe: probe.validation_auc)


def _fits(dataset: FieldDataset, spans: Sequence[Floats], strengths: Sequence[float]) -> Iterator[Probe]:
    balance = balancing_weights(dataset.wrong, np.ones(len(spans)), dataset.regimes(dataset.split == "train"))
    train = np.flatnonzero(balance).tolist()
    lengths = np.array([len(spans[row]) for row in train])
    scaler = StandardScaler(copy=False)
    states = scaler.fit_transform(np.concatenate([spans[row] for row in train]))
    # A long span counts no more than a short one.
    weights = np.repeat(balance[train] / lengths, lengths)
    means = np.stack([span.mean(axis=0) for span in spans])
    regression = LogisticRegression(max_iter=100, warm_start=True)
    for strength in strengths:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.set_params(C=strength).fit(states, np.repeat(dataset.wrong[train], lengths), weights)
        # Standardising is linear too, and is folded in, so that serving needs only a dot product.
        direction = (regression.coef_[0] / scaler.scale_).astype(np.float32)
        bias = float(regression.intercept_[0] - direction @ scaler.mean_)
        scores = means @ direction + bias
        yield Probe(direction, bias, scores, _auc_within_regimes(dataset, scores, dataset.split == "validation"))


def _auc_within_regimes(dataset: FieldDataset, scores: Floats, rows: Mask) -> float:
    regimes = dataset.regimes(rows)
    aucs = [roc_auc_score(dataset.wrong[regime], scores[regime]) for regime in regimes]
    return float(np.average(aucs, weights=[dataset.smaller_class(regime) for regime in regimes]))
