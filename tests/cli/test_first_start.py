"""What a newcomer sees: a request that works, or one line that says what to do."""

import json
import os
import shutil
import subprocess

import pytest
import torch
from transformers import AutoModelForCausalLM

from guard.engine import memory
from guard.engine.checkpoint import Checkpoint
from guard.engine.settings import DEFAULT_MODEL
from guard.errors import UserError
from guard.packs.pack import Pack
from guard.paths import shipped_models
from tests.helpers.commands import run, serving


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_printed_request_can_be_pasted(tiny, tmp_path):
    folder = shutil.copytree(tiny(), tmp_path / "Ann's $model")
    with serving("--model", folder, "--api-key", "secret") as client:
        environment = os.environ | {"CITEPROBE_API_KEY": "secret"}
        pasted = subprocess.run(client.greeting.splitlines()[-1], shell=True, capture_output=True, env=environment)
    assert (json.loads(pasted.stdout)["model"], "secret" in client.greeting) == (str(folder), False)


def test_a_model_that_cannot_fit_is_refused_from_its_configuration_alone(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen2", "num_hidden_layers": 10000}')
    result = run("citeprobe", "serve", "--port", 0, "--model", tmp_path, "--device", "cpu", "--dtype", "int8")
    [line] = result.stderr.splitlines()
    assert (result.returncode, "too little cpu memory" in line, "--dtype int4" in line) == (2, True, True)


@pytest.mark.parametrize(("folder", "limit", "use", "prefix"), memory.CGROUP_FILES)
def test_the_need_is_the_models_weights_and_a_container_has_what_it_does_not_use(
    tiny, tmp_path, monkeypatch, folder, limit, use, prefix
):
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    (group := tmp_path / folder).mkdir(exist_ok=True)
    (group / use).write_text("1000\n")
    (group / "memory.stat").write_text(f"anon 700\n{prefix}active_file 100\n{prefix}inactive_file 200\n")
    matrices = sum(
        tensor.numel() for tensor in AutoModelForCausalLM.from_pretrained(tiny()).parameters() if tensor.ndim == 2
    )
    arguments, least = (Checkpoint(str(tiny())).family, torch.device("cpu"), "float32"), memory.HEADROOM + 4 * matrices + 700  # fmt: skip
    for enough in ("max", least):
        (group / limit).write_text(f"{enough}\n")
        memory.require_memory(*arguments)
    (group / limit).write_text(f"{least - 1}\n")
    with pytest.raises(UserError, match="too little"):
        memory.require_memory(*arguments)


def test_a_missing_model_and_a_cut_download_say_what_to_do(tiny, tmp_path):
    result = run("citeprobe", "serve", "--port", 0, "--model", "nobody/nothing")
    [line] = result.stderr.splitlines()
    assert line.startswith("error: Cannot load nobody/nothing. Give --model")
    with pytest.raises(UserError, match="There is no folder"):
        Checkpoint("./nothing")
    os.truncate(shutil.copytree(tiny(), tmp_path / "cut") / "model.safetensors", 1000)
    with pytest.raises(UserError, match="download it again"):
        Checkpoint(str(tmp_path / "cut")).fingerprint  # noqa: B018


def test_a_missing_shard_is_named(tiny, tmp_path):
    AutoModelForCausalLM.from_pretrained(tiny()).save_pretrained(
        shutil.copytree(tiny(), tmp_path / "m"), max_shard_size="100KB"
    )
    (lost := max((tmp_path / "m").glob("model-*"))).unlink()
    with pytest.raises(UserError, match=lost.name):
        Checkpoint(str(tmp_path / "m"))


def test_the_default_model_has_a_whole_pack():
    pack = Pack.load(shipped_models() / DEFAULT_MODEL.partition("/")[2])
    assert (pack.manifest.model, len(pack.manifest.probes)) == (DEFAULT_MODEL, 5)
    assert pack.manifest.suppress and pack.vectors
