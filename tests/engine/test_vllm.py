"""`--engine vllm` from the command line. The tests that take `on_vllm` run under `make test-vllm`."""

import os
import signal

import httpx
import openai
import pytest

from guard.engine.settings import SMALL_MODEL
from tests.helpers.commands import eventually, run, serving
from tests.helpers.real_models import first_available
from training.benchmark.reply_store import ReplyStore

ASK = [{"role": "user", "content": 'Cite "Pride and Prejudice". Answer with the lines Title:, Author: and Year:.'}]
ENGINE = ["--engine", "vllm", "--vllm-args", "--max-model-len 512"]


@pytest.fixture
def on_vllm(request):
    if not request.config.getoption("vllm"):
        pytest.skip("run by make test-vllm")


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        ('__version__ = "0.3.2"', ENGINE, "vLLM 0.3.2 is not supported. citeprobe needs vLLM 0.32."),
        ("raise ImportError", ENGINE, "vLLM is not installed."),
        ("", ["--tensor-parallel-size", 2], "Add --engine vllm."),
    ],
)
def test_a_missing_or_unsupported_vllm_is_refused_by_name(tiny, tmp_path, module, options, message):
    (tmp_path / "vllm.py").write_text(module)
    result = run("citeprobe", "serve", "--port", 0, "--model", tiny(), *options, PYTHONPATH=str(tmp_path))
    assert (result.returncode, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("given", "message"),
    [("--pipeline-parallel-size 2", "cannot run with vLLM's --pipeline-parallel-size"), ("--speed 9", "unrecognized")],
)
def test_options_that_cannot_work_are_refused(on_vllm, tiny, given, message):
    result = run("citeprobe", "serve", "--port", 0, "--model", tiny(), "--engine", "vllm", "--vllm-args", given)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_the_real_model_gives_the_same_reply_and_risks_in_every_mode_and_a_dead_engine_is_reported(on_vllm):
    first_available(SMALL_MODEL)

    def fields(client, mode):
        *early, last = client.chat.completions.create(model=f"{SMALL_MODEL}+{mode}", messages=ASK, temperature=0, max_tokens=40, stream=True)  # fmt: skip
        assert any(hasattr(chunk, "guard") for chunk in early)
        return {field["text"]: field["risk"] for field in last.guard["references"][0]["fields"].values()}

    modes = ("flag", "suppress", "steer", "suppress+steer")
    with serving("--model", SMALL_MODEL, "--dtype", "float32") as client:
        expected = [fields(client, mode) for mode in modes]
    with serving("--model", SMALL_MODEL, "--dtype", "float32", *ENGINE) as client:
        assert [fields(client, mode) for mode in modes] == [pytest.approx(risks, abs=0.005) for risks in expected]
        with pytest.raises(openai.BadRequestError, match="context of 511 tokens"):
            client.chat.completions.create(model=SMALL_MODEL, messages=ASK * 30)

        import psutil

        [core] = (child for child in psutil.Process(client.pid).children() if "EngineCor" in child.name())
        os.kill(core.pid, signal.SIGKILL)
        eventually(lambda: httpx.get(str(client.base_url.join("/health"))).status_code == 503)
        with pytest.raises(openai.InternalServerError):
            client.chat.completions.create(model=SMALL_MODEL, messages=ASK)


def test_training_generates_through_it(on_vllm, tiny, tmp_path):
    model = tiny(hidden_size=128, head_dim=32)
    options = ["--model", model, "--run", tmp_path, "--questions", 4, "--surveys", 0, "--offline", *ENGINE]
    assert [run("citeprobe-train", stage, *options).returncode for stage in ("plan", "generate")] == [0, 0]
    assert list(ReplyStore(tmp_path / "replies").replies()) == [0, 1, 2, 3]
