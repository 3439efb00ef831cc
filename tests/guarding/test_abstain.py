"""`abstain`, on scripted replies whose risks are set line by line."""

import json

import pytest

from guard.engine.messages import Token
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, ScoredToken, Text
from guard.guarding.history import without_notes
from guard.packs.risk import Calibration, FieldRisk
from guard.references import FIELDS
from tests.helpers.guarding import guard_events

CALIBRATION = Calibration(weights={"probe": 1}, bias=0, threshold=0.5, abstain_threshold=0.9, calibrated=True)
PROBES = dict.fromkeys(FIELDS, FieldRisk(recalled=CALIBRATION, copied=CALIBRATION))
SURE, DOUBTFUL, RISKY = -5, 1, 5
REAL = '1. "Dune" by Frank Herbert (1965)\n'
INVENTED = '2. "Silt and Sorrow" by Ann Roe (1971) - A tale of a river.\n'
OBSCURE = '3. "Drainage Maps" by Bo Lund (1980)\n'


def reply_to(pieces, modes=("abstain",), **options):
    """Each piece is some text, and the probes' score on all of its characters."""
    events, start = [], 0
    for text, score in pieces:
        for character in text:
            events += Text(character, start), ScoredToken(Token(0, -1, start, start + 1), [score] * 5, start + 1)
            start += 1
    request = ReplyRequest(modes=modes, **options)
    return guard_events([*events, End("stop")], request, risk_source="probe", probes=PROBES)


def test_only_a_reference_that_is_both_unconfirmed_and_very_risky_is_left_out_and_counted():
    reply = reply_to([(REAL, RISKY), (INVENTED, RISKY), (OBSCURE, DOUBTFUL)])
    body, _, note = reply.text.partition("\n\n---\n")
    assert body == f"{REAL}2. [⚠ citeprobe: left out, since it is probably wrong]\n{OBSCURE}"
    assert [reference.abstained for reference in reply.references] == [False, True, False]
    assert reply.references[1].original == INVENTED[3:-1]
    assert ("1 of 3 references confirmed, 1 left out." in note, "Silt" in note) == (True, False)
    assert "“Drainage Maps”: could not be confirmed; title (73% risk)" in note
    title = reply.references[2].fields["title"]
    assert body[title.start : title.end] == "Drainage Maps"
    assert "Silt" not in without_notes(reply.text)


def test_without_notes_no_trace_is_left_and_with_flagged_ones_it_is_still_counted():
    pieces = [(REAL, SURE), (INVENTED, RISKY)]
    assert reply_to(pieces, notes=False).text.strip() == REAL.strip()
    assert "- 1 reference was left out" in reply_to(pieces, notes="flagged").text


def test_a_requests_threshold_decides_what_is_left_out():
    assert [reply_to([(OBSCURE, DOUBTFUL)], threshold=level).references[0].abstained for level in (0.7, 0.8)] == [True, False]  # fmt: skip


@pytest.mark.parametrize(
    ("modes", "score", "authors"),
    [(["abstain"], SURE, "Karl Popper"), (["abstain"], RISKY, ""), (["abstain", "repair"], RISKY, "Thomas S. Kuhn")],
)
def test_it_corrects_nothing_itself_and_leaves_in_what_repair_corrects(modes, score, authors):
    [reference] = reply_to([('1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n', score)], modes).references  # fmt: skip
    assert reference.fields["authors"].text == authors


def test_a_work_that_the_user_supplied_stays_however_risky():
    messages = [{"role": "user", "content": 'Format this: "Silt and Sorrow" by Ann Roe (1970)'}]
    assert "Silt and Sorrow" in reply_to([(INVENTED, RISKY)], messages=messages).text.partition("---")[0]


def test_json_stays_valid():
    first, second = ({"title": title, "author": "Ann Roe", "year": 1971} for title in ("Silt", "Drainage Maps"))
    reply = reply_to([("[" + json.dumps(first), RISKY), (f", {json.dumps(second)}]", SURE)], wants_json=True)
    assert json.loads(reply.text) == [second]
