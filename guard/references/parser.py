"""Finding references in text that is still being written."""

import re
from dataclasses import replace

from guard.references.bibtex_reader import BibtexReader
from guard.references.entry_reader import EntryReader
from guard.references.horizon import ProseHorizon
from guard.references.json_reader import JsonReader
from guard.references.lines import Line
from guard.references.model import Reference
from guard.references.table_reader import TableReader
from guard.references.tagger import Tagger

_FENCE = re.compile(r"\s*+(?:```++|~~~++)\s*+([\w+#-]*+)[^`]*+")
_ARRAY_START = re.compile(r'\[\s*(?:["{]|$)')
# A BibTeX comment, an assignment and a lone call are not prose.
_PROSE = re.compile(r"(?!\s*(?:%|[\w.]+ ?=|[\w.]+\(\S*\)\s*$))\W*\w")
_PIECE = re.compile(r"[^\n]*\n|[^\n]+")
# A fence in any other language holds a program.
_TEXT_LANGUAGES = {"", "json", "jsonl", "bib", "bibtex", "latex", "tex", "markdown", "md", "text", "txt", "plaintext"}
_STYLE_LANGUAGES = {"apa", "mla", "chicago", "harvard", "vancouver", "ieee", "acm", "ama"}
# This many characters of a line hold its marker and its key.
GLIMPSE = 44


class ReferenceParser:
    """Returns each reference once, as soon as nothing more can be added to it.

    Every reader acts on single characters, on a line's first `GLIMPSE` characters, or on whole lines, so the result
    does not depend on how the text is cut into chunks, and no character is read more than a few times.
    """

    def __init__(self, tagger: Tagger | None = None, *, in_string: bool = False) -> None:
        tagger = tagger or Tagger.shipped()
        self._entries = EntryReader(tagger)
        # A JSON string is read as text, one level deep.
        self._json = JsonReader(lambda text: [] if in_string else ReferenceParser(tagger, in_string=True).read(text))
        self._bibtex, self._table = BibtexReader(), TableReader()
        self._parts: list[str] = []
        self._line_start = self._length = 0
        self._language: str | None = None
        self._horizon = ProseHorizon()
        self._has_prose = self._has_fence = self._cut_short = self._in_array = False

    @property
    def accepts_prose(self) -> bool:
        """Whether a paragraph could follow the finished text without spoiling JSON or code."""
        if self._language is not None or self._cut_short:
            return False
        return self._has_prose or (self._has_fence and not self._json.end)

    @property
    def settled(self) -> int:
        """The offset before which no reference that is still to come starts. Within a line of prose, a guess."""
        if self._in_program:
            return self._length
        prose = 0 if self._language is not None or self._in_array else self._horizon.length()
        line = self._json.end if self._json.end > self._line_start else self._line_start + prose
        starts = (self._entries.open_start(after_prose=prose > 0), self._json.open_start, self._bibtex.open_start)
        return min([line, *(start for start in starts if start is not None)])

    def read(self, text: str) -> list[Reference]:
        """Reads a text that is complete."""
        return self.feed(text) + self.finish()

    def feed(self, chunk: str) -> list[Reference]:
        found = []
        for piece in _PIECE.findall(chunk.replace("\ufeff", " ")):
            missing = GLIMPSE - (self._length - self._line_start)
            if 0 < missing <= len(piece.rstrip("\n")):
                found += self._take(piece[:missing])
                found += self._placed(self._entries.glimpse(Line.split("".join(self._parts), self._line_start)))
                piece = piece[missing:]
            found += self._take(piece)
            if piece.endswith("\n"):
                found += self._end_line()
        return found

    def finish(self) -> list[Reference]:
        found = self._end_line()
        self._cut_short |= self._bibtex.inside or (self._json.inside and self._json.end == self._length)
        return found + self._placed(self._entries.finish() + self._bibtex.finish() + self._json.finish())

    @property
    def _in_program(self) -> bool:
        return self._language is not None and self._language not in _TEXT_LANGUAGES | _STYLE_LANGUAGES

    def _placed(self, found: list[Reference]) -> list[Reference]:
        return found if self._language is None else [replace(reference, fenced=True) for reference in found]

    def _take(self, text: str) -> list[Reference]:
        found = [] if self._in_program or self._bibtex.inside else self._json.feed(text, self._length)
        self._parts.append(text)
        self._horizon.extend(text)
        self._length += len(text)
        return self._placed(self._entries.finish() + found) if found else []

    def _end_line(self) -> list[Reference]:
        line, offset = "".join(self._parts), self._line_start
        self._parts, self._line_start, self._horizon = [], self._length, ProseHorizon()
        if text := line.strip():
            self._in_array = bool(_ARRAY_START.match(text)) or (self._in_array and text[0] in '"{}[]')
            self._cut_short = (self._in_array or self._json.end > offset) and text.endswith((",", "["))
        if fence := _FENCE.fullmatch(line):
            found = self._placed(self._entries.finish() + self._bibtex.finish())
            self._language, self._has_fence = fence[1].lower() if self._language is None else None, True
            return found
        return self._placed(self._read_line(line, offset))

    def _read_line(self, line: str, offset: int) -> list[Reference]:
        if self._in_program or self._json.end > offset:
            return self._entries.finish()
        if self._in_array and (strings := self._json.read_strings(line, offset)) is not None:
            return self._entries.finish() + strings
        if self._bibtex.wants(line):
            return self._entries.finish() + self._bibtex.feed(line, offset)
        found = self._bibtex.finish() if self._bibtex.inside else []
        self._has_prose |= self._language is None and not self._in_array and bool(_PROSE.match(line))
        if (row := self._table.read(line, offset)) is not None:
            return found + self._entries.finish() + row
        return found + self._entries.read(Line.split(line, offset))


def find_references(text: str, tagger: Tagger | None = None) -> list[Reference]:
    """The references in a complete text, less any without a title."""
    return [found for found in ReferenceParser(tagger).read(text) if "title" in found.fields]
