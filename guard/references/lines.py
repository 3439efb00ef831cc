"""The parts of a line of Markdown: its list marker, and its `Key: value` pairs."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from guard.references.keys import FALLBACK_KEYS, KEYS, fields_of, normal_key
from guard.references.model import Written

_MARKER = re.compile(
    r"\s*(?:(?:[-*+•]|#{1,6}|>|\\bibitem\{[^{}]{0,30}\})\s+){0,2}"
    r"(?:(?P<bold>\*\*)?(?:\[\^?(?P<cited>\d{1,4})\]:?|\(?(?P<counted>\d{1,3})[.)](?!\d))(?(bold)(?:\*\*)?)\s*)?"
)
_KEY = r"[*_\"\[]{0,3}(?P<key>%s)[*_\]]{0,3} ?[:：](?!//)[*_]{0,3}"
_LEADING_KEY = re.compile(_KEY % r"[A-Za-z][A-Za-z()/ -]{0,24}")
_NAMES = "|".join(
    sorted(
        {*KEYS, *FALLBACK_KEYS, r"author\(s\)"} - {"by", "book", "paper", "article"},
        key=lambda name: (-len(name), name),
    )
)
_INNER_KEY = re.compile(r"(?<![\w*])" + _KEY % _NAMES, re.IGNORECASE)
# Lines of an entry that hold none of the five fields.
_ASIDES = {
    "abstract", "arxiv", "arxiv id", "citations", "description", "edition", "genre", "isbn", "issn", "issue",
    "keywords", "location", "month", "number", "page", "page numbers", "pages", "summary", "type", "volume",
}  # fmt: skip
_BARE_LINK = re.compile(
    r"(?i)[<*_]*+(?:(?:doi: ?|\S*doi\.org/)?10\.\d{3,9}/|\S*arxiv\.org/(?:abs|pdf)/|arxiv: ?|pmid:? ?|"
    r"\S*pubmed\.ncbi\.nlm\.nih\.gov/)\S*\d\S*"
)
_IDENTIFIER = re.compile(r"[*_(<\[]{0,3}(?:https?://|10\.\d|doi\b|link\b)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Line:
    """`text` is what follows the marker, and starts at `offset`."""

    text: str
    offset: int
    start: int
    number: str | None
    listed: bool
    indent: int = 0
    is_heading: bool = False
    # Its label is in square brackets, and is no footnote's.
    is_bracketed: bool = False

    @classmethod
    def split(cls, line: str, offset: int) -> "Line":
        marker = _MARKER.match(line)
        assert marker  # Every part of the pattern is optional.
        indent = len(marker[0]) - len(marker[0].lstrip())
        number = marker["cited"] or marker["counted"]
        text, marks = line[marker.end() :].rstrip(), marker[0][indent:]
        is_bracketed = bool(marker["cited"]) and "^" not in marks
        return cls(
            text, offset + marker.end(), offset + indent, number, bool(marks), indent, "#" in marks, is_bracketed
        )

    @property
    def depth(self) -> tuple[int, int]:
        """A line that is deeper than another belongs under it. So does a bullet after a number, indented or not."""
        if self.is_heading:
            return -1, 0
        return self.indent, 1 if self.listed and not self.number else 0

    @property
    def end(self) -> int:
        return self.offset + len(self.text)

    @property
    def whole(self) -> Written:
        return Written(self.text, self.offset, self.end)

    @property
    def is_keyed(self) -> bool:
        match = _LEADING_KEY.match(self.text)
        key = normal_key(match["key"]) if match else ""
        # With a number of its own, a PMID is an entry.
        return bool(fields_of(key) or key in _ASIDES or (key == "pmid" and not self.number))

    @property
    def has_some_key(self) -> bool:
        return bool(_LEADING_KEY.match(self.text))

    @property
    def is_identifier(self) -> bool:
        return bool(_IDENTIFIER.match(self.text))

    @property
    def is_bare_link(self) -> bool:
        """Whether it is nothing but a DOI, an arXiv id or a PMID."""
        return bool(_BARE_LINK.fullmatch(self.text))

    def before_inner_key(self) -> "tuple[Line, Line] | None":
        """`"Dune"; Author: Frank Herbert` as a free line and a keyed one."""
        for key in _INNER_KEY.finditer(self.text):
            if key.start() and KEYS.get(normal_key(key["key"])) in ("title", "authors"):
                rest = self.offset + key.start()
                return replace(self, text=self.text[: key.start()].rstrip()), Line(
                    self.text[key.start() :], rest, rest, None, False
                )
        return None

    def pairs(self) -> list[tuple[str, Written]]:
        """The keys and values of a keyed line, which may hold several."""
        first = _LEADING_KEY.match(self.text)
        assert first
        keys = [first, *_INNER_KEY.finditer(self.text, first.end())]
        ends = [following.start() for _, following in pairwise(keys)] + [len(self.text)]
        return [
            (normal_key(key["key"]), Written(self.text[key.end() : end], self.offset + key.end(), self.offset + end))
            for key, end in zip(keys, ends, strict=True)
        ]
