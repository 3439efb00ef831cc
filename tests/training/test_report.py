"""A pack's report, and the table that compares packs."""

from collections import Counter

from tests.helpers.commands import run


def test_packs_are_compared_in_one_table():
    rows = run("citeprobe-train", "compare").stdout.splitlines()[2:]
    assert Counter(row.split(" | ")[0] for row in rows) == {"| SmolLM2-1.7B-Instruct": 3, "| SmolLM2-360M-Instruct": 3, "| The paper": 3}  # fmt: skip
