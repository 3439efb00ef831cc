"""Scoring the served risk and its baselines on the test split."""

from collections.abc import Iterator, Mapping
from typing import get_args

from pydantic import BaseModel

from guard.toolkit.references import Field
from training.benchmark.plan import Task
from training.probes.dataset import Floats, Mask
from training.probes.metrics import ENOUGH, auc_intervals, calibration_error
from training.probes.values import Values


class Slice(BaseModel):
    field: Field
    task: str
    values: str
    right: int
    wrong: int
    right_flagged: int
    wrong_flagged: int
    # Each score has an AUC and the ends of its interval. Both figures are None when a class has too few rows.
    auc: dict[str, list[float]] | None = None
    calibration_error: float | None = None


def evaluate(field: Field, values: Values, scores: Mapping[str, Floats], flagged: Mask) -> Iterator[Slice]:
    """`scores` has every value's "served" risk, its "baseline" one, and any others."""
    # A label that rests on absence alone may be mistaken, so no figure counts it.
    test = (values.split == "test") & (values.field == field) & (values.weight > 0) & ~values.weak
    # Copied and recalled values are never pooled, since that AUC would mostly measure telling them apart.
    slices = [(task, "recalled", test & ~values.copied & (values.task == task)) for task in get_args(Task)]
    slices += [("any", "recalled", test & ~values.copied), ("any", "copied", test & values.copied)]
    for task, kind, rows in slices:
        wrong = values.wrong[rows]
        result = Slice(
            field=field,
            task=task,
            values=kind,
            right=int((~wrong).sum()),
            wrong=int(wrong.sum()),
            right_flagged=int((flagged[rows] & ~wrong).sum()),
            wrong_flagged=int((flagged[rows] & wrong).sum()),
        )
        if values.smaller_class(rows) >= ENOUGH:
            of_slice = {name: column[rows] for name, column in scores.items()}
            result.auc = auc_intervals(wrong, of_slice, values.group[rows], ("served", "baseline"))
            weights = values.balancing_weights([rows])[rows] if kind == "recalled" else None
            result.calibration_error = round(calibration_error(wrong, of_slice["served"], weights), 4)
        yield result
