"""The shell steps of the GitHub Action, run as a runner would run them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.helpers.commands import BIN
from tests.helpers.paths import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
BOOK = "@book{kuhn, title={The Structure of Scientific Revolutions}, author={Thomas S. Kuhn}, year=%d}"


@pytest.fixture
def run_steps(tmp_path, tmp_path_factory):
    """Runs the named steps in a checkout with two drafts. Gives the last exit code, and the steps' outputs."""
    (tmp_path / "right.bib").write_text(BOOK % 1962)
    (tmp_path / "-wrong $year.bib").write_text(BOOK % 1862)
    scratch = tmp_path_factory.mktemp("runner")

    def call(names, known):
        context = {"inputs.fail-on": ACTION["inputs"]["fail-on"]["default"]} | known
        for name in names:
            outputs = scratch / f"{name}.outputs"
            outputs.touch()
            variables = {key: context[value.strip("${} ")] for key, value in STEPS[name]["env"].items()}
            variables |= {"RUNNER_TEMP": scratch, "GITHUB_ACTION_PATH": ROOT, "GITHUB_OUTPUT": outputs}
            shell = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
            code = subprocess.run(
                shell, cwd=tmp_path, env=os.environ | variables | {"CITEPROBE_OFFLINE": "1"}
            ).returncode
            assert code == 0 or name == "finish", "A step that fails would stop the upload."
            context |= {
                f"steps.{name}.outputs.{key}": value for key, value in re.findall("(.+?)=(.*)", outputs.read_text())
            }
        return code, context

    return call


def test_no_expression_is_pasted_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step["run"]] == []


@pytest.mark.parametrize(
    ("files", "fail_on", "expected_code", "alerts"),
    [
        ("right.bib", "slip", 0, 0),
        ("-wrong $year.bib\n\nright.bib\n", "slip", 1, 1),
        ("-wrong $year.bib", "fabricated", 0, 1),
        ("missing.bib", "slip", 2, 1),
        ("right.bib", "typo", 2, None),
        ("", "slip", 2, None),
    ],
)
def test_the_report_is_ready_to_upload_before_the_exit_code_counts(run_steps, files, fail_on, expected_code, alerts):
    known = {"steps.install.outputs.command": BIN / "citeprobe", "inputs.files": files, "inputs.fail-on": fail_on}
    code, context = run_steps(["check", "finish"], known)
    assert code == expected_code
    if alerts is None:
        assert "steps.check.outputs.sarif" not in context
    else:
        [run] = json.loads(Path(context["steps.check.outputs.sarif"]).read_text())["runs"]
        assert len(run["results"]) == alerts


def test_it_installs_lite_from_its_checkout_and_checks_the_whole_repository(request, run_steps, monkeypatch):
    if not request.config.getoption("install_from"):
        pytest.skip("run by make test-install")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    code, context = run_steps(STEPS, {"steps.python.outputs.python-path": sys.executable, "inputs.files": "."})
    assert code == 1
    assert Path(context["steps.check.outputs.sarif"]).exists()
