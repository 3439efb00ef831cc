"""Joining a probe with log-probabilities into a calibrated risk, and setting its thresholds, on validation data."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from guard.toolkit.packs import Calibration, Signals
from training.probes.dataset import FEWEST, FieldDataset, Floats, Mask
from training.probes.metrics import ENOUGH

# Copied values are mostly right, so false alarms are what to limit. Recalled ones are mostly wrong.
COPIED_FALSE_ALARMS = 0.03
RECALLED_PRECISION = 0.9


def calibrate(dataset: FieldDataset, signals: Sequence[Signals], copied: bool) -> Calibration:
    validation = dataset.split == "validation"
    regime = validation & (dataset.copied == copied)
    # With too few of one class, the other regime lends its rows, and a term of its own for the difference.
    rows = regime if dataset.smaller_class(regime) >= FEWEST else validation
    matrix = np.array([list(measured.features.values()) for measured in signals])
    scaler = StandardScaler().fit(matrix[rows])
    # The term is scaled up so that the L2 penalty hardly holds it back.
    inputs = np.column_stack([scaler.transform(matrix), 4 * (dataset.copied != copied)])
    regression = LogisticRegression().fit(inputs[rows], dataset.wrong[rows])
    weights = regression.coef_[0, :-1] / scaler.scale_
    risks = regression.predict_proba(inputs)[:, 1]
    return Calibration(
        weights=dict(zip(signals[0].features, weights.tolist(), strict=True)),
        bias=float(regression.intercept_[0] - weights @ scaler.mean_),
        threshold=_threshold(risks[regime], dataset.wrong[regime], copied),
        calibrated=dataset.smaller_class(regime) >= ENOUGH,
    )


def _threshold(risks: Floats, wrong: Mask, copied: bool) -> float:
    """The lowest that keeps to the budget, and never below an even chance."""
    for threshold in np.arange(50, 100) / 100:
        flagged = risks > threshold
        allowed = COPIED_FALSE_ALARMS * (~wrong).sum() if copied else (1 - RECALLED_PRECISION) * flagged.sum()
        if (flagged & ~wrong).sum() <= allowed:
            break
    return float(threshold)
