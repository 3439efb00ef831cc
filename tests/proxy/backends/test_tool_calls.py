"""Calls with a tag for each argument, as Qwen's templates have written them since Qwen3.5."""

import asyncio
import json
from contextlib import closing
from importlib.metadata import distribution

import pytest

from guard.engine.batch import Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Mitigation
from guard.engine.worker import Engine
from guard.guarding.events import Thinking
from guard.proxy.backends.local import LocalModel
from guard.proxy.backends.prompting import build_prompt
from guard.proxy.backends.tool_calls import CALL, END_CALL, read_call, tagged_call_grammar
from guard.proxy.errors import ApiError
from guard.proxy.protocols.chat.schema import ChatRequest, Function
from guard.proxy.protocols.messages.exchange import MESSAGES
from guard.proxy.protocols.modes import Offer

PROPERTIES = {
    "query": {"type": "string"},
    "year": {"type": "integer"},
    "code": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    "kind": {"$ref": "#/$defs/Kind"},
    "open": {"type": "boolean"},
    "works": {"type": "array", "items": {"$ref": "#/$defs/Kind"}},
}
PARAMETERS = {"type": "object", "properties": PROPERTIES, "required": ["query"], "$defs": {"Kind": {"enum": ["book", "1"]}}}  # fmt: skip
SEARCH = Function(name="search", parameters=PARAMETERS)
HELLO = [{"role": "user", "content": "Hi"}]


@pytest.fixture
def with_template(tiny):
    def load(name):
        checkpoint = Checkpoint(str(tiny()))
        checkpoint.tokenizer.chat_template = distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja").read_text()  # fmt: skip
        checkpoint.context_length = 10**4
        return checkpoint

    return load


def written(checkpoint, arguments):
    call = {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"function": {"name": "search", "arguments": arguments}}],
    }
    return checkpoint.render_chat([*HELLO, call]).rpartition(f"{CALL}\n")[2].partition(f"\n{END_CALL}")[0]


def prompt_of(checkpoint, messages=HELLO, **options):
    prompt = build_prompt(ChatRequest(model="", messages=messages, **options), checkpoint, True, Mitigation())
    return prompt, checkpoint.tokenizer.decode(prompt.requests[0].prompt)


def is_accepted(grammar, checkpoint, text):
    matcher = grammar.matcher()
    return matcher.consume_tokens(checkpoint.encode(text)) and matcher.is_accepting()


@pytest.mark.parametrize("template", ["qwen3", "qwen3_5_think", "qwen3_6", "qwen3_8", "qwen3_coder_next"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"query": "1984", "year": 1949, "code": "007", "kind": "1", "open": True, "works": ["book"]},
        {"query": '  "Two"\nlines, with </parameter> in them\n', "code": None},
        {"query": "", "unlisted": {"a": [1.5]}},
    ],
)
def test_a_call_is_read_back_as_its_template_wrote_it(with_template, template, arguments):
    name, text = read_call(written(with_template(template), arguments), [SEARCH])
    assert (name, json.loads(text)) == ("search", arguments)


@pytest.mark.parametrize(
    "text",
    ["<function=search>\n<parameter=query>\nKu", "<function=search>\n<parameter=query>\nKuhn\n</function>", "<function=search>\nKuhn\n</parameter>\n</function>"],
)  # fmt: skip
def test_a_broken_call_is_no_call(text):
    assert read_call(text, [SEARCH]) is None


def test_a_forced_call_is_held_to_the_templates_syntax_and_the_schema(with_template):
    checkpoint, tools = with_template("qwen3_6"), [{"function": SEARCH.model_dump()}]
    grammar = prompt_of(checkpoint, tools=tools, tool_choice="required")[0].requests[0].grammar
    right = [
        {"query": "a\n<b>"},
        {"query": "Kuhn", "year": 1962, "kind": "book", "open": False, "works": ["1", "book"]},
    ]
    wrong = [
        {"year": 1962},
        {"query": "a", "year": "soon"},
        {"query": "a", "kind": "film"},
        {"query": "a", "works": [2]},
    ]
    assert [is_accepted(grammar, checkpoint, written(checkpoint, each)) for each in right + wrong] == [True] * 2 + [False] * 4  # fmt: skip


@pytest.mark.parametrize(
    ("parameters", "right", "wrong"),
    [
        ({"properties": {"doi": {"type": "string", "pattern": "^10\\.\\d$"}}}, {"doi": "10.1"}, {"doi": "none"}),
        ({"type": "object"}, {"any": 1}, []),
        ({"properties": {}, "additionalProperties": {"type": "integer"}}, {"any": 1}, {"any": "a"}),
        ({"properties": {"work": {"required": ["year"]}}}, {"work": {"year": 1}}, {"work": {}}),
        ({"type": "object", "properties": {"parts": {"type": "array", "items": {"$ref": "#"}}}}, {"parts": [{}]}, {"parts": [[]]}),
    ],
)  # fmt: skip
def test_a_rule_that_tags_cannot_hold_is_enforced_in_json(with_template, parameters, right, wrong):
    checkpoint, function = with_template("qwen3_6"), Function(name="get", parameters=parameters)
    grammar = prompt_of(checkpoint, tools=[{"function": function.model_dump()}], tool_choice="required")[0].requests[0].grammar  # fmt: skip
    calls = [json.dumps({"name": "get", "arguments": arguments}) for arguments in (right, wrong)]
    assert (tagged_call_grammar([function]), [is_accepted(grammar, checkpoint, call) for call in calls]) == (None, [True, False])  # fmt: skip


def test_a_schema_whose_definitions_every_argument_would_copy_gets_no_huge_grammar():
    properties = {f"year{number}": {"type": "integer"} for number in range(400)}
    parameters = {"properties": properties, "$defs": {"Kind": {"description": "long" * 10**4}}}
    assert tagged_call_grammar([Function(name="get", parameters=parameters)]) is None


@pytest.mark.parametrize(
    ("template", "options", "channel"),
    [
        ("qwen3_5_think", {}, "thinking"),
        ("qwen3_5_think", {"reasoning_effort": "none"}, "answer"),
        ("qwen3_5_nothink", {}, "answer"),
        ("qwen3_5_nothink", {"reasoning_effort": "high"}, "thinking"),
        ("qwen3_5_nothink", {"chat_template_kwargs": {"enable_thinking": True}}, "thinking"),
        ("qwen3_8", {"reasoning_effort": "high"}, "thinking"),
    ],
)
def test_a_model_thinks_as_its_template_does_unless_it_is_told(with_template, template, options, channel):
    checkpoint = with_template(template)
    assert (prompt_of(checkpoint, **options)[0].channel, checkpoint.thinks) == (channel, "nothink" not in template)


@pytest.mark.parametrize("kind", ["enabled", "adaptive", "disabled"])
def test_anthropics_switch_makes_a_local_model_think_and_asks_no_upstream_to(with_template, kind):
    checkpoint = with_template("qwen3_5_nothink")
    body = {"model": checkpoint.name, "messages": HELLO, "max_tokens": 8, "temperature": 0, "thinking": {"type": kind}}
    request = MESSAGES.read(body, {}, Offer(), False).request

    async def thinks(model):
        return Thinking in {type(event) async for event in (await model.start(request)).events}

    with closing(Engine(Batch(Decoder(checkpoint, "cpu", "float32"), None, 1))) as engine:
        assert asyncio.run(thinks(LocalModel(engine, None))) == (kind != "disabled")
    assert "chat_template_kwargs" not in request.body


def test_effort_and_earlier_thinking_reach_the_template(with_template):
    history = [*HELLO, {"role": "assistant", "content": "Yes", "reasoning_content": "A greeting."}, *HELLO]
    _, text = prompt_of(with_template("qwen3_8"), history, reasoning_effort="minimal")
    assert ("effort is set to low" in text, "<think>\nA greeting.\n</think>" in text) == (True, True)


def test_a_template_that_takes_one_system_message_is_given_them_all(with_template):
    messages = [{"role": role, "content": role.upper()} for role in ("system", "developer", "user", "system")]
    _, text = prompt_of(with_template("qwen3_6"), messages)
    assert text.startswith("<|im_start|>system\nSYSTEM\n\nDEVELOPER<|im_end|>\n<|im_start|>user\nUSER<|im_end|>\n<|im_start|>user\nSYSTEM")  # fmt: skip
    with pytest.raises(ApiError, match="No user query"):
        prompt_of(with_template("qwen3_6"), messages[:1])


@pytest.mark.parametrize(("arguments", "shown"), [("", ""), ("null", ""), ('{"qu', '<parameter=arguments>\n{"qu\n</parameter>\n')])  # fmt: skip
def test_an_earlier_call_whose_arguments_are_no_object_does_not_end_the_conversation(with_template, arguments, shown):
    call = {"role": "assistant", "tool_calls": [{"function": {"name": "search", "arguments": arguments}}]}
    assert f"<function=search>\n{shown}</function>" in prompt_of(with_template("qwen3_5_think"), [*HELLO, call])[1]
