"""A pack's report, and the table that compares packs."""

from collections import Counter

import pytest

from guard.packs.pack import Pack
from guard.paths import shipped_models
from tests.helpers.commands import run
from training.report import write_report


def test_packs_are_compared_in_one_table():
    rows = run("citeprobe-train", "compare").stdout.splitlines()[2:]
    assert Counter(row.split(" | ")[0] for row in rows) == {"| SmolLM2-1.7B-Instruct": 3, "| SmolLM2-360M-Instruct": 3, "| The paper": 3}  # fmt: skip


@pytest.mark.parametrize("model", ["SmolLM2-360M-Instruct", "SmolLM2-1.7B-Instruct"])
def test_a_shipped_report_is_what_its_manifest_gives(tmp_path, model):
    pack = Pack.load(shipped_models() / model)
    write_report(tmp_path, pack.manifest)
    assert (tmp_path / "report.md").read_bytes() == (pack.directory / "report.md").read_bytes()
