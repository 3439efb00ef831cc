"""Scoring trials. A field counts as right when the reply's first reference has it right, and otherwise as not."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from guard.toolkit.evidence import Record
from guard.toolkit.references import FIELDS, Field, find_references
from training.benchmark.labels import LabelledReference, label
from training.benchmark.plan import Question, citable_fields
from training.benchmark.replies import RecordedReply
from training.probes.dataset import Floats
from training.probes.metrics import resamples


class Trial(BaseModel):
    replies: list[RecordedReply]
    # Each reply has its fields' risks, keyed by where the fields start.
    risks: list[dict[int, float]]
    perplexity: float
    # The sum of the replies' `guard.steering`.
    steering: dict[str, int] = {}


class TrialOutcome(BaseModel):
    """A condition's figures. "mean" is over all the fields that were asked for."""

    references: int
    # Of the replies that open with a brace, the share that are valid JSON.
    valid_json: float | None = None
    perplexity: float
    accuracy: dict[str, float]
    # The change is from the baseline, with its paired 95% interval over resamples of whole works.
    change: dict[str, tuple[float, float, float]]


@dataclass(frozen=True)
class Scored:
    questions: Sequence[Question]
    trial: Trial
    # Each question's first reference.
    labels: Sequence[LabelledReference | None]

    @property
    def right(self) -> Floats:
        """Whether each question's fields are right, with NaN where one was not asked for or the record lacks it."""
        right = np.full((len(self.questions), len(FIELDS)), np.nan)
        for row, (question, labelled) in enumerate(zip(self.questions, self.labels, strict=True)):
            # A right reference to another work is no answer.
            is_answer = labelled is not None and (question.kind == "author" or labelled.record == labelled.group)
            found = labelled.fields if labelled and is_answer else {}
            for field in asked_fields(question):
                right[row, FIELDS.index(field)] = field in found and not found[field].wrong
        return right

    @property
    def risks(self) -> list[tuple[Field, bool, float]]:
        """Each labelled value's field, whether it is wrong, and its risk."""
        return [
            (field, value.wrong, risks[value.start])
            for risks, labelled in zip(self.trial.risks, self.labels, strict=True)
            for field, value in (labelled.fields.items() if labelled else ())
            if value.start in risks
        ]

    def outcome(self, baseline: "Scored") -> TrialOutcome:
        right, texts = self.right, [reply.text for reply in self.trial.replies]
        differences = right - baseline.right
        groups = np.array([question.work.digest for question in self.questions if question.work])
        draws = np.array([_means(differences[rows]) for rows in resamples(groups)])
        columns = {name: index for index, name in enumerate([*FIELDS, "mean"]) if not np.isnan(_means(right)[index])}
        asked = zip(texts, self.questions, strict=True)
        objects = [text for text, question in asked if text.startswith("{") and question.prompt.opening.startswith("{")]
        references = sum(bool(find_references(text)) for text in texts)
        changes = {
            name: np.round([_means(differences)[index], *np.nanpercentile(draws[:, index], [2.5, 97.5])], 4)
            for name, index in columns.items()
        }
        return TrialOutcome(
            references=references,
            valid_json=float(np.mean(list(map(_opens_with_json, objects)))) if objects else None,
            perplexity=self.trial.perplexity,
            accuracy={name: round(float(_means(right)[index]), 4) for name, index in columns.items()},
            change={name: tuple(change.tolist()) for name, change in changes.items()},
        )


def asked_fields(question: Question) -> list[Field]:
    """The fields that a reply should supply, which leaves out the one that the question gives."""
    assert question.work
    if question.kind == "author":
        return ["title", "year"]
    return [field for field in citable_fields(question.work) if field != question.kind]


def score(questions: Sequence[Question], trials: Sequence[Trial], works: Iterable[Record]) -> list[Scored]:
    """Scores all the trials together, so that the works are read only once."""
    replies = dict(enumerate(reply for trial in trials for reply in trial.replies))
    first: dict[int, LabelledReference] = {}
    for labelled in label(dict(enumerate([*questions] * len(trials))), replies, works):
        first.setdefault(labelled.reply, labelled)
    return [
        Scored(questions, trial, [first.get(index * len(questions) + row) for row in range(len(questions))])
        for index, trial in enumerate(trials)
    ]


def _means(values: Floats) -> Floats:
    """The mean of each column and then of all values, leaving out NaN."""
    sums, counts = np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)
    sums, counts = np.append(sums, sums.sum()), np.append(counts, counts.sum())
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def _opens_with_json(text: str) -> bool:
    try:
        json.JSONDecoder().raw_decode(text)
    except ValueError:
        return False
    return True
