"""Faults in reading and fixing drafts, one case for each. The cases are model-written and model-labelled."""

import json

import pytest

from tests.helpers.paths import DATA
from tests.helpers.reports import wrong_fields

CASES = {case["id"]: case for case in map(json.loads, (DATA / "more-cases.jsonl").read_text().splitlines())}
RECORDS = list(map(json.loads, (DATA / "more-catalog.jsonl").read_text().splitlines()))
NAMES = {"text": "draft.txt", "markdown": "draft.md", "bibtex": "draft.bib", "latex": "draft.tex"}
# In any other case, every reference is verified.
VERDICTS = {
    "fix-escapes": ["mismatch"],
    "fix-same-title": ["unchecked", "verified"],
    "fix-sibling-paper": ["verified", "unchecked"],
}
# A Word file and another encoding are tested with their readers.
PLAIN_CASES = [name for name, case in CASES.items() if case["format"] in NAMES and "encoding" not in case["expect"]]


@pytest.mark.parametrize("name", PLAIN_CASES)
def test_case(name, check, add_records, tmp_path):
    case, expect = CASES[name], CASES[name]["expect"]
    add_records(RECORDS)
    result = check(case["input"], NAMES[case["format"]])
    assert result.verdicts == VERDICTS.get(name, ["verified"] * expect.get("count", 1))
    assert [field for reference in result.references for field in wrong_fields(reference)] == expect.get("flags", [])
    assert len(result.problems) == expect.get("problems", 0)
    assert check(None, NAMES[case["format"]], "--fix").code == (1 if result.problems else 0)
    fixed = (tmp_path / NAMES[case["format"]]).read_text()
    if isinstance(expect.get("fix"), list):
        assert [part for part in expect["fix"] if part not in fixed] == []
    else:
        assert fixed == case["input"]
