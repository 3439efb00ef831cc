import json
import re

import pytest
from playwright.sync_api import expect

from guard.evidence.finding import Finding
from guard.guarding.notes import LEFT_OUT
from guard.guarding.report import Guard, Risk, chat_reference
from guard.references import Reference, Written
from tests.helpers.browser import INVENTED, MARKUP, PHONE, assert_accessible, assert_fits_a_phone, copied_by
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
    hostile = f"{MARKUP} ![chart](http://127.0.0.1:9/a.png) [run](javascript:alert(1)) &amp; A~b~c"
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
    expect(text).to_contain_text(f"{MARKUP} Picture: chart run & A~b~c")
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


def test_a_detail_that_was_not_compared_shows_in_the_count(visit, relaying, upstream):
    reference = "1. Daniel Okonjo. Learning Tidal Clocks from Moonlight. In ICML, pages 90-99, 2021.\n"
    reply = answered(visit(relaying), upstream, reference)
    expect(reply.locator(".standings summary")).to_have_text("1 reference: 1 verified in part")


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


def test_an_entry_that_is_withdrawn_from_code_leaves_a_mark_and_no_text(visit, relaying, upstream):
    page = visit(relaying)
    choose(page, "Repair")
    invented = json.dumps({"title": INVENTED, "authors": ["Bo Fenn"], "venue": "ICML", "year": 2021}, indent=1)
    real = json.dumps({"title": "Random Forests", "authors": ["Leo Breiman"], "year": 2001}, indent=1)
    entry = f"@inproceedings{{a, title={{{INVENTED}}}, author={{Bo Fenn}}, booktitle={{ICML}}, year=2021}}"
    rows = "title,authors,venue,year\nRandom Forests,Leo Breiman,Machine Learning,2001\n"
    for code, left in [
        (f"```bibtex\n{entry}\n```", ""),
        (f"[{invented},\n{real}]", f"[\n{real}]"),
        (f"```csv\n{rows}{INVENTED},Bo Fenn,ICML,2021\n```", rows),
    ]:
        reply = answered(page, upstream, f"🙂 Here:\n\n{code}\n\nThat is *all*.")
        expect(reply.locator("pre")).to_have_text(left)
        expect(reply.locator("em")).to_have_text("all")
        reply.locator("pre").get_by_role("button", name="Reference withdrawn").press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(INVENTED)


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
    expect(page.locator(".reply .warning")).to_contain_text("Stopped")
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
    expect(answered(page, upstream, "<think>Hmm.</think>")).to_contain_text("The model gave no answer.")


def test_ground_shows_the_works_that_were_offered(visit, relaying, upstream):
    page = visit(relaying)
    choose(page, "Ground")
    reply = answered(page, upstream, RIGHT.replace("2.", "1."), question="Name a paper on tidal clocks.")
    reply.get_by_text("2 real works offered").click()
    expect(reply.locator(".offered")).to_contain_text("Learning Tidal Clocks from Moonlight")
    expect(reply).to_contain_text("nobody has checked what the reply says")
    page.get_by_role("button", name="New chat").click()
    expect(answered(page, upstream, "Hello.", question="Hi")).to_contain_text("No real works were offered")


def test_a_local_models_risks_and_what_it_left_out_are_explained(visit, relaying, upstream):
    """The reply is made here from the server's own types, since a model takes as long as all the other tests."""
    content = f"Sand Kings\n\n{LEFT_OUT}"
    read = Reference(0, 10, {"title": Written("Sand Kings", 0, 10)})
    risks = {"title": Risk(0.87, calibrated=True, is_high=True, calls_for_abstaining=True)}
    risky = chat_reference(0, read, content, risks, Finding("unchecked", "No record has it."))
    left_out = risky.model_copy(update={"start": 12, "end": 12, "original": "Salt Queens", "abstained": True})
    steering = {"field_tokens": 5, "field_tokens_steered": 2}
    guard = Guard(mode=["abstain", "steer"], risk_source="probe", references=[risky, left_out], steering=steering)
    chunk = {"choices": [{"delta": {"content": content}, "finish_reason": "stop"}], "guard": guard.model_dump()}
    page = visit(relaying)
    page.route("**/completions", lambda route: route.fulfill(body=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"))
    expect(answered(page, upstream)).to_contain_text(re.compile("1 left out 1 risky.*Steered 2 of 5 tokens"))
    page.get_by_role("button", name="Sand Kings, risky, risk 87%").click()
    expect(page.get_by_role("dialog")).to_contain_text("risk of being wrong at 87%")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Reference left out").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("Salt Queens.*The model was unsure of the title"))
