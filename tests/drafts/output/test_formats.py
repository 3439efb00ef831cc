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


def test_the_html_report_counts_what_was_verified_only_in_part(citeprobe, tmp_path):
    (tmp_path / "a.bib").write_text(OPEN_YEAR % 1)
    page = citeprobe("check", "--offline", "--format", "html", "a.bib").out
    assert "Checked 1 of 1 reference." in page and ">1 verified in part<" in page


def test_excel_is_kept_from_changing_values_and_plain_csv_has_them_bare(citeprobe, tmp_path):
    entry = "@article{March1991, title={=Herons}, author={Ann Roe}, year=2001, pages={1-12}, isbn={9780306406157}}"
    (tmp_path / "a.bib").write_text(entry)
    excel, plain = (citeprobe("check", "--offline", "--format", name, "a.bib").out for name in ("excel", "csv"))
    rows = [next(csv.DictReader(io.StringIO(table))) for table in (excel, plain)]
    assert (excel[:5], plain[:4]) == ("\ufeffpath", "path")
    assert [[row[name] for name in ("label", "title", "year", "detail_pages", "detail_isbn")] for row in rows] == [
        ['="March1991"', "'=Herons", "2001", '="1-12"', '="9780306406157"'],
        ["March1991", "'=Herons", "2001", "1-12", "9780306406157"],
    ]


@pytest.mark.parametrize("name", ["text", *FORMATS])
def test_every_format_says_what_was_not_compared_and_a_findings_severity_and_source(citeprobe, tmp_path, name):
    (tmp_path / "open.bib").write_text(OPEN_YEAR % 1)
    (tmp_path / "a.bib").write_text(SLIP.replace("{slip", "{k"))
    assert "Not compared: year." in citeprobe("check", "--offline", "--format", name, "open.bib").out
    report = citeprobe("check", "--offline", "--format", name, "a.bib").out
    assert "slip" in report and "the starter list" in report
