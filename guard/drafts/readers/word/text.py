"""The text of a Word file with its changes accepted, and the place of each citation field in it."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from guard.drafts.readers.word.fields import CitationField, FieldReader
from guard.drafts.readers.word.package import Attributes, Package, attribute, opened
from guard.errors import TooLarge

MOST_CHARACTERS, LONGEST_LINE, MOST_LINES = 3_000_000, 100_000, 100_000
# This stands before the "\n" that ends a paragraph, and not before one that only breaks a line.
PARAGRAPH_END = "\u2029"
_MARKS = {"tab": " ", "br": "\n", "noBreakHyphen": "-"}
_REMOVED = {"del", "moveFrom"}


class PlacedField(NamedTuple):
    """The span is that of the text which the field shows."""

    start: int
    end: int
    field: CitationField


class WordText(NamedTuple):
    text: str
    fields: list[PlacedField]


class _FinishedParagraph(NamedTuple):
    text: str
    fields: list[CitationField]


def word_text(content: bytes) -> WordText:
    """One line a paragraph, and one more for each line break in it. The notes come last."""
    with opened(content) as package:
        paragraphs = list(_paragraphs(package))
    text = "\n".join(paragraph.text for paragraph in paragraphs)
    if max(len(line.removesuffix(PARAGRAPH_END)) for line in text.split("\n")) > LONGEST_LINE:
        raise TooLarge(f"It has a paragraph of more than {LONGEST_LINE:,} characters.")
    fields: list[PlacedField] = []
    offset = 0
    for paragraph in paragraphs:
        fields += _placed(paragraph, offset)
        offset += len(paragraph.text) + 1
    return WordText(text, fields)


def _placed(paragraph: _FinishedParagraph, offset: int) -> Iterator[PlacedField]:
    """A field whose text is not found, as when it runs over two paragraphs, is put after the one before it."""
    plain, position = re.sub(r"\s", " ", paragraph.text), 0
    for citation_field in paragraph.fields:
        shown = " ".join(citation_field.shown.split())
        start = plain.find(shown, position, position + LONGEST_LINE)
        start, position = (position, position) if start < 0 else (start, start + len(shown))
        yield PlacedField(offset + start, offset + position, citation_field)


def _paragraphs(package: Package) -> Iterator[_FinishedParagraph]:
    documents = package.related("", "officeDocument")
    if not documents:
        raise ValueError("it holds no document")
    reader = _TextReader()
    package.parse(documents[0], reader.start, reader.end, reader.characters)
    yield from reader.take_paragraphs()
    for notes in package.related(documents[0], "footnotes", "endnotes"):
        # The heading keeps them out of the bibliography.
        yield _FinishedParagraph(f"# Notes{PARAGRAPH_END}", [])
        package.parse(notes, reader.start, reader.end, reader.characters)
        yield from reader.take_paragraphs()


@dataclass
class _OpenParagraph:
    text: io.StringIO = field(default_factory=io.StringIO)
    style: str = ""
    # The list that Word numbers it in.
    series: str = ""
    # Where its end was deleted, it runs on into the next paragraph.
    runs_on: bool = False


class _TextReader:
    """Reads every paragraph, also in content controls, where citation managers write, and in insertions."""

    def __init__(self) -> None:
        self._finished: list[_FinishedParagraph] = []
        self._note_start = self._character_count = self._line_count = 0
        self._numbers = Counter[str]()
        self._fields = FieldReader()
        # A text box's paragraphs are inside another, and follow it.
        self._open: list[_OpenParagraph] = []
        self._started: list[_OpenParagraph] = []

    def take_paragraphs(self) -> list[_FinishedParagraph]:
        self._fields.close_all()
        if self._finished:
            self._finished[-1].fields.extend(self._fields.take())
        finished, self._finished, self._note_start = self._finished, [], 0
        self._numbers.clear()
        return finished

    def start(self, path: list[str], attributes: Attributes) -> None:
        if (name := path[-1]) == "p":
            self._count("\n")
            self._open.append(_OpenParagraph())
            self._started.append(self._open[-1])
        elif name in _REMOVED and path[-4:-1] == ["p", "pPr", "rPr"]:
            self._open[-1].runs_on = True
        elif not _REMOVED.isdisjoint(path):
            self._fields.note_removal()
        elif name in _MARKS:
            self._write(_MARKS[name])
        elif name == "pStyle" and path[-3:-1] == ["p", "pPr"]:
            self._open[-1].style = attribute(attributes, "val")[:100]
        elif name == "numId" and path[-4:-1] == ["p", "pPr", "numPr"]:
            self._open[-1].series = attribute(attributes, "val")[:100]
        else:
            self._fields.start(path, attributes)

    def characters(self, path: list[str], text: str) -> None:
        if not _REMOVED.isdisjoint(path):
            return
        if path[-1] == "t":
            self._write(text)
        else:
            self._fields.characters(path, text)

    def end(self, path: list[str]) -> None:
        if path[-1] == "p":
            self._open.pop()
            if not self._open:
                text = "\n".join(map(self._line, self._started))
                self._finished.append(_FinishedParagraph(text, self._fields.take()))
                self._started = []
        elif len(path) == 2 and path[-1] in ("footnote", "endnote"):
            self._end_note()
        elif _REMOVED.isdisjoint(path):
            self._fields.end(path)

    def _end_note(self) -> None:
        self._count("\n")
        paragraphs = self._finished[self._note_start :]
        # A note goes on one line, so that a "Sources:" in it is no heading.
        text = " ".join(word for paragraph in paragraphs for word in paragraph.text.split())
        fields = [citation_field for paragraph in paragraphs for citation_field in paragraph.fields]
        self._finished[self._note_start :] = [_FinishedParagraph(f"{text}{PARAGRAPH_END}\n", fields)]
        self._note_start = len(self._finished)
        self._numbers.clear()

    def _write(self, text: str) -> None:
        self._fields.show(text)
        for paragraph in self._open:
            self._count(text)
            paragraph.text.write(text)

    def _count(self, text: str) -> None:
        self._character_count += len(text)
        self._line_count += text.count("\n") + text.count("\r")
        if self._character_count > MOST_CHARACTERS or self._line_count > MOST_LINES:
            raise TooLarge(f"It has more than {MOST_CHARACTERS:,} characters or {MOST_LINES:,} paragraphs.")

    def _line(self, paragraph: _OpenParagraph) -> str:
        text, style = paragraph.text.getvalue(), paragraph.style
        # Word's own numbering is not in the text.
        if text.strip() and (series := paragraph.series or (style if style.startswith("ListNumber") else "")):
            self._numbers[series] += 1
            text = f"{self._numbers[series]}. {text}"
        if style.startswith("Heading"):
            text = f"# {text}"
        return text if paragraph.runs_on else text + PARAGRAPH_END
