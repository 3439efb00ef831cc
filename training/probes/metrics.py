"""AUC and calibration error, with intervals that resample whole works and topics."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from training.probes.dataset import Floats, Mask

# A slice with fewer of either class gets no figure.
ENOUGH = 30
RESAMPLES = 1_000
CALIBRATION_BINS = 10


def auc(wrong: Mask, scores: Floats) -> float:
    """Computes the AUC from ranks, which is many times quicker than scikit-learn in a bootstrap."""
    positives, negatives = wrong.sum(), (~wrong).sum()
    return float((rankdata(scores)[wrong].sum() - positives * (positives + 1) / 2) / (positives * negatives))


def calibration_error(wrong: Mask, risks: Floats, weights: Floats | None = None) -> float:
    """The gap between mean risk and the share that is wrong, averaged over bins of equal width."""
    bins = np.minimum(risks * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    weights = np.ones(len(risks)) if weights is None else weights
    return float(np.abs(np.bincount(bins, weights=weights * (risks - wrong))).sum() / weights.sum())


def auc_intervals(
    wrong: Mask, scores: Mapping[str, Floats], groups: NDArray[np.str_], difference: tuple[str, str]
) -> dict[str, list[float]]:
    """Each score's AUC and 95% interval, and under "difference" those of one AUC less another on the same rows."""

    def figures(rows: NDArray[np.intp]) -> list[float]:
        aucs = {name: auc(wrong[rows], column[rows]) for name, column in scores.items()}
        return [*aucs.values(), aucs[difference[0]] - aucs[difference[1]]]

    resampled = [figures(rows) for rows in resamples(groups) if 0 < wrong[rows].sum() < len(rows)]
    table = np.vstack([figures(np.arange(len(wrong))), np.percentile(resampled, [2.5, 97.5], axis=0)])
    return dict(zip([*scores, "difference"], table.T.round(4).tolist(), strict=True))


def resamples(groups: NDArray[np.str_]) -> Iterator[NDArray[np.intp]]:
    names, membership = np.unique(groups, return_inverse=True)
    generator = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        draws = np.bincount(generator.integers(len(names), size=len(names)), minlength=len(names))
        yield np.repeat(np.arange(len(groups)), draws[membership])
