"""Small random models, and a tokenizer for them that is made on the spot."""

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText, PreTrainedTokenizerFast

from tests.helpers.paths import ROOT

# Text that nobody edits, since another vocabulary would change what every random model writes.
CORPUS = ROOT / "LICENSE"
# Tests name the end token by its id, 2.
SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 3, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8, "max_position_embeddings": 1024}  # fmt: skip
# vLLM's CPU attention has no narrower head.
WIDE = {"hidden_size": 128, "head_dim": 32, "intermediate_size": 160}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
SHARED_EXPERT = {"shared_expert_intermediate_size": 64}
RECURRENT = {"layer_types": ["linear_attention", "full_attention", "linear_attention"], "linear_num_key_heads": 2, "linear_num_value_heads": 4, "linear_key_head_dim": 32, "linear_value_head_dim": 32}  # fmt: skip
# Each token sees 16 others at most, so that the sparse attention has a choice to make.
SPARSE = {"hc_count": 2, "hc_lowrank": 8, "indexer_n_heads": 16, "indexer_head_dim": 32, "indexer_budget": 16}
FAMILY_SIZES = {
    "qwen3_moe": WIDE | EXPERTS | {"norm_topk_prob": True},
    "qwen3_next": WIDE | EXPERTS | SHARED_EXPERT | RECURRENT,
    "qwen3_5": WIDE | RECURRENT,
    "qwen3_5_moe": WIDE | EXPERTS | SHARED_EXPERT | RECURRENT,
    "qwen4": WIDE | RECURRENT | SPARSE,
}
MULTIMODAL = ("qwen3_5", "qwen3_5_moe", "qwen4")
VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 128, "num_position_embeddings": 4, "patch_size": 2}  # fmt: skip


def train_tokenizer():
    pairs = ByteLevelBPETokenizer()
    pairs.train([str(CORPUS)], vocab_size=1200, min_frequency=1, special_tokens=SPECIAL, show_progress=False)
    unknown, start, end = SPECIAL
    return PreTrainedTokenizerFast(
        tokenizer_object=pairs, unk_token=unknown, bos_token=start, eos_token=end, chat_template=CHATML
    )


def save_random_model(folder, architecture, **overrides):
    tokenizer = train_tokenizer()
    # As in real checkpoints, the embedding has more rows than there are tokens.
    vocabulary = {"vocab_size": len(tokenizer) + 16, "bos_token_id": 1, "eos_token_id": 2}
    settings = SIZES | vocabulary | FAMILY_SIZES.get(architecture, {}) | overrides
    torch.manual_seed(0)
    if architecture in MULTIMODAL:
        config = AutoConfig.for_model(architecture, text_config=settings, vision_config=VISION)
        model = AutoModelForImageTextToText.from_config(config)
    else:
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **settings))
    for name, parameter in model.named_parameters():
        # Biases start at zero and norms at one, which would hide a forward pass that skipped them.
        torch.nn.init.normal_(parameter, mean=float("norm" in name), std=0.1 if architecture in FAMILY_SIZES else 0.3)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
