"""Joining a probe with log-probabilities into a calibrated risk, and setting its thresholds, on validation data."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from guard.risk import Calibration
from training.dataset import FieldData, Floats, Mask
from training.metrics import ENOUGH
from training.probes import FEWEST

Features = Sequence[Mapping[str, float]]
# A flag on a copied value is an insult to the user's own notes, so those are budgeted. Other flags must be right.
COPIED_FALSE_ALARMS = 0.03
RECALLED_PRECISION = 0.9


def calibrate(data: FieldData, features: Features, copied: bool) -> Calibration:
    validation = data.split == "validation"
    regime = validation & (data.copied == copied)
    # With too few of one class, the other regime lends its rows, and a term of its own for the difference.
    rows = regime if data.smaller_class(regime) >= FEWEST else validation
    names = sorted({name for row in features for name in row})
    matrix = np.array([[row.get(name, 0.0) for name in names] for row in features])
    scaler = StandardScaler().fit(matrix[rows])
    inputs = np.column_stack([scaler.transform(matrix), 4 * (data.copied != copied)])
    regression = LogisticRegression(C=0.3).fit(inputs[rows], data.wrong[rows])
    weights = regression.coef_[0, :-1] / scaler.scale_
    risks = regression.predict_proba(inputs)[:, 1]
    return Calibration(
        weights=dict(zip(names, weights.tolist(), strict=True)),
        bias=float(regression.intercept_[0] - weights @ scaler.mean_),
        threshold=_threshold(risks[regime], data.wrong[regime], copied),
        calibrated=data.smaller_class(regime) >= ENOUGH,
    )


def _threshold(risks: Floats, wrong: Mask, copied: bool) -> float:
    """The lowest that keeps to the budget, and never below an even chance."""
    for threshold in np.arange(50, 100) / 100:
        flagged = risks > threshold
        allowed = COPIED_FALSE_ALARMS * (~wrong).sum() if copied else (1 - RECALLED_PRECISION) * flagged.sum()
        if (flagged & ~wrong).sum() <= allowed:
            break
    return float(threshold)
