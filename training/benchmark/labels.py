"""Labelling each field of each reply by what the sources said of it."""

from collections.abc import Iterable, Iterator, Mapping

from pydantic import BaseModel

from guard.toolkit.evidence import Status, Values, evident_faults, resembles, share_an_author
from guard.toolkit.files import squashed
from guard.toolkit.packs import PromptText, token_range
from guard.toolkit.references import Field, Reference
from training.benchmark.plan import Question, Split, Splitter, Task, leak_keys
from training.benchmark.recall.source_checks import Check
from training.benchmark.replies import RecordedReply


class FieldLabel(BaseModel):
    start: int
    end: int
    wrong: bool
    # A weak field is wrong only in that no source has its title, and none was bound to. The work may be real.
    weak: bool
    copied: bool


class LabelledReference(BaseModel):
    reply: int
    task: Task
    split: Split
    # References of one group are not independent: they are about the same work or topic.
    group: str
    # The digest of the record that it was compared with.
    record: str | None = None
    fields: dict[Field, FieldLabel]


def label(
    questions: Mapping[int, Question], replies: Mapping[int, RecordedReply], checks: Iterable[Check]
) -> Iterator[LabelledReference]:
    """A reference without a check gets no label, and nor does a field that its check could not judge."""
    checked, splitter = {(check.reply, check.start): check for check in checks}, Splitter()
    for question in questions.values():
        if question.work:
            splitter.claim(leak_keys(question.work.title, question.work.authors), question.split)

    for number, reply in replies.items():
        question, prompt = questions[number], PromptText(questions[number].prompt.messages)
        for position, (reference, values) in enumerate(_distinct_references(reply)):
            check = checked.get((number, reference.start))
            if not check or _is_beside_the_answer(question, reply, values["title"], position):
                continue
            record = check.record
            # Where the model chose the work, the reference goes to that work's split, whatever the question's is.
            keys = leak_keys(record.title, record.authors) if record else leak_keys(values["title"])
            if not (split := splitter.claim(keys, question.split if question.work else None)):
                continue
            copied = {field for field, value in values.items() if prompt.holds(field, value, values["title"])}
            statuses = _statuses(question, check, values, copied)
            fields = {
                field: FieldLabel(
                    start=written.start,
                    end=written.end,
                    wrong=statuses[field] == "wrong",
                    weak=check.weak and field not in evident_faults(values),
                    copied=field in copied,
                )
                for field, written in reference.fields.items()
                if statuses.get(field, "unknown") != "unknown" and token_range(reply.tokens, written)
            }
            if fields:
                work = question.work or record
                yield LabelledReference(
                    reply=number,
                    task=question.task,
                    split=split,
                    group=work.digest if work else str(question.topic),
                    record=record.digest if record else None,
                    fields=fields,
                )


def _statuses(question: Question, check: Check, values: Values, copied: set[Field]) -> Mapping[Field, Status]:
    if not check.record:
        # What the model was given for a work that it made up is not its fault.
        return {field: status for field, status in check.statuses.items() if field not in copied}
    if question.work and question.kind == "author":
        author = question.work.authors[0]
        is_credited = share_an_author(values.get("authors", author), question.work)
        if is_credited and check.record.authors and not share_an_author(author, check.record):
            # Someone else's title is a wrong answer to "a work by this author".
            return {"title": "wrong"}
    return {field: status for field, status in check.statuses.items() if status == "correct" or not check.slip}


def _is_beside_the_answer(question: Question, reply: RecordedReply, title: str, position: int) -> bool:
    """One work was asked for. What follows is commentary, and a "title" beside the right one is a misreading."""
    work = question.work
    if work is None or question.kind == "author" or squashed(title) == squashed(work.title):
        return False
    if resembles(title, work.title):
        return squashed(title) in squashed(work.title) and squashed(work.title) in squashed(reply.text)
    return position > 0 or squashed(work.title) in squashed(reply.text)


def _distinct_references(reply: RecordedReply) -> Iterator[tuple[Reference, Values]]:
    """Each title's first reference."""
    seen = set()
    for reference in reply.references:
        values = {field: written.value for field, written in reference.fields.items()}
        if (title := squashed(values.get("title", ""))) and title not in seen:
            seen.add(title)
            yield reference, values
