"""The distribution `citeprobe-lite`."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import httpx
import pytest
import yaml

from guard.version import __version__
from tests.helpers.commands import installed, run, serving
from tests.helpers.paths import ROOT

LEFT_OUT = {"torch", "transformers", "huggingface-hub", "llguidance", "safetensors", "numpy", "scipy", "scikit-learn", "matplotlib", "httpx-sse"}  # fmt: skip
LARGEST_INSTALL = 250_000_000
KUHN = '1. "The Structure of Scientific Revolutions" by Karl Popper (1962)'


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_it_is_the_full_distribution_less_what_models_need():
    full, lite = project(ROOT), project(ROOT / "packaging/lite")
    kept = [line for line in full["dependencies"] if re.match(r"[\w-]+", line)[0] not in LEFT_OUT]
    assert lite["dependencies"] == kept
    for key in ("scripts", "requires-python", "license", "dynamic"):
        assert lite[key] == full[key]


@pytest.fixture(scope="module")
def commands(request, tmp_path_factory):
    with installed(request.config, tmp_path_factory.mktemp("lite"), "packaging/lite") as commands:
        yield commands


def test_it_is_small_and_has_no_library_or_pack_for_models(commands):
    files = [file for file in (commands.parent / "lib").rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files) < LARGEST_INSTALL
    assert [file for file in files if file.suffix == ".safetensors"] == []
    packages = json.loads(run("pip", "list", "--format", "json", commands=commands).stdout)
    versions = {package["name"].lower().replace("_", "-"): package["version"] for package in packages}
    assert versions.keys() & LEFT_OUT == set()
    assert versions["citeprobe-lite"] == run("citeprobe", "--version", commands=commands).stdout.strip() == __version__


@pytest.mark.parametrize("output_format", ["text", "sarif", "html"])
def test_it_checks_drafts(commands, output_format):
    Path("draft.md").write_text(KUHN)
    drafts = "draft.md", ROOT / "examples/paper.tex", ROOT / "tests/data/pdf/two-column-numeric.pdf"
    result = run("citeprobe", "check", "--offline", "--format", output_format, *drafts, commands=commands)
    assert (result.returncode, result.stderr) == (1, "")
    assert "Kuhn" in result.stdout


def test_it_builds_a_catalogue_and_checks_against_it_from_python(commands):
    work = {"title": "Counting Herons from a Moving Train", "authors": ["Ada Marlowe"], "year": 2019}
    Path("works.jsonl").write_text(json.dumps(work))
    assert run("citeprobe", "catalog", "add", "works.jsonl", "--catalog", "works", commands=commands).returncode == 0
    text = '"Counting Herons from a Moving Train" by Ada Marlowe (2019)'
    script = (
        f"from guard.api import check_text; print(check_text({text!r}, catalog='works', offline=True).summary.verified)"
    )
    assert run("python", "-c", script, commands=commands).stdout == "1\n"


def test_it_guards_an_upstream_server_and_serves_the_page(commands, upstream):
    with serving("--upstream", upstream.url, commands=commands) as client:
        question = {"role": "user", "content": "Cite a book."}
        reply = client.chat.completions.create(model="parrot", messages=[question], extra_body={"script": [KUHN]})
        assert [reference["verdict"] for reference in reply.guard["references"]] == ["mismatch"]
        assert httpx.get(str(client.base_url.join("/page/main.js"))).status_code == 200


@pytest.mark.parametrize("command", ["citeprobe serve --offline --port 0", "citeprobe-train plan --offline --run run"])
def test_what_needs_a_model_says_in_one_line_what_to_install(commands, command):
    result = run(*command.split(), commands=commands)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert "citeprobe-lite" in line and "install" in line.lower()


def test_the_pre_commit_hook_builds_it_from_the_root(commands, tmp_path):
    """pre-commit runs `pip install .` in the root, with the hook's `additional_dependencies` as further arguments."""
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    pip = [commands / "pip", "--quiet", "wheel", "--no-deps", "--wheel-dir", tmp_path]
    subprocess.run([*pip, ".", *hook["additional_dependencies"]], cwd=ROOT, check=True)
    assert [wheel.name for wheel in tmp_path.iterdir()] == [f"citeprobe_lite-{__version__}-py3-none-any.whl"]
