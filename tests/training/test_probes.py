"""The measures that probes are judged by."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from training.probes.calibration import calibrate, risks_of
from training.probes.metrics import auc, auc_intervals, calibration_error
from training.probes.values import Values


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


@pytest.mark.parametrize("share_wrong", [0.2, 0.9])
def test_a_recalled_risk_does_not_follow_the_share_of_wrong_values_and_flags_few_right_ones(share_wrong):
    generator, count = np.random.default_rng(0), 8000
    wrong = generator.random(count) < share_wrong
    scores = generator.normal(size=count) + np.where(wrong, 0.5, -0.5)
    none, names = np.zeros(count, bool), np.full(count, "title")
    siblings = [{"title": row} for row in range(count)]
    values = Values([], [], siblings, names, none, wrong, none, np.ones(count), np.full(count, "chat"), names, names)
    features = [{"probe": score} for score in scores]
    fitted = calibrate(values, features, ["title"])
    assert fitted["title"].recalled.risk({"probe": 0}) == pytest.approx(0.5, abs=0.03)
    risks, flagged = risks_of(values, features, fitted)
    assert flagged[~wrong].mean() == pytest.approx(0.03, abs=0.01)
    assert (risks > fitted["title"].recalled.abstain_threshold)[~wrong].mean() == pytest.approx(0.1, abs=0.01)
