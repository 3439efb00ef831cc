import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.guarding.events import Text, Thinking, ToolUse
from guard.proxy.backends.channels import Channels
from guard.proxy.protocols.chat.schema import Function

CALL = '{"name": "search", "arguments": {"query": "Kuhn"}}'


def read(text, size, channel="answer"):
    channels = Channels(0, channel, functions=[Function(name="search")], wants_json=False)
    events = [event for start in range(0, len(text), size) for event in channels.feed(text[start : start + size])]
    return [*events, *channels.feed("", is_final=True)]


def joined(events, kind):
    return "".join(event.text for event in events if isinstance(event, kind))


@pytest.mark.parametrize(("opening", "channel"), [("\n<think>\n", "answer"), ("\n", "thinking")])
@given(size=st.integers(1, 40))
def test_tags_are_found_however_the_text_is_cut(opening, channel, size):
    text = f"{opening}a < b</think>\n\nIf <b>so</b>:<tool_call>\n{CALL}\n</tool_call>\n<tool_call>oops</tool_call><to"
    events = read(text, size, channel)
    assert (joined(events, Thinking), joined(events, Text)) == ("a < b", "If <b>so</b>:oops<to")
    assert [event.name for event in events if isinstance(event, ToolUse)] == ["search"]
    for event in events:
        if isinstance(event, Text):
            assert (text.startswith(event.text, event.offset), event.thinking_length) == (True, 0)


@given(st.integers(1, 40))
def test_a_closing_tag_alone_marks_the_text_before_it_as_thinking(size):
    text = "Let me see.</think>Yes"
    [closing] = (event for event in read(text, size) if event.thinking_length)
    assert text[closing.offset + closing.thinking_length :] == "Yes"


@pytest.mark.parametrize(("ending", "count"), [("\n", 2), ("\nOr not.", 0), ("</think>No.", 0)])
def test_calls_that_end_a_reply_count_though_its_thinking_was_never_closed(ending, count):
    call = f"<tool_call>\n{CALL}\n</tool_call>"
    events = read(f"Perhaps {call}, twice.\n{call}\n{call}{ending}", 7, "thinking")
    assert [event.index for event in events if isinstance(event, ToolUse)] == list(range(count))
