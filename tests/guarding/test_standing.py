"""What the note says of each reference, and what `repair` says in its place."""

import pytest

from guard.guarding.history import feedback
from guard.guarding.notes import WITHDRAWN
from tests.helpers.guarding import guard_text

KUHN = '"The Structure of Scientific Revolutions" by Thomas Kuhn (1962)'
WRONG = KUHN.replace("Thomas Kuhn", "Karl Popper")
UNKNOWN = '"Drainage Maps" by Ann Roe (1999)'
FAKE = "Roe, A. (2019). Folding gradients for patient robots. ICML."
SEARCH = "[Search](https://scholar.google.com/scholar?q=Drainage+Maps)"


def listed(*entries):
    return "".join(f"{number}. {entry}\n" for number, entry in enumerate(entries, 1))


def test_confirmed_references_get_one_line(verifier):
    text = listed(KUHN, '"Random Forests" by Leo Breiman (2001)')
    assert guard_text(text, verifier).note == "✓ citeprobe: both references are confirmed."
    assert guard_text(text, verifier, notes="flagged").text == text


def test_that_line_says_what_was_not_compared(verifier):
    note = guard_text("Marlowe, P. (2001). A year among herons. Field Notes.", verifier).note
    assert note == "✓ citeprobe: the reference is confirmed. Not compared: the venue."


def test_every_other_reference_is_named_with_a_search(verifier):
    head, wrong, unknown, fake = guard_text(listed(KUHN, WRONG, UNKNOWN, FAKE), verifier).note.splitlines()
    assert head == "⚠ citeprobe: 1 of 4 references confirmed."
    assert wrong.startswith("- [2] “The Structure of Scientific Revolutions”: authors should be Thomas S. Kuhn.")
    assert unknown == f"- [3] “Drainage Maps”: could not be confirmed. {SEARCH}"
    assert fake.startswith("- [4] “Folding gradients for patient robots”: not found, and probably invented. [Search](")


def test_flagged_notes_name_only_what_is_wrong(verifier):
    for modes in (["flag"], ["repair"]):
        reply = guard_text(listed(WRONG, UNKNOWN), verifier, notes="flagged", modes=modes)
        assert (len(reply.note.splitlines()), "citeprobe" in reply.body, "Drainage" in reply.note) == (2, False, False)


def test_the_lack_of_a_catalogue_is_given_as_a_cause(verifier):
    assert ["no catalogue" in guard_text(UNKNOWN, known).note for known in (None, verifier)] == [True, False]
    assert "no catalogue" not in guard_text(WRONG).note


@pytest.mark.parametrize(
    ("author", "is_said"), [("Petra Marlowe", True), ("P. Marlowe", True), ("Paul Marlowe", False)]
)
def test_a_well_known_authors_missing_title_is_said(verifier, author, is_said):
    reply = guard_text(f'1. "The Salt Road" by {author} (1999)', verifier)
    assert reply.verdicts == ["unchecked"]
    assert ("the sources have several works by Petra Marlowe, but none with this title" in reply.note) == is_said


def test_repair_marks_an_unconfirmed_reference_once(verifier):
    reply = guard_text(listed(KUHN, UNKNOWN), verifier, modes=["repair"])
    assert reply.body == listed(KUHN, f"{UNKNOWN} [⚠ citeprobe: unchecked]")
    assert reply.note.splitlines() == [
        "⚠ citeprobe: 1 of 2 references confirmed, 1 marked in the text.",
        f"- Search for: {SEARCH.replace('Search', '2')}.",
    ]


def test_what_repair_cannot_mark_is_in_the_note(verifier):
    reply = guard_text("```bibtex\n@book{r, title={Drainage Maps}, author={Ann Roe}}\n```", verifier, modes=["repair"])
    assert ("citeprobe" in reply.body, "“Drainage Maps”: could not be confirmed" in reply.note) == (False, True)


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("description", "following"),
    [
        ("\n   - It teaches robots to wait.\n   - It is widely cited.", f"\n2. {KUHN}"),
        ("\n\n   This one teaches robots to wait.", "\n\nI hope that these help."),
        ("\n\nThis paper teaches robots to wait.", "\n\nAlways fit a fuse."),
        (" This paper teaches robots to wait.", ""),
        ("\n   - It teaches robots to wait.", f"\n   - {KUHN}\n"),
    ],
)
def test_a_withdrawn_entry_takes_its_description_and_nothing_else(verifier, description, following, size):
    reply = guard_text(f"1. {FAKE}{description}{following}", verifier, size=size, modes=["repair"])
    assert reply.body == f"1. {WITHDRAWN}{following}"
    assert reply.references[0].original == FAKE + description
    assert (
        "The nearest real work is [Folding Laundry with Patient Robots (Bo Lund, 2015)](https://doi.org/" in reply.note
    )


def test_an_entry_that_could_not_be_read_is_named(verifier):
    reply = guard_text(f"References\n\n{listed(KUHN, 'the green one, second shelf', KUHN)}", verifier)
    assert [(problem.kind, problem.text) for problem in reply.problems] == [
        ("unread", "2. the green one, second shelf"),
        ("repeat", f"3. {KUHN}"),
    ]
    assert "could not be read" in reply.note


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    ("before", "description", "following"),
    [
        ("1. ", "\nIt teaches robots to wait.", f"\n2. {KUHN}"),
        ("1. ", "\n\nIt teaches robots.\n\n- It is cited.", f"\n\n2. {KUHN}"),
        ("1. ", "", f"\n\nThese are older:\n\n2. {KUHN}"),
        ("1. ", "", "\n\nAsk me for more.\n\nGood luck."),
        (f"1. {KUHN}\n2. ", "", "\n\nThe authors above are well known."),
        (f"1. {KUHN}\n2. ", "", "\n\n**Summary:** Start with Kuhn."),
        (f"1. {KUHN}\n   - It is a classic.\n2. ", "\n   - It is new.", "\n- Next, write to your tutor."),
        (f"### 1. {KUHN}\n\n### 2. ", "", "\n\nI hope that these help."),
        (f"1. {KUHN}\n\nThis book is a classic.\n\n2. ", "\n\nThis paper is new.", "\n\nGood luck."),
    ],
)
def test_the_lists_layout_shows_what_describes_an_entry(verifier, before, description, following, size):
    reply = guard_text(before + FAKE + description + following, verifier, size=size, modes=["repair"], notes="flagged")
    assert reply.body == before + WITHDRAWN + following


def test_a_withdrawal_takes_the_next_bullets_annotation_and_closes_bold_type(verifier):
    def repaired(text):
        return guard_text(text, verifier, modes=["repair"]).body

    assert repaired(f"1. Robots\n   - Citation: {FAKE}\n   - Annotation: It is new.") == f"1. Robots\n   - {WITHDRAWN}"
    assert repaired(f"**1. {FAKE}**") == f"**1. {WITHDRAWN}**"


@pytest.mark.parametrize("text", [f"- {KUHN}\n- {UNKNOWN}", f"{listed(KUHN)}\nNewer books:\n\n{listed(UNKNOWN)}"])
def test_a_search_is_named_by_its_title_where_no_number_would_tell(verifier, text):
    reply = guard_text(text, verifier, modes=["repair"])
    assert reply.note.endswith(f"- Search for: {SEARCH.replace('Search', 'Drainage Maps')}.")
    assert ("Drainage Maps" in feedback(reply.text), "Search" in feedback(reply.text)) == (True, False)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (KUHN.replace("The Structure", "Structure"), "title not confirmed, and a record has The Structure"),
        (f"- {FAKE}\n  It teaches.\n- {KUHN}", "not found]"),
    ],
)
def test_a_mark_says_each_thing_once_and_by_its_name(verifier, text, said):
    assert f"[⚠ citeprobe: {said}" in guard_text(text, verifier, modes=["repair"]).body
