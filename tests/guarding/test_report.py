import asyncio

from guard.evidence.citation import Citation
from guard.evidence.verifier import Verifier
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Text
from guard.guarding.notes import Standing
from guard.guarding.repair import Repairer
from guard.guarding.report import Risk, chat_reference
from guard.references import Reference, Written
from tests.helpers.guarding import guard_events


def reported(text, risks=None, **values):
    fields = {name: Written(value, text.index(value), text.index(value) + len(value)) for name, value in values.items()}
    reference = Reference(text.index("1."), len(text), fields, label="1")
    [finding] = asyncio.run(Verifier(None, None).verify([Citation.from_reference(reference, text)]))
    return reference, chat_reference(0, reference, text, risks or {}, finding), finding


def test_the_report_has_the_chosen_reading_and_each_risk_stays_with_its_words():
    text = "Papers:\n1. Leo Breiman. *Random Forests*. Machine Learning, pp. 1923–1931, 2001."
    risks = {
        name: Risk(risk, True, True, calls_for_abstaining=False)
        for name, risk in (("authors", 0.1), ("title", 0.2), ("year", 0.3))
    }
    _, report, _ = reported(text, risks, authors="Leo Breiman", title="Random Forests*. Machine Learning", year="1923")
    assert {name: (field.text, field.risk) for name, field in report.fields.items()} == {
        "authors": ("Leo Breiman", 0.1),
        "title": ("Random Forests", 0.2),
        "venue": ("Machine Learning", None),
        "year": ("2001", None),
    }
    assert all(text[field.start : field.end] == field.text for field in report.fields.values())


def test_repair_marks_a_reference_that_was_read_again_and_does_not_rewrite_it():
    text = "1. Leo Breiman. Random Forests. Machine Learning, 1991."
    reference, report, finding = reported(
        text, authors="Leo Breiman", title="Random Forests. Machine Learning", year="1991"
    )
    repairer = Repairer(notes=True, is_json=False, schema=None, withdraws=True)
    assert (
        repairer.repair(reference, Standing(report, finding), text, len(text)).report.fields["title"].text
        == "Random Forests"
    )
    assert repairer.release(text, None) == f"{text} [⚠ citeprobe: wrong year]"


def test_the_note_names_the_work_that_a_link_leads_to():
    text = "1. [Adam: A Method for Stochastic Optimization](https://arxiv.org/abs/1409.1556) – Kingma and Ba, 2015\n"
    reply = guard_events([Text(text), End("stop")], ReplyRequest(modes=["annotate"]))
    assert "the arXiv id 1409.1556 belongs to another work, “Very Deep Convolutional" in reply.text
    assert "link_faults" not in reply.references[0].model_dump()


def test_a_bare_link_is_noted_and_marked():
    text = "1. https://arxiv.org/abs/1409.99999"
    reply = guard_events([Text(text), End("stop")], ReplyRequest(modes=["repair"]))
    assert reply.text.startswith(f"{text} [⚠ citeprobe: wrong link]")
    assert "the arXiv id 1409.99999 is malformed" in reply.text
