"""Choosing what the model is asked, and which split each question belongs to."""

import hashlib
import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import BaseModel

from guard.toolkit.evidence import STARTER, Record, read_records, resembles
from guard.toolkit.files import UserError, squashed, words
from guard.toolkit.references import FIELDS, Field
from training.benchmark import chat_prompts, prompts

Task = Literal["cued", "sourced", "recall", "chat"]
QuestionKind = Literal["title", "author", "notes", "topic", "survey", "chat"]
Split = Literal["train", "validation", "test"]

TASKS: dict[QuestionKind, Task] = {
    "title": "cued",
    "author": "cued",
    "notes": "sourced",
    "topic": "recall",
    "survey": "recall",
    "chat": "chat",
}
KIND_SHARES: dict[QuestionKind, float] = {"title": 0.53, "author": 0.14, "notes": 0.25, "topic": 0.08}
BOOK_SHARES: dict[QuestionKind, float] = {"title": 0.55, "author": 0.85, "notes": 0.1, "topic": 0.5}
SPLIT_SHARES: dict[Split, float] = {"train": 0.55, "validation": 0.2, "test": 0.25}
TOPICS: dict[str, list[str]] = json.loads(Path(__file__).with_name("topics.json").read_text(encoding="utf-8"))
# The recall benchmark asks about each research topic in each style at each count. Each family has its own ids.
COUNTS = (5, 10, 15)
FIRST_SURVEY, ALL_SURVEYS = 1_000_000, len(TOPICS["research"]) * len(prompts.STYLES) * len(COUNTS)
FIRST_CHAT = 2_000_000
CHAT_SHARES = {"subject": 0.32, "author": 0.14, "alike": 0.1, "landmark": 0.38, "research": 0.06}
POOL_SIZE = 10_000
# Longer author lists and titles cost tokens and teach nothing new.
MOST_AUTHORS = 5
LONGEST_TITLE = 110


class Question(BaseModel):
    id: int
    kind: QuestionKind
    split: Split
    work: Record | None = None
    topic: str | None = None
    # A survey's citation style, or the form of a chat's request.
    style: str | None = None
    count: int | None = None

    @property
    def task(self) -> Task:
        return TASKS[self.kind]

    @property
    def prompt(self) -> prompts.QuestionPrompt:
        if self.kind == "chat":
            return chat_prompts.chat(self.id, str(self.style), str(self.topic))
        if self.style and self.count:
            return prompts.survey(str(self.topic), self.style, self.count)
        if self.work is None:
            return prompts.on_topic(self.id, str(self.topic), books=self.topic in TOPICS["general"])
        build = {"title": prompts.by_title, "author": prompts.by_author, "notes": prompts.from_notes}[self.kind]
        return build(self.id, self.work)

    @property
    def is_about_papers(self) -> bool:
        return not self.work.is_book if self.work else self.topic in (*TOPICS["research"], *TOPICS["landmarks"])

    def work_meant_by(self, title: str) -> Record | None:
        """Notes may leave the title out, and a reference is still meant to be theirs."""
        return self.work if self.work and (self.kind == "notes" or resembles(title, self.work.title)) else None


class Splitter:
    """Keeps every title and every author to one split."""

    def __init__(self) -> None:
        self._owners: dict[str, Split] = {}

    def claim(self, keys: Sequence[str], split: Split | None = None) -> Split | None:
        """The split that these keys now belong to, or None when some belong to another already."""
        owners = {self._owners[key] for key in keys if key in self._owners} | ({split} if split else set())
        if len(owners) > 1:
            return None
        owner = owners.pop() if owners else split_of(keys[-1])
        self._owners.update(dict.fromkeys(keys, owner))
        return owner


def split_of(key: str) -> Split:
    return Random(hashlib.sha256(key.encode()).digest()).choices(list(SPLIT_SHARES), list(SPLIT_SHARES.values()))[0]


def leak_keys(title: str, authors: Sequence[str] = ()) -> list[str]:
    """What a probe could memorise about a work: its title, and each author by initial and surname."""
    names = [name for author in authors if (name := words(author))]
    return [squashed(title), *(f"{name[0][0]} {name[-1]}" for name in names)]


def citable_fields(work: Record) -> list[Field]:
    fields: Sequence[Field] = ("title", "authors", "year") if work.is_book else FIELDS
    return [field for field in fields if getattr(work, field)]


def pools(records: Iterable[Record]) -> list[list[tuple[Record, Split]]]:
    """The books and the papers that can be asked about, famous first, each with its split."""
    books, papers = _best_known(records)
    if not books and not papers:
        raise UserError("None of the works can be asked about. Each needs a title, one to five authors and a year.")
    splitter = Splitter()
    return [
        [(work, split) for work in works if (split := splitter.claim(leak_keys(work.title, work.authors)))]
        for works in (books, papers)
    ]


def plan(records: Iterable[Record], size: int) -> Iterator[Question]:
    """Questions of every kind in random order, so that any first part of a run is a fair sample."""
    book_pool, paper_pool = pools(records)
    random = Random(0)
    for number in range(size):
        kind = random.choices(list(KIND_SHARES), list(KIND_SHARES.values()))[0]
        book = random.random() < BOOK_SHARES[kind]
        if kind == "topic":
            topic = random.choice(TOPICS["general" if book else "research"])
            yield Question(id=number, kind=kind, split=split_of(topic), topic=topic)
            continue
        pool = (book_pool if book else paper_pool) or book_pool or paper_pool
        # A model recalls only what is famous, so cued questions lean that way. Copying needs no fame.
        if kind == "notes":
            rank = random.random() * len(pool)
        else:
            rank = max(random.random() ** 3 * len(pool), random.random() * min(len(pool), 400))
        work, split = pool[int(rank)]
        yield Question(id=number, kind=kind, split=split, work=work)


def surveys(size: int) -> Iterator[Question]:
    """Every 50 in a row cover all the topics, and the styles and counts about evenly."""
    topics = TOPICS["research"]
    for number in range(min(size, ALL_SURVEYS)):
        topic, cell = topics[number % len(topics)], number // len(topics) + 7 * (number % len(topics))
        style, count = prompts.STYLES[cell % len(prompts.STYLES)], COUNTS[cell % len(COUNTS)]
        split = split_of(topic)
        yield Question(id=FIRST_SURVEY + number, kind="survey", split=split, topic=topic, style=style, count=count)


def chats(size: int) -> Iterator[Question]:
    """Each form goes through all its subjects before it repeats one."""
    books, random = [work for work in read_records(STARTER) if work.is_book], Random(0)
    subjects = {
        "subject": TOPICS["general"],
        "author": sorted({book.authors[0] for book in books}),
        "alike": [book.title for book in books],
        "landmark": TOPICS["landmarks"],
        "research": TOPICS["research"],
    }
    turns = {form: cycle(Random(form).sample(listed, len(listed))) for form, listed in subjects.items()}
    for number in range(size):
        form = random.choices(list(CHAT_SHARES), list(CHAT_SHARES.values()))[0]
        subject = next(turns[form])
        yield Question(id=FIRST_CHAT + number, kind="chat", split=split_of(subject), topic=subject, style=form)


def _best_known(records: Iterable[Record]) -> tuple[list[Record], list[Record]]:
    """Books and papers, famous first. A row that names no source, as in the starter list, counts as canonical."""
    heaps: dict[bool, list[tuple[float, int, Record]]] = {True: [], False: []}
    for position, record in enumerate(records):
        if record.year and 0 < len(record.authors) <= MOST_AUTHORS and 0 < len(record.title) <= LONGEST_TITLE:
            fame = record.ratings or record.cited_by or (0 if record.source else float("inf"))
            heap = heaps[record.is_book]
            heapq.heappush(heap, (fame, -position, record))
            if len(heap) > POOL_SIZE:
                heapq.heappop(heap)
    return _distinct(heaps[True]), _distinct(heaps[False])


def _distinct(heap: list[tuple[float, int, Record]]) -> list[Record]:
    by_title: dict[str, Record] = {}
    for _, _, record in sorted(heap, reverse=True):
        by_title.setdefault(squashed(record.title), record)
    return list(by_title.values())
