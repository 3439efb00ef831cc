import csv
import io
import json
import subprocess
import sys

import pytest

from tests.helpers.paths import ROOT
from tests.helpers.reports import wrong_fields

EXAMPLE = ROOT / "examples/paper.tex"
WRONG = (
    '\ufeff% Müller  \r\n@string{v = "Nature"}\r\n'
    '@article{rf,\r\n\tTitle = "Random Forests" ,\r\n\tauthor={Breiman, Leo},journal = v,\r\n\tdate = {1999-10}, doi = {https://doi.org/10.5555/x}}\r\n'
    "@article{made-up, title={Herons of the Moon}, author={Doe, John}, year=2099}"
)
FOREST = {
    "title": "Random Forests",
    "authors": ["Leo Breiman"],
    "venue": "Machine Learning",
    "year": 2001,
    "doi": "10.1023/a:1010933404324",
}
HOSTILE = "@article{+cmd, title={=1+1 <script>[red]\x1b[2J}, author={Doe, John}, year=2020}"


@pytest.fixture
def draft(tmp_path, add_records):
    add_records([FOREST])
    (tmp_path / "refs.bib").write_bytes(WRONG.encode())
    return tmp_path / "refs.bib"


def test_the_example_is_checked_with_no_network_and_no_torch():
    code = "import sys, guard.cli\ntry: guard.cli.main()\nfinally: assert 'torch' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", code, "check", "--offline", EXAMPLE], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "")
    assert "Checked 6 of 6 references: 2 verified, 4 mismatch, 1 other problem." in result.stdout
    assert "year:    2012\n    record:  2014" in result.stdout


def test_fix_changes_the_wrong_values_and_no_other_byte(citeprobe, draft):
    draft.chmod(0o600)
    result = citeprobe("check", "--offline", "--fix", draft)
    expected = WRONG.replace("= v,", "= {Machine Learning},")
    assert draft.read_bytes().decode() == expected.replace("1999", "2001").replace("10.5555/x", FOREST["doi"])
    assert (draft.stat().st_mode & 0o777, result.code, "1 verified, 1 mismatch" in result.out) == (0o600, 1, True)


def test_diff_shows_the_fix_and_leaves_the_file(citeprobe, draft):
    lines = citeprobe("check", "--offline", "--diff", draft).out.splitlines()
    assert [line for line in lines if line.startswith("+\t")] == [
        "+\tauthor={Breiman, Leo},journal = {Machine Learning},",
        f"+\tdate = {{2001-10}}, doi = {{https://doi.org/{FOREST['doi']}}}}}",
    ]
    assert draft.read_bytes().decode() == WRONG


def test_a_records_text_is_escaped_when_written_in(citeprobe, check, add_records, tmp_path):
    add_records(
        [
            FOREST
            | {
                "title": "R&D at 50% in GPU Random Forests",
                "authors": ["Ada Marlowe", "Food and Agriculture Organization"],
                "doi": "10.5555/a_b",
            }
        ]
    )
    (tmp_path / "a.bib").write_text(
        "@article{a, title={R\\&D at 60\\% in GPU Random Forests}, author={Ada Marlowe and {Food and Agriculture Organization}}, doi={10.5555/a\\_b}}"
    )
    assert citeprobe("check", "--offline", "--fix", "a.bib").code == 0
    (tmp_path / "b.bib").write_text(
        '@article{b, title={R\\&D at 50\\% in GPU Random Forests}, author="Leo Breiman", year=2001}'
    )
    assert citeprobe("check", "--offline", "--fix", "b.bib").code == 0
    assert 'author="Ada Marlowe and {Food and Agriculture Organization}"' in (tmp_path / "b.bib").read_text()
    assert "title={R\\&D at 50\\% in GPU Random Forests}" in (tmp_path / "a.bib").read_text()


def test_a_title_that_is_spread_over_two_fields_is_not_rewritten(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text(
        "@article{a, title={Adam}, subtitle={A Method for Convex Optimization}, author={Kingma, D. and Ba, J.}, booktitle={ICLR}, year=2015}"
    )
    result = citeprobe("check", "--offline", "--diff", "a.bib")
    assert (result.out, "another title" in result.err) == ("", True)


def test_an_accepted_finding_stays_quiet_until_the_entry_changes(citeprobe, check, draft):
    assert check(None, "refs.bib", "--accept", "rf", ":7").code == 0
    assert citeprobe("check", "--offline", "--diff", draft).out == ""
    moved = check("\n\n" + WRONG.lstrip("\ufeff").replace("made-up", "renamed"), "refs.bib")
    assert (moved.code, moved.summary["accepted"], moved.verdicts) == (0, 2, ["mismatch"] * 2)
    assert check(WRONG.replace("1999", "1998"), "refs.bib").code == 1
    assert "no finding to accept for: typo" in citeprobe("check", "--offline", draft, "--accept", "typo").err


def test_sarif_has_a_result_at_each_findings_line(citeprobe, draft):
    [run] = json.loads(citeprobe("check", "--offline", "--format", "sarif", "refs.bib").out)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert places == [{"artifactLocation": {"uri": "refs.bib"}, "region": {"startLine": line}} for line in (3, 7)]
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert "The record's year: 2001." in run["results"][0]["message"]["text"]


def test_a_drafts_text_stays_text(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text(HOSTILE)
    text, table, page = (
        citeprobe("check", "--offline", "--format", name, "a.bib").out for name in ("text", "csv", "html")
    )
    [row] = csv.DictReader(io.StringIO(table))
    assert (row["label"], row["title"][:5], row["authors_status"]) == ("'+cmd", "'=1+1", "wrong")
    assert "<script>[red] [2J" in text
    assert "&lt;script&gt;" in page and "<script>" not in page


def test_the_report_says_how_to_check_the_rest(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text("@article{a, title={Herons of the Moon}, author={Ada Marlowe}, year=2020}")
    result = citeprobe("check", "--offline", "a.bib")
    assert result.code == 3
    assert all(phrase in result.out for phrase in ("Checked 0 of 1", "OPENALEX_KEY", "catalog add dblp"))


def test_an_accepted_finding_returns_when_its_arxiv_id_changes(check, monkeypatch):
    entry = "@article{rf, author={Breiman, Leo}, title={Random Forests}, eprint={%s}}"
    with monkeypatch.context() as patch:
        patch.setenv("CITEPROBE_ACCEPT", ":1")
        assert check(entry % "1706.03762", "a.bib").code == 0
    assert (check(entry % "1706.03762", "a.bib").code, check(entry % "1412.6980", "a.bib").code) == (0, 1)


def test_a_diff_keeps_the_byte_order_mark(citeprobe, tmp_path):
    line = "\ufeff@article{rf, author={Breiman, Leo}, title={Random Forests}, journal={Machine Learning}, year=%d}\n"
    (tmp_path / "a.bib").write_bytes((line % 1991).encode())
    assert citeprobe("check", "--offline", "--diff", "a.bib").out.endswith(f"-{line % 1991}+{line % 2001}")


SLIP = "@article{slip, title={Long Short-Term Memory}, author={Sepp Hochreiter}, journal={Neural Computation}, year=1997}\n"
ERROR = "@article{error, title={Random Forests}, author={Leo Breiman}, journal={Machine Learning}, year=1991}\n"
FABRICATED = "@misc{fabricated, title={Herons of the Moon}, author={Doe, John}, year=2020}\n"
OPEN_YEAR = "@article{open%d, title={Random Forests}, author={Leo Breiman}, journal={Machine Learning}, year=2002}\n"


@pytest.mark.parametrize(
    ("draft", "severity", "codes"),
    [
        (SLIP, "slip", [1, 0, 0]),
        (ERROR, "error", [1, 1, 0]),
        (FABRICATED, "fabricated", [1, 1, 1]),
        (OPEN_YEAR % 1, None, [0, 0, 0]),
    ],
)
def test_fail_on_names_the_least_severity_that_fails(check, draft, severity, codes):
    results = [check(draft, "a.bib", "--fail-on", least) for least in ("slip", "error", "fabricated")]
    assert ([result.code for result in results], results[0].references[0]["severity"]) == (codes, severity)


def test_the_gravest_finding_comes_first_and_the_rest_is_folded(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text("".join(OPEN_YEAR % number for number in range(30)) + SLIP + ERROR + FABRICATED)
    lines = citeprobe("check", "--offline", "a.bib").out.splitlines()
    heads = [line.split("  ")[1] for line in lines if line.startswith("a.bib")]
    assert heads == [
        "mismatch (fabricated)",
        "mismatch (error)",
        "mismatch (slip)",
        "30 verified, but not compared: year (a record differs)",
    ]
    assert sum("source:  the starter list" in line for line in lines) == 2
    assert citeprobe("check", "--offline", "--all", "a.bib").out.count("Not compared: year.") == 30


@pytest.mark.parametrize("name", ["text", "json", "sarif", "csv", "html"])
def test_every_format_says_what_was_not_compared_and_a_findings_severity_and_source(citeprobe, tmp_path, name):
    (tmp_path / "open.bib").write_text(OPEN_YEAR % 1)
    (tmp_path / "a.bib").write_text(SLIP.replace("{slip", "{k"))
    assert "Not compared: year." in citeprobe("check", "--offline", "--format", name, "open.bib").out
    report = citeprobe("check", "--offline", "--format", name, "a.bib").out
    assert "slip" in report and "the starter list" in report


def test_fix_lists_each_change_with_its_source(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text(ERROR)
    listed = citeprobe("check", "--offline", "--fix", "a.bib").err
    assert listed.startswith("a.bib:1  error  year  from the starter list\n    was: 1991\n    now: 2001\n")


def test_an_accepted_finding_stays_quiet_when_less_is_found_wrong(check, add_records):
    entry = "@inproceedings{k, title={Counting Herons from a Moving Train}, author={Ada Marlowe}, booktitle={ICML}, year=2016}"
    row = {"title": "Counting Herons from a Moving Train", "authors": ["Ada Marlowe"], "venue": "ICLR", "year": 2019}
    add_records([row])
    assert wrong_fields(check(entry, "a.bib", "--accept", "k").references[0]) == ["venue", "year"]
    add_records([row | {"venue": "ICML"}])
    result = check(entry, "a.bib")
    assert (wrong_fields(result.references[0]), result.code) == (["year"], 0)
