"""A paragraph or a list's entry as one line, however it was wrapped, and the way back to its place in the source."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field, replace

from guard.references.lines import Line

# TeX's older fonts set an accent as a character of its own.
_LOOSE_ACCENT = re.compile("[¨´ˆ˜¸ˇ˘˙˚˝¯\u00ad]")
_OPEN_LINK = re.compile(r"(?:https?:|\b10\.\d*)\S*[/._:=(-]$|https?:$|\b10\.$")
_LINK = re.compile(r"https?:|\b10\.\d+/")
# A link that is cut anywhere else shows it by how the next line starts.
_REST_OF_LINK = re.compile(r"\(\d\d\)\d|[./_]\w|[\w-]*[/_]|\w+\.\w+\.\d")
_WORD_AFTER_LINK = re.compile(r"[A-Z][a-z]*[.:]?(?:\s|$)|URL|ISBN|\[|https?:|doi:")
_BROKEN_WORD = re.compile(r"[^\W\d]-$")
# The hyphen in astro-ph/0303455 is the id's own.
_REST_OF_ID = re.compile(r"[a-z]{2,4}(?:\.\w\w)?/\d{4}")
_HAN = re.compile(r"[\u3000-\u9fff]")


@dataclass
class Block:
    """`text` is never longer than its source, so its characters can be counted from `start` without overlap."""

    start: int
    text: str = ""
    # It stands under a heading such as "References".
    is_in_bibliography: bool = False
    is_heading: bool = False
    # From each of these places in the text on, the source has this many more characters.
    shifts: list[tuple[int, int]] = field(default_factory=lambda: [(0, 0)])
    is_unwrapped: bool = False
    # A label that is one only by its place in a list, such as a bare number, and how long it is with its brackets.
    label: str | None = None
    label_length: int = 0

    @property
    def line(self) -> Line:
        line = Line.split(self.text, self.start)
        if self.is_heading:
            return replace(line, is_heading=True)
        if line.number or not self.label:
            return line
        text, is_bracketed = self.text[self.label_length :].strip(), self.is_bracketed
        return replace(
            line, text=text, offset=line.end - len(text), number=self.label, listed=True, is_bracketed=is_bracketed
        )

    @property
    def is_bracketed(self) -> bool:
        return self.label is not None and bool(re.match(r"\s*\[(?!\^)", self.text))

    def extend(self, piece: str, offset: int) -> None:
        """Adds more of the same line."""
        position = 0
        for accent in [*_LOOSE_ACCENT.finditer(piece), None]:
            shift = offset + position - self.start - len(self.text)
            if shift != self.shifts[-1][1]:
                self.shifts.append((len(self.text), shift))
            self.text += piece[position : accent.start() if accent else None]
            position = accent.end() if accent else position

    def join(self, line: str, offset: int) -> None:
        """Adds a line that goes on from the one before."""
        words = line.lstrip()
        self.text, self.is_unwrapped = _ready_for(self.text, words), True
        while self.shifts and self.shifts[-1][0] > len(self.text):
            self.shifts.pop()
        self.extend(words, offset + len(line) - len(words))

    def in_source(self, offset: int) -> int:
        """Where the character that is counted as `offset` was written."""
        _, shift = self.shifts[bisect_right(self.shifts, offset - self.start, key=lambda pair: pair[0]) - 1]
        return offset + shift


def unwrapped(text: str) -> str:
    """The lines of one block as one line."""
    block = Block(0)
    for line in filter(str.strip, text.splitlines()):
        block.join(line.rstrip(), 0)
    return block.text


def _ready_for(text: str, following: str) -> str:
    """The text with the end that it has when `following` comes on the same line."""
    last_word = text[-300:].rpartition(" ")[2]
    if _OPEN_LINK.search(last_word) and not (last_word.endswith(".") and _WORD_AFTER_LINK.match(following)):
        return text
    if _LINK.search(last_word) and last_word[-1].isalnum() and _REST_OF_LINK.match(following):
        return text
    if _BROKEN_WORD.search(last_word) and following[0].islower() and not _REST_OF_ID.match(following):
        return text[:-1]
    is_unspaced = not text or last_word.endswith(("-", "–")) or (_HAN.match(text[-1]) and _HAN.match(following))
    return text if is_unspaced else f"{text} "
