"""Finding references in text that is still being written."""

import re
from dataclasses import replace
from functools import partial

from guard.references.bibtex.stream import BibtexReader
from guard.references.json_reader import JsonReader
from guard.references.model import Reference
from guard.references.prose.gaps import HEAD
from guard.references.prose.horizon import ProseHorizon
from guard.references.prose.mentions import TitleFinder
from guard.references.prose.reader import ProseReader
from guard.references.table_reader import TableReader
from guard.references.tagger import Tagger

_FENCE = re.compile(r"\s*+(?:```++|~~~++)\s*+([\w+#-]*+)[^`]*+")
_ARRAY_START = re.compile(r'\[\s*(?:["{]|$)')
# A BibTeX comment, an assignment and a lone call are not prose.
_PROSE = re.compile(r"(?!\s*(?:%|[\w.]+ ?=|[\w.]+\(\S*\)\s*$))\W*\w")
_PIECE = re.compile(r"[^\n]*\n|[^\n]+")
# A fence in any other language holds a program.
_TEXT_LANGUAGES = {"", "json", "jsonl", "bib", "bibtex", "latex", "tex", "markdown", "md", "text", "txt", "plaintext"}
_CSV_LANGUAGES = {"csv", "tsv"}
_STYLE_LANGUAGES = {"apa", "mla", "chicago", "harvard", "vancouver", "ieee", "acm", "ama"}


class ReferenceParser:
    """Returns each reference once, as soon as nothing more can be added to it.

    Every reader acts on single characters, on a line's first `HEAD` characters, or on whole lines, so the result
    does not depend on how the text is cut into chunks, and no character is read more than a few times.
    """

    def __init__(
        self,
        tagger: Tagger | None = None,
        *,
        question: str = "",
        find_titles: TitleFinder = lambda _line: (),
        in_string: bool = False,
    ) -> None:
        """`question` is the message that the text answers, which may ask for references, or for films.

        `find_titles` knows the works that the text was written from.
        """
        tagger = tagger or Tagger.shipped()
        self._prose = ProseReader(tagger, question, find_titles)
        # A JSON string is read as text, one level deep.
        for_string = partial(ReferenceParser, tagger, find_titles=find_titles, in_string=True)
        self._json = JsonReader(lambda text: [] if in_string else for_string().read(text))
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
            return self._line_start if self._language in _CSV_LANGUAGES else self._length
        prose = self._prose_length
        line = self._json.end if self._json.end > self._line_start else self._line_start + prose
        starts = (self._prose.open_start(prose), self._json.open_start, self._bibtex.open_start)
        return min([line, *(start for start in starts if start is not None)])

    @property
    def leftovers(self) -> list[Reference]:
        """The numbered items, and the blocks of a bibliography, in which no reference could be read."""
        return self._prose.leftovers

    def read(self, text: str) -> list[Reference]:
        """Reads a text that is complete."""
        return self.feed(text) + self.finish()

    def feed(self, chunk: str) -> list[Reference]:
        found = []
        for piece in _PIECE.findall(chunk.replace("\ufeff", " ").replace("\u2028", "\n")):
            missing = HEAD - (self._length - self._line_start)
            if 0 < missing <= len(piece.rstrip("\n")):
                found += self._take(piece[:missing])
                found += self._placed(self._prose.glimpse("".join(self._parts), self._line_start))
                piece = piece[missing:]
            found += self._take(piece)
            if piece.endswith("\n"):
                found += self._end_line()
        return found

    def finish(self) -> list[Reference]:
        found = self._end_line()
        self._cut_short |= self._bibtex.inside or (self._json.inside and self._json.end == self._length)
        return found + self._placed(self._prose.finish() + self._bibtex.finish() + self._json.finish())

    @property
    def _prose_length(self) -> int:
        is_code = self._language is not None or self._in_array or self._table.is_in_csv
        return 0 if is_code else self._horizon.length()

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
        return self._placed(self._prose.finish() + self._bibtex.finish() + found) if found else []

    def _end_line(self) -> list[Reference]:
        line, offset, prose_length = "".join(self._parts), self._line_start, self._prose_length
        self._parts, self._line_start, self._horizon = [], self._length, ProseHorizon()
        if text := line.strip():
            self._in_array = bool(_ARRAY_START.match(text)) or (self._in_array and text[0] in '"{}[]')
            self._cut_short = (self._in_array or self._json.end > offset) and text.endswith((",", "["))
        if fence := _FENCE.fullmatch(line):
            found = self._placed(self._prose.finish() + self._bibtex.finish())
            self._language, self._has_fence = fence[1].lower() if self._language is None else None, True
            self._table = TableReader()
            return found
        return self._placed(self._read_line(line, offset, prose_length))

    def _read_line(self, line: str, offset: int, prose_length: int) -> list[Reference]:
        if self._language in _CSV_LANGUAGES:
            return self._prose.finish() + (self._table.read(line, offset) or [])
        if self._in_program or self._json.end > offset:
            return self._prose.finish()
        if self._in_array and (strings := self._json.read_strings(line, offset)) is not None:
            return self._prose.finish() + self._bibtex.finish() + strings
        if self._bibtex.wants(line):
            return self._prose.finish() + self._bibtex.feed(line, offset)
        found = self._bibtex.finish()
        row = self._table.read(line, offset)
        is_code = self._language is not None or self._in_array or self._table.is_in_csv
        self._has_prose |= not is_code and bool(_PROSE.match(line))
        if row is not None:
            return found + self._prose.finish() + row
        return found + self._prose.read(line, offset, prose_length)


def find_references(text: str, tagger: Tagger | None = None) -> list[Reference]:
    """The references in a complete text, less any without a title."""
    return [found for found in ReferenceParser(tagger).read(text) if "title" in found.fields]
