"""Keeping a JSON reply valid under the schema that its request gave.

The reply is edited while it streams, so its place in the schema is not known. A limit is taken to hold for every member
of that name, and one that is costly to test, such as a pattern, forbids any change.
"""

import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from guard.references.editing.correction import Edit
from guard.references.keys import fields_of, normal_key
from guard.references.model import Reference

Schema = Mapping[str, Any]
_BOUNDS = {
    "minimum": (int, operator.ge),
    "maximum": (int, operator.le),
    "exclusiveMinimum": (int, operator.gt),
    "exclusiveMaximum": (int, operator.lt),
    "minLength": (str, operator.ge),
    "maxLength": (str, operator.le),
    "minItems": (list, operator.ge),
    "maxItems": (list, operator.le),
}
_UNTESTED = {"pattern", "format", "enum", "const", "multipleOf", "prefixItems", "contains", "uniqueItems", "not", "if"}
_NESTED = ("items", "anyOf", "oneOf", "allOf")
# This stands for every member's name.
ANY = "*"


class SchemaLimits:
    def __init__(self, schema: Schema) -> None:
        self._root = schema
        # Each member's name leads to the schemas for its value. The reply itself is under "".
        self._by_name: dict[str, list[Schema]] = {}
        waiting, seen = [("", schema)], set()
        while waiting:
            name, part = waiting.pop()
            if (name, id(part)) not in seen:
                seen.add((name, id(part)))
                self._by_name.setdefault(name, []).append(part)
                waiting += self._parts(name, part)

    def allow_edits(self, reference: Reference, edits: Sequence[Edit], source: str) -> bool:
        text = source[reference.start : reference.end]
        if reference.embedded or not text.startswith("{"):
            return self._allow_other_text()
        edited = text
        for start, end, new in reversed(edits):
            edited = edited[: start - reference.start] + new + edited[end - reference.start :]
        return self._allow_members(_parsed(text), _parsed(edited))

    def withdrawal(self, reference: Reference, edit: Edit, source: str) -> Edit | None:
        """`edit` if the schema allows it, or else one that leaves the object without its text, or else None."""
        is_object = source[reference.start] == "{"
        if edit.text == "" and self._allow_fewer_items() and (is_object or self._allow_other_text()):
            return edit
        if not is_object or not (old := _parsed(source[reference.start : reference.end])):
            return None
        new = {name: _emptied(value) if fields_of(normal_key(name)) else value for name, value in old.items()}
        return (
            Edit(reference.start, reference.end, json.dumps(new, ensure_ascii=False))
            if self._allow_members(old, new)
            else None
        )

    def _parts(self, name: str, schema: Schema) -> Iterator[tuple[str, Schema]]:
        members = schema.get("properties")
        parts = list(members.items()) if isinstance(members, dict) else []
        patterned = schema.get("patternProperties")
        parts += ((ANY, part) for part in (patterned.values() if isinstance(patterned, dict) else ()))
        parts.append((ANY, schema.get("additionalProperties")))
        for key in _NESTED:
            nested = schema.get(key)
            parts += ((name, part) for part in (nested if isinstance(nested, list) else [nested]))
        if isinstance(pointer := schema.get("$ref"), str):
            target: Any = self._root
            for step in pointer.split("/")[1:]:
                target = target.get(step) if isinstance(target, dict) else None
            parts.append((name, target))
        return ((member, part) for member, part in parts if isinstance(part, dict))

    def _allow_members(self, old: Any, new: Any) -> bool:
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return False
        return all(self._allow(name, value) for name, value in new.items() if value != old.get(name))

    def _allow(self, name: str, value: Any) -> bool:
        if isinstance(value, dict):
            return None not in value.values() and self._allow_members({}, value)
        if isinstance(value, list) and not all(self._allow(name, item) for item in value):
            return False
        size = len(value) if isinstance(value, str | list) else value
        return all(
            _UNTESTED.isdisjoint(schema)
            and all(
                holds(size, schema[key])
                for key, (kind, holds) in _BOUNDS.items()
                if isinstance(value, kind) and isinstance(schema.get(key), int | float)
            )
            for schema in (*self._by_name.get(name, ()), *self._by_name.get(ANY, ()))
        )

    def _allow_fewer_items(self) -> bool:
        return not any(
            schema.get("minItems") or {"prefixItems", "contains"} & schema.keys() for schema in self._holders()
        )

    def _allow_other_text(self) -> bool:
        """A choice among single words is no limit on a string that holds a reference."""
        return not any(
            {"pattern", "minLength", "maxLength", "const"} & schema.keys()
            or " " in str(schema.get("enum")).replace(", ", "")
            for schema in self._holders()
        )

    def _holders(self) -> Iterator[Schema]:
        """The schemas of whatever may hold a reference, rather than be one of its fields."""
        return (schema for name, schemas in self._by_name.items() if not _is_field(name) for schema in schemas)


def _is_field(name: str) -> bool:
    # "book", "paper" and "source" name a title or a venue, but as often a whole reference.
    return normal_key(name) in ("title", "author", "authors", "venue", "journal", "year", "doi")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _emptied(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _emptied(member) for name, member in value.items()}
    return type(value)() if isinstance(value, str | list) else value
