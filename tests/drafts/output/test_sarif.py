"""What GitHub's code scanning requires of a SARIF file."""

import json
from pathlib import Path

import docx
import pytest

from guard.evidence.records import STARTER, read_records
from tests.helpers.drafts import ERROR, FABRICATED, SLIP
from tests.helpers.paths import DATA

UNKNOWN = "@article{unknown, title={Herons of the Moon}, author={Ada Marlowe}, year=2020}\n"
BROKEN = "@article{broken, title={Herons} year=2020}\n"
WRONG_LINES = [
    "Leo Breiman. Random forests. Machine Learning, 45(1):5–32, 1991.",
    "Sepp Hochreiter and Jürgen Schmidhuber. Long short-term memory. Neural Computation, 9(8):1735–1780, 1987.",
]


@pytest.fixture
def sarif(citeprobe):
    def call(*paths):
        [run] = json.loads(citeprobe("check", "--offline", "--format", "sarif", *paths).out)["runs"]
        return run

    return call


def places(run):
    locations = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    return [(location["artifactLocation"]["uri"], location["region"]["startLine"]) for location in locations]


def fingerprints(run):
    return [result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]]


def test_each_finding_is_a_result_at_its_line_under_a_described_rule(sarif, draft):
    run = sarif("refs.bib")
    assert places(run) == [("refs.bib", 3), ("refs.bib", 7)]
    assert "The record's year: 2001." in run["results"][0]["message"]["text"]
    rules = run["tool"]["driver"]["rules"]
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in rules}
    for rule in rules:
        assert all(0 < len(rule[part]["text"]) <= 1024 for part in ("shortDescription", "fullDescription", "help"))


def test_results_without_a_line_have_a_region_and_fingerprints_that_differ(sarif, add_records):
    titles = (DATA / "pdf/titles.txt").read_text().splitlines()[:2]
    add_records(work.model_dump() | {"retracted": True} for work in read_records(STARTER) if work.title in titles)
    Path("paper.pdf").write_bytes((DATA / "pdf/one-column-numeric.pdf").read_bytes())
    document = docx.Document()
    for number, line in enumerate(WRONG_LINES, start=1):
        document.add_paragraph(f"[{number}] {line}")
    document.save("paper.docx")
    run = sarif("paper.pdf", "paper.docx", "missing.bib")
    assert places(run) == [("paper.pdf", 1), ("paper.pdf", 1), ("paper.docx", 1), ("paper.docx", 2), ("missing.bib", 1)]
    assert run["results"][0]["message"]["text"].startswith("Page ")
    assert len(set(fingerprints(run))) == len(run["results"])
    for result in run["results"]:
        region = result["locations"][0]["physicalLocation"]["region"]
        assert region.keys() == {"startLine", "startColumn", "endLine", "endColumn"}


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.bib", SLIP + ERROR + BROKEN, "\n\n" + BROKEN + UNKNOWN + ERROR.replace(", ", ",\n  ") + SLIP),
        ("a.md", "1. {}\n2. {}".format(*WRONG_LINES), "References\n\n1. {1}\n2. {0}".format(*WRONG_LINES)),
        ("a.json", "[{", "\n\n[{"),
    ],
)
def test_fingerprints_stay_when_lines_move(sarif, name, before, after):
    Path(name).write_text(before)
    first = fingerprints(sarif(name))
    Path(name).write_text(after)
    assert first and sorted(fingerprints(sarif(name))) == sorted(first)


def test_a_fingerprint_belongs_to_one_finding(sarif):
    Path("a.bib").write_text(ERROR + ERROR.replace("{error", "{twin") + FABRICATED)
    Path("b.bib").write_text(ERROR)
    before = fingerprints(sarif("a.bib", "b.bib"))
    # The twin also gets a notice.
    assert len(set(before)) == 5
    Path("a.bib").write_text(FABRICATED + SLIP)
    kept, new = fingerprints(sarif("a.bib"))
    assert (kept, new in before) == (before[2], False)


def test_a_file_has_one_uri_from_the_working_folder_however_it_is_named(sarif, tmp_path):
    Path("my paper").mkdir()
    Path("my paper/a#1.bib").write_text(ERROR)
    Path("link.bib").symlink_to("my paper/a#1.bib")
    runs = [sarif(path) for path in (tmp_path / "my paper/a#1.bib", "my paper/../my paper", "link.bib")]
    assert [places(run) for run in runs] == [[("my%20paper/a%231.bib", 1)]] * 3


def test_an_unchecked_entry_is_counted_and_is_no_alert(sarif):
    Path("a.bib").write_text(UNKNOWN + ERROR)
    run = sarif("a.bib")
    assert places(run) == [("a.bib", 2)]
    count, entry = (note["message"]["text"] for note in run["invocations"][0]["toolExecutionNotifications"])
    assert count == "1 of 2 references could not be checked."
    assert entry.startswith("unknown: “Herons of the Moon”: No record has it.")
