"""The labelled values of one field, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from guard.references import Field, Written
from guard.risk import token_range
from training.labels import LabelledReference
from training.replies import Reply

Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class FieldData:
    """Entry `i` of every member is about the same value."""

    # Its reply, and its tokens there.
    reply: list[int]
    tokens: list[range]
    wrong: Mask
    weak: Mask
    copied: Mask
    task: NDArray[np.str_]
    split: NDArray[np.str_]
    group: NDArray[np.str_]

    @classmethod
    def gather(cls, field: Field, labels: Sequence[LabelledReference], replies: Mapping[int, Reply]) -> Self:
        rows = [row for row in labels if field in row.fields]
        own = [row.fields[field] for row in rows]
        return cls(
            reply=[row.reply for row in rows],
            tokens=[
                token_range(replies[row.reply].tokens, Written("", label.start, label.end))
                for row, label in zip(rows, own, strict=True)
            ],
            wrong=np.array([label.wrong for label in own], dtype=bool),
            weak=np.array([label.weak for label in own], dtype=bool),
            copied=np.array([label.copied for label in own], dtype=bool),
            task=np.array([row.task for row in rows], dtype=str),
            split=np.array([row.split for row in rows], dtype=str),
            group=np.array([row.group for row in rows], dtype=str),
        )

    def smaller_class(self, rows: Mask) -> int:
        return min(int(self.wrong[rows].sum()), int((~self.wrong[rows]).sum()))
