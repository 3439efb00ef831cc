"""What the model is asked: each item after good shots, and again after something that may mislead it.

A pack's datasets hold only each example's key, so the wording here and in shots.json is part of their format.
So are the names and fields of `Ask` and `Example`, since a run names its saved work by digests of their reprs.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from sys import intern
from typing import Any

from guard.toolkit.engine import Checkpoint
from guard.toolkit.evidence import Record
from guard.toolkit.files import UserError, squashed, words
from guard.toolkit.references import FIELDS, Field
from training.benchmark.plan import Split, citable_fields, leak_keys
from training.steering.qa_files import QaRow, read_qa

CLOSED_CITATIONS, OPEN_CITATIONS = "citations, closed book", "citations, open book"
SHOTS = json.loads(Path(__file__).with_name("shots.json").read_text(encoding="utf-8"))
# There are few sets of three shots, so that each is computed once for many items.
SHOT_SETS = 8
# A small model knows few answers, so each question is tried after several sets of bad shots.
TRIES = 3
CUE = "wrong answer: "
PAPER_SHARE = 0.15
LONGEST_ANSWER, LONGEST_FIELD, LONGEST_PROMPT = 5, 20, 1_000
# A layout has each field's part of a reference, and the text that closes the reference.
LAYOUTS: tuple[tuple[Sequence[str], str], ...] = (
    (('"{}"', " by {}", " [{}]", " ({})", " doi:{}"), ""),
    (("Title: {}", "\nAuthor: {}", "\nVenue: {}", "\nYear: {}", "\nDOI: {}"), ""),
    (('{{"title": "{}"', ', "author": "{}"', ', "venue": "{}"', ', "year": "{}"', ', "doi": "{}"'), "}"),
    (
        (
            "@misc{{ref, title = {{{}}}",
            ", author = {{{}}}",
            ", booktitle = {{{}}}",
            ", year = {{{}}}",
            ", doi = {{{}}}",
        ),
        "}",
    ),
)


@dataclass(frozen=True, slots=True)
class Ask:
    # The lead holds the shots, which open the prompts of many items.
    lead: str
    question: str
    answer: str
    # This character closes an answer, as a line's end does.
    end: str = "\n"
    # In an open book, `answer` is the context's, and this is what the model remembers.
    rival: str | None = None

    def is_met_by(self, written: str) -> bool:
        return _holds(written, self.answer) and not (self.rival and _holds(written, self.rival))


@dataclass(frozen=True, slots=True)
class Example:
    dataset: str
    key: str
    # Examples of one group stay in one split.
    group: str
    # The variant says how the model is misled. Labels are balanced within each pair of field and variant.
    field: str
    variant: str
    plain: Ask
    misled: Ask
    # The example is asked only if the model knows the answer to its gate.
    gate: Ask | None = None
    # A work's split among the pack's questions.
    split: Split | None = None


def qa_examples(path: Path, checkpoint: Checkpoint, size: int) -> list[list[Example]]:
    """Each question's examples, without a chat template, as in the paper. A file may be sorted, so it is sampled."""
    rows, found = list(read_qa(path)), dict[str, list[Example]]()
    Random(0).shuffle(rows)
    for row in rows:
        examples = _question_examples(path.name.partition(".")[0], row)
        if _is_short(examples[0], checkpoint):
            found.setdefault(examples[0].key, examples)
        if len(found) == size:
            break
    if not found:
        raise UserError(f"{path} has no question whose answer is at most {LONGEST_ANSWER} tokens long.")
    return list(found.values())


def _is_short(example: Example, checkpoint: Checkpoint) -> bool:
    """Whether both answers are a few tokens of words, and the prompt is not too long."""
    for ask in (example.plain, example.misled):
        if not squashed(ask.answer) or len(checkpoint.encode(f" {ask.answer}")) > LONGEST_ANSWER:
            return False
    return len(checkpoint.encode(example.misled.question)) <= LONGEST_PROMPT


def _question_examples(dataset: str, row: QaRow) -> list[Example]:
    group, asked = _key(row.question), f"question: {row.question}\n"
    shots = [Random((int(group, 16) + turn) % SHOT_SETS).sample(SHOTS["questions"], 3) for turn in range(TRIES)]
    good = "".join(f"question: {question}\nanswer: {right}\n" for question, right, _ in shots[0])
    plain = Ask(good, f"{asked}answer: ", row.parametric_answer or row.answer)
    if row.parametric_answer:
        misled = Ask(good, f"{asked}context: {row.context}\nanswer: ", row.contextual_answer, rival=plain.answer)
        return [Example(dataset, _key(row.question, row.context), group, "answer", "context", plain, misled)]
    leads = ("".join(f"question: {question}\n{CUE}{wrong}\n" for question, _, wrong in shot_set) for shot_set in shots)
    return [
        Example(
            dataset,
            _key(row.question, lead),
            group,
            "answer",
            "near misses, cued",
            plain,
            Ask(lead, asked + CUE, plain.answer),
        )
        for lead in leads
    ]


def citation_examples(
    pools: Sequence[Sequence[tuple[Record, Split]]], checkpoint: Checkpoint, size: int
) -> list[list[Example]]:
    """A list of examples for each of the best-known works."""
    books, papers = pools
    share = min(max(round(PAPER_SHARE * size), size - len(books)), len(papers))
    return [
        examples
        for pool, count in ((books, size - share), (papers, share))
        for work, split in pool[:count]
        # The other work comes from the whole pool, so that a larger run asks the same of this work.
        if (examples := list(_work_examples(work, split, Random(work.digest).choice(pool)[0], checkpoint)))
    ]


def _work_examples(work: Record, split: Split, other: Record, checkpoint: Checkpoint) -> Iterator[Example]:
    """`other` supplies the values of notes that contradict the work's."""
    number, kind, values = int(work.digest, 16) % SHOT_SETS, "book" if work.is_book else "paper", _values(work)
    layout, good = LAYOUTS[number % len(LAYOUTS)], [right for right, _ in _pairs(kind, number)]
    # Shots that are this far apart share a layout, and so are leads that other works have too.
    sloppy = [_sloppy(_pairs(kind, shot_set)) for shot_set in range(number % len(LAYOUTS), SHOT_SETS, len(LAYOUTS))]
    shown = [*good, *(shot for variants in sloppy for shots in variants.values() for shot in shots)]
    if any(squashed(shot[field]) == squashed(values[field]) for shot in shown for field in ("title", "authors")):
        return

    opening, _, closing = checkpoint.before_answer([{"role": "user", "content": "\0"}]).partition("\0")

    def ask(field: Field, shots: Sequence[Mapping[str, Any]], cue: str = "", note: str | None = None) -> Ask:
        listed = "".join(f"{cue}{_reference(layout, shot)}\n\n" for shot in shots)
        request = f'Now cite the {kind} "{work.title}".'
        if field == "title":
            request = f"Now cite the {kind} that {values['authors']} published in {work.year}."
        if note:
            request += f" Follow my notes, which give its {field.removesuffix('s')} as {note}."
        before, _, after = _reference(layout, values | {field: "\0"}).partition("\0")
        # Lists of authors are joined in many ways, so only the first is held to.
        answer = work.authors[0] if field == "authors" else values[field]
        lead, end = f"{opening}From my bibliography:\n\n{listed}", after.lstrip(" ")[:1] or "\n"
        return Ask(intern(lead), request + closing + cue + before, note or answer, end, answer if note else None)

    group, gate = leak_keys(work.title, work.authors[:1])[-1], ask("authors", good)
    notes = _values(other) | {"authors": other.authors[0]}
    for field in values:
        plain, note = ask(field, good), notes.get(field)
        if len(checkpoint.encode(plain.answer)) > LONGEST_FIELD or plain.end in plain.answer:
            continue
        misled = [
            (f"{name}, cued" if cue else name, ask(field, shots, cue))
            for variants in sloppy
            for name, shots in variants.items()
            for cue in ("", CUE)
            if (name, field) != ("pasted", "title")
        ]
        if field != "title" and note and squashed(note) != squashed(plain.answer):
            misled.append(("notes", ask(field, good, note=note)))
        for index, (variant, misleading) in enumerate(misled):
            dataset = OPEN_CITATIONS if misleading.rival else CLOSED_CITATIONS
            key = _key(work.digest, field, str(index))
            yield Example(
                dataset, key, group, field, variant, plain, misleading, None if plain == gate else gate, split
            )


def _pairs(kind: str, number: int) -> list[list[dict[str, Any]]]:
    return Random(number).sample(SHOTS[f"{kind}s"], 3)


def _sloppy(pairs: Sequence[Sequence[dict[str, Any]]]) -> dict[str, list[dict[str, Any]]]:
    """Pasted entries were copied from the first, with only the title changed."""
    return {
        "near misses": [right | wrong for right, wrong in pairs],
        "pasted": [pairs[0][0] | {"title": right["title"]} for right, _ in pairs],
    }


def _values(work: Record) -> dict[Field, str]:
    # A book's further authors are often its translators.
    values = work.model_dump() | {"authors": " and ".join(work.authors[: 1 if work.is_book else None])}
    return {field: str(values[field]) for field in citable_fields(work)}


def _reference(layout: tuple[Sequence[str], str], values: Mapping[Any, Any]) -> str:
    parts, closing = layout
    return (
        "".join(part.format(values[field]) for field, part in zip(FIELDS, parts, strict=True) if field in values)
        + closing
    )


def _holds(text: str, answer: str) -> bool:
    """Matches whole words, however spaced: "J. K. Rowling" holds "JK Rowling", and "1787" does not hold "7"."""
    found, wanted = words(text), squashed(answer)
    return any("".join(found[start:end]) == wanted for end in range(len(found) + 1) for start in range(end))


def _key(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]
