"""Conversations of which the guard can read only a part."""

import pytest

from guard.proxy.protocols.modes import Offer
from guard.proxy.protocols.registry import protocol_at
from tests.helpers.commands import serving
from tests.helpers.turns import Turn

PICTURE = "data:image/png;base64,AAAA"


def said(*parts):
    return [{"role": "user", "content": list(parts)}]


def tool_result(part):
    return said({"type": "tool_result", "tool_use_id": "call_1", "content": [part]})


@pytest.mark.parametrize(
    ("path", "body", "is_unread"),
    [
        ("chat/completions", {"messages": said({"type": "text", "text": "Hi"})}, False),
        ("chat/completions", {"messages": said({"type": "file", "file": {"file_id": "file_1"}})}, True),
        ("chat/completions", {"messages": said({"type": "image_url", "image_url": {"url": PICTURE}})}, True),
        ("responses", {"input": "Hi", "previous_response_id": "resp_1"}, True),
        ("responses", {"input": "Hi", "conversation": {"id": "conv_1"}}, True),
        ("responses", {"prompt": {"id": "pmpt_1"}}, True),
        ("responses", {"input": [{"id": "msg_1"}]}, True),
        ("responses", {"input": [{"type": "compaction", "encrypted_content": "e30="}]}, True),
        ("responses", {"input": said({"type": "input_file", "file_id": "file_1"})}, True),
        ("responses", {"input": said({"type": "input_image", "image_url": PICTURE})}, True),
        ("responses", {"input": "Hi", "tools": [{"type": "file_search"}]}, True),
        ("responses", {"input": "Hi", "tools": [{"type": "file_search"}], "include": ["file_search_call.results"]}, False),
        ("responses", {"input": "Hi", "tools": [{"type": "code_interpreter", "container": "cntr_1"}]}, True),
        ("responses", {"input": "Hi", "tools": [{"type": "web_search"}, {"type": "custom", "name": "apply_patch"}]}, False),
        ("responses", {"input": [{"type": "custom_tool_call"}, {"type": "shell_call_output"}, {"type": "reasoning"}]}, False),
        ("messages", {"messages": said({"type": "document", "source": {"type": "file", "file_id": "file_1"}})}, True),
        ("messages", {"messages": said({"type": "document", "source": {"type": "text", "data": "Hi"}})}, False),
        ("messages", {"messages": said({"type": "container_upload", "file_id": "file_1"})}, True),
        ("messages", {"messages": [{"role": "assistant", "content": [{"type": "compaction", "content": "Hi"}]}]}, True),
        ("messages", {"messages": tool_result({"type": "image", "source": {"url": PICTURE}})}, True),
        ("messages", {"messages": tool_result({"type": "tool_reference", "tool_name": "save"})}, False),
    ],
)  # fmt: skip
def test_what_can_hide_a_work(path, body, is_unread):
    exchange = protocol_at(f"/v1/{path}").read({"model": "parrot"} | body, {}, Offer(), True)
    assert exchange.request.has_unread_parts == is_unread


def test_only_identifiers_reach_a_service(upstream, services, tmp_path):
    text = "1. Quill, A. (2024). Falcon merger plan for the north. Internal Reports. https://doi.org/10.1000/plan\n"
    upstream.turns += [Turn(text)] * 2
    options = ["--upstream", upstream.url, "--cache", tmp_path / "cache", "--deadline", 30]
    with serving(*options, services=services) as client:
        for mode in ("flag", "ground"):
            client.responses.create(model=f"parrot+{mode}", input="Give me one paper on tolls.", previous_response_id="resp_1")  # fmt: skip
    asked = str(services.requests).lower()
    assert [word for word in ("falcon", "quill", "10.1000/plan") if word in asked] == ["10.1000/plan"]
