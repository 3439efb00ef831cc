"""The served probes: for each field, a ridge regression on a value's mean state at several layers."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from guard.toolkit.references import FIELDS, Field
from training.probes.dataset import Floats, Mask, regimes
from training.probes.metrics import auc
from training.probes.values import Values
from training.progress import tracked

FOLDS, SERVED_LAYERS = 5, 4
# The penalty is this much for each standardised input. A third of it, or three times, made no difference.
PENALTY = 1.0


@dataclass(frozen=True)
class Probes:
    # These are places among the stored layers.
    layers: list[int]
    # These are shaped `[fields, layers, width]` and `[fields]`.
    weights: Floats
    biases: Floats
    # Each value's score is from a probe that was not fitted to its work, so that it can be calibrated on.
    scores: Floats
    # Each field has the AUC of such scores at every stored layer alone.
    auc_by_layer: dict[Field, list[float]]


def fit_probes(values: Values, states: Floats, fields: Sequence[Field]) -> Probes:
    """`states` is shaped `[values, layers, width]`."""
    by_layer: dict[Field, list[float]] = {field: [] for field in fields}
    for layer in tracked(range(states.shape[1]), "Comparing layers", states.shape[1]):
        for field in fields:
            by_layer[field].append(_auc_within_regimes(values, field, _fit(values, field, states[:, layer])[2]))
    layers = sorted(np.mean(list(by_layer.values()), axis=0).argsort()[-SERVED_LAYERS:].tolist())
    inputs, scores = states[:, layers].reshape(len(states), -1), np.zeros(len(states))
    weights, biases = np.zeros((len(FIELDS), inputs.shape[1]), np.float32), np.zeros(len(FIELDS), np.float32)
    for field in fields:
        weights[FIELDS.index(field)], biases[FIELDS.index(field)], of_field = _fit(values, field, inputs)
        scores += of_field
    return Probes(layers, weights.reshape(len(FIELDS), len(layers), -1), biases, scores, by_layer)


def _fit(values: Values, field: Field, inputs: Floats) -> tuple[Floats, float, Floats]:
    """The weights, the bias, and the scores, which are 0 for other fields' values."""
    of_field, scores = values.field == field, np.zeros(len(inputs))
    importance = values.balancing_weights(_regimes(values, field))
    fitted = importance > 0
    # Standardising is linear too, and is folded in, so that serving needs only a dot product.
    scale = inputs[fitted].std(axis=0) + 1e-6

    def regress(rows: Mask) -> tuple[Floats, float]:
        ridge = Ridge(PENALTY * inputs.shape[1]).fit(
            inputs[rows] / scale, 2.0 * values.wrong[rows] - 1, importance[rows]
        )
        return ridge.coef_ / scale, float(ridge.intercept_)

    weights, bias = regress(fitted)
    scores[of_field] = inputs[of_field] @ weights + bias
    folds = np.array([zlib.crc32(group.encode()) % FOLDS for group in values.group.tolist()])
    for fold in range(FOLDS):
        held_out = of_field & (folds == fold) & (values.split != "test")
        if (rest := fitted & (folds != fold)).any():
            fold_weights, fold_bias = regress(rest)
            scores[held_out] = inputs[held_out] @ fold_weights + fold_bias
    return weights, bias, scores


def _regimes(values: Values, field: Field) -> list[Mask]:
    return regimes(values.wrong, values.copied, values.is_fitted & (values.field == field))


def _auc_within_regimes(values: Values, field: Field, scores: Floats) -> float:
    apart = _regimes(values, field)
    aucs = [auc(values.wrong[regime], scores[regime]) for regime in apart]
    return round(float(np.average(aucs, weights=[values.smaller_class(regime) for regime in apart])), 4)
