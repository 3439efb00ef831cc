"""Pooling and notes, on scripted events whose right answers can be worked out by hand."""

import math
import re

import pytest

from guard.engine.messages import Token
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, ScoredToken, Text
from guard.guarding.history import MARK, without_notes
from guard.packs.risk import Calibration, FieldRisk
from guard.references import FIELDS
from tests.helpers.guarding import guard_events

PROBE_ONLY = Calibration(weights={"probe": 1}, bias=0, threshold=0.5, calibrated=True)
NEVER = Calibration(weights={}, bias=-9, threshold=0.5, calibrated=False)
PROBES = dict.fromkeys(FIELDS, FieldRisk(recalled=PROBE_ONLY, copied=NEVER))
SILT = '1. "Silt" by Frank Herbert (1965)'


def annotate(pieces, scores=None, logprobs=None, probes=PROBES, messages=(), threshold=None, ending="stop"):
    """Each token's five scores are its own score plus the field's index. They come after its text."""
    events, start = [], 0
    for index, piece in enumerate(pieces):
        token = Token(0, (logprobs or {}).get(piece, -0.1), start, start + len(piece))
        field_scores = [(scores or {}).get(index, 0) + field for field in range(5)]
        events += Text(piece, start), ScoredToken(token, field_scores, scored_until=token.end)
        start = token.end
    events.append(End(ending, is_cut_short=ending == "length"))
    request = ReplyRequest(messages=messages, threshold=threshold)
    return guard_events(events, request, risk_source="probe" if probes else "logprob", probes=probes)


def words(text):
    return re.findall(r"\s*\S+", text)


def sigmoid(logit):
    return 1 / (1 + math.exp(-logit))


def test_scores_are_averaged_over_the_span_before_the_sigmoid():
    [reference] = annotate(words(SILT), scores={1: -3, 2: 50, 3: 4, 4: -2, 5: -5}).references
    risks = {name: field.risk for name, field in reference.fields.items()}
    assert risks == pytest.approx({"title": sigmoid(-3), "authors": sigmoid(1 + 1), "year": sigmoid(-5 + 3)}, abs=1e-4)
    assert [name for name, field in reference.fields.items() if field.flagged] == ["authors"]


def test_a_reference_waits_for_the_score_of_the_token_that_closed_it():
    [reference] = annotate(['{"title": "Silt", "author": "', "Frank", ' Herbert"}', " Done."], scores={2: 4}).references
    assert reference.fields["authors"].risk == pytest.approx(sigmoid(1 + 2), abs=1e-4)


def test_without_a_probe_an_unlikely_value_is_flagged_and_raises_the_risk_of_the_others():
    def fields(logprob):
        logprobs = dict.fromkeys([" Frank", " Herbert"], logprob)
        return annotate(words(SILT), logprobs=logprobs, probes=None).references[0].fields

    sure, unsure = fields(-0.001), fields(-5)
    assert (sure["authors"].flagged, unsure["authors"].flagged, unsure["authors"].calibrated) == (False, True, False)
    assert unsure["year"].risk > 1.5 * sure["year"].risk


@pytest.mark.parametrize(("role", "flagged"), [("user", False), ("assistant", True)])
def test_only_the_users_text_counts_as_a_source(role, flagged):
    [reference] = annotate(words(SILT), messages=[{"role": role, "content": "HERBERT, Frank"}]).references
    assert reference.fields["authors"].flagged == flagged


def test_a_topic_is_not_a_title_that_was_given():
    def title_risk(request):
        [reference] = annotate(words(SILT), messages=[{"role": "user", "content": request}]).references
        return reference.fields["title"].risk

    assert (title_risk("A book about silt"), title_risk("Cite silt &#" + "9" * 5000 + ";")) == (0.5, 0.0001)


def test_a_flag_survives_being_repeated_in_the_next_turn_whatever_the_notes_wording():
    earlier = annotate(words(SILT), scores={1: -9}).text.replace("risk", "peril").replace("“", "<")
    [again] = annotate(
        words(SILT), dict.fromkeys(range(6), -9), messages=[{"role": "assistant", "content": earlier}]
    ).references
    assert [(field.flagged, field.calibrated) for field in again.fields.values()] == [
        (False, False),
        (True, False),
        (True, False),
    ]
    assert again.fields["authors"].risk == 0.73


def test_a_field_cut_by_the_token_limit_is_left_out():
    [reference] = annotate(words("Title: Silt\nYear: 1965\nAuthor: Fra"), ending="length").references
    assert reference.fields.keys() == {"title", "year"}
    for year, fields in (("1965", {"title", "authors", "year"}), ("196", {"title", "authors"})):
        [reference] = annotate(words(f"Title: Silt\nAuthor: Ann Roe\nYear: {year}"), ending="length").references
        assert reference.fields.keys() == fields


def test_evidence_overrides_risk():
    text = '1. "The Structure of Scientific Revolutions" by Thomas Kuhn (1931)'
    [reference] = annotate(words(text), scores={7: 9, 8: 9, 9: -9}).references
    authors, year = reference.fields["authors"], reference.fields["year"]
    assert (authors.risk > 0.9, authors.status, authors.flagged) == (True, "correct", False)
    assert (year.risk < 0.1, year.status, year.flagged) == (True, "wrong", True)


def test_a_request_can_set_the_threshold():
    [reference] = annotate(words(SILT), threshold=0.9).references
    assert [name for name, field in reference.fields.items() if field.flagged] == ["year"]


def test_repeating_a_value_does_not_lower_its_risk():
    first, second = annotate(words(f"{SILT}\n{SILT}"), scores=dict.fromkeys(range(6, 12), -9)).references
    assert second.fields["year"].risk == first.fields["year"].risk > 0.9
    assert second.fields["year"].start == len(SILT) + 1 + first.fields["year"].start


def test_notes_name_the_fields_keep_the_title_as_text_and_come_off_again():
    text = "3. Title: Sand <b>and</b> a_b\nAuthor: Frank Herbert"
    content = annotate(words(text)).text
    assert r"- [3] “Sand \<b\>and\</b\> a\_b”: could not be confirmed; authors (73% risk)." in content
    assert without_notes(content) == without_notes(content.replace("\n", "\r\n")).replace("\r", "") == text


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        (SILT, True),
        ('[\n"Kuhn, T. S. (1962). The structure of scientific revolutions. Chicago Press."\n]', False),
        ('{"refs": ["Kuhn, T. S. (1962). The structure of scientific revolutions. Chicago Press."]}', False),
        ('Here:\n[{"title": "Silt", "author": "Frank Herbert"},\n', False),
        ('book = {"title": "Silt", "author": "Frank Herbert"}\nprint(book)', False),
        ("% refs\n@book{h, title={Silt}, author={Frank Herbert}}", False),
        ('[\n{\n"title": "Silt",\n"author": "Frank Herbert"\n}\n]', False),
        ('```json\n{"title": "Silt", "author": "Frank Herbert"}\n```', False),
        ('Here:\n```json\n{"title": "Silt", "author": "Frank Herbert"}\n```', True),
        ('Here:\n{"title": "Silt", "author": "Frank Herbert", "ye', False),
        ("@book{h, title={Silt}, author={Frank Herbert}}", False),
        ("```bibtex\n@book{h, title={Silt}, author={Frank Herbert}}\n```", True),
        (f"{SILT}\n```python\nprint(", False),
    ],
)
def test_notes_never_enter_json_or_code(text, accepted):
    reply = annotate(list(text))
    assert (len(reply.references), MARK in reply.text) == (1, accepted)
