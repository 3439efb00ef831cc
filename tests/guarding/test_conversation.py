"""Replies that cite the sources which their conversation supplies."""

import json

import pytest

from guard.evidence.citation import Citation
from guard.evidence.conversation.supplied import Supplied
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Text
from guard.guarding.history import without_notes
from tests.helpers.guarding import guard_events, guard_text

LINK, DOI = "https://example.com/reports/q3", "10.5555/churn.q3"
WORK = {"title": "Q3 Churn Analysis", "author": "Ada Quill", "year": 2024, "url": LINK, "doi": DOI}
BODY = "In 2019, Bo Fenn found that churn was rising."
HIT = {"id": 1, "text": BODY, "metadata": WORK}
SHAPES = {
    "JSON": json.dumps({"results": [WORK | {"snippet": BODY}]}),
    "a data frame": json.dumps([WORK | {"year": 2024.0}]),
    "metadata": json.dumps([HIT], indent=2),
    "JSON in a string": json.dumps({"output": json.dumps(HIT)}),
    "attributes": f'<source id=1 title="Q3 Churn Analysis" author="Ada Quill" date="2024-10-02" url="{LINK}" doi="{DOI}">{BODY}</source>',
    "child tags": f"<doc>{''.join(f'<{key}>{value}</{key}>' for key, value in WORK.items())}<text>{BODY}</text></doc>",
    "keys": f"\ufeffAuthor: Ada Quill\r\nTITLE: Q3 Churn Analysis\r\nDate: 2 Oct 2024\r\nURL: {LINK}\r\nDOI: {DOI}\r\n{BODY}",
    "Python": repr([HIT]),
    "APA": f"Quill, A. (2024). Q3 churn analysis. {LINK} doi:{DOI}",
    "BibTeX": f"@techreport{{q, title={{Q3 Churn Analysis}}, author={{Quill, Ada}}, year=2024, url={{{LINK}}}, doi={{{DOI}}}}}",
    "RIS": f"TY  - RPRT\nAU  - Quill, Ada\nTI  - Q3 Churn Analysis\nPY  - 2024\nUR  - {LINK}\nDO  - {DOI}\nER  -",
    "table": f"| Title | Author | Year | DOI | Link |\n|---|---|---|---|---|\n| Q3 Churn Analysis | Ada Quill | 2024 | {DOI} | {LINK} |",
    "search result": f"1. Q3 Churn Analysis\n   {LINK}\n   By Ada Quill · Oct 2, 2024 · {DOI}\n   {BODY}",
}  # fmt: skip
APA = f"Quill, A. (2024). *Q3 churn analysis*. {LINK} doi:{DOI}"
COPIES = [
    APA,
    'Churn rose, as "Q3 Churn Analysis" (Quill, 2024) shows.',
    "According to the Q3 Churn Analysis (Quill, 2024), churn rose.",
    f"Churn rose, as Ada Quill's [Q3 Churn Analysis]({LINK}) (October 2024) shows.",
    f'Quill (2024) says so in "Q3 Churn Analysis" (https://doi.org/{DOI}).',
    f"Churn rose.\n\nSource: Q3 Churn Analysis, by Ada Quill, 2024, {LINK}",
    "No. Quill (2024) blames the new prices in *Q3 Churn Analysis*.",
    "Save Quill's *Q3 Churn Analysis* (2024) for later.",
    '"Q3 Churn Analysis," a 2024 memo by Ada Quill, blames prices.',
    "| Document | Author | Date |\n|---|---|---|\n| Q3 Churn Analysis | A. Quill | Oct 2024 |",
    json.dumps(WORK),
    f"```bibtex\n{SHAPES['BibTeX']}\n```",
]
MISCOPIES = [
    ("Quill", "Fenn"),
    ("Quill", "Quills"),
    ("2024", "2019"),
    ("churn.q3", "churn.q4"),
    ("reports/q3", "files/7"),
]


def assert_restored(copy, right, wrong, **options):
    planted = copy.replace(right, wrong)
    flagged, repaired = guard_text(planted, **options), guard_text(planted, modes=["repair"], **options)
    assert (flagged.verdicts, "should be" in flagged.note, repaired.body) == (["mismatch"], True, copy)
    for value in repaired.references[0].values.values():
        assert repaired.body[value.start : value.end] == value.text


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_source_confirms_a_copy_and_restores_a_miscopy(shape):
    [reference] = guard_text(APA, prompt=SHAPES[shape], role="tool").references
    assert (reference.verdict, reference.record.source) == ("verified", "conversation")
    for right, wrong in MISCOPIES:
        assert_restored(APA, right, wrong, prompt=SHAPES[shape], role="tool")


@pytest.mark.parametrize("copy", COPIES)
def test_each_way_of_citing_is_confirmed_and_restored(copy):
    faithful = guard_text(copy, prompt=SHAPES["JSON"], modes=["repair"])
    assert (faithful.verdicts, faithful.body) == (["verified"], copy)
    for right, wrong in (pair for pair in MISCOPIES if pair[0] in copy):
        planted = copy.replace(right, wrong)
        assert guard_text(planted, prompt=SHAPES["JSON"]).verdicts == ["mismatch"]
        assert guard_text(planted, prompt=SHAPES["JSON"], modes=["repair"]).body == copy


def test_a_title_and_two_wrong_values_are_a_miscopy():
    prompt = 'Use "Q3 Churn Analysis" (Quill, 2024).'
    assert_restored('See "Q3 Churn Analysis" (Quill, 2024).', "Quill, 2024", "Fenn, 2019", prompt=prompt)


def test_the_note_says_that_the_source_is_the_conversation():
    assert guard_text(APA, prompt=APA).note == "✓ citeprobe: the reference matches its source in this conversation."


def test_the_models_own_turn_is_no_source():
    assert guard_text(APA, prompt=APA, role="assistant").verdicts == ["unchecked"]


@pytest.mark.parametrize(
    ("prompt", "verdict"),
    [
        ("Roe, A. (2019). Folding gradients for patient robots. ICML.", "verified"),
        ("we liked folding gradients for patient robots a lot", "unchecked"),
        ("Find papers on folding gradients for patient robots.", "not_found"),
    ],
)
def test_a_supplied_title_is_never_called_invented_but_a_topic_can_be(verifier, prompt, verdict):
    reply = guard_text(
        "Roe, A. (2019). Folding gradients for patient robots. ICML.", verifier, prompt, modes=["repair"]
    )
    assert (reply.verdicts, "Folding gradients" in reply.body) == ([verdict], verdict != "not_found")


@pytest.mark.parametrize("modes", [["flag"], ["repair"]])
def test_a_source_that_public_records_contradict_is_remarked_on_and_left(modes):
    cited = '1. "The Structure of Scientific Revolutions" by Karl Popper (1962)'
    reply = guard_text(cited, prompt=cited, modes=modes)
    [reference] = reply.references
    assert (reference.verdict, reference.severity, reference.fields["authors"].disputed) == (
        "unchecked",
        None,
        "Thomas S. Kuhn",
    )
    assert reply.text.startswith(cited)
    assert reply.text.count("public records have the authors “Thomas S. Kuhn”") == 1


def test_a_model_that_knows_better_than_its_source_is_left():
    right = '1. "The Structure of Scientific Revolutions" by Thomas Kuhn (1962)'
    reply = guard_text(right, prompt=right.replace("Thomas Kuhn", "Karl Popper"), modes=["repair"])
    assert (reply.verdicts, reply.body) == (["verified"], right)


def test_what_the_source_lacks_is_judged_by_public_records():
    right = '1. "The Structure of Scientific Revolutions" by Thomas Kuhn (1962)'
    prompt = 'When did "The Structure of Scientific Revolutions" by Thomas Kuhn appear?'
    assert guard_text(right.replace("1962", "1931"), prompt=prompt, role="user", modes=["repair"]).body == right


@pytest.mark.parametrize("request_", ["Fix the errors in my references:", "Are these real?"])
def test_a_source_that_the_user_doubts_neither_confirms_nor_restores(request_):
    for cited in (APA, APA.replace("2024", "2023")):
        reply = guard_text(cited, prompt=f"{request_}\n\n{APA}", role="user", modes=["repair"], notes=False)
        assert (reply.verdicts, reply.text) == (["unchecked"], cited)


@pytest.mark.parametrize(
    "cited",
    [
        '"Q3 Churn Analysis" (Quill et al., 2024)',
        '"Q3 Churn Analysis" (Quill, 2024)',
        '"Q3 Churn Analysis" by A. Quill and C. Ito (2023)',
        '"Q4 Churn Analysis" by Ada Quill (2025)',
        '"Beyond the Q3 Churn Analysis" by Bo Fenn (2025)',
        '"Q3 Churn Analysis" by Ada Quill and Cy Ito (2024) covers the rise of 2019.',
    ],
)
def test_short_credits_versions_and_other_works_are_not_accused(cited):
    versions = [WORK | {"author": ["Ada Quill", "Cy Ito"], "year": year} for year in (2023, 2024)]
    reply = guard_text(f"1. {cited}", prompt=json.dumps(versions), modes=["repair"], notes=False)
    assert (len(reply.verdicts), "mismatch" in reply.verdicts, reply.text) == (1, False, f"1. {cited}")


def test_an_organisation_is_restored_whole():
    prompt = json.dumps(WORK | {"author": "Office for Retention Studies"})
    reply = guard_text("Fenn, B. (2024). *Q3 churn analysis*.", prompt=prompt, modes=["repair"])
    assert reply.body.startswith("Office for Retention Studies")


def test_steps_that_cite_in_passing_are_no_list_of_references():
    step = f"Read the [Q3 Churn Analysis]({LINK}) first."
    assert not guard_text(f"1. {step}\n2. Deploy it everywhere.\n3. {step}", prompt=SHAPES["JSON"]).problems


def test_repeating_what_was_asked_about_needs_no_note():
    named = '"The Salt Road" by Petra Marlowe'
    reply = guard_text(f"Here is a summary of {named}:", prompt=f"Summarise the book {named}", role="user")
    assert (reply.verdicts, reply.note) == (["verified"], "")


@pytest.mark.parametrize(
    "sentence",
    [
        "According to the Q3 Churn Analysis, 2023 Q4 was the worst.",
        "The Q3 Churn Analysis, cited by Bo Fenn in 2025, shows it.",
        'Finish "Q3 Churn Analysis" by Monday Morning.',
        "Please read the Q3 Churn Analysis by March 2026.",
        "Acme's Q3 Churn Analysis shows it.",
        "Yesterday's Q3 Churn Analysis shows it.",
        "Bo Fenn appears in the Q3 Churn Analysis, which covers 2024.",
        "Europe declined in the Q3 Churn Analysis (2024).",
        "See the Q3 Churn Analysis (Executive Summary, 2024).",
        "See the Q3 Churn Analysis (accessed 2026).",
        "Both the survey and the Q3 Churn Analysis (Fenn, 2021; Quill, 2024) agree.",
        "Unlike Fenn (2021), the Q3 Churn Analysis blames prices.",
        'Fenn (2025) builds on "Q3 Churn Analysis".',
        "See the Q3 Churn Analysis (Quill, 2024). Dashboard: https://example.com/board",
        "Quill, A. (2024). *Q3 churn analysis*. Code: https://example.org/churn",
    ],
)
def test_what_only_stands_near_a_title_is_no_miscopy(sentence):
    reply = guard_text(sentence, prompt=SHAPES["JSON"], modes=["repair"], notes=False)
    assert (reply.text, "mismatch" in reply.verdicts) == (sentence, False)


@pytest.mark.parametrize(
    "prompt",
    [
        json.dumps({"title": "Q3 Churn Analysis", "owner": "Cy Ito", "modified": 2026, "text": "By Ada Quill, 2024"}),
        json.dumps({"title": "Q3 Churn Analysis", "created_by": "u_123", "due_date": "2026-01-01"}),
        json.dumps({"title": "Q3 Churn Analysis", "author": "aquill@example.com"}),
        json.dumps({"title": "Q3 Churn Analysis", "author": "Microsoft Office User"}),
        'Summarise "Q3 Churn Analysis", sent by Cy Ito, for my 2026 planning.',
        'I have "Q3 Churn Analysis" by Cy Ito (2019). Recommend other books.',
    ],
)
def test_a_source_restores_only_what_it_credits_the_cited_work_with(prompt):
    cited = "Quill, A. (2024). *Q3 churn analysis*."
    reply = guard_text(cited, prompt=prompt, role="user", modes=["repair"], notes=False)
    assert (reply.text, "mismatch" in reply.verdicts) == (cited, False)


@pytest.mark.parametrize(("request_", "year"), [("Sorry, it came out in 2025.", "2025"), ("Once more.", "2024")])
def test_a_value_that_the_user_gives_later_is_not_undone(request_, year):
    messages = [{"role": "tool", "content": SHAPES["JSON"]}, {"role": "user", "content": request_}]
    events = [Text(APA.replace("2024", "2025")), End("stop")]
    reply = guard_events(events, ReplyRequest(messages=messages, modes=["repair"], notes=False))
    assert reply.text == APA.replace("2024", year)


@pytest.mark.parametrize(
    ("prompt", "title", "is_private"),
    [
        ("Open osprey_budget_review.pdf", "The Osprey Budget Review: Third Quarter", True),
        ("We call it Project Osprey.", "Project Osprey: Costs and Risks", True),
        ("请总结猎鹰并购计划这份文件", "猎鹰并购计划", True),
        ("List papers on scaling laws.", "Scaling Laws: A Survey", False),
    ],
)
def test_a_title_that_is_built_on_the_users_words_is_private(prompt, title, is_private):
    private = Supplied([{"role": "user", "content": prompt}]).private_fields(Citation({"title": title}))
    assert ("title" in private) == is_private


def test_a_title_that_is_taken_for_a_venue_is_private():
    supplied = Supplied([{"role": "user", "content": "Format this: Churn at Acme, Sales Notes 19, 12 (2024)"}])
    assert "title" in supplied.private_fields(Citation({"venue": "Churn at Acme, Sales Notes"}))


@pytest.mark.parametrize("columns", [("title", "author", "url", "year"), ("url", "year", "author", "title")])
def test_a_link_in_csv_ends_with_its_cell(columns):
    rows = [columns, [str(WORK[column]) for column in columns]]
    table = "".join(f"{','.join(row)}\n" for row in rows)
    assert_restored(APA.partition(" doi:")[0], "reports/q3", "files/7", prompt=table)
    assert_restored(f"```csv\n{table}```", "reports/q3", "files/7", prompt=SHAPES["JSON"])


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("1. Lind, P. (2019). Folding herons with sparse tides. In Proceedings of ICML.\n", "no record has it"),
        ('1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n', "a record has Thomas S. Kuhn"),
    ],
)
@pytest.mark.parametrize("mode", ["flag", "repair"])
def test_a_work_that_an_unread_part_may_supply_is_neither_accused_nor_changed(verifier, text, remark, mode):
    text = f"It is known [7].\n\n{text}"
    assert guard_text(text, verifier).references[0].severity == "fabricated"
    reply = guard_text(text, verifier, modes=[mode], has_unread_parts=True)
    assert (reply.verdicts, reply.references[0].severity, reply.problems) == (["unchecked"], None, [])
    assert (without_notes(reply.text), remark in reply.text) == (text.strip(), True)
    assert "Part of this conversation could not be read" in reply.note


def test_a_real_works_wrong_value_is_corrected_beside_an_unread_part():
    text = "1. Vaswani, A., et al. (2012). Attention is all you need. In Proceedings of NeurIPS.\n"
    assert guard_text(text, modes=["repair"], has_unread_parts=True).body == text.replace("2012", "2017")


@pytest.mark.parametrize("more", ["/appendix", ".pdf", "?page=2"])
def test_a_link_to_a_page_under_the_sources_own_is_left(more):
    text = APA.replace(LINK, LINK + more)
    reply = guard_text(text, prompt=SHAPES["JSON"], modes=["repair"], notes=False)
    assert (reply.text, reply.verdicts) == (text, ["verified"])


@pytest.mark.parametrize(
    ("role", "content", "expected"),
    [
        ("user", "Title: Silt and Sorrow\nAuthors: Ann Roe\n\nCite this book.", True),
        ("user", "How do I cite 10.1000/silt?", True),
        ("tool", "Nothing was found.", True),
        ("user", 'Cite "Silt and Sorrow".', False),
        ("user", "Name a book by Robert Kirkman. Fill in: Title: Author: Year:", False),
        ("assistant", '"Silt and Sorrow" by Ann Roe (1971)', False),
    ],
)
def test_a_conversation_holds_sources_only_when_it_gives_something_to_copy(role, content, expected):
    assert Supplied([{"role": role, "content": content}]).has_sources == expected


@pytest.mark.parametrize(
    "form", ["- {} - {}, {}", "1. **{}** – {}, due by {}", "- {} ({}, {})", "{} | {} | {}", "- {} - {}, Sales Team, {}"]
)
@pytest.mark.parametrize("role", ["user", "tool"])
def test_a_task_can_be_given_to_someone_else_or_put_off(form, role):
    task = form.format("Update Onboarding Guide", "Maria Lopez", "March 3, 2025")
    changed = form.format("Update Onboarding Guide", "John Smith", "June 9, 2026")
    reply = guard_text(changed, prompt=f"Our tasks:\n{task}\n\nReplan.", role=role, modes=["repair"], notes=False)
    assert (reply.text, "mismatch" in reply.verdicts) == (changed, False)


ASKING = 'Have you read "Q3 Churn Analysis" by Ada Quill?'
HEADERS = "From: Bo Fenn <bo@example.com>\nDate: Mon, 3 Mar 2025 10:00\nSubject: Reading\n"


@pytest.mark.parametrize(
    "message",
    [
        HEADERS + ASKING,
        f'{HEADERS}"Q3 Churn Analysis" by Ada Quill',
        f"{HEADERS}\nTitle: Q3 Churn Analysis\nAuthor: Ada Quill",
        f"On 3 March 2025, Bo Fenn wrote:\n{ASKING}",
        f"[2025-03-03 10:00] Bo: {ASKING}",
        json.dumps({"date": "2025-03-03", "text": ASKING}),
        json.dumps({"from": "Bo Fenn", "date": "2025-03-03", "text": "Title: Q3 Churn Analysis\nAuthor: Ada Quill"}),
    ],
)
def test_a_messages_date_is_not_the_year_of_a_work_that_it_names(message):
    cited = "Quill, A. (2019). *Q3 churn analysis*."
    reply = guard_text(cited, prompt=message, modes=["repair"], notes=False)
    assert (reply.text, reply.references[0].fields["year"].status) == (cited, "unknown")


@pytest.mark.parametrize("form", ["Ada Quill, {} (2024).", "Quill, Ada (2024). {}.", "[1] {} - Ada Quill, 2024"])
def test_a_plain_line_that_cites_is_no_task(form):
    cited = "Quill, A. (2024). *Q3 churn analysis*."
    assert_restored(cited, "2024", "2019", prompt=form.format("Q3 Churn Analysis"))
