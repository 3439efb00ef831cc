"""The labelled values of one field, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from guard.toolkit.packs import token_range
from guard.toolkit.references import Field, Written
from training.benchmark.labels import LabelledReference
from training.benchmark.plan import FIRST_SURVEY
from training.benchmark.replies import RecordedReply

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]
# A probe is fitted, and a slice is used to choose one, only with this many of each class.
FEWEST = 10


def smaller_class(wrong: Mask, rows: Mask) -> int:
    return min(int(wrong[rows].sum()), int((~wrong[rows]).sum()))


def regimes(wrong: Mask, copied: Mask, rows: Mask) -> list[Mask]:
    """Copied and recalled values apart, where each has both classes. Pooled, a probe need only tell them apart."""
    apart = [rows & copied, rows & ~copied]
    return [regime for regime in apart if smaller_class(wrong, regime) >= FEWEST] or [rows]


def balancing_weights(wrong: Mask, weight: Floats, apart: Sequence[Mask]) -> Floats:
    """Right and wrong values weigh the same within each regime. The other rows weigh nothing."""
    weights = np.zeros(len(wrong))
    for regime in apart:
        classes = regime & wrong, regime & ~wrong
        totals = [weight[rows].sum() for rows in classes]
        for rows, total in zip(classes, totals, strict=True):
            weights[rows] = weight[rows] * min(totals) / total
    return weights


@dataclass(frozen=True)
class FieldDataset:
    """Entry `i` of every member is about the same value."""

    # These place the value: its reply's id, and its characters and tokens there.
    reply: list[int]
    span: list[tuple[int, int]]
    tokens: list[range]
    wrong: Mask
    copied: Mask
    task: NDArray[np.str_]
    split: NDArray[np.str_]
    group: NDArray[np.str_]

    @classmethod
    def gather(cls, field: Field, labels: Sequence[LabelledReference], replies: Mapping[int, RecordedReply]) -> Self:
        rows = [row for row in labels if field in row.fields]
        field_labels = [row.fields[field] for row in rows]
        return cls(
            reply=[row.reply for row in rows],
            span=[(label.start, label.end) for label in field_labels],
            tokens=[
                token_range(replies[row.reply].tokens, Written("", label.start, label.end))
                for row, label in zip(rows, field_labels, strict=True)
            ],
            wrong=np.array([label.wrong for label in field_labels], dtype=bool),
            copied=np.array([label.copied for label in field_labels], dtype=bool),
            task=np.array([row.task for row in rows], dtype=str),
            split=np.array([row.split for row in rows], dtype=str),
            group=np.array([row.group for row in rows], dtype=str),
        )

    def smaller_class(self, rows: Mask) -> int:
        return smaller_class(self.wrong, rows)

    def regimes(self, rows: Mask) -> list[Mask]:
        return regimes(self.wrong, self.copied, rows)

    def balanced(self, most: int) -> Self:
        """A random part with as many right as wrong values in each task and regime, and `most` of each a split.

        Otherwise the prompt, which the states reveal, would give the label away.
        """
        generator, kept = np.random.default_rng(0), list[int]()
        tasks = np.where((np.array(self.reply) >= FIRST_SURVEY) & (self.task == "recall"), "survey", self.task)
        for split in np.unique(self.split):
            regimes = [
                regime for task in np.unique(tasks) for regime in self.regimes((self.split == split) & (tasks == task))
            ]
            share = min(most / max(sum(map(self.smaller_class, regimes)), 1), 1)
            for regime in regimes:
                size = round(share * self.smaller_class(regime))
                for rows in (regime & self.wrong, regime & ~self.wrong):
                    kept += generator.choice(np.flatnonzero(rows), size, replace=False).tolist()
        return self.select(sorted(kept))

    def select(self, rows: Sequence[int]) -> Self:
        chosen: dict[str, Any] = {
            name: [column[row] for row in rows] if isinstance(column, list) else column[list(rows)]
            for name, column in vars(self).items()
        }
        return type(self)(**chosen)
