"""The two ways in which Qwen's templates write a tool call: as JSON, and as a tag for each argument."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from guard.proxy.protocols.chat.schema import Function
from guard.proxy.protocols.wire import Json

CALL, END_CALL = "<tool_call>", "</tool_call>"
FUNCTION, END_FUNCTION, PARAMETER, END_PARAMETER = "<function=", "</function>", "<parameter=", "</parameter>"
_TAGGED_CALL = re.compile(rf"\s*{FUNCTION}([^>\n]+)>(.*){END_FUNCTION}\s*", re.DOTALL)
_NAME = re.compile(rf"\s*{PARAMETER}([^>\n]+)>\n?")
# A value may speak of the closing tag, so only one that another argument follows ends it.
_BETWEEN_ARGUMENTS = re.compile(rf"\n?{END_PARAMETER}(?=\s*(?:{PARAMETER}|\Z))")
# Qwen3.5's template shows the model its earlier values as Python prints them.
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
# Tags can hold a call to these keywords of a schema, and to no others.
_OF_FREE_TEXT = frozenset({"type", "title", "description", "default", "examples", "deprecated", "$comment", "$schema"})
_OF_A_CALL = _OF_FREE_TEXT | {"properties", "required", "additionalProperties", "$defs", "definitions"}
# A value's rule is a document of its own, with nothing of the call's but a copy of the definitions.
_OTHER_REFERENCE = re.compile(r'"\$ref": "(?!#/(\$defs|definitions)/)')
LARGEST_GRAMMAR = 10**6


def read_call(text: str, functions: Sequence[Function]) -> tuple[str, str] | None:
    """The function's name, and its arguments as JSON. None if the text is no whole call."""
    if tagged := _TAGGED_CALL.fullmatch(text):
        root = next((function.parameters for function in functions if function.name == tagged[1]), {})
        *written, rest = _BETWEEN_ARGUMENTS.split(tagged[2])
        names = [name for argument in written if (name := _NAME.match(argument))]
        if rest.strip() or len(names) < len(written):
            return None
        schemas = _properties(root)
        values = {name[1]: _value(name.string[name.end() :], _types(schemas.get(name[1]), root)) for name in names}
        return tagged[1], json.dumps(values)
    try:
        call = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        return None
    arguments = call.get("arguments", {})
    return call["name"], arguments if isinstance(arguments, str) else json.dumps(arguments)


def json_call_schema(functions: Sequence[Function]) -> Json:
    calls = [
        {
            "type": "object",
            # An id makes the parameters a document of their own, which is what their $refs count from.
            "properties": {
                "name": {"const": function.name},
                "arguments": function.parameters | {"$id": f"urn:tool:{index}"},
            },
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for index, function in enumerate(functions)
    ]
    return {"anyOf": calls}


def tagged_call_grammar(functions: Sequence[Function]) -> str | None:
    """In Lark. None if a schema asks for something that only a call in JSON can be held to."""
    calls, rules = [], list[str]()
    for function in functions:
        root, parts = function.parameters, [json.dumps(f"{FUNCTION}{function.name}>\n")]
        required = set(map(str, names)) if isinstance(names := root.get("required"), list) else set()
        if not (_lists_its_arguments(root) and required <= _properties(root).keys()):
            return None
        for name, schema in _properties(root).items():
            if not (value := _value_rule(schema, root)) or sum(map(len, rules)) > LARGEST_GRAMMAR:
                return None
            parts.append(f"argument_{len(rules)}{'' if name in required else '?'}")
            opening = json.dumps(f"{PARAMETER}{name}>\n")
            rules.append(f"argument_{len(rules)}: {opening} {value}")
        calls.append(" ".join([*parts, json.dumps(END_FUNCTION)]))
    ending = json.dumps(f"\n{END_PARAMETER}\n")
    return "\n".join([f"start: {' | '.join(calls)}", *rules, f"END: {ending}", "text[lazy]: /(?s:.*)/ END"])


def _lists_its_arguments(root: Json) -> bool:
    takes_others = root.get("additionalProperties", "properties" not in root) is not False
    return root.keys() <= _OF_A_CALL and not takes_others and not _OTHER_REFERENCE.search(json.dumps(root))


def _value_rule(schema: Any, root: Json) -> str | None:
    choices, types = list(_choices(schema, root)), _types(schema, root)
    if types and "string" not in types:
        definitions = {key: root[key] for key in ("$defs", "definitions") if key in root}
        return f"%json {json.dumps(definitions | schema | {'x-guidance': {'whitespace_pattern': ' ?'}})} END"
    if choices and all(map(_listed, choices)):
        texts = (value if isinstance(value, str) else json.dumps(value) for each in choices for value in _listed(each))
        return f"({' | '.join(map(json.dumps, texts))}) END"
    is_free = types <= {"string", "null"} and all(choice.keys() <= _OF_FREE_TEXT for choice in choices)
    return "text" if is_free else None


def _value(text: str, types: set[str]) -> Any:
    """A string has no quotes, so only the schema tells "2016" from 2016."""
    try:
        value = json.loads(_PYTHON_WORDS.get(text.strip(), text))
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    name = _TYPE_NAMES.get(type(value), "null")
    is_allowed = name in types or (name == "integer" and "number" in types)
    return text if name == "string" or ("string" in types and not is_allowed) else value


def _types(schema: Any, root: Json) -> set[str]:
    types = set()
    for choice in _choices(schema, root):
        stated = choice.get("type", [])
        types |= set(map(str, stated if isinstance(stated, list) else [stated]))
        types |= {_TYPE_NAMES.get(type(value), "null") for value in _listed(choice)}
    return types


def _choices(schema: Any, root: Json) -> Iterator[Json]:
    """The plain schemas that a value may fit."""
    unseen, followed = [schema], set()
    while unseen:
        if not isinstance(node := unseen.pop(), dict):
            continue
        if isinstance(target := node.get("$ref"), str):
            group, _, name = target.removeprefix("#/").partition("/")
            if target not in followed and isinstance(definitions := root.get(group), dict):
                unseen.append(definitions.get(name))
            followed.add(target)
        elif isinstance(options := node.get("anyOf") or node.get("oneOf"), list):
            unseen += options
        else:
            yield node


def _listed(choice: Json) -> list[Any]:
    listed = [choice["const"]] if "const" in choice else [None] if choice.get("type") == "null" else choice.get("enum")
    return listed if isinstance(listed, list) else []


def _properties(root: Json) -> Mapping[str, Any]:
    return properties if isinstance(properties := root.get("properties"), dict) else {}
