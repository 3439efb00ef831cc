"""What is read from a model's files."""

import json
import shutil

import pytest
import torch
from transformers import AutoModelForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Sampling
from guard.errors import UserError


def test_other_architectures_are_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gemma3"}')
    with pytest.raises(UserError, match="architecture 'gemma3'"):
        Checkpoint(str(tmp_path))


def edited(source, folder, **changes):
    config = shutil.copytree(source, folder / "edited") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return str(config.parent)


def test_a_quantised_checkpoint_is_sent_to_vllm(tiny, tmp_path):
    folder = edited(tiny(), tmp_path, quantization_config={"quant_method": "awq"})
    with pytest.raises(UserError, match="serve it with --engine vllm"):
        Checkpoint(folder)
    assert Checkpoint(folder, takes_quantised=True).quantisation.base == "edited"


def test_qwens_recipe_for_yarn_lengthens_the_context(tiny, tmp_path):
    recipe = {"factor": 4.0, "original_max_position_embeddings": 32768, "type": "yarn"}
    folder = edited(tiny("qwen2"), tmp_path, max_position_embeddings=32768, rope_parameters=None, rope_scaling=recipe)
    assert Checkpoint(folder).context_length == 131072


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"num_hidden_layers": 4}, "lack model.layers.3"), ({"intermediate_size": 50}, "gate_proj.weight has the shape")],
)
def test_weights_that_do_not_fit_their_config_are_refused(tiny, tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        Decoder(Checkpoint(edited(tiny(), tmp_path, **changes)), "cpu")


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
