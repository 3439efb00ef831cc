"""Tries the whole path for another model on a Qwen2ForCausalLM that is made from SmolLM2-360M's weights.

It serves the model without a pack, trains its pack offline from the starter list, and asks a question in every mode.
Other options go to citeprobe-train. The published result is from:

    qwen_path.py DIR --questions 2400 --surveys 3 --items 300 --trial-prompts 10 --dtype int8

With `--questions 800`, the DOI has too few examples for a probe, and no neuron is found, so `suppress` is not served.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx
import torch
from servers import CITEPROBE, started
from transformers import AutoModelForCausalLM, Qwen2Config, Qwen2ForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.settings import SMALL_MODEL

QUESTION = {"role": "user", "content": 'Cite "Emma". Answer with the lines Title:, Author: and Year:.'}
MODES = ("off", "flag", "repair", "suppress", "steer", "suppress+steer+repair")
SHARED_SETTINGS = """vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads
    max_position_embeddings rms_norm_eps rope_parameters tie_word_embeddings bos_token_id eos_token_id""".split()


def convert(folder: Path) -> None:
    """Qwen2 is Llama with biases on the queries, keys and values."""
    source = Checkpoint(SMALL_MODEL)
    weights = AutoModelForCausalLM.from_pretrained(source.directory).state_dict()
    for name in [name for name in weights if name.endswith(("q_proj.weight", "k_proj.weight", "v_proj.weight"))]:
        weights[name.replace("weight", "bias")] = torch.zeros_like(weights[name][:, 0])
    config = Qwen2Config(**{name: getattr(source.config, name) for name in SHARED_SETTINGS})
    Qwen2ForCausalLM.from_pretrained(None, config=config, state_dict=weights).save_pretrained(folder)
    source.tokenizer.save_pretrained(folder)


def try_modes(model: str) -> None:
    with started([*CITEPROBE, "--model", model]) as server:
        for mode in MODES:
            body = {"model": f"{model}+{mode}", "messages": [QUESTION], "temperature": 0, "max_tokens": 24}
            response = httpx.post(f"http://127.0.0.1:{server.port}/v1/chat/completions", json=body, timeout=120)
            guard = response.json().get("guard", {})
            verdicts = [reference["verdict"] for reference in guard.get("references", ())]
            print(f"  {mode}: {response.status_code}, risk from {guard.get('risk_source')}, {verdicts}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, help="for the model, the run and the pack")
    options, for_training = parser.parse_known_args()
    model = options.folder / "qwen2"
    os.environ["CITEPROBE_HOME"] = str(options.folder)
    if not model.exists():
        convert(model)
        print("Without a pack:")
        try_modes(str(model))
    start = time.monotonic()
    subprocess.run(
        [Path(sys.executable).with_name("citeprobe-train"), "--model", model, "--offline", *for_training], check=True
    )
    print(f"Trained in {(time.monotonic() - start) / 60:.0f} minutes. With the pack:")
    try_modes(str(model))


if __name__ == "__main__":
    main()
