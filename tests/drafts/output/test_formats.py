import csv
import io

import pytest

from guard.drafts.output.formats import FORMATS
from tests.helpers.drafts import OPEN_YEAR, SLIP

HOSTILE = "@article{+cmd, title={=1+1 <script>[red]\x1b[2J}, author={Doe, John}, year=2020}"


def test_a_drafts_text_stays_text(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text(HOSTILE)
    text, table, page = (
        citeprobe("check", "--offline", "--format", name, "a.bib").out for name in ("text", "csv", "html")
    )
    [row] = csv.DictReader(io.StringIO(table))
    assert (row["label"], row["title"][:5], row["authors_status"]) == ("'+cmd", "'=1+1", "wrong")
    assert "<script>[red] [2J" in text
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize("name", ["text", *FORMATS])
def test_every_format_says_what_was_not_compared_and_a_findings_severity_and_source(citeprobe, tmp_path, name):
    (tmp_path / "open.bib").write_text(OPEN_YEAR % 1)
    (tmp_path / "a.bib").write_text(SLIP.replace("{slip", "{k"))
    assert "Not compared: year." in citeprobe("check", "--offline", "--format", name, "open.bib").out
    report = citeprobe("check", "--offline", "--format", name, "a.bib").out
    assert "slip" in report and "the starter list" in report
