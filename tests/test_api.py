import asyncio
import json
import re
from pathlib import Path

import pytest

from guard.api import UserError, check_files, check_text
from guard.engine.settings import DEFAULT_MODEL
from tests.helpers.paths import ROOT

PAPER = ROOT / "examples" / "paper.tex"
BIBTEX = "@book{kuhn, title={The Structure of Scientific Revolutions}, author={Karl Popper}, year={1962}}"


def test_files_get_the_commands_report(citeprobe):
    printed = citeprobe("check", "--offline", "--format", "json", PAPER)
    report = check_files(PAPER, offline=True)
    assert (report.model_dump(), report.exit_code, report.summary.mismatch) == (json.loads(printed.out), 1, 4)
    assert [file.problems[0].severity for file in check_files("absent.bib", "-", offline=True).files] == [
        "unreadable"
    ] * 2


def test_text_is_checked_inside_a_running_event_loop_too():
    async def notebook():
        return check_text(BIBTEX, offline=True)

    [reference] = asyncio.run(notebook()).files[0].references
    assert (reference.label, reference.verdict, reference.fields["authors"].status) == ("kuhn", "mismatch", "wrong")
    assert check_text(rf"\bibliography{{{PAPER.with_name('references')}}}", filename="a.tex", offline=True).summary.references == 0  # fmt: skip


def test_the_environment_sets_the_sources_and_its_faults_are_exceptions(services, monkeypatch, tmp_path):
    for flag, url in zip(services.options[::2], services.options[1::2], strict=True):
        monkeypatch.setenv(f"CITEPROBE_{flag[2:].replace('-', '_').upper()}", url)
    monkeypatch.setenv("CITEPROBE_OFFLINE", "1")
    check_text(BIBTEX)
    assert not services.requests
    monkeypatch.setenv("CITEPROBE_OFFLINE", "0")
    check_text(BIBTEX)
    assert services.asked("crossref")
    with pytest.raises(UserError, match="no catalogue"):
        check_text(BIBTEX, catalog=tmp_path)
    monkeypatch.setenv("CITEPROBE_OFFLINE", "perhaps")
    with pytest.raises(UserError, match="CITEPROBE_OFFLINE"):
        check_text(BIBTEX)


def test_the_manuals_example_prints_what_it_says(monkeypatch, capsys):
    monkeypatch.chdir(PAPER.parents[1])
    [example] = re.findall(r"(?s)```python\n(.*?)```", Path("docs/checking.md").read_text(encoding="utf-8"))
    exec(example)
    assert capsys.readouterr().out.splitlines()[-1] == example.rpartition("# ")[2].strip()


def test_a_short_title_by_others_is_not_called_absent():
    [reference] = check_text('1. "Random Forests" by Alan Turing (2011)', offline=True).files[0].references
    assert (reference.verdict, reference.reason.startswith("A record has this title")) == ("unchecked", True)


def test_the_client_examples_name_the_model_that_is_served():
    text = "".join(path.read_text(encoding="utf-8") for path in PAPER.parent.glob("*.*"))
    assert set(re.findall(r"HuggingFaceTB/[\w.-]+", text)) == {DEFAULT_MODEL}
