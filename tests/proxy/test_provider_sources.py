"""Which of an upstream's blocks are sources."""

import json

import pytest

from guard.proxy.protocols.blocks.sources import sources_in

URL = "https://example.org/herons"


@pytest.mark.parametrize(
    ("block", "sources"),
    [
        ({"type": "web_search_call", "action": {"query": "Herons", "sources": [{"type": "url", "url": URL}]}}, [{"url": URL}]),
        ({"type": "file_search_call", "results": [{"filename": "a.pdf", "text": "Herons"}]}, [{"text": "Herons"}]),
        ({"type": "mcp_call", "arguments": "Mine", "output": "Herons"}, [{"text": "Herons"}]),
        ({"type": "mcp_tool_result", "content": [{"type": "text", "text": "Herons"}]}, [{"text": "Herons"}]),
        ({"type": "text", "text": "Mine", "citations": [{"type": "page_location", "document_title": "Herons"}]}, [{"page_title": "Herons"}]),
        ({"type": "shell_call_output", "output": [{"stdout": "Herons", "stderr": ""}]}, [{"text": "Herons"}]),
        ({"type": "code_interpreter_call", "code": "Mine", "outputs": [{"type": "logs", "logs": "Herons"}]}, [{"text": "Herons"}]),
        ({"type": "text_editor_code_execution_tool_result", "content": {"content": "Herons"}}, [{"text": "Herons"}]),
        ({"type": "advisor_tool_result", "content": {"type": "advisor_result", "text": "Mine"}}, []),
        ({"type": "reasoning", "summary": [{"type": "summary_text", "text": "Mine"}], "content": [{"text": "Mine"}]}, []),
        ({"type": "computer_call", "action": {"type": "type", "text": "Mine"}}, []),
        ({"type": "server_tool_use", "input": {"title": "Mine"}}, []),
        ({"type": "redacted_thinking", "data": "TWluZQ=="}, []),
    ],
)  # fmt: skip
def test_only_what_the_provider_supplied_is_a_source(block, sources):
    assert list(map(json.loads, sources_in(block))) == sources
