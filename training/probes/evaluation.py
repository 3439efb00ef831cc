"""Scoring the served risk and its baselines on the test split."""

from collections.abc import Iterator, Sequence
from typing import get_args

import numpy as np
from pydantic import BaseModel

from guard.packs.risk import FieldProbe, Signals
from guard.references import Field
from training.benchmark.plan import Task
from training.probes.dataset import FieldData, Mask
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
    # Each an AUC and the ends of its interval. None, like the calibration error, when a class has too few rows.
    auc: dict[str, list[float]] | None = None
    calibration_error: float | None = None


def evaluate(field: Field, data: FieldData, signals: Sequence[Signals], probe: FieldProbe) -> Iterator[Slice]:
    calibrations = [probe.calibration(own.copied) for own in signals]
    risks = np.array([calibration.risk(own.features) for calibration, own in zip(calibrations, signals, strict=True)])
    flagged = risks > np.array([calibration.threshold for calibration in calibrations])
    scores = {
        "probe": np.array([own.probe for own in signals]),
        "logprob": np.array([own.logprob_risk for own in signals]),
        "prompt": (~data.copied).astype(float),
        "served": risks,
    }
    for task, values, rows in _slices(data):
        wrong = data.wrong[rows]
        result = Slice(
            field=field,
            task=task,
            values=values,
            right=int((~wrong).sum()),
            wrong=int(wrong.sum()),
            weak=int(data.weak[rows].sum()),
            right_flagged=int((flagged[rows] & ~wrong).sum()),
            wrong_flagged=int((flagged[rows] & wrong).sum()),
        )
        if data.smaller_class(rows) >= ENOUGH:
            own_scores = {name: own[rows] for name, own in scores.items()}
            result.auc = auc_intervals(wrong, own_scores, data.group[rows], ("served", "logprob"))
            result.calibration_error = round(calibration_error(wrong, risks[rows]), 4)
        yield result


def _slices(data: FieldData) -> Iterator[tuple[str, str, Mask]]:
    test = data.split == "test"
    for task in get_args(Task):
        rows = test & (data.task == task)
        yield task, "all", rows
        yield task, "recalled", rows & ~data.copied
        yield task, "copied", rows & data.copied
    # Never both at once: that AUC would mostly measure telling copied values from invented ones.
    yield "any", "recalled", test & ~data.copied
    yield "any", "copied", test & data.copied
