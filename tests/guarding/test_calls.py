"""References in a tool call's arguments."""

import json

import pytest

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, ToolUse
from tests.helpers.guarding import guard_events

KUHN = "The Structure of Scientific Revolutions"
ARGUMENTS = {
    "members": lambda author: {"title": KUHN, "authors": [author], "shelf": 'the "top" one'},
    "a list": lambda author: {"items": [{"title": KUHN, "author": author, "year": 1962}]},
    "prose": lambda author: {"path": "notes.md", "content": f'# Zoë\'s list\n\n1. "{KUHN}" by {author} (1962)\n'},
    "BibTeX": lambda author: {"path": "a.bib", "content": f'% \\"o 📚\n@book{{k,\n  title = "{KUHN}",\n  author = "{author}"\n}}\n'},
    "JSON": lambda author: {"path": "a.json", "content": json.dumps([{"title": KUHN, "author": author}], indent=1)},
    "CSV": lambda author: {"path": "a.csv", "content": f"Title,Author,Year\n{KUHN},{author},1962\n"},
}  # fmt: skip


def called(arguments, mode, verifier=None, **options):
    pieces = [ToolUse(0, "call_1", "save", arguments[:20]), ToolUse(0, None, None, arguments[20:])]
    reply = guard_events([*pieces, End("tool_calls")], ReplyRequest(modes=[mode], **options), verifier)
    reply.arguments = "".join(event.arguments for event in reply.events if isinstance(event, ToolUse))
    return reply


@pytest.mark.parametrize("kind", ARGUMENTS)
@pytest.mark.parametrize(("mode", "author"), [("flag", "Karl Popper"), ("repair", "Thomas S. Kuhn")])
def test_a_reference_is_reported_with_its_call_and_corrected_in_valid_json(kind, mode, author):
    reply = called(json.dumps(ARGUMENTS[kind]("Karl Popper")), mode)
    [reference] = reply.references
    authors = reference.fields["authors"]
    assert (json.loads(reply.arguments), reply.text) == (ARGUMENTS[kind](author), "")
    assert (reference.tool_call_id, reference.verdict) == ("call_1", "mismatch")
    assert author in reply.arguments[authors.start : authors.end] == authors.text


def test_a_call_keeps_to_its_tools_schema():
    arguments = json.dumps({"title": KUHN, "author": "Karl Popper"})
    schemas = {"save": {"properties": {"author": {"type": "string", "maxLength": 12}}}}
    assert called(arguments, "repair", tool_schemas=schemas).arguments == arguments


def test_an_invented_work_is_reported_and_stays_in_the_call(verifier):
    arguments = json.dumps(
        {"title": "Folding Gradients for Patient Robots", "author": "Ann Roe", "venue": "ICML", "year": 2019}
    )
    reply = called(arguments, "repair", verifier)
    assert (reply.arguments, reply.references[0].verdict) == (arguments, "not_found")


def test_an_edit_still_finds_the_text_that_a_tool_returned():
    old, new = (ARGUMENTS["BibTeX"](author)["content"] for author in ("Karl Popper", "Thomas Kuhn"))
    arguments = json.dumps({"old": old, "new": new})
    assert called(arguments, "repair", messages=[{"role": "tool", "content": old}]).arguments == arguments


@pytest.mark.parametrize("key", ["old_string", "oldText", "patch", "sql", "query"])
@pytest.mark.parametrize("kind", ["prose", "BibTeX"])
def test_what_a_tool_will_match_or_run_is_reported_and_left(key, kind):
    wrong, right = (ARGUMENTS[kind](author)["content"] for author in ("Karl Popper", "Thomas S. Kuhn"))
    reply = called(json.dumps({key: wrong, "new": wrong}), "repair")
    assert json.loads(reply.arguments) == {key: wrong, "new": right}
    assert [reference.verdict for reference in reply.references] == ["mismatch", "mismatch"]


@pytest.mark.parametrize(
    ("lines", "is_wrong"),
    [
        (f"+@book{{k,\n+  title = {{{KUHN}}},\n+  author = {{Karl Popper}}\n+}}", True),
        (f'+- "{KUHN}" by Karl Popper (1962)', True),
        (f"@@\n @book{{k,\n   title = {{{KUHN}}},\n-  author = {{Karl Popper}},\n+  author = {{Thomas Kuhn}},\n }}", False),
        (f"@@\n @book{{k,\n   title = {{{KUHN}}},\n@@\n+  author = {{Karl Popper}},\n }}", False),
    ],
    ids=["BibTeX", "prose", "a correction", "two hunks"],
)  # fmt: skip
@pytest.mark.parametrize("form", ["free text", "JSON", "a program"])
def test_a_patch_is_read_as_the_file_will_be_and_never_changed(lines, is_wrong, form):
    patch = f"*** Begin Patch\n*** Update File: a\n{lines}\n*** End Patch\n"
    call = {
        "free text": ToolUse(0, "call_1", None, "", patch),
        "JSON": ToolUse(0, "call_1", "apply_patch", json.dumps({"input": patch})),
        "a program": ToolUse(0, "call_1", None, "", f"await tools.apply_patch({json.dumps(patch)});"),
    }[form]
    reply = guard_events([call, End("tool_calls")], ReplyRequest(modes=["repair"]))
    assert (any(reference.severity for reference in reply.references), reply.events[0]) == (is_wrong, call)


def test_a_call_that_changes_a_supplied_record_is_reported_and_left():
    old, new = (json.dumps({"title": "Q3 Churn Analysis", "author": name}) for name in ("Ada Quill", "Bo Fenn"))
    reply = called(new, "repair", messages=[{"role": "tool", "content": old}])
    assert (reply.arguments, reply.references[0].verdict) == (new, "mismatch")
