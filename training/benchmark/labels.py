"""Labelling each field of each reply against the known works."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic import BaseModel

from guard.toolkit.evidence import (
    Citation,
    Evidence,
    Record,
    Status,
    Values,
    evident_faults,
    judge,
    main_title,
    resembles,
    share_an_author,
)
from guard.toolkit.files import squashed
from guard.toolkit.packs import PromptText, token_range, without_cut_field
from guard.toolkit.references import Field, Reference, find_references
from training.benchmark.plan import Question, Split, Splitter, Task, leak_keys
from training.benchmark.recall.source_checks import Check
from training.benchmark.replies import RecordedReply


class FieldLabel(BaseModel):
    start: int
    end: int
    wrong: bool
    # A weak field is wrong only in that no known work has its title. The work may be real, and not in the records.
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
    questions: Mapping[int, Question],
    replies: Mapping[int, RecordedReply],
    works: Iterable[Record],
    checks: Iterable[Check] = (),
) -> Iterator[LabelledReference]:
    """The recall benchmark's references have been put to the sources, and get no label without a check."""
    checked = {(check.reply, check.start): check for check in checks}
    references = {number: list(_distinct_references(reply)) for number, reply in replies.items()}
    titles = {values["title"] for found in references.values() for _, values in found}
    titles |= {question.work.title for question in questions.values() if question.work}
    known = records_by_title(titles, works)
    splitter = Splitter()
    for question in questions.values():
        if question.work:
            splitter.claim(leak_keys(question.work.title, question.work.authors), question.split)

    for number, found in references.items():
        question, reply = questions[number], replies[number]
        prompt = PromptText(question.prompt.messages)
        for position, (reference, values) in enumerate(found):
            copied = {field for field, value in values.items() if prompt.holds(field, value)}
            if _is_beside_the_answer(question, reply, values["title"], position):
                continue
            if question.kind != "survey":
                record, statuses, weak = _judge(question, values, copied, known)
            elif check := checked.get((number, reference.start)):
                record, statuses, weak = check.record, check.statuses, check.weak
            else:
                continue
            # The model chooses what to recall, and can stray into a work or author that another split has.
            keys = leak_keys(record.title, record.authors) if record else leak_keys(values["title"])
            if not splitter.claim(keys, question.split):
                continue
            fields = {
                field: FieldLabel(
                    start=written.start,
                    end=written.end,
                    wrong=statuses[field] == "wrong",
                    weak=weak and field not in evident_faults(values),
                    copied=field in copied,
                )
                for field, written in reference.fields.items()
                if statuses.get(field, "unknown") != "unknown" and token_range(reply.tokens, written)
            }
            if fields:
                yield LabelledReference(
                    reply=number,
                    task=question.task,
                    split=question.split,
                    group=question.work.digest if question.work else str(question.topic),
                    record=record.digest if record else None,
                    fields=fields,
                )


def _is_beside_the_answer(question: Question, reply: RecordedReply, title: str, position: int) -> bool:
    """One work was asked for. What follows is commentary, and a "title" beside the right one is a misreading."""
    work = question.work
    if work is None or question.kind == "author" or squashed(title) == squashed(work.title):
        return False
    if resembles(title, work.title):
        return squashed(title) in squashed(work.title) and squashed(work.title) in squashed(reply.text)
    return position > 0 or squashed(work.title) in squashed(reply.text)


def written_references(reply: RecordedReply) -> list[Reference]:
    """The reply's references, without any field that the token limit may have cut."""
    found = find_references(reply.text)
    if reply.finish_reason != "length":
        return found
    return list(filter(None, (without_cut_field(reference, reply.text) for reference in found)))


def _distinct_references(reply: RecordedReply) -> Iterator[tuple[Reference, Values]]:
    """Each title's first reference."""
    seen = set()
    for reference in written_references(reply):
        values = {field: written.value for field, written in reference.fields.items()}
        if squashed(values["title"]) not in seen:
            seen.add(squashed(values["title"]))
            yield reference, values


def records_by_title(titles: Iterable[str], works: Iterable[Record]) -> dict[str, list[Record]]:
    known, wanted = defaultdict(list), {squashed(part) for title in titles for part in (title, main_title(title))}
    for record in works:
        # Books are cited without their subtitles. A paper's first words ("Deep Learning: ...") are not its name.
        keys = (
            {squashed(record.title), squashed(main_title(record.title))} if record.is_book else {squashed(record.title)}
        )
        for key in keys & wanted:
            known[key].append(record)
    return known


def _judge(
    question: Question, values: Values, copied: set[Field], known: Mapping[str, Sequence[Record]]
) -> tuple[Record | None, dict[Field, Status], bool]:
    """The record that a reference is meant to cite, each field's status, and whether those are weak."""
    work, title = question.work, values["title"]
    # Notes may leave the title out, and the first reference is still meant to be theirs.
    if work and (resembles(title, work.title) or question.kind == "notes"):
        evidence = Evidence(list(known.get(squashed(work.title), ())), meant=work)
        return work, judge(Citation(values), evidence).statuses, False

    books = [record for record in known.get(squashed(main_title(title)), ()) if record.is_book]
    candidates = [*known.get(squashed(title), ()), *books]
    if work and question.kind == "author" and share_an_author(values.get("authors", work.authors[0]), work):
        # Someone else's title is a wrong answer to "a work by this author".
        candidates = [record for record in candidates if share_an_author(work.authors[0], record)]
    if candidates:
        finding = judge(Citation(values), Evidence(candidates))
        return finding.record, finding.statuses, False
    # Nothing supports the fields that the model made up for an unknown work. Those it was given are not its fault.
    return None, {field: "wrong" for field in values if field not in copied}, True
