"""Cutting prose into blocks. A learned classifier says of each gap whether a new paragraph or entry starts there."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

import pycrfsuite

from guard.references.lines import Line
from guard.references.prose.blocks import Block
from guard.references.prose.gaps import HEAD, GapKind, Neighbours
from guard.references.prose.sections import Sections
from guard.references.tagger import SHIPPED

SEGMENTER_WEIGHTS = "segmenter.crfsuite"
BREAK, JOIN = "break", "join"
# No entry is longer, so a block ends at the next gap past this.
LONGEST_BLOCK = 8_000
LONGEST_LABEL = 10
# In a bibliography, an entry can also start in the middle of a line: after a sentence or a number, but not an initial.
_INNER_GAP = re.compile(
    r"(?:(?<=[^\sA-Z]\.)|(?<=[A-Z]{2}\.)|(?<=[\d);/])) +"
    r"(?=\[ ?\w|• |\d{1,3}\.(?: |$)|(?:[(/] ?)?\d{1,3}(?: ?[-–.:,)\]/])? ?[^\W\d_a-z]|[^\W\d_a-z])"
)
# A recommendation that ends with its year is whole.
_CHAT_ITEM = re.compile(r"[\"”*] by [^()]*\(\d{4}\)\.?$")
_MORE_NAMES = re.compile(r"\s*(?:and|&) [A-Z]")
# Markdown's headings and rules are never wrapped, and never go on from the line before.
_ALONE = re.compile(r"\s*(?:#{1,6} |[-=_*]{3,}\s*$)")
# Word says where a paragraph ends. One that breaks off in mid-sentence was pasted line by line, and may go on.
_PARAGRAPH_END = re.compile(r"(?<![,;:&-])(?<!\b[a-z]{2})(?<!\b[a-z]{3})\u2029")

# It is given a gap's features, and the offset of the text after the gap.
IsBreak = Callable[[list[str], int], bool]


@cache
def learned(directory: Path = SHIPPED) -> IsBreak:
    classifier = pycrfsuite.Tagger()
    classifier.open(str(directory / SEGMENTER_WEIGHTS))
    return lambda features, _offset: bool(classifier.tag([features]) == [BREAK])


class Segmenter:
    def __init__(self, is_break: IsBreak, lexicon: Mapping[str, str]) -> None:
        self._is_break, self._neighbours, self._sections = is_break, Neighbours(lexicon), Sections()
        self.open_block: Block | None = None
        self._gap: GapKind = "line"
        # The line that starts here is already known to go on with the open block.
        self._joined_at = -1

    def glimpse(self, head: str, offset: int) -> Iterator[Block]:
        """Closes the open block early, if the start of a line shows that it ends. `read` gets the whole line later."""
        if head.strip() and self._breaks(self._gap, head, offset, 0):
            yield from self.close()
        elif head.strip():
            self._joined_at = offset

    def read(self, line: str, offset: int) -> Iterator[Block]:
        """Gives the blocks that this line completes."""
        is_paragraph_end = bool(_PARAGRAPH_END.search(line[-12:]))
        if not (line := line.rstrip()):
            self._sections.read(line)
            self._gap = "blank"
            return
        is_heading = self._sections.read(line)
        stands_alone = is_heading or bool(_ALONE.match(line))
        if len(links := line.split()) > 1 and all(Line.split(link, 0).is_bare_link for link in links):
            yield from self._links(line, offset)
            return
        may_hold_several = (self._sections.is_in_bibliography or line.startswith("[1] ")) and not stands_alone
        starts = [0, *(gap.end() for gap in _INNER_GAP.finditer(line, LONGEST_LABEL))] if may_hold_several else [0]
        for start, end in zip(starts, [*starts[1:], len(line)], strict=True):
            gap = "space" if start else self._gap
            if stands_alone or self._breaks(gap, line[start : start + HEAD], offset + start, len(line)):
                yield from self.close()
            self._add(gap, line[start:end], offset + start).is_heading = is_heading
        self._gap = "line"
        if stands_alone or is_paragraph_end:
            yield from self.close()

    def close(self) -> Iterator[Block]:
        block, self.open_block = self.open_block, None
        if block:
            yield block

    def _links(self, line: str, offset: int) -> Iterator[Block]:
        """In a line of nothing but identifiers, each is a block."""
        for link in re.finditer(r"\S+", line):
            yield from self.close()
            self._add("line", link[0], offset + link.start())
        self._gap = "line"

    def _breaks(self, gap: GapKind, head: str, offset: int, line_length: int) -> bool:
        if not self.open_block or len(self.open_block.text) > LONGEST_BLOCK:
            return True
        if gap != "space" and _is_next_of_kind(Line.split(head, 0), self.open_block):
            return True
        if (
            not self._sections.is_in_bibliography
            and head[0].isupper()
            and _CHAT_ITEM.search(self.open_block.text[-200:])
        ):
            return True
        if offset == self._joined_at or (self._sections.is_in_bibliography and _MORE_NAMES.match(head)):
            return False
        features = self._neighbours.features(gap, head.rstrip(), self._sections.is_in_bibliography, line_length)
        return self._is_break(features, offset + len(head) - len(head.lstrip()))

    def _add(self, gap: GapKind, piece: str, offset: int) -> Block:
        is_break = not self.open_block
        if not self.open_block:
            self.open_block = self._new_block(piece, offset)
        if is_break or gap == "space":
            self.open_block.extend(piece, offset)
        else:
            self.open_block.join(piece, offset)
        self._neighbours.add(gap, piece, is_break)
        return self.open_block

    def _new_block(self, piece: str, offset: int) -> Block:
        block = Block(offset, is_in_bibliography=self._sections.is_in_bibliography)
        if label := self._neighbours.label_of(piece, block.is_in_bibliography):
            block.label, block.label_length = label[label.lastindex or 0], label.end()
        return block


def _is_next_of_kind(line: Line, block: Block) -> bool:
    """Identifiers and `Key: value` lines come one under another, and are not wrapped text."""
    return (line.is_bare_link and block.line.is_bare_link) or (line.is_keyed and block.line.is_keyed)
