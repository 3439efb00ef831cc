"""The text of a Word file."""

import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from guard.drafts.readers.word.package import LARGEST_UNPACKED, MOST_PARTS, Attributes, Package, attribute_value
from guard.errors import TooLarge, UserError

MOST_CHARACTERS, LONGEST_LINE, MOST_LINES = 3_000_000, 100_000, 100_000
# RuntimeError is for a password.
_DAMAGED = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, OSError, RuntimeError, LookupError, ValueError)
_MARKS = {"tab": " ", "br": "\n", "noBreakHyphen": "-"}


def docx_text(content: bytes) -> str:
    """One line a paragraph, and one more for each line break in it. The notes come last."""
    # The parts are counted by their signatures, since opening the archive makes an object of each.
    if content.count(b"PK\1\2") > MOST_PARTS:
        raise TooLarge(f"It has more than {MOST_PARTS:,} parts.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
                raise TooLarge(f"It unpacks to more than {LARGEST_UNPACKED // 1_000_000} MB.")
            text = "\n".join(_lines(Package(archive)))
    except _DAMAGED as error:
        raise UserError(f"It cannot be opened as a Word document. ({error})") from error
    if max(map(len, text.split("\n"))) > LONGEST_LINE:
        raise TooLarge(f"It has a paragraph of more than {LONGEST_LINE:,} characters.")
    return text


def _lines(package: "Package") -> Iterator[str]:
    documents = package.related("", "officeDocument")
    if not documents:
        raise ValueError("it holds no document")
    reader = TextReader()
    package.parse(documents[0], reader.start, reader.end, reader.characters)
    yield from reader.take_lines()
    for notes in package.related(documents[0], "footnotes", "endnotes"):
        # The heading keeps them out of the bibliography.
        yield "# Notes"
        package.parse(notes, reader.start, reader.end, reader.characters)
        yield from reader.take_lines()


@dataclass
class _Paragraph:
    text: io.StringIO = field(default_factory=io.StringIO)
    style: str = ""
    # The list that Word numbers it in.
    series: str = ""


class TextReader:
    """Reads every paragraph, also in content controls, where citation managers write, and in insertions."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._note_start = self._character_count = self._line_count = 0
        self._numbers = Counter[str]()
        # A text box's paragraphs are inside another, and follow it.
        self._open: list[_Paragraph] = []
        self._started: list[_Paragraph] = []

    def take_lines(self) -> list[str]:
        lines, self._lines, self._note_start = self._lines, [], 0
        self._numbers.clear()
        return lines

    def start(self, path: list[str], attributes: Attributes) -> None:
        if (name := path[-1]) == "p":
            self._count("\n")
            self._open.append(_Paragraph())
            self._started.append(self._open[-1])
        elif name in _MARKS:
            self._write(_MARKS[name])
        elif name == "pStyle" and path[-3:-1] == ["p", "pPr"]:
            self._open[-1].style = attribute_value(attributes)
        elif name == "numId" and path[-4:-1] == ["p", "pPr", "numPr"]:
            self._open[-1].series = attribute_value(attributes)

    def characters(self, path: list[str], text: str) -> None:
        if path[-1] == "t":
            self._write(text)

    def end(self, path: list[str]) -> None:
        if path[-1] == "p":
            self._open.pop()
            if not self._open:
                self._lines += map(self._line, self._started)
                self._started = []
        elif len(path) == 2 and path[-1] in ("footnote", "endnote"):
            self._count("\n")
            # A note goes on one line, so that a "Sources:" in it is no heading.
            self._lines[self._note_start :] = [" ".join(" ".join(self._lines[self._note_start :]).split()) + "\n"]
            self._note_start = len(self._lines)
            self._numbers.clear()

    def _write(self, text: str) -> None:
        for paragraph in self._open:
            self._count(text)
            paragraph.text.write(text)

    def _count(self, text: str) -> None:
        self._character_count += len(text)
        self._line_count += text.count("\n") + text.count("\r")
        if self._character_count > MOST_CHARACTERS or self._line_count > MOST_LINES:
            raise TooLarge(f"It has more than {MOST_CHARACTERS:,} characters or {MOST_LINES:,} paragraphs.")

    def _line(self, paragraph: _Paragraph) -> str:
        text, style = paragraph.text.getvalue(), paragraph.style
        # Word's own numbering is not in the text.
        if text.strip() and (series := paragraph.series or (style if style.startswith("ListNumber") else "")):
            self._numbers[series] += 1
            text = f"{self._numbers[series]}. {text}"
        return f"# {text}" if style.startswith("Heading") else text
