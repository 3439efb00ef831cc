"""The text of a Word file. Its XML is streamed, since a tree of it takes twenty times its size in memory."""

import io
import posixpath
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NoReturn
from xml.parsers import expat

from guard.errors import TooLarge, UserError

# These limit the bytes of the whole archive, the XML that is read, and one tag of it.
LARGEST_UNPACKED, LARGEST_XML, LARGEST_TAG = 500_000_000, 100_000_000, 4_000_000
MOST_CHARACTERS, LONGEST_LINE, MOST_LINES, MOST_PARTS = 3_000_000, 100_000, 100_000, 20_000
# The parser keeps each open element, and each distinct name.
DEEPEST, LONGEST_VOCABULARY = 256, 500_000
CHUNK = 1 << 18
# RuntimeError is for a password.
_DAMAGED = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, OSError, RuntimeError, LookupError, ValueError)
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_MARKS = {"tab": " ", "br": "\n", "noBreakHyphen": "-"}

Attributes = dict[str, str]


def docx_text(content: bytes) -> str:
    """One line a paragraph, and one more for each line break in it. The notes come last."""
    # The parts are counted by their signatures, since opening the archive makes an object of each.
    if content.count(b"PK\1\2") > MOST_PARTS:
        raise TooLarge(f"It has more than {MOST_PARTS:,} parts.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
                raise TooLarge(f"It unpacks to more than {LARGEST_UNPACKED // 1_000_000} MB.")
            text = "\n".join(_lines(_Package(archive)))
    except _DAMAGED as error:
        raise UserError(f"It cannot be opened as a Word document. ({error})") from error
    if max(map(len, text.split("\n"))) > LONGEST_LINE:
        raise TooLarge(f"It has a paragraph of more than {LONGEST_LINE:,} characters.")
    return text


def _lines(package: "_Package") -> Iterator[str]:
    documents = package.related("", "officeDocument")
    if not documents:
        raise ValueError("it holds no document")
    reader = _TextReader()
    package.parse(documents[0], reader.start, reader.end, reader.characters)
    yield from reader.take_lines()
    for notes in package.related(documents[0], "footnotes", "endnotes"):
        # The heading keeps them out of the bibliography.
        yield "# Notes"
        package.parse(notes, reader.start, reader.end, reader.characters)
        yield from reader.take_lines()


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._bytes_read = archive, 0

    def related(self, part: str, *kinds: str) -> list[str]:
        """The part of each of these kinds that a part refers to. The package itself is the part without a name."""
        folder, name = posixpath.split(part)
        targets: dict[str, str] = {}

        def note(_: list[str], attributes: Attributes) -> None:
            if (kind := attributes.get("Type", "").rpartition("/")[2]) in kinds:
                targets[kind] = posixpath.normpath(posixpath.join("/", folder, attributes["Target"])).lstrip("/")

        if (relations := posixpath.join(folder, "_rels", f"{name}.rels")) in self._archive.namelist():
            self.parse(relations, note)
        return list(targets.values())

    def parse(
        self,
        part: str,
        start: Callable[[list[str], Attributes], None],
        end: Callable[[list[str]], None] = lambda path: None,
        characters: Callable[[list[str], str], None] = lambda path, text: None,
    ) -> None:
        """Each handler gets the names of the open elements. Those of other vocabularies than Word's are empty."""
        # Other methods are unpacked without a bound, and Word uses none of them.
        if self._archive.getinfo(part).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("its compression is unknown")
        path: list[str] = []

        def open_element(name: str, attributes: Attributes) -> None:
            if len(path) == DEEPEST:
                raise ValueError("its elements are nested too deeply")
            path.append(name.split(" ")[1] if name.startswith(f"{_WORD} ") else "")
            start(path, attributes)

        def close_element(_: str) -> None:
            end(path)
            path.pop()

        vocabulary: dict[str, str] = {}
        parser = expat.ParserCreate(namespace_separator=" ", intern=vocabulary)
        parser.buffer_text = parser.namespace_prefixes = True
        parser.StartElementHandler, parser.EndElementHandler = open_element, close_element
        parser.CharacterDataHandler = lambda text: characters(path, text)
        # With a handler, prefixes count towards the vocabulary.
        parser.StartNamespaceDeclHandler = lambda prefix, address: None
        parser.StartDoctypeDeclHandler = _refuse_entities
        with self._archive.open(part) as stream:
            while chunk := stream.read(CHUNK):
                self._bytes_read += len(chunk)
                if self._bytes_read > LARGEST_XML:
                    raise TooLarge(f"Its text unpacks to more than {LARGEST_XML // 1_000_000} MB of XML.")
                parser.Parse(chunk)
                is_long_tag = stream.tell() - parser.CurrentByteIndex > LARGEST_TAG
                if is_long_tag or sum(map(len, filter(None, vocabulary))) > LONGEST_VOCABULARY:
                    raise ValueError("its tags are too long or too varied")
        parser.Parse(b"", True)


def _refuse_entities(*_: object) -> NoReturn:
    raise ValueError("it has a document type declaration")


@dataclass
class _Paragraph:
    text: io.StringIO = field(default_factory=io.StringIO)
    style: str = ""
    # The list that Word numbers it in.
    series: str = ""


class _TextReader:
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
            self._open[-1].style = _value(attributes)
        elif name == "numId" and path[-4:-1] == ["p", "pPr", "numPr"]:
            self._open[-1].series = _value(attributes)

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


def _value(attributes: Attributes) -> str:
    return next((value[:100] for name, value in attributes.items() if name.startswith(f"{_WORD} val ")), "")
