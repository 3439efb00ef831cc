"""Scoring the served risk and its baselines on the test split."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np
from pydantic import BaseModel

from guard.toolkit.packs import FieldProbe, Signals
from guard.toolkit.references import Field
from training.benchmark.plan import Task
from training.probes.dataset import FieldDataset, Mask
from training.probes.metrics import ENOUGH, auc_intervals, calibration_error


class Slice(BaseModel):
    field: Field
    task: str
    values: str
    right: int
    wrong: int
    weak: int
    right_flagged: int
    wrong_flagged: int
    # Each score has an AUC and the ends of its interval. Both figures are None when a class has too few rows.
    auc: dict[str, list[float]] | None = None
    calibration_error: float | None = None


def evaluate(field: Field, dataset: FieldDataset, signals: Sequence[Signals], probe: FieldProbe) -> Iterator[Slice]:
    calibrations = [probe.calibration(measured.copied) for measured in signals]
    risks = np.array(
        [calibration.risk(measured.features) for calibration, measured in zip(calibrations, signals, strict=True)]
    )
    flagged = risks > np.array([calibration.threshold for calibration in calibrations])
    scores = {
        "probe": np.array([measured.probe for measured in signals]),
        "logprob": np.array([measured.logprob_risk for measured in signals]),
        "prompt": (~dataset.copied).astype(float),
        "served": risks,
    }
    for task, values, rows in _slices(dataset):
        wrong = dataset.wrong[rows]
        result = Slice(
            field=field,
            task=task,
            values=values,
            right=int((~wrong).sum()),
            wrong=int(wrong.sum()),
            weak=int(dataset.weak[rows].sum()),
            right_flagged=int((flagged[rows] & ~wrong).sum()),
            wrong_flagged=int((flagged[rows] & wrong).sum()),
        )
        if dataset.smaller_class(rows) >= ENOUGH:
            slice_scores = {name: column[rows] for name, column in scores.items()}
            result.auc = auc_intervals(wrong, slice_scores, dataset.group[rows], ("served", "logprob"))
            result.calibration_error = round(calibration_error(wrong, risks[rows]), 4)
        yield result


def _slices(dataset: FieldDataset) -> Iterator[tuple[str, str, Mask]]:
    test = dataset.split == "test"
    for task in get_args(Task):
        rows = test & (dataset.task == task)
        yield task, "all", rows
        yield task, "recalled", rows & ~dataset.copied
        yield task, "copied", rows & dataset.copied
    # Across tasks the two are never pooled, since that AUC would mostly measure telling copied from invented values.
    yield "any", "recalled", test & ~dataset.copied
    yield "any", "copied", test & dataset.copied
