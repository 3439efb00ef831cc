"""References in prose and lists: lines are cut into blocks, and blocks are gathered into entries."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace

from guard.references.lines import Line
from guard.references.model import Reference
from guard.references.prose.blocks import Block
from guard.references.prose.entry_reader import EntryReader
from guard.references.prose.mentions import TitleFinder
from guard.references.prose.segmenter import Segmenter, learned
from guard.references.tagger import Tagger


class ProseReader:
    def __init__(self, tagger: Tagger, question: str, find_titles: TitleFinder) -> None:
        self._segmenter = Segmenter(learned(), tagger.lexicon)
        self._entries = EntryReader(tagger, question, find_titles)
        # The entry reader counts offsets in each block's own text. In these blocks, that differs from the source.
        self._moved_blocks: list[Block] = []
        self._open_block_prose = 0

    @property
    def leftovers(self) -> list[Reference]:
        """The numbered items, and the blocks of a bibliography, in which no reference could be read."""
        return list(map(self._in_source, self._entries.leftovers))

    def open_start(self, prose_length: int) -> int | None:
        """Where a reference that is still to come may start. `prose_length` is for the unfinished line."""
        block = self._segmenter.open_block
        start = self._entries.open_start(after_prose=(self._open_block_prose if block else prose_length) > 0)
        if start is not None:
            return self._source_offset(start)
        return block.start + self._open_block_prose if block else None

    def glimpse(self, head: str, offset: int) -> list[Reference]:
        """Gives the references that the start of a line shows to be complete."""
        found = self._read_blocks(self._segmenter.glimpse(head, offset))
        if not self._segmenter.open_block:
            found += map(self._in_source, self._entries.glimpse(Line.split(head, offset)))
        return found

    def read(self, line: str, offset: int, prose_length: int) -> list[Reference]:
        """`prose_length` says how many of the line's first characters surely belong to no reference."""
        found = self._read_blocks(self._segmenter.read(line, offset))
        if (block := self._segmenter.open_block) and block.start >= offset:
            self._open_block_prose = prose_length if block.start == offset else 0
        return found

    def finish(self) -> list[Reference]:
        return self._read_blocks(self._segmenter.close()) + list(map(self._in_source, self._entries.finish()))

    def _read_blocks(self, blocks: Iterable[Block]) -> list[Reference]:
        found: list[Reference] = []
        for block in blocks:
            if block.is_unwrapped or len(block.shifts) > 1:
                self._moved_blocks.append(block)
            found += map(self._in_source, self._entries.read(block))
        return found

    def _moved_block_at(self, offset: int) -> Block | None:
        place = bisect_right(self._moved_blocks, offset, key=lambda block: block.start)
        block = self._moved_blocks[place - 1] if place else None
        return block if block and offset < block.start + len(block.text) else None

    def _source_offset(self, offset: int) -> int:
        return block.in_source(offset) if (block := self._moved_block_at(offset)) else offset

    def _in_source(self, reference: Reference) -> Reference:
        edges = (self._moved_block_at(reference.start), self._moved_block_at(reference.end - 1))
        fields = {
            name: replace(
                written, start=self._source_offset(written.start), end=self._source_offset(written.end - 1) + 1
            )
            for name, written in reference.fields.items()
        }
        start, end = self._source_offset(reference.start), self._source_offset(reference.end - 1) + 1
        is_unwrapped = any(block and block.is_unwrapped for block in edges)
        return replace(reference, start=start, end=end, fields=fields, is_unwrapped=is_unwrapped)
