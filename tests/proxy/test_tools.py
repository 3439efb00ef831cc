"""Thinking and tool calls, from a real model whose weights are set so that it recites a script."""

import json
from itertools import pairwise

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests.helpers.commands import serving
from tests.helpers.tiny_model import train_tokenizer

# Qwen3's layout, in brief.
TEMPLATE = """{% if tools %}<tools>{{ tools | tojson }}</tools> Call them in <tool_call> tags.{% endif %}
{% for message in messages %}<|im_start|>{{ message.role }} {{ message.content }}
{% for call in message.tool_calls %}{{ call.function.arguments.query.strip() }}{% endfor %}<|im_end|>{% endfor %}
{% if enable_thinking %}<ponder>{% else %}<answer>{% endif %}"""
THOUGHT = '1. "Dune" by Ann Roe (1999)\n'
ANSWER = '1. "The Structure of Scientific Revolutions" by Karl Popper\n'
CALL = '{"name": "search", "arguments": {"query": "Kuhn"}}'
SCRIPT = ["<ponder>", "<think>", THOUGHT, "</think>", ANSWER, "<tool_call>", CALL, "</tool_call>", "<|im_end|>"]
QUERY = {"type": "object", "properties": {"query": {"$ref": "#/$defs/word"}}, "required": ["query"], "additionalProperties": False, "$defs": {"word": {"enum": ["a", "b"]}}}  # fmt: skip
TOOLS = [{"type": "function", "function": {"name": name, "parameters": QUERY}} for name in ("search", "fetch")]


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    tokenizer, folder = train_tokenizer(), tmp_path_factory.mktemp("reciter")
    tokenizer.add_tokens([*SCRIPT[:-1], "<answer>"])
    tokenizer.chat_template = TEMPLATE
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}  # fmt: skip
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model("qwen3", vocab_size=len(tokenizer), **sizes))
    for name, parameter in model.named_parameters():
        torch.nn.init.constant_(parameter, float("norm" in name))
    # Its layers add nothing, so each token alone decides the next.
    for axis, pair in enumerate([*pairwise(SCRIPT), ("<answer>", ANSWER)]):
        token, following = tokenizer.convert_tokens_to_ids(pair)
        model.model.embed_tokens.weight.data[token, axis] = model.lm_head.weight.data[following, axis] = 9
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    with serving("--model", folder) as client:
        defaults = {"model": str(folder), "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 150}
        yield lambda **options: client.chat.completions.create(**defaults | options)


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
