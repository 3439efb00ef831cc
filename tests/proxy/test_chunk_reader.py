"""An upstream's chunks as typed events, which are all that another protocol would have."""

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Text, Thinking, ToolUse, Usage
from guard.proxy.protocols.chat.reading import ChunkReader
from guard.proxy.protocols.chat.writing import ChunkWriter


def chunk(delta, finish_reason=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def read(kind, *chunks):
    reader = ChunkReader(ReplyRequest())
    return [event for sent in chunks for event in reader.events(sent) if isinstance(event, kind)]


def test_calls_without_an_index_are_told_apart_by_their_ids():
    pieces = [{"id": "a", "function": {"name": "f"}}, {"function": {"arguments": "{}"}}, {"id": "b"}]
    calls = read(ToolUse, *(chunk({"tool_calls": [piece]}) for piece in pieces))
    assert [(call.index, call.id, call.arguments) for call in calls] == [(0, "a", ""), (0, None, "{}"), (1, "b", "")]


def test_thinking_is_read_under_either_name():
    assert [event.text for event in read(Thinking, chunk({"reasoning": "a"}), chunk({"reasoning_content": "b"}))] == [
        "a",
        "b",
    ]


def test_an_empty_usage_is_none():
    usage = {"prompt_tokens": 3, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 2}}
    [event] = read(Usage, {"choices": [], "usage": usage}, {"choices": [], "usage": {}})
    assert (event.prompt_tokens, event.completion_tokens, event.cached_tokens) == (3, 5, 2)


def test_text_that_goes_ahead_of_its_finishing_chunk_has_a_whole_head():
    [text] = read(Text, chunk({"content": "z"}, "stop") | {"model": "theirs"})
    sent = ChunkWriter("ours", is_stream=True, includes_usage=False).chunk(text)
    assert (sent["model"], sent["object"], sent["id"][:9]) == ("theirs", "chat.completion.chunk", "chatcmpl-")
