"""The order in which a guarded reply's events go out."""

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Text, Thinking, ToolUse, Usage
from tests.helpers.guarding import guard_events

KUHN = '1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n'


def test_the_usage_follows_the_ends_that_wait_for_verdicts_and_the_last_end_has_every_choices_references():
    usage = Usage(1, 2, choice=None)
    written = [Text(KUHN, choice=1), Text(KUHN), End("stop"), End("stop", choice=1), usage]
    reply = guard_events(written, ReplyRequest(notes=False))
    assert [type(event) for event in reply.events if not isinstance(event, Text)] == [End, End, Usage]
    assert [(reference.choice, reference.verdict) for reference in reply.references] == [
        (0, "mismatch"),
        (1, "mismatch"),
    ]


def test_thinking_and_calls_without_references_pass_with_their_extras():
    written = [Thinking(KUHN, extras={"signature": "a"}), ToolUse(0, "call_1", "search", '{"query": "Kuhn"}')]
    reply = guard_events([*written, End("tool_calls")], ReplyRequest(modes=["repair"]))
    assert (reply.events[:-1], reply.references) == (written, [])


def test_a_choice_that_the_model_never_ends_is_ended_for_it():
    reply = guard_events([Text(KUHN)], ReplyRequest())
    assert (reply.events[-1].reason, len(reply.references)) == ("stop", 1)


def test_off_changes_no_event():
    written = [Text(KUHN), End("stop")]
    assert guard_events(written, ReplyRequest(modes=["off"])).events == written
