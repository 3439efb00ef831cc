"""The measures that probes are judged by."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from training.probes.metrics import auc, auc_intervals, calibration_error


def test_auc_calibration_error_and_intervals_match_known_values():
    generator = np.random.default_rng(0)
    wrong = generator.random(400) < 0.3
    scores = (wrong + generator.normal(size=400)).round(1)
    assert auc(wrong, scores) == pytest.approx(roc_auc_score(wrong, scores))
    assert calibration_error(np.array([True, False, True, True]), np.array([0.25, 0.25, 1.0, 1.0])) == 0.125

    def width(groups):
        _, low, high = auc_intervals(wrong.repeat(4), {"a": scores.repeat(4)}, groups.astype(str), ("a", "a"))["a"]
        return high - low

    # Four copies of each row are no more evidence than one.
    assert width(np.arange(400).repeat(4)) == pytest.approx(2 * width(np.arange(1600)), rel=0.2)
