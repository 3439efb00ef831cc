"""The messages that make up an output item in a stream."""

from collections.abc import Iterator, Sequence

from guard.proxy.protocols.blocks.writer import Frame
from guard.proxy.protocols.wire import Json

ADDED, DONE = "response.output_item.added", "response.output_item.done"
TEXT_DELTA, TEXT_DONE = "response.output_text.delta", "response.output_text.done"
PART_ADDED, PART_DONE = "response.content_part.added", "response.content_part.done"
ARGUMENTS_DELTA, ARGUMENTS_DONE = "response.function_call_arguments.delta", "response.function_call_arguments.done"
ANNOTATION = "response.output_text.annotation.added"
ENDINGS = ("response.completed", "response.incomplete", "response.failed")
# The ids of the items that this server makes start with one of a kind and this.
MADE_HERE = "citeprobe"
# An item's place in the output, and a part's in the item. A call's arguments are its only part.
Place = tuple[int, int]


def place_of(message: Json) -> Place:
    return message["output_index"], message.get("content_index", 0)


def full_name(function: Json) -> str:
    """Chat completions have no namespaces, so there one is part of the name."""
    return f"{function['namespace']}__{function['name']}" if function.get("namespace") else str(function["name"])


def functions_in(tools: Sequence[Json]) -> Iterator[Json]:
    """Each with its namespace, if it has one."""
    for tool in tools:
        match tool:
            case {"type": "namespace", "name": str(name), "tools": list(inner)} if all(
                isinstance(one, dict) for one in inner
            ):
                yield from (one | {"namespace": name} for one in inner)
            case _:
                yield tool


def free_text_of(item: Json) -> str:
    """What a call gives a tool that is no function."""
    match item:
        case {"type": "custom_tool_call", "input": str(text)} | {"type": "mcp_call", "arguments": str(text)}:
            return text
        case {"type": "apply_patch_call", "operation": {"diff": str(text)}}:
            return text
        case {"type": "shell_call" | "local_shell_call", "action": {"commands": [*lines]} | {"command": [*lines]}}:
            return "\n".join(map(str, lines))
    return ""


def emptied(item: Json) -> Json:
    """The item before any delta."""
    empty: dict[str, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}
    return item | empty.get(item["type"], {})


def call_frame(index: int, item: Json) -> Frame:
    at = {"item_id": item.get("id"), "output_index": index}
    done = {"type": ARGUMENTS_DONE, "name": item["name"], "arguments": item["arguments"]}
    return Frame([], {"type": ARGUMENTS_DELTA} | at, [done | at])


def part_frame(place: Place, item: Json, part: Json) -> Frame:
    at = {"item_id": item.get("id"), "output_index": place[0], "content_index": place[1]}
    if part["type"] not in ("output_text", "reasoning_text"):
        return Frame([{"type": PART_ADDED, "part": part} | at], {}, [{"type": PART_DONE, "part": part} | at])
    is_answer = part["type"] == "output_text"
    of_text: Json = at | {"logprobs": []} if is_answer else at
    return Frame(
        [{"type": PART_ADDED, "part": part | {"text": ""} | ({"annotations": []} if is_answer else {})} | at],
        {"type": f"response.{part['type']}.delta"} | of_text,
        [
            {"type": f"response.{part['type']}.done", "text": part["text"]} | of_text,
            {"type": PART_DONE, "part": part} | at,
        ],
    )


def item_messages(index: int, item: Json) -> Iterator[Json]:
    """All but the deltas, which the reader makes from what the closing messages have."""
    yield {"type": ADDED, "output_index": index, "item": item}
    if item["type"] == "function_call":
        yield from call_frame(index, item).closing
    for place, part in enumerate(item["content"]) if item["type"] == "message" else ():
        frame = part_frame((index, place), item, part)
        yield from (*frame.opening, *frame.closing)
    yield {"type": DONE, "output_index": index, "item": item}
