"""One scripted reply, as each protocol's provider would send it."""

import json
from dataclasses import dataclass

SIGNATURE = "c2lnbmVk/+=="
PIECE = 7


@dataclass
class Thought:
    text: str


@dataclass
class Call:
    name: str
    arguments: dict


@dataclass
class Item:
    """An output item of a response, as it is."""

    members: dict


@dataclass
class Search:
    """Its pages are titles by their links."""

    pages: dict


@dataclass
class Cited:
    """Text whose `links`, each with its page's title, the provider cites."""

    text: str
    links: dict


class Turn:
    """Each block is text or one of the classes above. `edit` can change the messages of a stream."""

    def __init__(self, *blocks, edit=lambda messages: messages):
        self.blocks, self.edit = [Cited(block, {}) if isinstance(block, str) else block for block in blocks], edit

    def deltas(self):
        deltas = []
        for index, block in enumerate(self.blocks):
            if isinstance(block, Cited):
                deltas += pieces(block.text)
            elif isinstance(block, Thought):
                deltas.append({"reasoning_content": block.text})
            elif isinstance(block, Call):
                function = {"name": block.name, "arguments": json.dumps(block.arguments)}
                deltas.append({"tool_calls": [{"index": index, "id": f"call_{index}", "type": "function", "function": function}]})  # fmt: skip
        return deltas

    def as_message(self):
        head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "parrot", "stop_sequence": None, "region": "eu"}  # fmt: skip
        usage = {"input_tokens": 3, "output_tokens": 4, "cost": 0.5}
        messages = [{"type": "message_start", "message": head | {"content": [], "stop_reason": None, "usage": usage}}]
        blocks = [_anthropic_block(index, block) for index, block in enumerate(self.blocks)]
        for index, (block, emptied, deltas) in enumerate(blocks):
            messages.append({"type": "content_block_start", "index": index, "content_block": block | emptied})
            messages += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            messages.append({"type": "content_block_stop", "index": index})
        end = {"stop_reason": "tool_use" if isinstance(self.blocks[-1], Call) else "end_turn", "stop_sequence": None}
        messages += {"type": "message_delta", "delta": end, "usage": {"output_tokens": 4}}, {"type": "message_stop"}
        return head | end | {"content": [block for block, _, _ in blocks], "usage": usage}, messages

    def as_response(self):
        head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "parrot", "error": None, "region": "eu"}
        messages, output = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}], []  # fmt: skip
        for index, block in enumerate(self.blocks):
            item, emptied, inner = _openai_item(index, block)
            output.append(item)
            messages.append({"type": "response.output_item.added", "output_index": index, "item": item | emptied})
            messages += ({"output_index": index, "item_id": item["id"]} | message for message in inner)
            messages.append({"type": "response.output_item.done", "output_index": index, "item": item})
        whole = head | {"status": "completed", "output": output, "usage": {"input_tokens": 3, "output_tokens": 4, "cost": 0.5}}  # fmt: skip
        messages.append({"type": "response.completed", "response": whole})
        return whole, [message | {"sequence_number": number} for number, message in enumerate(messages)]


def pieces(text):
    return [text[start : start + PIECE] for start in range(0, len(text), PIECE)]


def _anthropic_block(index, block):
    """The block, what it lacks at its start, and its deltas."""
    if isinstance(block, Thought):
        deltas = [{"type": "thinking_delta", "thinking": block.text}, {"type": "signature_delta", "signature": SIGNATURE}]  # fmt: skip
        return {"type": "thinking", "thinking": block.text, "signature": SIGNATURE}, {"thinking": "", "signature": ""}, deltas  # fmt: skip
    if isinstance(block, Call):
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(json.dumps(block.arguments))]
        return {"type": "tool_use", "id": f"call_{index}", "name": block.name, "input": block.arguments}, {"input": {}}, deltas  # fmt: skip
    if isinstance(block, Search):
        pages = [{"type": "web_search_result", "url": url, "title": title, "page_age": "May 1, 2025", "encrypted_content": "e30="} for url, title in block.pages.items()]  # fmt: skip
        return {"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": pages}, {}, []
    citations = [{"type": "web_search_result_location", "url": url, "title": title, "cited_text": "…", "encrypted_index": "e30="} for url, title in block.links.items()]  # fmt: skip
    deltas = [{"type": "citations_delta", "citation": citation} for citation in citations]
    deltas += ({"type": "text_delta", "text": piece} for piece in pieces(block.text))
    return {"type": "text", "text": block.text, "citations": citations or None}, {"text": "", "citations": None}, deltas


def _openai_item(index, block):
    """The item, what it lacks at its start, and the messages inside it."""
    if isinstance(block, Item):
        return block.members | {"id": f"item_{index}"}, {}, []
    if isinstance(block, Thought):
        content = [{"type": "reasoning_text", "text": block.text}]
        return {"type": "reasoning", "id": f"rs_{index}", "summary": [], "content": content, "encrypted_content": SIGNATURE}, {"content": []}, []  # fmt: skip
    if isinstance(block, Call):
        arguments = json.dumps(block.arguments)
        inner = [{"type": "response.function_call_arguments.delta", "delta": piece} for piece in pieces(arguments)]
        inner.append({"type": "response.function_call_arguments.done", "arguments": arguments})
        return {"type": "function_call", "id": f"fc_{index}", "call_id": f"call_{index}", "name": block.name, "arguments": arguments}, {"arguments": ""}, inner  # fmt: skip
    if isinstance(block, Search):
        results = [{"type": "text_result", "url": url, "title": title} for url, title in block.pages.items()]
        return {"type": "web_search_call", "id": f"ws_{index}", "status": "completed", "action": {"type": "search"}, "results": results}, {"results": None}, []  # fmt: skip
    annotations = [
        {"type": "url_citation", "url": url, "title": title, "start_index": (start := block.text.index(url)), "end_index": start + len(url)}
        for url, title in block.links.items()
    ]  # fmt: skip
    part = {"type": "output_text", "text": block.text, "annotations": annotations}
    inner = [
        {"type": "response.content_part.added", "part": part | {"text": "", "annotations": []}},
        *({"type": "response.output_text.delta", "delta": piece, "logprobs": []} for piece in pieces(block.text)),
        *({"type": "response.output_text.annotation.added", "annotation_index": number, "annotation": annotation} for number, annotation in enumerate(annotations)),
        {"type": "response.output_text.done", "text": block.text, "logprobs": []},
        {"type": "response.content_part.done", "part": part},
    ]  # fmt: skip
    item = {"type": "message", "id": f"msg_{index}", "role": "assistant", "status": "completed", "content": [part]}
    return item, {"content": []}, [message | {"content_index": 0} for message in inner]
