"""The web page in headless Chromium, against the real server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from guard.engine.settings import SMALL_MODEL
from tests.helpers.commands import serving
from tests.helpers.paths import ROOT

EXAMPLES = ROOT / "examples"
MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a server's page. Nothing may come from elsewhere, and no script may fail."""
    faults, contexts = [], []

    def visit(client, **options):
        contexts.append(context := browser.new_context(**options))
        page, url = context.new_page(), str(client.base_url.join("/"))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((url, "blob:")) or faults.append(request.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def relaying(upstream):
    with serving("--upstream", upstream.url) as client:
        yield client


def say(page, upstream, script):
    upstream.script = script
    expect(page.get_by_label("Model")).to_have_value("parrot")
    page.get_by_label("Ask for references").fill("Recommend some books.")
    page.keyboard.press("Enter")


def test_fields_settle_to_their_verdicts_and_open_by_keyboard(visit, relaying, upstream):
    page = visit(relaying)
    first = f'🙂 {MARKUP}\n\n1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n2. "Sand Kings'
    say(page, upstream, [first, '" by Ann Roe (1970), which is a long book about deserts', "WAIT", ".\n"])
    fields = page.locator(".reply .field")
    expect(fields).to_contain_text(["The Structure of Scientific Revolutions", "Karl Popper", "1962"])
    fields.first.focus()
    upstream.resume.set()
    expect(page.locator(".reply [role=status]")).to_contain_text("2 read, 1 flagged")
    expect(fields).to_contain_text(["Revolutions✓", "Karl Popper✗", "1962✓", "Sand Kings?", "Ann Roe?", "1970?"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".detail")).to_contain_text("The record has Thomas S. Kuhn")
    expect(page.locator(".detail a")).to_have_count(1)
    assert MARKUP in page.locator(".text").inner_text()
    assert "citeprobe:" not in page.locator(".text").inner_text()
    assert page.locator("img").count() == 0


def test_a_prompt_is_compared_with_and_without_repair_and_a_failure_is_shown(visit, relaying, upstream):
    page = visit(relaying)
    page.get_by_label("Repair").check()
    page.get_by_label("Compare").check()
    expect(page.get_by_label("Steer")).to_be_disabled()
    say(page, upstream, ['1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n'])
    expect(page.locator(".text")).to_contain_text(["Karl Popper✗", "Thomas S. Kuhn✎"])
    expect(page.locator(".reply [role=status]").last).to_contain_text("1 corrected")
    assert len({request["body"]["seed"] for request in upstream.requests[-2:]}) == 1
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    say(page, upstream, ["Well", "FAIL"])
    expect(page.locator(".failure")).to_have_text(["Out of memory"] * 2)
    assert "Thomas S. Kuhn" in upstream.requests[-1]["body"]["messages"][1]["content"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_draft_is_listed_worst_first_on_a_narrow_screen_with_its_downloads(visit, relaying, scheme):
    page = visit(relaying, viewport={"width": 320, "height": 600}, color_scheme=scheme)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 320
    page.get_by_role("link", name="Check a draft").press("Enter")
    page.locator("#files").set_input_files([EXAMPLES / "paper.tex", EXAMPLES / "references.bib"])
    mismatches = ["✗ Mismatch (fabricated)"] + ["✗ Mismatch (error)"] * 3
    expect(page.locator(".entry .state")).to_have_text([*mismatches, "✗ Error", "✓ Verified", "✓ Verified"])
    expect(page.locator("tr", has_text="Welling, Max")).to_contain_text("Jimmy Ba")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 320
    assert page.evaluate("() => getComputedStyle(document.body).color").startswith(
        "rgb(28," if scheme == "light" else "rgb(230,"
    )
    for name, text in (
        ("references.corrected.bib", "Kingma, Diederik P. and Ba, Jimmy"),
        ("report.html", "4 mismatch"),
    ):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        assert text in download.value.path().read_text()


def test_pasted_and_dropped_text_stays_text_behind_a_key(visit, upstream):
    with serving("--upstream", upstream.url, "--api-key", "secret") as client:
        page = visit(client)
        expect(page.get_by_role("alert")).to_have_text("The API key is missing or wrong.")
        page.keyboard.type("secret\n")
        page.get_by_role("link", name="Check a draft").click()
        page.locator("#draft-text").fill(f"@book{{a, title={{Sand {MARKUP} Kings}}, author={{Ann Roe}}}}")
        page.get_by_role("button", name="Check").click()
        expect(page.locator(".entry")).to_contain_text("onerror=alert(1)")
        page.locator("#draft-text").fill(f"References\n\n[1] Ann Roe {MARKUP}\n[2] Leo Breiman. Random forests. 2001.")
        page.get_by_role("button", name="Check").click()
        expect(page.locator(".entry.unchecked")).to_contain_text("Ann Roe")
        drop = "name => { const transfer = new DataTransfer(); transfer.items.add(new File(['%PDF'], name)); return transfer }"
        page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(drop, f"{MARKUP}.pdf")})
        expect(page.locator(".entry.unreadable")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0


def test_the_real_model_lights_fields_by_risk_with_and_without_steering(visit, smollm):
    with serving("--model", SMALL_MODEL) as client:
        page = visit(client)
        # The page draws a seed.
        page.evaluate("() => { Math.random = () => 0 }")
        page.get_by_label("Steer").check()
        page.get_by_label("Compare").check()
        page.get_by_label("Ask for references").fill('Cite "Drainage Maps of Small Islands". Answer with the lines Title:, Author: and Year:.')  # fmt: skip
        page.keyboard.press("Enter")
        expect(page.locator(".reply [role=status]")).to_contain_text(["flagged", "Steered"])
        page.locator(".reply .field.risky").first.click()
        expect(page.locator(".detail").first).to_contain_text("is risky. Risk")
