"""References in JSON, read a character at a time. Models' JSON is often invalid or cut short, and is read anyway."""

import io
import json
import re
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from guard.references.keys import KEYS, Collector, fields_of, normal_key
from guard.references.model import Embedded, Reference, Written
from guard.references.values import join_names, trim
from guard.text import valid_unicode

_NAME_PARTS = {
    "name",
    "full name",
    "given",
    "given name",
    "first name",
    "first",
    "family",
    "family name",
    "last name",
    "last",
}
_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_ONLY_STRINGS = re.compile(rf"[ \t\r\n\[\],]*+(?:{_STRING.pattern}[ \t\r\n\[\],]*+)*+")
_TITLE_KEYS = [key for key, name in KEYS.items() if name == "title"]
# A tool matches or runs the strings under these keys, as an editor looks for its `old_string`.
_VERBATIM_KEY = re.compile(r"old.*|original.*|search.*|find|pattern|regex|query|sql|command|cmd|patch|diff")
# Closing an object consults those around it, so their number has a bound.
DEEPEST = 32
# The two halves of a surrogate pair are one.
_CHARACTER = re.compile(r"(?i)(?:\\ud[89ab][0-9a-f]{2})?\\u[0-9a-f]{4}|\\.|.")


@dataclass
class _Object:
    start: int
    key: str | None = None
    values: dict[str, list[Written]] = field(default_factory=dict)
    holds_references: bool = False

    @property
    def has_title(self) -> bool:
        return not self.values.keys().isdisjoint(_TITLE_KEYS)


class JsonReader:
    def __init__(self, read_text: Callable[[str], list[Reference]]) -> None:
        self._read_text = read_text
        self._open: list[_Object] = []
        self._token: list[str] = []
        self._token_start = 0
        self._in_string = self._escaped = False
        self._at_line_start = True
        self._scalar: Written | None = None
        # The offset after the last character known to be JSON.
        self.end = 0

    @property
    def inside(self) -> bool:
        return bool(self._open)

    @property
    def open_start(self) -> int | None:
        """Where the outermost object that may yet be a reference starts, or else a string that may hold one."""
        string = self._token_start if self._in_string else self._scalar.start if self._scalar else None
        return next((outer.start for outer in self._open if not outer.holds_references), string)

    def read_strings(self, line: str, offset: int) -> list[Reference] | None:
        """A line of an array that no object is around. None when it has more than strings."""
        if not _ONLY_STRINGS.fullmatch(line):
            return None
        strings = (
            Written(quoted[1], offset + quoted.start(1), offset + quoted.end(1)) for quoted in _STRING.finditer(line)
        )
        return [found for string in strings for found in self._in_one_string(string)]

    def feed(self, text: str, offset: int) -> list[Reference]:
        found: list[Reference] = []
        if not self._open and "{" not in text:
            return found
        for position, character in enumerate(text, offset):
            if self._in_string:
                self._string_character(character)
            elif self._open or character == "{":
                found += self._structure(character, position)
            if self._open and self._open[0].key is not None:
                self.end = position + 1
            self._at_line_start = character == "\n" or (self._at_line_start and character in " \t")
        return found

    def finish(self) -> list[Reference]:
        """Give up on the open objects, keeping what they hold."""
        self._end_token()
        self._keep_scalar()
        found = []
        while self._open:
            found += self._close(self.end)
        return found

    def _string_character(self, character: str) -> None:
        if character == "\n" or (character == '"' and not self._escaped):
            self._end_token()
        else:
            self._token.append(character)
            self._escaped = character == "\\" and not self._escaped

    def _structure(self, character: str, position: int) -> list[Reference]:
        if character not in '{}[],:"' and not character.isspace():
            # A bare word where a first key belongs is not JSON; one that starts a line is the prose after it.
            if self._open[0].key is None or character == "`" or (self._at_line_start and character.isupper()):
                return self.finish()
            self._token_start = self._token_start if self._token else position
            self._token.append(character)
            return []
        self._end_token()
        if character == ":" and self._scalar:
            self._open[-1].key, self._scalar = normal_key(self._scalar.value), None
        elif not character.isspace():
            self._keep_scalar()
        found = self._take_strings(self._open[-1]) if self._open else []
        if character == '"':
            self._in_string, self._token_start = True, position + 1
        elif character == "{":
            found += self.finish() if len(self._open) == DEEPEST else []
            self._open.append(_Object(position))
        elif character == "}":
            found += self._close(position + 1)
        return found

    def _end_token(self) -> None:
        if self._token or self._in_string:
            self._keep_scalar()
            self._scalar = Written("".join(self._token), self._token_start, self._token_start + len(self._token))
        self._token, self._in_string, self._escaped = [], False, False

    def _keep_scalar(self) -> None:
        if self._scalar and self._open and (key := self._open[-1].key):
            self._open[-1].values.setdefault(key, []).append(self._scalar)
        self._scalar = None

    def _close(self, end: int) -> list[Reference]:
        closed = self._open.pop()
        if closed.key is not None:
            self.end = end
        parent = self._open[-1] if self._open else None
        collector = Collector()
        for key, values in closed.values.items():
            if KEYS.get(key) == "authors" and (names := [name for value in values if (name := _name(value))]):
                collector.add_trimmed(key, "authors", join_names(names))
            else:
                collector.add(key, values[0])
        fields = collector.fields
        # Without a title, it may be a part of the object around it.
        is_part = any(outer.has_title for outer in self._open)
        if collector.names_a_work and ("title" in fields or not is_part):
            decoded = {name: replace(written, value=_unescaped(written.value)) for name, written in fields.items()}
            return self._in_order([Reference(closed.start, end, decoded, "json", details=collector.details)])
        if parent and parent.key and fields_of(parent.key) and closed.values:
            parent.values.setdefault(parent.key, []).append(_as_scalar(closed))
            return []
        found = [reference for key, strings in closed.values.items() for reference in self._in_member(key, strings)]
        return found and self._in_order(found)

    def _in_order(self, found: list[Reference]) -> list[Reference]:
        """Puts the references in the enclosing objects' strings ahead of `found`, since they were written first."""
        for outer in self._open:
            outer.holds_references = not outer.has_title
        return [reference for outer in self._open for reference in self._take_strings(outer)] + found

    def _take_strings(self, owner: _Object) -> list[Reference]:
        """An object that only holds references is not held back, so its strings cannot wait for its end."""
        keys = [key for key in owner.values if not fields_of(key)] if owner.holds_references else []
        return [reference for key in keys for reference in self._in_member(key, owner.values.pop(key))]

    def _in_member(self, key: str, strings: list[Written]) -> list[Reference]:
        found = (reference for string in strings for reference in self._in_one_string(string))
        return [replace(reference, is_verbatim=bool(_VERBATIM_KEY.fullmatch(key))) for reference in found]

    def _in_one_string(self, string: Written) -> list[Reference]:
        """A string can hold a reference, as in `{"references": ["Kuhn, T. S. (1962). The..."]}`, or a whole list."""
        if " " not in string.value or len(string.value) != string.end - string.start:
            return []
        text, offsets = _decoded(string)
        found = (
            reference
            for reference in self._read_text(text)
            if reference.is_known or reference.fields.keys() >= {"title", "authors"}
        )
        return [_placed(reference, text, offsets) for reference in found]


def _decoded(string: Written) -> tuple[str, Sequence[int]]:
    """The string less its escapes, and where each of its characters, and its end, were written."""
    text, offsets = io.StringIO(), array("q")
    for written in _CHARACTER.finditer(string.value):
        length = text.write(_unescaped(written[0]) if len(written[0]) > 1 else written[0])
        offsets.extend([string.start + written.start()] * length)
    offsets.append(string.end)
    return text.getvalue(), offsets


def _placed(reference: Reference, text: str, offsets: Sequence[int]) -> Reference:
    fields = {
        name: Written(written.value, offsets[written.start], offsets[written.end])
        for name, written in reference.fields.items()
    }
    embedded = Embedded(reference, text, offsets) if reference.is_code else None
    start, end = offsets[reference.start], offsets[reference.end]
    return Reference(start, end, fields, "json", reference.label, is_known=reference.is_known, embedded=embedded)


def _name(value: Written) -> Written | None:
    # A name put together from several members is longer in the text than as a value, and has no edges to trim.
    return trim("authors", value) if len(value.value) == value.end - value.start else value


def _as_scalar(nested: _Object) -> Written:
    """`{"given": "Ada", "family": "Lovelace"}` as one name, or `{"date-parts": [[2015]]}` as its first value."""
    parts = {key: values[0] for key, values in nested.values.items() if key in _NAME_PARTS}
    if not parts:
        return next(iter(nested.values.values()))[0]
    given_first = sorted(parts, key=lambda key: key.startswith(("family", "last")))
    spans = list(parts.values())
    return Written(" ".join(parts[key].value for key in given_first), spans[0].start, spans[-1].end)


def _unescaped(value: str) -> str:
    with suppress(ValueError):
        return valid_unicode(json.loads(f'"{value}"', strict=False))
    return value
