"""A block's type, key and values as they are written. What BibTeX would reject is noted, and read all the same."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from guard.references.bibtex.blocks import Block
from guard.references.model import Written

_TYPE = re.compile(r"@(\w+)\s*[{(]\s*")
# Exporters put spaces, accents and equals signs in keys. Without a comma, the key is at most the first word.
_KEY = re.compile(r"([^\s,{}]*+|[^,=]*+)\s*+(?=,|\Z)|([^\s,={}]++)(?!\s*+=)|")
# Scopus numbers some of its fields, as in `funding_text 1`.
_NAME = re.compile(r"""(?<![^\s"#%'(),={}])([^\s"#%'(),={}]++(?: \d++)?)\s*+=\s*+""")
# Within a value, only a sign as strong as these shows that its end is missing.
_NEXT_FIELD = re.compile(r'(?:,[ \t]*+|(?<=[}"])[ \t]*+)[A-Za-z][\w-]*+[ \t]*+=[ \t]*+[{"\d]|\n[ \t]*+[\w-]++[ \t]*+=')
_VALUE_END = re.compile(rf"{_NEXT_FIELD.pattern}|\n[ \t\r]*+\n")
_WORD = re.compile(r'[^\s{}"#=,]+')
_JOIN = re.compile(r"\s*+#\s*+")
_AFTER_VALUE = re.compile(r"\s*+\}?\s*+(?:,|\Z|[\w-]++\s*+=)")
_DELIMITER = re.compile(r'\\.|[{}"]', re.DOTALL)


class Pair(NamedTuple):
    name: str
    # The place has the value with its delimiters, and `parts` has what `#` joins. A malformed value has no parts.
    place: Written
    parts: list[str] | None


@dataclass
class ParsedBlock:
    type: str
    key: str
    pairs: list[Pair] = field(default_factory=list)
    # Only the first error is kept, since the others tend to follow from it.
    error: str | None = None

    def note_fault(self, problem: str) -> None:
        where = f"the field {self.pairs[-1].name}" if self.pairs else "the key"
        self.error = self.error or f"Syntax error after {where}: {problem}."


def parse(block: Block) -> ParsedBlock:
    text = block.text[:-1] if block.is_closed else block.text
    head = _TYPE.match(text)
    assert head  # Every block starts so.
    parsed, position, separator = ParsedBlock(head[1].lower(), ""), head.end(), ""
    if parsed.type != "string" and (key := _KEY.match(text, position)):
        parsed.key, position, separator = (key[1] or key[2] or "").strip(), key.end(), ","
    partners = _partners(text)
    while name := _NAME.search(text, position):
        if (gap := text[position : name.start()].strip()) != separator:
            parsed.note_fault(_fault_in(gap))
        start, separator = name.end(), ","
        spans, position = _part_spans(text, start, partners)
        # In an entry that lacks a brace, one value takes the fields after it and the entry's own closing brace.
        is_overrun = not block.is_closed and _NEXT_FIELD.search(text, start, position)
        is_malformed = is_overrun or not _AFTER_VALUE.match(text, position)
        if is_malformed:
            position = _guessed_end(text, start)
        place = Written(text[start:position], block.start + start, block.start + position)
        parsed.pairs.append(Pair(name[1].lower(), place, None if is_malformed else [text[span] for span in spans]))
        if is_malformed:
            parsed.error = parsed.error or f"Syntax error in the field {name[1]}: its braces or quotes do not match."
    if not block.is_closed:
        parsed.note_fault("a closing brace is missing")
    if (gap := text[position:].strip()) not in ("", ","):
        parsed.note_fault(_fault_in(gap))
    return parsed


def _fault_in(gap: str) -> str:
    if not gap:
        return "a comma is missing"
    stray = " ".join(gap.removeprefix(",").split())
    return "there is a brace too many" if gap.startswith("}") else f"the text “{stray[:40]}” is in no field"


def _part_spans(text: str, position: int, partners: dict[int, int]) -> tuple[list[slice], int]:
    """As many parts as are well formed, and where they end."""
    spans, end = [], position
    while (word := _WORD.match(text, position)) or position in partners:
        end = word.end() if word else partners[position] + 1
        spans.append(slice(position, end))
        if not (join := _JOIN.match(text, end)):
            break
        position = join.end()
    return spans, end


def _partners(text: str) -> dict[int, int]:
    """For each opening brace its closing one, and for each quotation mark the next one within the same braces."""
    partners: dict[int, int] = {}
    braces: list[int] = []
    last_quotes: dict[int, int] = {}
    for mark in _DELIMITER.finditer(text):
        if mark[0] == "{":
            braces.append(mark.start())
        elif mark[0] == "}" and braces:
            partners[braces.pop()] = mark.start()
        elif mark[0] == '"':
            group = braces[-1] if braces else -1
            if group in last_quotes:
                partners[last_quotes[group]] = mark.start()
            last_quotes[group] = mark.start()
    return partners


def _guessed_end(text: str, start: int) -> int:
    end = following.start() if (following := _VALUE_END.search(text, start)) else len(text)
    return start + len(text[start:end].rstrip(", \t\r\n"))


def split_value(value: str, separator: str, quotes: bool = False) -> list[str]:
    """Splits at each separator that is outside braces, and if asked outside quotes."""
    parts, start, depth, quoted = [], 0, 0, False
    for match in re.finditer(rf"\\.|[{{}}\"]|{separator}", value, re.IGNORECASE):
        if match[0] in "{}":
            depth += 1 if match[0] == "{" else -1
        elif match[0] == '"':
            quoted ^= quotes and depth == 0
        elif not match[0].startswith("\\") and depth == 0 and not quoted:
            parts.append(value[start : match.start()])
            start = match.end()
    return [*parts, value[start:]]
