import json
import re

import pytest
from playwright.sync_api import expect

from guard.engine.settings import SMALL_MODEL
from tests.helpers.browser import INVENTED, MARKUP, PHONE, assert_accessible, assert_fits_a_phone, copied_by
from tests.helpers.commands import serving
from tests.helpers.mock_upstream import Handler

KUHN = "The Structure of Scientific Revolutions"
WRONG = f'1. "{KUHN}" by Karl Popper (1962)\n'
RIGHT = '2. "Tidal Clocks for Wading Robots" by Ada Marlowe and Zoë Prado, ICML, 2021.\n'
NOT_FOUND = f'3. "{INVENTED}" by Bo Fenn, ICML, 2021.\n'
UNCHECKED = '4. "Sand Kings" by Ann Roe (1970)\n'
TABLE = "| Title | Authors | Year |\n|---|---|---|\n| *Random Forests* | Leo Breiman | 2001 |\n"


def ask(page, upstream, *script, question="Recommend some works."):
    upstream.script = script
    page.get_by_role("textbox", name="Ask for references").fill(question)
    page.keyboard.press("Enter")


def answered(page, upstream, *script, **options):
    turns = page.locator(".turn").count()
    ask(page, upstream, *script, **options)
    expect(page.locator(".turn")).to_have_count(turns + 1)
    expect(page.locator(".activity")).to_have_count(0)
    expect(page.locator("#send")).to_have_text("Send")
    return page.locator(".reply").last


def choose(page, *modes):
    page.get_by_role("button", name="Modes").click()
    for mode in modes:
        page.get_by_role("checkbox", name=mode).check()


def test_markdown_is_drawn_with_its_marks_and_stays_text(visit, relaying, upstream):
    page = visit(relaying)
    hostile = f"{MARKUP} ![chart](http://127.0.0.1:9/a.png) [run](javascript:alert(1)) &amp;"
    reference = f"1. [**{KUHN}**](http://127.0.0.1:9/kuhn) by Karl R\\. Popper (1962)"
    reply = answered(
        page,
        upstream,
        "<think>🙂 Hmm.</think>",
        f"### 📚 My answer\n\nHere are some works:\n\n{reference}\n\n{TABLE}\nYou may also try this: {hostile}",
    )
    pieces = [KUHN, "Karl R", ".", " Popper", "1962", "Random Forests", "Leo Breiman", "2001"]
    assert reply.locator(".text .field").all_text_contents() == pieces
    text = reply.locator(".text")
    assert (text.locator("[role=button]").count(), text.locator(".signed").count()) == (6, 6)
    expect(text.get_by_role("heading")).to_have_text("📚 My answer")
    expect(text.locator("td em")).to_have_text("Random Forests")
    expect(text).to_contain_text(f"{MARKUP} Picture: chart run &")
    assert [link.get_attribute("href")[-4:] for link in text.get_by_role("link").all()] == ["kuhn", ".png"]
    assert not re.search(r"[*#|]|citeprobe|Hmm", text.inner_text())
    expect(reply.get_by_text("Hmm.")).to_be_hidden()
    assert (page.locator("img").count(), upstream.requests[-1]["body"].keys()) == (0, {"messages", "model", "stream"})
    assert "> >" in answered(page, upstream, "> " * 5000 + "deep").inner_text()


def test_real_replies_have_each_mark_on_its_words(visit, relaying, shared):
    page, replies = visit(relaying), []
    for line in (shared / "data/replies/labelled.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        messages = [{"role": "user", "content": row["prompt"]}]
        reply = relaying.chat.completions.create(
            model="parrot", messages=messages, extra_body={"script": [row["text"]]}
        )
        replies.append([reply.choices[0].message.content, reply.guard["references"]])
    draw = """async (replies) => {
        const [{ markedAnswer }, { make }] = await Promise.all([import("/page/chat/marks.js"), import("/page/dom.js")]);
        return replies.map((reply) => [...make("div", {}, markedAnswer(...reply)).querySelectorAll(".field")].map((one) => [one.dataset.key, one.textContent]));
    }"""
    compared = [
        (field["text"], "".join(text for key, text in pieces if key == f"{index}-{name}"))
        for (_, references), pieces in zip(replies, page.evaluate(draw, replies), strict=True)
        for index, reference in enumerate(references)
        for name, field in reference["fields"].items()
    ]
    assert len(compared) > 300
    assert [pair for pair in compared if len({re.sub(r"[\W_]", "", text) for text in pair}) > 1] == []


def test_a_field_opens_in_place_by_keyboard_while_the_reply_goes_on(visit, relaying, upstream):
    page = visit(relaying)
    ask(page, upstream, WRONG, '2. "Sand Kings" by Ann Roe (1970), which is a long book about deserts', "WAIT", ".\n")
    page.get_by_role("button", name=f"Title: {KUHN}").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    panel, field = page.get_by_role("dialog"), page.get_by_role("button", name="Authors: Karl Popper")
    expect(panel).to_contain_text("The record has Thomas S. Kuhn")
    assert 0 < panel.bounding_box()["y"] - field.bounding_box()["y"] < 40
    page.keyboard.press("Tab")
    upstream.resume.set()
    expect(page.locator(".standings summary")).to_have_text("2 references: 1 mismatch 1 unchecked")
    expect(panel.get_by_role("link")).to_be_focused()
    page.keyboard.press("Escape")
    expect(panel).to_have_count(0)
    expect(field).to_be_focused()


def test_a_selection_and_the_buttons_copy_clean_text(visit, relaying, upstream):
    page = visit(relaying)
    entry = '@book{k,\n  title={Random Forests},\n  author={Leo Breiman},\n  note={J{\\"u}rgen},\n  year={2001}\n}'
    reply = answered(page, upstream, entry)
    expect(reply.locator(".text .field")).to_have_count(3)
    reply.locator(".text").select_text()
    assert page.evaluate("() => getSelection().toString()").strip() == entry
    choose(page, "Repair")
    answered(page, upstream, WRONG, RIGHT, UNCHECKED)
    assert (
        copied_by(page, "Copy reply") == f"{WRONG.replace('Karl Popper', 'Thomas S. Kuhn')}{RIGHT}{UNCHECKED}".strip()
    )
    assert copied_by(page, "2 confirmed references as Text").endswith(
        "(2021). Tidal Clocks for Wading Robots. ICML, 1-12.\n"
    )
    assert re.findall(r"@\w+", copied_by(page, "as BibTeX")) == ["@book", "@inproceedings"]
    page.evaluate("() => { window.clipboard = navigator.clipboard; delete Navigator.prototype.clipboard }")
    page.get_by_role("button", name="as RIS").last.click()
    expect(page.locator("#announcement")).to_contain_text("as RIS")
    assert "AU  - Kuhn, Thomas S." in page.evaluate("() => clipboard.readText()")


@pytest.mark.parametrize(
    "options", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}], ids=["desk", "phone"]
)
def test_what_repair_did_can_be_inspected_beside_the_plain_reply(visit, relaying, upstream, options):
    page = visit(relaying, **options)
    choose(page, "Repair", "Compare")
    expect(page.get_by_role("checkbox", name=re.compile("Abstain Unavailable: .* upstream"))).to_be_disabled()
    assert_accessible(page)
    reply, panel = (
        answered(page, upstream, WRONG, RIGHT, NOT_FOUND, UNCHECKED, f"\n{TABLE}"),
        page.get_by_role("dialog"),
    )
    assert len({request["body"]["seed"] for request in upstream.requests[-2:]}) == 1
    expect(page.locator(".standings summary")).to_have_text(
        ["5 references: 1 not found 1 mismatch 1 unchecked 2 verified", "5 references: 1 withdrawn 1 unchecked 1 corrected 2 verified"]
    )  # fmt: skip
    assert "citeprobe" not in reply.inner_text()
    reply.get_by_role("button", name="Thomas S. Kuhn, corrected").click()
    expect(panel).to_contain_text("The model wrote Karl Popper")
    expect(panel).not_to_contain_text("Mismatch")
    page.keyboard.press("Escape")
    reply.locator(".standings summary").click()
    reply.get_by_role("button", name="Reference withdrawn").click()
    expect(panel).to_contain_text(re.compile(f"{INVENTED}.*Nearest real works.*Tidal Clocks"))
    expect(panel).to_be_in_viewport(ratio=0.99)
    assert_accessible(page)
    if "is_mobile" in options:
        assert_fits_a_phone(page)


def test_a_stream_is_followed_stopped_and_kept_over_a_reload(visit, stalled, upstream):
    page = visit(stalled)
    page.get_by_label("API key").fill("secret")
    page.keyboard.press("Enter")
    ask(
        page,
        upstream,
        *["A line.\n\n"] * 60,
        UNCHECKED,
        "\nThat is all that I know of this subject, which is a large one.\n",
    )
    expect(page.get_by_role("button", name="Title: Sand Kings, being looked up")).to_be_in_viewport()
    page.mouse.wheel(0, -5000)
    expect(page.locator(".asked")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Stop")).to_be_in_viewport()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".warning")).to_contain_text("Stopped")
    page.reload()
    page.get_by_role("button", name="Title: Sand Kings, unchecked").click()
    expect(page.get_by_role("dialog")).to_contain_text("ended before this was looked up")
    page.keyboard.press("Escape")
    answered(page, upstream, "No.")
    assert "Sand Kings" in upstream.requests[-1]["body"]["messages"][1]["content"]
    page.get_by_role("button", name="New chat").click()
    page.get_by_role("button", name="Forget key").click()
    page.reload()
    expect(page.get_by_label("API key")).to_be_focused()
    assert page.evaluate("() => [sessionStorage.length, localStorage.length]") == [0, 0]


def test_a_late_upstream_is_found_and_an_unfinished_reply_says_so(visit, relaying, upstream, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Handler, "do_GET", lambda handler: handler.answer(401, {"error": {"message": "Not yet."}}))
        page = visit(relaying)
        expect(page.get_by_role("alert")).to_contain_text("Not yet.")
        expect(page.get_by_label("API key")).to_be_hidden()
        page.get_by_role("link", name="Check a draft").click()
        expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#model")).to_have_value("parrot")
    page.get_by_role("link", name="Chat").click()
    upstream.script = [{"reasoning_content": "Hmm."}, "Well", "FILTER"]
    page.get_by_role("button", name="classic books").click()
    expect(page.locator(".reply")).to_contain_text(re.compile("Thinking.*Well.*content filter"))
    expect(answered(page, upstream, "FAIL", question="Again?")).to_have_text("Out of memory")
    expect(page.locator("#prompt")).to_have_value("Again?")


def test_ground_shows_the_works_that_were_offered(visit, relaying, upstream):
    page = visit(relaying)
    choose(page, "Ground")
    reply = answered(page, upstream, RIGHT.replace("2.", "1."), question="Name a paper on tidal clocks.")
    reply.get_by_text("2 real works offered").click()
    expect(reply.locator(".offered")).to_contain_text("Learning Tidal Clocks from Moonlight")
    expect(reply).to_contain_text("nobody has checked what the reply says")


def test_a_real_models_risky_reference_is_marked_or_left_out(visit, smollm):
    with serving("--model", SMALL_MODEL, "--mode", "abstain") as client:
        page = visit(client)
        # The page draws a seed.
        page.evaluate("() => { Math.random = () => 0 }")
        choose(page, "Steer", "Compare")
        page.locator("#prompt").fill(
            "Cite one paper on drainage maps. Answer with the lines Title:, Author: and Year:."
        )
        page.keyboard.press("Enter")
        expect(page.locator(".reply").last).to_contain_text(re.compile("With abstain, steer.*Steered", re.DOTALL))
        page.locator(".field.risky").first.click()
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"risk of being wrong at \d\d%"))
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Reference left out").first.click()
        expect(page.get_by_role("dialog")).to_contain_text("The model was unsure")
