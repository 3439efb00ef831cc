"""References in JSON, read a character at a time. Models' JSON is often invalid or cut short, and is read anyway."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from guard.references.keys import KEYS, Collector, fields_of, normal_key
from guard.references.model import Field, Reference, Written
from guard.references.tagger import Tagger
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
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')


@dataclass
class _Object:
    start: int
    key: str | None = None
    values: dict[str, list[Written]] = field(default_factory=dict)
    holds_references: bool = False


class JsonReader:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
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
        """Where the outermost object that may yet be a reference starts."""
        return next((own.start for own in self._open if not own.holds_references), None)

    def read_strings(self, line: str, offset: int) -> list[Reference] | None:
        """A line of an array that no object is around. None when it has more than strings."""
        if _STRING.sub("", line).strip(" \t\r\n[],"):
            return None
        strings = (Written(own[1], offset + own.start(1), offset + own.end(1)) for own in _STRING.finditer(line))
        return list(filter(None, map(self._in_one_string, strings)))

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
        if character == '"':
            self._in_string, self._token_start = True, position + 1
        elif character == "{":
            self._open.append(_Object(position))
        elif character == "}":
            return self._close(position + 1)
        return []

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
        is_part = any(KEYS.get(key) == "title" for outer in self._open for key in outer.values)
        if collector.names_a_work and ("title" in fields or not is_part):
            decoded = {name: replace(written, value=_unescaped(written.value)) for name, written in fields.items()}
            for outer in self._open:
                outer.holds_references = not any(KEYS.get(key) == "title" for key in outer.values)
            return [Reference(closed.start, end, decoded, "json")]
        if parent and parent.key and fields_of(parent.key) and closed.values:
            parent.values.setdefault(parent.key, []).append(_as_scalar(closed))
            return []
        return [found for values in closed.values.values() for value in values if (found := self._in_one_string(value))]

    def _in_one_string(self, string: Written) -> Reference | None:
        """As in `{"references": ["Kuhn, T. S. (1962). The structure..."]}`."""
        fields: dict[Field, Written] = {}
        if " " in string.value and len(string.value) == string.end - string.start:
            # Blanking each escape's backslash keeps the offsets.
            for name, written in self._tagger.tag(string.value.replace('\\"', ' "'), string.start):
                fields.setdefault(name, replace(written, value=_unescaped(written.value)))
        return Reference(string.start, string.end, fields, "json") if fields.keys() >= {"title", "authors"} else None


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
