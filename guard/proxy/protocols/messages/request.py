"""From a request in Anthropic's protocol to a chat completion."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from guard.proxy.protocols.blocks.schema import as_blocks
from guard.proxy.protocols.blocks.sources import sources_in
from guard.proxy.protocols.blocks.translation import Translation, given, image_part, text_part, type_of
from guard.proxy.protocols.messages.schema import MessagesRequest
from guard.proxy.protocols.turns import text_of
from guard.proxy.protocols.wire import Json


def translated(body: Json, asked: MessagesRequest) -> Translation:
    chat = Translation(body | {"stream": asked.stream}, "Messages")
    chat.options |= {"max_tokens": asked.max_tokens, "top_k": asked.top_k, "stop": asked.stop_sequences or None}
    if asked.system:
        chat.say("system", list(_parts(chat, asked.system, "system")))
    for place, turn in enumerate(asked.messages):
        if turn.role == "assistant":
            _add_answer(chat, turn.content, f"messages.{place}.content")
        else:
            _add_question(chat, turn.role, turn.content, f"messages.{place}.content")
    if asked.messages[-1].role == "assistant":
        chat.refuse("messages", "going on from the start of an answer")
    if body.get("mcp_servers"):
        chat.refuse("mcp_servers", "calling MCP servers for the model")
    if body.get("container"):
        chat.refuse("container", "using a container's files", is_unread=True)
    is_parallel = False if asked.tool_choice.get("disable_parallel_tool_use") else None
    choice = _tool_choice(chat, asked.tool_choice)
    chat.offer_tools(_functions(chat, asked.tools), tool_choice=choice, parallel_tool_calls=is_parallel)
    if asked.wants_thinking:
        chat.local_options["chat_template_kwargs"] = {"enable_thinking": True}
    elif asked.thinking:
        chat.options["reasoning_effort"] = "none"
    match asked.output_config.format or asked.output_format or None:
        case {"type": "json_schema", "schema": dict(schema)}:
            chat.options["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema},
            }
        case dict():
            chat.refuse("output_config.format", "anything but a json_schema with a schema")
    return chat


def _add_answer(chat: Translation, blocks: Sequence[Json], param: str) -> None:
    chat.sources += sources_in(blocks)
    chat.answer("content", "")
    for block in blocks:
        match block:
            case {"type": "text", "text": str(text)}:
                chat.answer("content", text)
            case {"type": "thinking", "thinking": str(text)}:
                chat.answer("reasoning_content", text)
            case {"type": "tool_use", "id": str(call_id), "name": str(name), "input": arguments}:
                chat.call(call_id, name, json.dumps(arguments, ensure_ascii=False))
            case {"type": "redacted_thinking"}:
                pass
            case {"type": "compaction"}:
                chat.refuse(param, "a summary in place of the earlier turns", is_unread=True)
            case _:
                chat.refuse(param, f"this block of the type {type_of(block)}")


def _add_question(chat: Translation, role: str, blocks: Sequence[Json], param: str) -> None:
    others = []
    for block in blocks:
        match block:
            case {"type": "tool_result", "tool_use_id": str(call_id)}:
                failure = [text_part("The tool failed.")] if block.get("is_error") else []
                chat.say("tool", [*failure, *_parts(chat, block.get("content") or [], param)], tool_call_id=call_id)
            case _:
                others.append(block)
    if others or not blocks:
        chat.say(role, list(_parts(chat, others, param)))


def _parts(chat: Translation, content: Any, param: str) -> Iterator[Json]:
    blocks = as_blocks(content)
    for block in blocks if isinstance(blocks, list) else [blocks]:
        match block:
            case {"type": "text", "text": str(text)}:
                yield text_part(text)
            case {"type": "image", "source": {"url": str(url)}}:
                yield image_part(url)
            case {"type": "image", "source": {"media_type": str(media_type), "data": str(encoded)}}:
                yield image_part(f"data:{media_type};base64,{encoded}")
            case {"type": "search_result", "content": passages}:
                yield _document(block, text_of(passages), block.get("source"))
            case {"type": "document", "source": {"type": "text", "data": passages} | {"content": passages}}:
                yield _document(block, text_of(passages))
            case {"type": "document"}:
                chat.refuse(param, "a document that is not text", is_unread=True)
                yield _document(block, "")
            case {"type": "tool_reference" | "tool_addition" | "tool_removal"}:
                chat.refuse(param, "changing the tools within a conversation")
            case _:
                chat.refuse(param, f"this block of the type {type_of(block)}", is_unread=True)


def _document(block: Json, text: str, source: Any = None) -> Json:
    members = {"title": block.get("title"), "source": source, "context": block.get("context"), "text": text}
    return text_part(json.dumps(given(members), ensure_ascii=False))


def _functions(chat: Translation, tools: Sequence[Json]) -> Iterator[Json]:
    for place, tool in enumerate(tools):
        match tool:
            case {"name": str(name), "input_schema": dict(schema)}:
                yield {"name": name, "description": tool.get("description"), "parameters": schema}
            case _:
                chat.refuse(f"tools.{place}", "a tool without a name and an input_schema")


def _tool_choice(chat: Translation, choice: Json) -> str | Json | None:
    match choice:
        case {"type": "auto" | "none" as kind}:
            return str(kind)
        case {"type": "any"}:
            return "required"
        case {"type": "tool", "name": str(name)}:
            return {"type": "function", "function": {"name": name}}
    if choice:
        chat.refuse("tool_choice", f"this choice of the type {type_of(choice)}")
    return None
