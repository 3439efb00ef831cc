import subprocess
import sys

from tests.helpers.drafts import ERROR, FABRICATED, OPEN_YEAR, SLIP
from tests.helpers.paths import ROOT

EXAMPLE = ROOT / "examples/paper.tex"


def test_the_example_is_checked_with_no_network_and_no_torch():
    code = "import sys, guard.cli\ntry: guard.cli.main()\nfinally: assert 'torch' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", code, "check", "--offline", EXAMPLE], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "")
    assert "Checked 6 of 6 references: 2 verified, 4 mismatch, 1 other problem." in result.stdout
    assert "year:    2012\n    record:  2014" in result.stdout


def test_the_report_says_how_to_check_the_rest(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text("@article{a, title={Herons of the Moon}, author={Ada Marlowe}, year=2020}")
    result = citeprobe("check", "--offline", "a.bib")
    assert result.code == 3
    assert all(phrase in result.out for phrase in ("Checked 0 of 1", "Left unchecked: 1 paper.", "leave out --offline"))


def test_the_gravest_finding_comes_first_and_the_rest_is_folded(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text("".join(OPEN_YEAR % number for number in range(30)) + SLIP + ERROR + FABRICATED)
    lines = citeprobe("check", "--offline", "a.bib").out.splitlines()
    heads = [line.split("  ")[1] for line in lines if line.startswith("a.bib")]
    assert heads == [
        "mismatch (fabricated)",
        "mismatch (error)",
        "mismatch (slip)",
        "notice",
        "30 verified, but not compared: year (a record differs)",
    ]
    assert sum("source:  the starter list" in line for line in lines) == 2
    assert citeprobe("check", "--offline", "--all", "a.bib").out.count("Not compared: year.") == 30
