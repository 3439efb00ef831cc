"""What is read from a model's files."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.messages import Sampling
from guard.errors import UserError


def test_other_architectures_are_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen3_moe"}')
    with pytest.raises(UserError, match="architecture 'qwen3_moe'"):
        Checkpoint(str(tmp_path))


def test_the_fingerprint_follows_the_weights_not_their_precision_or_shards(tiny, tmp_path):
    original = Checkpoint(str(tiny()))
    model = AutoModelForCausalLM.from_pretrained(tiny(), dtype=torch.bfloat16)
    original.tokenizer.save_pretrained(tmp_path)
    model.save_pretrained(tmp_path, max_shard_size="100KB")
    assert Checkpoint(str(tmp_path)).fingerprint == original.fingerprint
    model.model.layers[1].mlp.down_proj.weight.data += 0.01
    model.save_pretrained(tmp_path, max_shard_size="100KB")
    assert Checkpoint(str(tmp_path)).fingerprint != original.fingerprint


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ('"do_sample": true, "temperature": 0.6, "top_p": 0.8, "top_k": 20, "repetition_penalty": 1.1', Sampling(0.6, 0.8, 20, 1.1)),
        ('"do_sample": true', Sampling(1.0)),
        ('"do_sample": false', Sampling(0.0)),
        ('"bos_token_id": 1', Sampling(0.7, 0.9)),
    ],
)  # fmt: skip
def test_sampling_defaults_and_end_tokens_come_from_the_checkpoint(tiny, stated, expected):
    directory = tiny(num_hidden_layers=1)
    (directory / "generation_config.json").write_text(f'{{"eos_token_id": [7, 8], {stated}}}')
    checkpoint = Checkpoint(str(directory))
    assert (checkpoint.sampling, checkpoint.end_tokens) == (expected, {2, 7, 8})
