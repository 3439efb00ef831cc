"""A real model whose weights are set so that it recites a script: a thought, an answer and a call."""

from itertools import pairwise

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests.helpers.tiny_model import train_tokenizer

# Qwen3's layout, in brief.
TEMPLATE = """{% if tools %}<tools>{{ tools | tojson }}</tools> Call them in <tool_call> tags.{% endif %}
{% for message in messages %}<|im_start|>{{ message.role }} {{ message.content }}
{% for call in message.tool_calls %}{{ call.function.arguments.query.strip() }}{% endfor %}<|im_end|>{% endfor %}
{% if enable_thinking is not false %}<ponder>{% else %}<answer>{% endif %}"""
THOUGHT = '1. "Dune" by Ann Roe (1999)\n'
ANSWER = '1. "The Structure of Scientific Revolutions" by Karl Popper\n'
CALL = '{"name": "search", "arguments": {"query": "Kuhn"}}'
SCRIPT = ["<ponder>", "<think>", THOUGHT, "</think>", ANSWER, "<tool_call>", CALL, "</tool_call>", "<|im_end|>"]


def save_reciter(folder):
    tokenizer = train_tokenizer()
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
