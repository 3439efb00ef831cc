"""Tiny Qwen models with Qwen's own vocabulary and chat templates. Their weights recite one answer."""

import json
import shlex
from importlib.metadata import distribution
from itertools import pairwise

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig, Qwen2Tokenizer
from transformers.convert_slow_tokenizer import TikTokenConverter

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.evidence.records import STARTER, read_records
from tests.helpers.commands import serving
from tests.helpers.tiny_model import EXPERTS, RECURRENT, SHARED_EXPERT
from training.benchmark import generation
from training.benchmark.capture import CaptureTap
from training.benchmark.plan import plan, pools
from training.steering.answering import Answerer
from training.steering.examples import citation_examples

TEMPLATES = {"qwen2": "qwen2_5.jinja", "qwen3": "qwen3.jinja", "qwen3_5_moe_text": "qwen3_6.jinja"}
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
# No token comes twice, and the name's first character takes more than one.
ANSWER = '"The Structure of Scientific Revolutions" by Karl Ꞓopper (1962)'
SEARCH = {"type": "object", "properties": {"query": {"enum": ["Kuhn"]}}, "required": ["query"], "additionalProperties": False}  # fmt: skip
TOOLS = [{"type": "function", "function": {"name": "search", "parameters": SEARCH}}]
HELLO = [{"role": "user", "content": "Hi"}]


@pytest.fixture(scope="module")
def tokenizer():
    path = str(distribution("qwen-agent").locate_file("qwen_agent/utils/qwen.tiktoken"))
    vocabulary, merges = TikTokenConverter(path).extract_vocab_merges_from_model(path)
    vocabulary |= {token: len(vocabulary) + index for index, token in enumerate(SPECIAL)}
    made = Qwen2Tokenizer(vocab=vocabulary, merges=merges, eos_token="<|im_end|>", extra_special_tokens=SPECIAL)
    made.add_tokens(["<tool_call>", "</tool_call>", "<think>", "</think>"])
    assert made.encode("<|im_start|>Hello world") == [151644, 9707, 1879]
    return made


@pytest.fixture(scope="module", params=TEMPLATES)
def folder(request, tokenizer, tmp_path_factory):
    template = distribution("trl").locate_file(f"trl/chat_templates/{TEMPLATES[request.param]}")
    tokenizer.chat_template, folder = template.read_text(), tmp_path_factory.mktemp(request.param)
    sizes = {"hidden_size": 32, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1}  # fmt: skip
    if is_hybrid := request.param == "qwen3_5_moe_text":
        sizes |= EXPERTS | SHARED_EXPERT | RECURRENT | {"num_hidden_layers": 3, "head_dim": 64}
    # As in Qwen's checkpoints, the embedding has more rows than there are tokens.
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(request.param, vocab_size=151_936, **sizes))
    for name, parameter in model.named_parameters():
        torch.nn.init.constant_(parameter, float("norm" in name))
    # The hybrid's template opens the thinking itself.
    thought = "" if request.param == "qwen2" else "Well</think>" if is_hybrid else "<think>Well</think>"
    script = [*tokenizer.encode("\n"), *tokenizer.encode(f"{thought}{ANSWER}<|im_end|>")]
    unthinking = (*tokenizer.encode("\n\n"), tokenizer.encode(ANSWER)[0])
    for axis, (token, following) in enumerate([*pairwise(script), unthinking]):
        model.model.embed_tokens.weight.data[token, axis] = model.lm_head.weight.data[following, axis] = 9
    model.generation_config = GenerationConfig(do_sample=True, top_k=20, top_p=0.8, eos_token_id=[151645, 151643])
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def client(folder):
    with serving("--model", folder) as client:
        yield client


def test_without_a_pack_there_are_log_probability_risks_and_verdicts(client, folder):
    assert f"citeprobe-train --model {shlex.quote(str(folder))}" in client.greeting
    reply = client.chat.completions.create(model=str(folder), messages=HELLO, extra_body={"guard": {"notes": False}})
    message, [reference] = reply.choices[0].message, reply.guard["references"]
    thought = "Well" if "qwen3" in folder.name else None
    assert (message.content, getattr(message, "reasoning_content", None)) == (ANSWER, thought)
    assert (reply.guard["risk_source"], reference["verdict"]) == ("logprob", "mismatch")
    authors = reference["fields"]["authors"]
    assert (ANSWER[authors["start"] : authors["end"]], authors["status"]) == ("Karl Ꞓopper", "wrong")
    assert authors["risk"] < 0.01


def test_tool_calls_are_written_and_read_back_by_the_template(client, folder):
    def chat(messages, **options):
        return client.chat.completions.create(model=str(folder), messages=messages, tools=TOOLS, max_tokens=80, **options)  # fmt: skip

    [call] = chat(HELLO, tool_choice="required", temperature=0).choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("search", {"query": "Kuhn"})

    def history(arguments):
        called = {"id": "1", "type": "function", "function": {"name": "search", "arguments": arguments}}
        return [*HELLO, {"role": "assistant", "content": "", "tool_calls": [called]}, {"role": "tool", "tool_call_id": "1", "content": "None"}]  # fmt: skip

    reply = chat(history(call.function.arguments), reasoning_effort="none")
    expected = AutoTokenizer.from_pretrained(folder).apply_chat_template(
        history({"query": "Kuhn"}), TOOLS, add_generation_prompt=True, enable_thinking=False
    )
    assert reply.usage.prompt_tokens == len(expected["input_ids"])
    assert not hasattr(reply.choices[0].message, "reasoning_content")


def test_tools_and_earlier_turns_are_reused_and_no_part_of_a_message(client, folder):
    def usage(*texts):
        messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
        options = {"tools": TOOLS, "max_tokens": 1, "reasoning_effort": "none"}
        return client.chat.completions.create(model=str(folder), messages=messages, **options).usage

    first = usage("My PIN is 4821")
    [tools] = {usage(guess).prompt_tokens_details.cached_tokens for guess in ("Bye", "My PIN is 4", "\nMy PIN is 48")}
    assert 50 < tools < usage("My PIN is 4821", "Noted.", "Thanks").prompt_tokens_details.cached_tokens <= first.prompt_tokens  # fmt: skip


def test_training_captures_each_field_and_cuts_prompts_at_their_answers(folder):
    decoder, works = Decoder(Checkpoint(str(folder)), "cpu", "float32"), list(read_records(STARTER))
    question = next(question for question in plan(works, 50) if not question.prompt.opening)
    tap = CaptureTap(decoder.checkpoint, [0])
    [(reply, captured)] = generation.generate(generation.new_batch(decoder, tap), tap, [question])
    assert [reply.text[start:end] for start, end in captured.cett] == [ANSWER[1:40], "Karl Ꞓopper", "1962"]

    assert reply.thought.removeprefix("<think>") == ("Well\n</think>\n\n" if "qwen3" in folder.name else "")

    answerer = Answerer(decoder)
    asks = list({example.plain for item in citation_examples(pools(works), decoder.checkpoint, 7) for example in item})
    computed = [opened for batch in answerer.open(asks) for opened in batch]
    assert {answerer.text(opened.answer).strip() for opened in computed} >= {
        ask.answer for ask in asks if ask.answer.isdigit()
    }
    assert all(answerer.text(opened.prompt.tokens + opened.answer).endswith(opened.ask.question[-2:] + opened.ask.answer) for opened in computed)  # fmt: skip


def test_an_answer_with_an_opening_is_never_written_inside_the_thinking_that_a_template_opens(folder):
    checkpoint = Checkpoint(str(folder))
    # This is how Qwen3's Thinking-2507 models end a prompt.
    checkpoint.tokenizer.chat_template = "{{ messages[0].content }}<|im_start|>assistant\n<think>\n{{ '' }}"
    decode = checkpoint.tokenizer.decode
    assert checkpoint.thinks
    assert decode(checkpoint.encode_chat(HELLO, "1.")).endswith("<think>\n\n</think>\n\n1.")
    for thought in ("Well\n</think>", "<think>\nWell\n</think>"):
        assert decode(checkpoint.encode_chat(HELLO, thought=thought)).endswith("assistant\n<think>\nWell\n</think>")
