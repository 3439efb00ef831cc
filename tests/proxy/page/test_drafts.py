import csv
import io
import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.helpers.browser import INVENTED, MARKUP, PHONE, assert_accessible, assert_fits_a_phone
from tests.helpers.commands import eventually
from tests.helpers.drafts import ERROR, FABRICATED, OPEN_YEAR, SLIP
from tests.helpers.paths import ROOT

EXAMPLES = ROOT / "examples"
NOT_FOUND = f"@inproceedings{{gone, title={{{INVENTED}}}, author={{Bo Fenn}}, booktitle={{ICML}}, year=2021}}\n"
RIGHT = "@article{right%d, title={Random Forests}, author={Leo Breiman}, journal={Machine Learning}, year=2001}\n"
UNKNOWN = "@book{sand%d, title={Sand Kings %d}, author={Ann Roe}}\n"


def paste(page, text):
    page.locator("#draft-text").fill(text)
    page.get_by_role("button", name="Check", exact=True).click()


def add(page, name, content):
    page.locator("#files").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return download.value.path().read_bytes()


@pytest.mark.parametrize(
    "options", [{"color_scheme": "dark"}, {"color_scheme": "light", **PHONE}], ids=["desk", "phone"]
)
def test_many_entries_are_folded_filtered_and_searched(visit, relaying, options):
    page = visit(relaying, "#draft", **options)
    paste(page, "".join([*(RIGHT % number for number in range(30)), OPEN_YEAR % 1, SLIP, ERROR, FABRICATED, NOT_FOUND]))
    expect(page.locator("#summary")).to_have_text("Checked 35 of 35 references.")
    states = page.locator(".entry .state")
    expect(states).to_have_text(
        ["Not found (fabricated)", "Mismatch (fabricated)", "Mismatch (error)", "Mismatch (slip)", "Notice"]
    )
    expect(page.locator(".group h3")).to_contain_text(["1 verified, but not compared: year", "30 verified"])
    expect(page.locator("#filters .state")).to_contain_text(["1 verified in part", "30 verified"])
    assert_accessible(page)
    if "is_mobile" in options:
        assert_fits_a_phone(page)
    page.get_by_role("button", name="3 mismatch").press("Enter")
    page.get_by_role("button", name="2 fabricated").press("Space")
    expect(page.locator(".entry .title")).to_have_text(["Herons of the Moon"])
    page.get_by_role("button", name="Show all").click()
    page.get_by_role("searchbox").fill("BRÉIMAN right")
    expect(states).to_have_count(25)
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator(".entry").nth(25)).to_be_focused()
    expect(states).to_have_count(30)


def test_changes_are_taken_one_by_one_into_the_files_own_bytes(visit, relaying):
    page = visit(relaying, "#draft")
    text = f"% Müller 🙂\n{ERROR}{SLIP}{NOT_FOUND}% The end\n".replace("\n", "\r\n")
    add(page, 'a:"refs".bib', text.encode("utf-16"))
    expect(page.locator(".counts")).to_have_text("2 of 2 corrections taken")
    expect(page.locator(".entry", has_text="1991")).to_contain_text(
        re.compile("Record, from the starter list.*1991.*2001")
    )
    page.get_by_role("checkbox", name="Schmidhuber").uncheck()
    assert downloaded(page, "corrected.bib") == text.replace("1991", "2001").encode("utf-16")
    page.get_by_role("button", name="Leave all").click()
    expect(page.get_by_role("button", name="corrected.bib")).to_be_disabled()
    page.get_by_role("radio", name="Moonlight").check()
    page.get_by_role("radio", name="Wading Robots").check()
    expect(page.locator("fieldset .edit")).to_contain_text(re.compile("Bo Fenn.*Prado"))
    before, _, rest = downloaded(page, "corrected.bib").decode("utf-16").partition("@inproceedings{gone,")
    assert before == text.partition("@inproceedings")[0]
    assert re.fullmatch(r"(?s)[^@]*Prado, Zoë[^@]*}\r\n% The end\r\n", rest)


def test_choices_outlast_a_new_check_and_results_follow_the_input(visit, relaying):
    page = visit(relaying, "#draft")
    paste(page, ERROR + SLIP + NOT_FOUND)
    page.get_by_role("checkbox", name="1991").uncheck()
    page.get_by_role("radio", name="Moonlight").check()
    expect(page.locator("#outdated")).to_be_hidden()
    page.locator("#draft-text").fill(FABRICATED + ERROR + SLIP + NOT_FOUND)
    expect(page.locator("#outdated")).to_be_visible()
    add(page, "text", (RIGHT % 1).encode())
    expect(page.locator("#summary")).to_have_text("Checked 5 of 5 references.")
    expect(page.locator("#outdated")).to_be_hidden()
    page.get_by_role("button", name="Remove text").click()
    expect(page.locator("#summary")).to_have_text("Checked 4 of 4 references.")
    copy = downloaded(page, "references.corrected.bib").decode()
    assert copy.startswith(FABRICATED + ERROR) and "Schmidhuber" in copy and "Moonlight" in copy


def test_a_bib_is_added_to_a_tex_and_the_reports_are_downloaded(visit, relaying):
    page = visit(relaying, "#draft")
    page.locator("#files").set_input_files(EXAMPLES / "paper.tex")
    expect(page.locator(".entry.unreadable")).to_contain_text("references.bib")
    page.locator("#files").set_input_files(EXAMPLES / "references.bib")
    expect(page.locator("#chosen li")).to_contain_text(["paper.tex", "references.bib"])
    counts = ["4 mismatch", "1 problem", "2 verified"]
    expect(page.locator("#filters .state")).to_have_text(counts)
    assert len(list(csv.DictReader(io.StringIO(downloaded(page, "as CSV").decode("utf-8-sig"))))) == 7
    look = "() => ['.entry', '.entry .state'].map((part) => getComputedStyle(document.querySelector(part))).map((style) => [style.borderLeft, style.color, style.font])"
    report = page.context.new_page()
    report.set_content(downloaded(page, "as HTML").decode())
    assert report.evaluate(look) == page.evaluate(look)
    assert sorted(report.locator(".chip").all_inner_texts()) == sorted(counts)
    assert_accessible(report)


def test_a_dropped_folder_is_read_as_the_command_reads_it(visit, relaying, tmp_path):
    files = {
        "main.tex": r"\documentclass{article}\cite{error,slip}\bibliography{one/refs,two/refs}",
        "main.pdf": "%PDF, and typeset from main.tex",
        "one/refs.bib": ERROR,
        "two/refs.bib": SLIP,
        "package.json": "{}",
        "figure.png": "",
        ".git/old.bib": FABRICATED,
    }
    for name, text in files.items():
        (path := tmp_path / "thesis" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    page = visit(relaying)
    devtools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        data = {"items": [], "files": [str(tmp_path / "thesis")], "dragOperationsMask": 1}
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    expect(page.locator("#summary")).to_have_text("Checked 2 of 2 references.")
    expect(page.locator(".entry .head")).to_contain_text(["thesis/one/refs.bib", "thesis/two/refs.bib"])
    expect(page.locator("#filters .state")).to_have_text(["2 mismatch"])
    assert b"2001" in downloaded(page, "thesis-one-refs.corrected.bib")


def test_a_drafts_text_stays_text_and_an_unread_file_is_in_view(visit, relaying):
    page = visit(relaying, "#draft")
    paste(page, f"@book{{a, title={{Sand {MARKUP} Kings}}, author={{Ann Roe}}}}")
    expect(page.locator(".entry.unchecked")).to_contain_text("onerror=alert(1)")
    add(page, f"{MARKUP}.pdf", b"%PDF")
    expect(page.locator(".entry.unreadable")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    page.get_by_role("button", name="Clear").click()
    add(page, "refs.bib", "".join(UNKNOWN % (number, number) for number in range(11)).encode())
    add(page, "paper.txt", b"Nothing is cited here.")
    expect(page.locator("#summary")).to_have_text("Checked 0 of 11 references.")
    expect(page.locator("#entries")).to_contain_text("No references were found in it")
    page.get_by_role("button", name="Clear").click()
    paste(page, " ")
    expect(page.get_by_role("alert")).to_have_text("Paste some text, or add a file.")
    expect(page.locator("#results")).to_be_hidden()


def test_a_check_goes_on_after_the_key_shows_its_progress_and_is_cancelled(visit, stalled):
    page = visit(stalled, "#draft")
    expect(page.get_by_label("API key")).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)
    paste(page, "@online{site, title={A Page of Notes}, author={Ann Roe}, url={http://127.0.0.1:9}}\n" + NOT_FOUND)
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_have_text("The server refused that key.")
    page.keyboard.type("secret\n")
    expect(page.locator("#summary")).to_have_text("Looked up 1 of 2 references…")
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "1")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#summary")).to_have_text("Cancelled after 1 of 2 references. The rest were not checked.")
    expect(page.locator(".entry .title")).to_have_text(["A Page of Notes"])
    metrics, key = str(stalled.base_url.join("/metrics")), {"x-api-key": "secret"}
    eventually(lambda: 'in_progress{route="check"} 0' in httpx.get(metrics, headers=key).text)
