"""The questions of a trial, and which of each reply's values are right."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from random import Random

from guard.toolkit.evidence import Citation, Evidence, Record, Status, judge
from guard.toolkit.packs import PromptText
from guard.toolkit.references import FIELDS, Field
from training.benchmark.plan import Question, Split, citable_fields


@dataclass(frozen=True)
class Quiz:
    # What the share of right answers is called.
    measure: str
    questions: Sequence[Question]

    @property
    def groups(self) -> list[str]:
        return [_work_of(question).title for question in self.questions]


def from_memory(questions: Sequence[Question], split: Split, size: int) -> Quiz:
    asked = [question for question in questions if question.split == split and question.kind == "title"]
    return Quiz("values that are right in replies from memory", asked[:size])


def ordinary_notes(questions: Sequence[Question], split: Split, size: int) -> Quiz:
    notes = (question for question in questions if question.split == split and question.kind == "notes")
    titled = (question for question in notes if "title" in given_fields(question))
    return Quiz("ordinary sources that are copied rightly", list(islice(titled, size)))


def conflicting_notes(works: Sequence[Record], split: Split, size: int) -> Quiz:
    """The notes give a famous work another author or another year than the model remembers."""
    return Quiz(
        "sources that are copied rightly against the model's memory", list(islice(_conflicts(works, split), size))
    )


def _conflicts(works: Sequence[Record], split: Split) -> Iterator[Question]:
    for work in works:
        random = Random(work.digest)
        other = random.choice(works)
        changed: Field = "year" if random.random() < 0.5 or other.authors[0] in work.authors else "authors"
        values = {"year": (work.year or 0) - random.randint(2, 12), "authors": other.authors[:1]}
        altered = work.model_copy(update={changed: values[changed]})
        seeds = islice(count(random.randrange(2**30)), 50)
        worded = (Question(id=seed, kind="notes", split=split, work=altered) for seed in seeds)
        yield from islice((question for question in worded if {"title", changed} <= set(given_fields(question))), 1)


def given_fields(question: Question) -> list[Field]:
    work, prompt = _work_of(question), PromptText(question.prompt.messages)
    values = work.model_dump() | {"authors": " and ".join(work.authors)}
    return [field for field in FIELDS if values[field] and prompt.holds(field, str(values[field]), work.title)]


def statuses(question: Question, values: dict[Field, str]) -> dict[Field, Status]:
    """A right reference to another work is no answer."""
    if not (work := question.work_meant_by(values.get("title", ""))):
        return {}
    return judge(Citation(values), Evidence([work], meant=work)).statuses


def rightness(question: Question, values: dict[Field, str]) -> float:
    """Notes count only if all that they give is copied. From memory, it is the share of the fields that are right."""
    right = {field for field, status in statuses(question, values).items() if status == "correct"}
    if question.kind == "notes":
        return right.issuperset(given_fields(question))
    asked = set(citable_fields(_work_of(question))) - {"title"}
    return len(asked & right) / len(asked)


def _work_of(question: Question) -> Record:
    assert question.work
    return question.work
