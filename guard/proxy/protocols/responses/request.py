"""From a request for a response to a chat completion."""

from collections.abc import Iterator, Sequence
from typing import Any

from guard.proxy.protocols.blocks.schema import as_blocks
from guard.proxy.protocols.blocks.sources import sources_in
from guard.proxy.protocols.blocks.translation import Translation, given, image_part, text_part, type_of
from guard.proxy.protocols.responses.items import full_name, functions_in
from guard.proxy.protocols.responses.schema import ResponsesRequest
from guard.proxy.protocols.turns import text_of
from guard.proxy.protocols.wire import Json

_NO_MEMORY = "this server keeps no conversation, so send all of it as the input. Going on from a stored one"
_STORED = {"previous_response_id": _NO_MEMORY, "conversation": _NO_MEMORY, "prompt": "a stored prompt"}
# Items whose types end with these are the model's own words, are read as sources, or only set the model up.
_HIDE_NO_WORK = tuple(
    "_call shell_call_output patch_call_output _tools tool_search_output approval_request approval_response "
    "_update _reminder _deadline _trigger".split()
)


def translated(body: Json, asked: ResponsesRequest) -> Translation:
    chat = Translation(body | {"stream": asked.stream}, "Responses")
    for param, what in _STORED.items():
        if body.get(param):
            chat.refuse(param, what, is_unread=True)
    if body.get("top_logprobs"):
        chat.refuse("top_logprobs", "listing log-probabilities")
    chat.has_unread_parts |= any(_reads_files_unseen(tool, asked.include) for tool in asked.tools)
    chat.options |= {"max_tokens": asked.max_output_tokens, "reasoning_effort": asked.reasoning.effort}
    if asked.instructions:
        chat.say("system", [text_part(asked.instructions)])
    for place, item in enumerate(asked.input):
        _add(chat, item, f"input.{place}")
    for param in ("model", "input"):
        if not getattr(asked, param):
            chat.refuse(param, "leaving it out")
    is_parallel = None if asked.parallel_tool_calls else False
    choice = _tool_choice(chat, asked.tool_choice)
    chat.offer_tools(_functions(chat, asked.tools), tool_choice=choice, parallel_tool_calls=is_parallel)
    match asked.text.format or {"type": "text"}:
        case {"type": "json_schema", "schema": dict(schema), **rest}:
            named = rest | {"schema": schema}
            chat.options["response_format"] = {"type": "json_schema", "json_schema": given(named)}
        case {"type": "json_object"}:
            chat.options["response_format"] = {"type": "json_object"}
        case {"type": "text"}:
            pass
        case unknown:
            chat.refuse("text.format", f"this format of the type {type_of(unknown)}")
    return chat


def _add(chat: Translation, item: Json, param: str) -> None:
    match item:
        case {"role": "assistant", "content": content}:
            chat.sources += sources_in(content)
            chat.answer("content", text_of(content))
        case {"role": "user" | "system" | "developer" as role, "content": content}:
            # Many chat templates drop the developer's role in silence.
            chat.say("user" if role == "user" else "system", list(_parts(chat, content, param)))
        case {"type": "reasoning"}:
            if thinking := text_of(item.get("content")):
                chat.answer("reasoning_content", thinking)
        case {"type": "function_call", "call_id": str(call_id), "name": str(), "arguments": str(arguments)}:
            chat.call(call_id, full_name(item), arguments)
        case {"type": "function_call_output" | "custom_tool_call_output", "call_id": str(call_id), "output": output}:
            chat.say("tool", list(_parts(chat, output, param)), tool_call_id=call_id)
        case {"type": "item_reference"}:
            chat.refuse(param, _NO_MEMORY, is_unread=True)
        case _:
            chat.sources += sources_in(item)
            is_unread = not str(item.get("type")).endswith(_HIDE_NO_WORK)
            chat.refuse(param, f"this item of the type {type_of(item)}", is_unread)


def _parts(chat: Translation, content: Any, param: str) -> Iterator[Json]:
    parts = as_blocks(content)
    for part in parts if isinstance(parts, list) else [parts]:
        match part:
            case {"type": "input_text" | "output_text" | "text", "text": str(text)}:
                yield text_part(text)
            case {"type": "input_image", "image_url": str(url)}:
                yield image_part(url)
            case _:
                chat.refuse(param, f"this part of the type {type_of(part)}", is_unread=True)


def _reads_files_unseen(tool: Json, included: Sequence[str]) -> bool:
    """The provider's tools give the model the user's files, and a reply need not show what they held."""
    match tool:
        case {"type": "file_search"}:
            return "file_search_call.results" not in included
        case {"type": "code_interpreter", "container": str() | {"file_ids": [_, *_]}}:
            return True
    return False


def _functions(chat: Translation, tools: Sequence[Json]) -> Iterator[Json]:
    for tool in functions_in(tools):
        match tool:
            case {"type": "function", "name": str()}:
                yield {"name": full_name(tool)} | {
                    key: tool.get(key) for key in ("description", "parameters", "strict")
                }
            case _:
                chat.refuse("tools", f"this tool of the type {type_of(tool)}")


def _tool_choice(chat: Translation, choice: str | Json) -> str | Json | None:
    match choice:
        case str():
            return choice
        case {"type": "function", "name": str()}:
            return {"type": "function", "function": {"name": full_name(choice)}}
    chat.refuse("tool_choice", f"this choice of the type {type_of(choice)}")
    return None
