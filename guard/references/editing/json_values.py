"""Writing a value into JSON, in the shape that the old one had."""

import json
import re
from collections.abc import Container
from typing import Any

from guard.references.editing.correction import Edit, Uneditable
from guard.references.editing.names import name_parts, names_like
from guard.references.keys import KEYS, normal_key
from guard.references.model import Embedded, Reference

_JSON_KEY = re.compile(r'"([^"\\\n]{1,40})"\s*:\s*')
_ESCAPE = re.compile(r"\\.")


def in_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def outside(edit: Edit, embedded: Embedded) -> Edit:
    """An edit of a string's text, as one of the JSON that has the string."""
    return Edit(embedded.offsets[edit.start], embedded.offsets[edit.end], in_string(edit.text))


def string_edit(source: str, start: int, end: int, value: str) -> Edit:
    # Trimming can leave half of an escape outside the span.
    if source[start - 1] == "\\":
        start -= 1
    if '"' in _ESCAPE.sub("", source[start:end]):
        raise Uneditable
    return Edit(start, end, in_string(value))


def json_names(reference: Reference, value: str, kept: Container[int], source: str) -> list[Edit]:
    """Rewrites a list of names, or names that are objects. `kept` has the places of the names that stay."""
    written, names = reference.fields["authors"], value.split("; ")
    keys = _JSON_KEY.finditer(source, reference.start, written.start)
    starts = [key.end() for key in keys if KEYS.get(normal_key(key[1])) == "authors"]
    try:
        old, end = json.JSONDecoder(strict=False).raw_decode(source, starts[0])
    except (IndexError, ValueError, RecursionError):
        return []
    first = old[0] if isinstance(old, list) and old else old
    if isinstance(first, dict):
        people = old if isinstance(old, list) else [old]
        members = [
            (place in kept and _person(people, name)) or _name_object(first, name) for place, name in enumerate(names)
        ]
        new = members if isinstance(old, list) or len(members) > 1 else members[0]
        return [Edit(starts[0], end, json.dumps(new, ensure_ascii=False))]
    if not isinstance(old, list) or not isinstance(first, str):
        return []
    inside = source.index('"', starts[0]) + 1, source.rindex('"', 0, end)
    between = re.search(r'",\s*"', source[inside[0] : inside[1]])
    styled = (in_string(names_like(first.partition(" et al")[0], [name])) for name in names)
    return [Edit(*inside, (between[0] if between else '", "').join(styled))]


def _person(people: list[Any], name: str) -> Any:
    namesakes = [person for person in people if name_parts(name)[1] in json.dumps(person, ensure_ascii=False)]
    return namesakes[0] if len(namesakes) == 1 else None


def _name_object(like: dict[str, Any], name: str) -> dict[str, Any]:
    """Its other members, such as an affiliation, were another person's."""
    given, family = name_parts(name)
    parts = {"given": given, "first": given, "family": family, "last": family, "name": name, "full": name}
    return {
        key: parts.get(normal_key(key).partition(" ")[0], "" if isinstance(old, str) else None)
        for key, old in like.items()
    }
