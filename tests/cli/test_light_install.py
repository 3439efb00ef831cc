"""Both commands where the libraries of the full distribution cannot be imported."""

import subprocess
import sys

import pytest

from guard.cli.running import FULL_ONLY
from tests.helpers.paths import ROOT


def run_light(package, *arguments, also_without=()):
    blocked = [*FULL_ONLY, *also_without]
    code = f"import sys; sys.modules.update(dict.fromkeys({blocked})); from {package}.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.parametrize("command", [["guard", "serve"], ["training"], ["training", "compare"]])
def test_a_command_that_needs_a_model_says_what_to_install(command):
    result = run_light(*command, also_without=["fastapi"])
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert "needs the full distribution, citeprobe, in place of citeprobe-lite" in line


@pytest.mark.parametrize("command", [["guard", "serve"], ["guard", "catalog", "add"], ["training"]])
def test_the_help_needs_no_model_and_no_web_framework(command):
    result = run_light(*command, "--help", also_without=["fastapi"])
    assert (result.returncode, "--offline" in result.stdout) == (0, True)


def test_the_first_help_imports_no_subcommand():
    assert "catalog" in run_light("guard", "--help", also_without=["pydantic", "httpx"]).stdout


def test_a_draft_is_checked():
    result = run_light("guard", "check", "--offline", ROOT / "examples/paper.tex", also_without=["fastapi"])
    assert (result.returncode, result.stderr) == (1, "")


def test_works_are_found(add_records):
    add_records([{"title": "Herons", "authors": ["Ada Marlowe"], "year": 2015}])
    result = run_light("guard", "search", "--offline", "herons", also_without=["fastapi"])
    assert (result.returncode, "1. Herons" in result.stdout) == (0, True)
