"""YAML as strings, lists and mappings that know their place. No tag is obeyed, and aliases expand only so far."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from guard.errors import UserError

DEEPEST, MOST_VALUES = 50, 2_000_000
# An alias can repeat others, so a few lines could stand for any amount of text.
FREE_SIZE, SIZE_PER_CHARACTER = 200_000, 10


class YamlMapping(dict[str, Any]):
    start = end = 0


@dataclass
class _OpenCollection:
    event: Any
    size_before: int
    members: list[Any] = field(default_factory=list)


def load_yaml(text: str, offset: int = 0) -> Any:
    """The first document, or "" if there is none. `offset` is where the text starts in its file."""
    try:
        return _first_document(text, offset)
    except yaml.MarkedYAMLError as error:
        raise UserError(f"It is not valid YAML: {error.problem}{_line_of(error)}.") from error
    except yaml.YAMLError as error:
        raise UserError("It is not valid YAML: it has a control character.") from error


def _line_of(error: yaml.MarkedYAMLError) -> str:
    return f", at its line {error.problem_mark.line + 1}" if error.problem_mark else ""


def _first_document(text: str, offset: int) -> Any:
    # The library's own loaders recurse, give no places, and take the name "No" for false.
    opened: list[_OpenCollection] = []
    anchors: dict[str, tuple[Any, int]] = {}
    size = 0
    for count, event in enumerate(yaml.parse(text, yaml.CSafeLoader)):
        if count > MOST_VALUES or len(opened) > DEEPEST:
            raise UserError(f"Its YAML has more than {MOST_VALUES:,} values, or more than {DEEPEST} levels.")
        size_before = size
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append(_OpenCollection(event, size))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            collection = opened.pop()
            value = _closed(collection, offset, event)
            anchor, size_before, size = collection.event.anchor, collection.size_before, size + 1
        elif isinstance(event, yaml.ScalarEvent):
            value = "" if not event.style and event.value in ("~", "null") else event.value
            anchor, size = event.anchor, size + len(value) + 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise UserError(f"It is not valid YAML: the alias *{event.anchor} is not defined before its use.")
            value, added = anchors[event.anchor]
            anchor, size = None, size + added
        else:
            continue
        if size > FREE_SIZE + SIZE_PER_CHARACTER * len(text):
            raise UserError("Its YAML aliases expand to too much text.")
        if anchor:
            anchors[anchor] = value, size - size_before
        if not opened:
            return value
        opened[-1].members.append(value)
    return ""


def _closed(collection: _OpenCollection, offset: int, end: Any) -> Any:
    if isinstance(collection.event, yaml.SequenceStartEvent):
        return collection.members
    mapping = YamlMapping()
    mapping.start, mapping.end = offset + collection.event.start_mark.index, offset + end.end_mark.index
    for key, value in zip(collection.members[::2], collection.members[1::2], strict=True):
        if key == "<<":
            for merged in mappings_in(value):
                mapping.update({name: member for name, member in merged.items() if name not in mapping})
        elif isinstance(key, str):
            mapping[key] = value
    return mapping


def as_list(value: Any) -> list[Any]:
    """YAML formats take one value wherever they take a list."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def mappings_in(value: Any) -> list[YamlMapping]:
    return [member for member in as_list(value) if isinstance(member, YamlMapping)]
