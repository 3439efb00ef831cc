import json

import pytest

from guard.evidence.records import Record
from guard.evidence.verifier import Verifier
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Text
from tests.helpers.guarding import guard_events, guard_text

HALLMARKS = Record(title="The hallmarks of cancer", authors=("Douglas Hanahan", "Robert A. Weinberg"), venue="Cell", year=2000, volume="100", issue="1", pages="57-70", pmid="10647931")  # fmt: skip
VERIFIER = Verifier(None, None, [HALLMARKS])
LINE = "1. Hanahan D, Weinberg RA. The hallmarks of cancer. Cell. 2000;%s:%s. PMID: %s.\n"
INVENTED, RIGHT = LINE % ("412(9)", "9001–9020", "99999999"), LINE % ("100(1)", "57–70", "10647931")
MEMBERS = {"title": HALLMARKS.title, "authors": "Hanahan D, Weinberg RA", "journal": "Cell", "year": 2000}
TABLE = "| Title | Authors | Journal | Year | Pages |\n|-|-|-|-|-|\n| The hallmarks of cancer | Hanahan and Weinberg | Cell | 2000 | %s |\n"
BIBTEX = "@article{a, title={The hallmarks of cancer}, author={Hanahan, D. and Weinberg, R.}, journal={Cell}, year=2000, volume=%s, pages={%s}}"
ADAM = "1. [Adam: A Method for Stochastic Optimization](https://arxiv.org/abs/%s) – Kingma and Ba, 2015\n"


def test_the_note_and_the_guard_object_have_the_wrong_details():
    reply = guard_text(INVENTED, VERIFIER)
    [reference] = reply.references
    assert (reference.verdict, reference.severity) == ("mismatch", "error")
    assert {name: (INVENTED[one.start : one.end], one.status, one.expected) for name, one in reference.details.items()} == {
        "volume": ("412", "wrong", "100"),
        "issue": ("9", "wrong", "1"),
        "pages": ("9001–9020", "wrong", "57-70"),
        "pmid": ("99999999", "wrong", "10647931"),
    }  # fmt: skip
    assert "volume should be 100; issue should be 1; pages should be 57-70; PMID should be 10647931." in reply.note


def test_the_note_says_what_no_record_has():
    reply = guard_text("1. Leo Breiman. Random forests. Machine Learning, 45(1):5–32, 2001.\n")
    assert reply.note.endswith("the reference is confirmed. Not compared: the volume, issue, pages.")


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        (INVENTED, RIGHT),
        (TABLE % "157-170", TABLE % "57-70"),
        (BIBTEX % ("412", "157--170"), BIBTEX % ("100", "57--70")),
        (json.dumps(MEMBERS | {"volume": 412, "pages": "157"}), json.dumps(MEMBERS | {"volume": 100, "pages": "57"})),
        (json.dumps({"bibtex": BIBTEX % ("412", "157--170")}), json.dumps({"bibtex": BIBTEX % ("100", "57--70")})),
        (ADAM % "1409.1556v2", ADAM % "1412.6980"),
    ],
)
def test_repair_mends_details_in_the_style_that_they_have(written, mended):
    reply = guard_text(written, VERIFIER, modes=["repair"])
    assert reply.body == mended
    for detail in reply.references[0].details.values():
        assert reply.body[detail.start : detail.end] == detail.text
        assert (detail.original is not None) == (detail.status == "wrong")


def test_a_first_page_is_not_written_as_an_articles_number():
    text = "1. Hanahan, D., & Weinberg, R. A. (2000). The hallmarks of cancer. Cell, 412(9), Article 9001.\n"
    assert guard_text(text, VERIFIER, modes=["repair"], notes=False).body.startswith(text.strip())


def test_a_number_that_the_token_limit_cut_is_not_accused():
    events = [Text(RIGHT[:-5]), End("length", is_cut_short=True)]
    reply = guard_events(events, ReplyRequest(modes=["repair"]), VERIFIER)
    assert (reply.references[0].verdict, reply.references[0].details["pmid"].text) == ("verified", "10647")


def test_a_faithful_copy_is_not_accused_and_a_miscopy_is_restored():
    copy = guard_text(INVENTED, VERIFIER, prompt=f"Sources:\n{INVENTED}", modes=["repair"], notes=False)
    assert (copy.body, copy.references[0].severity) == (INVENTED, None)
    miscopy = guard_text(RIGHT.replace("57–70", "157–170"), prompt=f"Sources:\n{RIGHT}", modes=["repair"])
    assert miscopy.body == RIGHT
    assert miscopy.references[0].reason == "It differs from the source in the conversation in its pages."


@pytest.mark.parametrize("mode", ["flag", "repair"])
def test_a_work_that_is_listed_twice(mode):
    again = '2. "The Hallmarks of Cancer" by Douglas Hanahan and Robert Weinberg, Cell, 2000'
    reply = guard_text(f"{INVENTED}{again}\n", VERIFIER, modes=[mode])
    [problem] = reply.problems
    assert (problem.kind, problem.labels, reply.body[problem.start : problem.end]) == ("repeat", ["2", "1"], again)
    assert "- [2] repeats [1]." in reply.note
