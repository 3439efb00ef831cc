"""Every value of the labelled references, as arrays. One without a label still speaks for the rest of its reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from guard.toolkit.packs import PromptText, Signals, features, token_range
from guard.toolkit.references import FIELDS, Field
from training.benchmark.labels import LabelledReference
from training.benchmark.plan import Question
from training.benchmark.replies import RecordedReply
from training.probes.dataset import FEWEST, Floats, Mask, balancing_weights, smaller_class
from training.probes.spans import Place

MOST_FAVOUR = 4


@dataclass(frozen=True)
class Values:
    """Entry `i` of every member is about the same value."""

    place: list[Place]
    signals: list[Signals]
    # Each value has the entries of all its reference's values, by field.
    siblings: list[dict[Field, int]]
    field: NDArray[np.str_]
    copied: Mask
    wrong: Mask
    weak: Mask
    # The weight is how much the value counts in a fit. It is 0 without a label.
    weight: Floats
    task: NDArray[np.str_]
    split: NDArray[np.str_]
    group: NDArray[np.str_]

    @classmethod
    def gather(
        cls,
        labels: Sequence[LabelledReference],
        questions: Mapping[int, Question],
        replies: Mapping[int, RecordedReply],
        absence_weight: float,
    ) -> Self:
        places, signals, siblings, rows, of_papers = [], list[Signals](), [], [], []
        for labelled in labels:
            reply, prompt = replies[labelled.reply], PromptText(questions[labelled.reply].prompt.messages)
            first = min(value.start for value in labelled.fields.values())
            reference = next(
                found for found in reply.references if first in (each.start for each in found.fields.values())
            )
            entries: dict[Field, int] = {}
            for field, written in reference.fields.items():
                if tokens := token_range(reply.tokens, written):
                    label, entries[field] = labelled.fields.get(field), len(signals)
                    copied = prompt.holds(field, written.value, reference.value("title") or "")
                    places.append((reply.id, tokens))
                    signals.append(Signals(0, [reply.tokens[index].logprob for index in tokens], copied))
                    siblings.append(entries)
                    wrong, weak = (label.wrong, label.weak) if label else (False, False)
                    weight = absence_weight if weak else float(label is not None)
                    rows.append((field, copied, wrong, weak, weight, labelled.task, labelled.split, labelled.group))
                    of_papers.append(questions[labelled.reply].is_about_papers)
        values = cls(places, signals, siblings, *map(np.array, zip(*rows, strict=True)))
        values._favour_right_papers(np.array(of_papers))
        return values

    def _favour_right_papers(self, of_papers: Mask) -> None:
        """A model that recalls many books and few papers would otherwise teach that every paper is wrong."""
        for field in FIELDS:
            right = self.is_fitted & (self.field == field) & ~self.wrong & ~self.copied
            books, papers = (right & ~of_papers).sum(), (right & of_papers).sum()
            self.weight[right & of_papers] *= np.clip(books / max(papers, 1), 1, MOST_FAVOUR)

    @property
    def is_fitted(self) -> Mask:
        """The rows that anything may be fitted to."""
        return np.asarray((self.weight > 0) & (self.split != "test"))

    @property
    def trainable_fields(self) -> list[Field]:
        firm = self.is_fitted & ~self.weak
        return [field for field in FIELDS if self.smaller_class(firm & (self.field == field)) >= FEWEST]

    def smaller_class(self, rows: Mask) -> int:
        return smaller_class(self.wrong, rows)

    def balancing_weights(self, apart: Sequence[Mask]) -> Floats:
        return balancing_weights(self.wrong, self.weight, apart)

    def features(self, scores: Floats | None) -> list[dict[str, float]]:
        """Each value's, as the server would measure them. Without the probes' scores, those are left out."""
        signals = self.signals
        if scores is not None:
            signals = [replace(measured, probe=score) for measured, score in zip(signals, scores.tolist(), strict=True)]
        named = [
            features(field, {name: signals[entry] for name, entry in entries.items()})
            for field, entries in zip(self.field.tolist(), self.siblings, strict=True)
        ]
        if scores is None:
            return [{name: value for name, value in row.items() if not name.endswith("probe")} for row in named]
        return named
