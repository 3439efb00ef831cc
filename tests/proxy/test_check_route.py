import csv
import io
import json

import httpx
import pytest

from tests.helpers.commands import serving
from tests.helpers.drafts import ERROR
from tests.helpers.paths import DATA
from tests.helpers.reports import wrong_fields

BIB = "@book{kuhn, title={The Structure of Scientific Revolutions}, author={Karl Popper}, year={1962}}"
TEX = "\\documentclass{article}\\begin{document}\\cite{kuhn}\\input{%s}\\bibliography{%s}\\end{document}"


@pytest.fixture(scope="module")
def post(upstream):
    with serving("--upstream", upstream.url) as client:
        yield lambda **options: httpx.post(f"{client.base_url}citations/check", timeout=60, **options)


def references(response):
    return [reference for file in response.json()["files"] for reference in file["references"]]


def test_text_and_uploads_give_what_the_command_gives(post, check):
    expected = check(BIB, "refs.bib")
    uploaded = post(files={"file": ("C:\\drafts\\refs.bib", b"\xef\xbb\xbf" + BIB.encode())})
    assert uploaded.json()["summary"] == expected.summary
    assert references(post(json={"text": BIB})) == expected.references
    assert list(map(wrong_fields, references(uploaded))) == [["authors"]]


def test_a_stream_has_the_total_each_entry_and_the_whole_report(post):
    text = BIB + "\n@article{rf, title={Random Forests}, author={Leo Breiman}}"
    *events, end = post(json={"text": text}, params={"stream": True}).text.strip().split("\n\n")
    total, *entries, last = (json.loads(event.removeprefix("data: ")) for event in events)
    whole = post(json={"text": text})
    assert (total, last, end) == ({"total": 2}, {"report": whole.json()}, "data: [DONE]")
    assert [entry["reference"] for entry in entries] == references(whole)
    assert [entry["group"] for entry in entries] == [None, "verified"]


def test_an_entrys_changes_come_with_it_in_a_stream(post):
    events = post(json={"text": ERROR}, params={"stream": True, "changes": True}).text.split("\n\n")
    entry, last = (json.loads(event.removeprefix("data: ")) for event in events[1:3])
    assert entry["changes"] == last["report"]["changes"] != []


def test_a_venue_is_one_change_with_what_depends_on_it(post):
    text = "@article{he, title={Deep Residual Learning for Image Recognition}, author={Kaiming He and others}, journal={ICML}, volume={3}, year=2012}"
    [file] = post(json={"text": text}, params={"changes": True}).json()["changes"]
    [change] = file["changes"]
    assert (change["fields"], [edit["name"] for edit in change["edits"]]) == (["venue", "year"], ["type", "field", "journal", "volume", "year"])  # fmt: skip


def test_the_csv_to_download_is_the_one_for_excel(post):
    text = "@article{a, title={Herons}, author={Ann Roe}, pages={1-12}}"
    downloads = post(json={"text": text}, params={"downloads": True}).json()["downloads"]
    [table] = (download["text"] for download in downloads if download["name"] == "report.csv")
    [row] = csv.DictReader(io.StringIO(table))
    assert (row["\ufeffpath"], row["detail_pages"]) == ("text", '="1-12"')


def test_a_folders_files_keep_their_places_and_cannot_leave_it(post):
    files = [("folder", (name, BIB)) for name in ("a/refs.bib", "/../b\\refs.bib", "a/.old/refs.bib", "a/refs.py")]
    assert [file["path"] for file in post(files=files).json()["files"]] == ["a/refs.bib", "b/refs.bib"]
    assert "nothing in the folder" in post(files=files[2:]).text


def test_a_pdf_has_pages(post):
    found = references(post(files={"file": ("paper.pdf", (DATA / "pdf/two-column-numeric.pdf").read_bytes())}))
    assert len(found) == len((DATA / "pdf/titles.txt").read_text().splitlines())
    assert all(reference["page"] for reference in found)


def test_a_tex_file_reads_the_other_uploads_and_never_the_servers_files(post, tmp_path):
    files = [("file", ("paper.tex", TEX % ("none", "refs"))), ("file", ("refs.bib", BIB))]
    assert len(references(post(files=files))) == 1
    (tmp_path / "refs.bib").write_text(BIB)
    (tmp_path / "part.tex").write_text(
        "\\begin{thebibliography}{9}\\bibitem{a} K. Popper. Private notes. 1962.\\end{thebibliography}"
    )
    response = post(files={"file": ("paper.tex", TEX % (tmp_path / "part", tmp_path / "refs"))})
    assert "Popper" not in response.text
    assert "refs" in response.text


@pytest.mark.parametrize(
    "options", [{"json": {}}, {"json": {"text": 3}}, {"content": b"\xff{"}, {"files": {"other": (None, "x")}}]
)
def test_a_request_without_a_draft_is_a_400(post, options):
    response = post(**options)
    assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")


def test_the_size_limit_holds_for_a_body_without_a_declared_length(post):
    assert post(content=(b" " * 1_000_000 for _ in range(51))).status_code == 413


def test_an_unreadable_file_is_a_problem_that_names_it(post):
    [file] = post(files={"file": ("paper.pdf", b"not a PDF")}).json()["files"]
    assert (file["path"], file["references"], len(file["problems"])) == ("paper.pdf", [], 1)
