"""Small random models, and a tokenizer for them that is made on the spot."""

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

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
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **SIZES | vocabulary | overrides))
    for name, parameter in model.named_parameters():
        # Biases start at zero and norms at one, which would hide a forward pass that skipped them.
        torch.nn.init.normal_(parameter, mean=float("norm" in name), std=0.3)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
