"""Paired changes, with intervals that resample whole works or authors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from guard.toolkit.packs import Gain
from training.probes.metrics import resamples

Interval = tuple[float, float, float]


def mean_change(before: ArrayLike, after: ArrayLike, groups: Sequence[str]) -> Interval:
    changes = np.asarray(after, float) - np.asarray(before, float)
    low, high = np.percentile([changes[rows].mean() for rows in resamples(np.array(groups))], [2.5, 97.5])
    return round(float(changes.mean()), 4), round(float(low), 4), round(float(high), 4)


def gain(measure: str, before: ArrayLike, after: ArrayLike, groups: Sequence[str]) -> Gain:
    """`before` and `after` hold each example's chance of being right."""
    points, low, high = (round(100 * figure, 1) for figure in mean_change(before, after, groups))
    start = round(100 * float(np.mean(np.asarray(before, float))), 1)
    return Gain(measure=measure, before=start, points=points, low=low, high=high, examples=len(groups))
