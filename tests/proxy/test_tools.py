"""Thinking and tool calls, from a real model whose weights are set so that it recites a script."""

import json
from contextlib import closing

import pytest

from tests.helpers.agents import MessagesClient, ResponsesClient, call_tools
from tests.helpers.commands import serving
from tests.helpers.reciter import ANSWER, THOUGHT, save_reciter

QUERY = {"type": "object", "properties": {"query": {"$ref": "#/$defs/word"}}, "required": ["query"], "additionalProperties": False, "$defs": {"word": {"enum": ["a", "b"]}}}  # fmt: skip
TOOLS = [{"type": "function", "function": {"name": name, "parameters": QUERY}} for name in ("search", "fetch")]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    save_reciter(folder := tmp_path_factory.mktemp("reciter"))
    with serving("--model", folder) as client:
        client.model = str(folder)
        yield client


@pytest.fixture
def chat(client):
    defaults = {"model": client.model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 150}
    return lambda **options: client.chat.completions.create(**defaults | options)


def test_thinking_and_calls_leave_the_content_and_are_not_scanned(chat):
    reply = chat(tools=TOOLS, extra_body={"guard": {"notes": False}})
    [choice], [reference] = reply.choices, reply.guard["references"]
    assert (choice.message.reasoning_content, choice.message.content, choice.finish_reason) == (
        THOUGHT,
        ANSWER,
        "tool_calls",
    )
    function = choice.message.tool_calls[0].function
    assert (function.name, json.loads(function.arguments)) == ("search", {"query": "Kuhn"})
    authors = reference["fields"]["authors"]
    assert (ANSWER[authors["start"] : authors["end"]], authors["risk"]) == ("Karl Popper", 0)


@pytest.mark.parametrize("body", [{"reasoning_effort": "none"}, {"chat_template_kwargs": {"enable_thinking": False}}])
def test_thinking_can_be_switched_off(chat, body):
    message = chat(extra_body=body).choices[0].message
    assert message.content.startswith(ANSWER)
    assert not hasattr(message, "reasoning_content")


def test_a_call_and_its_result_go_back_to_the_template(chat):
    called = chat(tools=TOOLS).choices[0].message
    result = {"role": "tool", "tool_call_id": called.tool_calls[0].id, "content": "Found."}
    assert chat(tools=TOOLS, messages=[called, result]).choices[0].finish_reason == "tool_calls"


def test_a_named_tool_is_called_with_valid_arguments(chat):
    [choice] = chat(tools=TOOLS, tool_choice={"type": "function", "function": {"name": "fetch"}}, seed=0).choices
    [call] = choice.message.tool_calls
    assert (call.function.name, choice.message.content) == ("fetch", None)
    assert json.loads(call.function.arguments) in ({"query": "a"}, {"query": "b"})


@pytest.fixture(params=[ResponsesClient, MessagesClient])
def agent(request, client):
    with closing(request.param(client, client.model)) as agent:
        yield agent


@pytest.mark.parametrize("stream", [False, True])
def test_an_agent_makes_a_round_trip_with_the_same_text_and_guard_as_in_chat(agent, chat, stream):
    first, chatted = agent.ask("Hi", stream=stream, tools={"search": QUERY}, thinks=True), chat(tools=TOOLS[:1])
    assert (first.thinking, first.text, first.guard) == (THOUGHT, chatted.choices[0].message.content, chatted.guard)
    assert (first.calls, first.tokens) == ([("search", {"query": "Kuhn"})], (chatted.usage.prompt_tokens, chatted.usage.completion_tokens))  # fmt: skip
    second = agent.ask([*agent.as_turns("Hi"), *first.turns, *first.results("Found.")], stream=stream, tools={"search": QUERY})  # fmt: skip
    assert second.calls == first.calls
    assert second.tokens[0] > first.tokens[0]


def test_an_agent_can_count_its_prompt(agent):
    assert agent.count("Hi there") == agent.ask("Hi there").tokens[0]


def test_an_agent_gets_a_reply_in_its_schema(agent):
    assert json.loads(agent.ask("Hi", schema=QUERY).text) in ({"query": "a"}, {"query": "b"})


def test_a_reply_that_is_cut_short_says_so(agent):
    assert [agent.ask("Hi", limit=limit).is_cut_short for limit in (2, 150)] == [True, False]


def test_thinking_in_messages_is_sent_only_when_asked_for(client):
    with closing(MessagesClient(client, client.model)) as agent:
        assert (agent.ask("Hi").thinking, agent.ask("Hi", thinking={"type": "disabled"}).text[:9]) == ("", ANSWER[:9])


def test_an_agent_checks_a_local_models_answer_over_mcp(client, chat):
    answer = chat(tools=TOOLS, extra_body={"guard": {"mode": "off"}}).choices[0].message.content
    [result] = call_tools(str(client.base_url.join("/mcp")), ("check_references", {"text": answer}))
    assert result.structured_content["wrong"][0]["should_be"] == {"authors": "Thomas S. Kuhn"}
