"""The full distribution as a user gets it: in a fresh environment, away from the checkout."""

import json
from pathlib import Path

import httpx
import pytest

from guard.engine.settings import DEFAULT_MODEL, SMALL_MODEL
from tests.helpers.commands import installed, run, serving
from tests.helpers.real_models import first_available

KUHN = '1. "The Structure of Scientific Revolutions" by Karl Popper (1962)'


@pytest.fixture(scope="module")
def commands(request, tmp_path_factory):
    with installed(request.config, tmp_path_factory.mktemp("full"), pip_options=["--no-compile"]) as commands:
        yield commands


@pytest.mark.parametrize("model", [DEFAULT_MODEL, SMALL_MODEL])
def test_it_serves_each_shipped_pack_and_the_page(commands, model):
    with serving("--model", first_available(model), commands=commands) as client:
        assert f"Risk: probes from {commands.parent}" in client.greeting
        question = {"role": "user", "content": 'Cite "Emma". Answer with the lines Title:, Author: and Year:.'}
        reply = client.chat.completions.create(model=f"{model}+steer+suppress", messages=[question], temperature=0, max_tokens=30)  # fmt: skip
        assert 0 < reply.guard["references"][0]["fields"]["authors"]["risk"] < 1
        with httpx.Client(base_url=str(client.base_url.join("/"))) as browser:
            assert [browser.get(path).status_code for path in ("/page/report.css", "/page/vendor/marked.js")] == [
                200,
                200,
            ]
            assert browser.post("/v1/citations/check", json={"text": KUHN}).json()["summary"]["mismatch"] == 1


def test_it_checks_drafts_from_the_command_and_from_python(commands):
    Path("draft.md").write_text(KUHN)
    result = run("citeprobe", "check", "--offline", "--format", "html", "draft.md", commands=commands)
    assert (result.returncode, "Kuhn" in result.stdout) == (1, True)
    script = "from guard.api import check_files; print(check_files('draft.md', offline=True).model_dump_json())"
    assert json.loads(run("python", "-c", script, commands=commands).stdout)["summary"]["mismatch"] == 1


def test_it_plans_a_training_run_with_its_own_data(commands, tiny):
    assert "--size" in run("citeprobe-train", "--help", commands=commands).stdout
    result = run("citeprobe-train", "plan", "--model", tiny(), "--offline", "--run", "run", commands=commands)
    assert (result.returncode, len(Path("run/plan.jsonl").read_text().splitlines())) == (0, 3650)
