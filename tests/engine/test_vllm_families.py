"""Mixtures, hybrids and quantised checkpoints on vLLM. `make test-vllm` runs these."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from guard.engine.checkpoint import Checkpoint
from guard.engine.messages import Mitigation, Request, Steering, Suppression
from guard.engine.starting import EngineSettings
from guard.engine.taps import ProbeTap
from tests.helpers.engine import BIASES, ENDLESS, LAYERS, complete, probe_weights, random_vectors, readings
from tests.helpers.reference_model import read_in_one_pass
from tests.helpers.tiny_model import WIDE
from training.steering.states import COMPONENTS

PLAIN = Request(list(range(100, 170)), 12, ENDLESS)
# On a CPU, vLLM's linear attention has no narrower head.
HEADS = {"head_dim": 128, "linear_key_head_dim": 128, "linear_value_head_dim": 128}


@pytest.fixture(autouse=True)
def on_vllm(request):
    if not request.config.getoption("vllm"):
        pytest.skip("run by make test-vllm")


def assert_edits_hold(folder, original, dtype, *options):
    """vLLM's kernels for these run in 16 bits, so an error is measured against what the edit itself changes."""
    checkpoint = Checkpoint(str(folder), takes_quantised=True)
    family = checkpoint.family
    neurons = frozenset(family.neuron(layer, column) for layer in (0, 1) for column in range(3, family.width("neurons"), 3))  # fmt: skip
    edits = [Mitigation(steering=Steering(random_vectors(name, width=family.width(name)), 2, False)) for name in COMPONENTS]  # fmt: skip
    requests = [replace(PLAIN, mitigation=edit) for edit in (*edits, Mitigation(Suppression(neurons, 6)))]
    settings = EngineSettings("vllm", "cpu", dtype, ("--max-model-len=1024", *options))
    with closing(settings.start(checkpoint, ProbeTap(LAYERS, probe_weights(128) / 100, BIASES), 8, 10**7)) as batch:
        together = complete(batch, *requests)
    for request, updates in zip(requests, together, strict=True):
        edited, plain = (read_in_one_pass(original, each, updates)[0] for each in (request, PLAIN))
        assert np.median(np.abs(readings(updates) - edited)) < 0.2 * np.median(np.abs(plain - edited))


@pytest.mark.parametrize(
    ("architecture", "sizes", "ranks"),
    [("qwen3_moe", {"moe_intermediate_size": 64}, 2), ("qwen3_next", HEADS, 1), ("qwen3_5", HEADS, 1), ("qwen3_5_moe", HEADS, 1)],
)  # fmt: skip
def test_each_family_is_read_and_edited(tiny, architecture, sizes, ranks):
    folder = tiny(architecture, **sizes)
    assert_edits_hold(folder, folder, "bfloat16", f"--tensor-parallel-size={ranks}")


def test_a_gptq_checkpoint_is_read_and_edited(tiny, tmp_path):
    rounded, packed = (shutil.copytree(tiny("qwen3", **WIDE), tmp_path / name) for name in ("rounded", "packed"))
    weights, stored = load_file(rounded / "model.safetensors"), {}
    for name, weight in weights.items():
        if not name.endswith("_proj.weight"):
            stored[name] = weight
            continue
        # Smaller weights keep bfloat16's errors from growing.
        weight = weight / 3
        scales = (weight.unflatten(1, (-1, 32)).abs().amax(dim=2) / 7).bfloat16()
        levels = (weight / scales.repeat_interleave(32, dim=1)).round()
        weights[name] = levels * scales.repeat_interleave(32, dim=1)
        words = ((levels.T.long() + 8).unflatten(0, (-1, 8)) << torch.arange(0, 32, 4)[:, None]).sum(dim=1).int()
        zeros = torch.full((scales.shape[1], len(weight) // 8), 0x77777777, dtype=torch.int32)
        parts = {"qweight": words, "scales": scales.T, "qzeros": zeros, "g_idx": torch.arange(weight.shape[1]).int() // 32}  # fmt: skip
        stored |= {name.replace("weight", part): tensor.contiguous() for part, tensor in parts.items()}
    save_file(weights, rounded / "model.safetensors", {"format": "pt"})
    save_file(stored, packed / "model.safetensors", {"format": "pt"})
    method = {"quant_method": "gptq", "bits": 4, "group_size": 32, "sym": True, "desc_act": False}
    config = json.loads((packed / "config.json").read_text()) | {"quantization_config": method}
    (packed / "config.json").write_text(json.dumps(config))
    assert_edits_hold(packed, rounded, "bfloat16")
