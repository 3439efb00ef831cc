"""Where each `@type{…}` starts and ends, found a line at a time. An unbalanced brace costs no later entry."""

import re
from typing import NamedTuple

# Prose has handles and brackets too, so the rarer ways to open a block count only at the start of a line.
BLOCK_START = re.compile(r"@[A-Za-z]{2,30}+(?:[ \t]*+\{|(?P<rare>[ \t]*+\((?=\s*+[^\s(),=]*+\s*+[,=])|\s*+\Z))")
_MARK = re.compile(rf'\\.|[{{}}")]|(?<![^\s,}}"])%|(?P<start>{BLOCK_START.pattern})')
_KEY_AND_FIELD = re.compile(r"[^\s,{}]*+\s*+,\s*+\w++\s*+=")
_ANOTHER_FIELD = re.compile(r'[\s,]*+[A-Za-z][\w-]*+[ \t]*+=[ \t]*+[{"\d]')
_NOTHING_MORE = re.compile(r"[\s,]*+\Z")


class Block(NamedTuple):
    # Comments are blanked out of the text, so that offsets still hold.
    text: str
    start: int
    is_closed: bool


class BlockFinder:
    def __init__(self) -> None:
        # The offset of the block that is not finished yet.
        self.start: int | None = None
        self._parts: list[str] = []
        self._depth = 0
        self._is_quoted = self._is_in_parentheses = False
        # A brace too many looks like the end, until another field follows it.
        self._end: int | None = None

    @property
    def is_open(self) -> bool:
        return self._depth > 0

    @property
    def is_in_value(self) -> bool:
        return self._depth > 1 or self._is_quoted

    def goes_on_in(self, line: str) -> bool:
        if self.start is None or self.is_open:
            return self.is_open
        return line.lstrip().startswith("{") if self._end is None else bool(_ANOTHER_FIELD.match(line))

    def feed(self, line: str, offset: int) -> list[Block]:
        blocks = [] if self.goes_on_in(line) else self.finish()
        if self._end is not None:
            self._depth, self._end = 1, None
        indent, copied, position = len(line) - len(line.lstrip()), 0, 0
        while mark := _MARK.search(line, position):
            position = mark.end()
            # Inside a value, such as an address with %20, a per cent sign starts no comment.
            if mark[0] == "%" and not self.is_in_value:
                position = len(line.rstrip("\r\n"))
                self._add(line[copied : mark.start()] + " " * (position - mark.start()))
                copied = position
            elif mark["start"] and self._starts_block(mark, indent):
                self._add(line[copied : mark.start()])
                blocks += self.finish()
                self.start, copied = offset + mark.start(), mark.start()
                self._is_in_parentheses = mark[0].endswith("(")
                self._depth = 1 if mark[0].endswith(("{", "(")) else 0
            elif mark["start"]:
                # It opens no block, but its brace still counts.
                position = mark.start() + 1
            elif self.start is not None and self._closes(mark[0]):
                if _ANOTHER_FIELD.match(line, position):
                    self._depth = 1
                    continue
                self._end = offset + position
                if mark.start() == indent or not _NOTHING_MORE.match(line, position):
                    self._add(line[copied:position])
                    blocks += self.finish()
        self._add(line[copied:])
        return blocks

    def finish(self) -> list[Block]:
        start, end, text, is_open = self.start, self._end, "".join(self._parts), self.is_open
        self.start, self._end, self._parts, self._depth, self._is_quoted = None, None, [], 0, False
        if start is None or (end is None and not is_open):
            return []
        return [Block(text.rstrip() if end is None else text[: end - start], start, end is not None)]

    def _add(self, text: str) -> None:
        if self.start is not None:
            self._parts.append(text)

    def _starts_block(self, mark: re.Match[str], indent: int) -> bool:
        if mark["rare"] is not None:
            return mark.start() == indent and not self.is_in_value
        if self.is_in_value:
            return mark.start() == indent or bool(_KEY_AND_FIELD.match(mark.string, mark.end()))
        # An e-mail address opens nothing.
        return self.is_open or not mark.string[mark.start() - 1 : mark.start()].isalnum()

    def _closes(self, mark: str) -> bool:
        if mark == '"' and self._depth == 1:
            self._is_quoted = not self._is_quoted
        elif mark == "{":
            self._depth += 1
        elif mark == "}" or (mark == ")" and self._is_in_parentheses and not self.is_in_value):
            self._depth -= 1
            return self._depth == 0
        return False
