"""`ground` with scripted models: one that can only be asked again, and one that goes on from a prefix."""

import asyncio
import json
from collections import Counter
from itertools import cycle
from types import SimpleNamespace

import pytest

from guard.engine.messages import Token
from guard.evidence.catalog import Catalog
from guard.evidence.records import Record
from guard.evidence.verifier import Verifier
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.events import End, ScoredToken, Text, Usage
from guard.guarding.grounding.start import start_reply
from guard.guarding.history import without_notes
from guard.guarding.notes import WITHDRAWN
from guard.guarding.relay import guarded
from guard.packs.risk import Calibration, FieldRisk

CRABS = Record(title="Tidal Clocks of Shore Crabs in Northern Estuaries", authors=("Petra Marlowe", "Daniel Okonjo"), venue="Marine Biology", year=2011, doi="10.1000/crabs", cited_by=90)  # fmt: skip
WORMS = Record(title="Genes behind the Tidal Clocks of Worms", authors=("Ana Prado",), year=2015, cited_by=50)
MIDGES = Record(title="Moonlight Sets Tidal Clocks in Midges", authors=("Ada Quill",), year=2019, cited_by=10)
NAMESAKE = Record(title=MIDGES.title, authors=("Ivo Brandt",), year=1990, type="book", cited_by=1)
SLEEP = Record(title="Sleep Spindles and Recall in Older Adults", authors=("Uma Reyes",), year=2018)
CRABS_LINE, WORMS_LINE = (
    f'"{CRABS.title}" by Petra Marlowe and Daniel Okonjo (2011)',
    f'"{WORMS.title}" by Ana Prado (2015)',
)
FAKE = '"The Genes That Make Worms Tick at Low Water" by Bo Fenn (2020)'
TWO = "List two papers on tidal clocks."


class Scripted:
    """Each call gets the next text. A token is a character, and all have the same score."""

    def __init__(self, texts, takes_grammar, score):
        self.texts, self.takes_grammar, self.score = list(texts), takes_grammar, score
        self.requests, self.written = [], 0

    async def start(self, request):
        self.requests.append(request)
        text, spent = self.texts.pop(0) if self.texts else "No.", Counter(prompt=100)
        if isinstance(text, Exception):
            raise text

        async def events():
            for place, character in enumerate(text):
                self.written += 1
                spent["completion"] += 1
                yield ScoredToken(Token(0, -1, place, place + 1), [self.score] * 5, place + 1)
                yield Text(character, place)
            yield End("stop")

        calibration = Calibration(weights={"probe": 1}, bias=0, threshold=0.5, calibrated=True)
        return ModelReply(events(), "probe", {"title": FieldRisk(copied=calibration, recalled=calibration)}, spent)


@pytest.fixture(scope="module")
def ground():
    verifier = Verifier(Catalog.of([CRABS, WORMS, MIDGES, NAMESAKE, SLEEP]), None)

    def grounded(question, *texts, is_local=False, score=-9, earlier=(), **options):
        model = Scripted(texts, is_local, score)
        turns = zip(cycle(("user", "assistant")), (*earlier, question))
        messages = [{"role": role, "content": content} for role, content in turns]
        request = ReplyRequest(messages=messages, modes=["ground"], **options)

        async def collect():
            return [
                event async for event in guarded(await start_reply(model, request, verifier, 60), request, verifier, 60)
            ]

        events = asyncio.run(collect())
        body, _, note = "".join(event.text for event in events if isinstance(event, Text)).partition("\n\n---\n")
        [guard] = (event.guard for event in events if isinstance(event, End))
        usage = next((event for event in events if isinstance(event, Usage)), None)
        verdicts = [reference.verdict for reference in guard.references]
        return SimpleNamespace(body=body, note=note, guard=guard, verdicts=verdicts, usage=usage, model=model)

    return grounded


def test_faithful_entries_pass_and_the_note_says_what_was_not_checked(ground):
    text = f"Try these:\n\n1. {CRABS_LINE}\n2. {WORMS_LINE}\n\nEnjoy."
    reply = ground(TWO, text)
    assert (reply.body, reply.verdicts, len(reply.model.requests)) == (text, ["verified"] * 2, 1)
    assert all(record.title in reply.model.requests[0].offer for record in reply.guard.offered)
    assert len(reply.guard.offered) == 3
    assert "nobody has checked what the reply says about them" in reply.note


@pytest.mark.parametrize(
    ("written", "kept"),
    [(" 412, no. 9 (2011): 9001-20.", " (2011)."), (" (2011), *412*(9), 9001-20.", " (2011)."), (". 2011;412 Suppl 2:S9-12.", ". 2011.")],
)  # fmt: skip
def test_a_place_that_no_record_has_is_taken_out(ground, written, kept):
    start = f"1. Marlowe P, Okonjo D. {CRABS.title}. Marine Biology"
    assert ground("List one paper on tidal clocks.", f"{start}{written}\n").body.strip() == start + kept


@pytest.mark.parametrize(("second", "replaced"), [(FAKE, [FAKE.split('"')[1]]), (CRABS_LINE, [])])
def test_the_reader_is_told_of_an_unconfirmed_work_that_was_replaced(ground, second, replaced):
    reply = ground(TWO, f"1. {CRABS_LINE}\n2. {second}\n", f"2. {WORMS_LINE}")
    assert (WORMS_LINE in reply.body, reply.guard.replaced) == (True, replaced)
    assert ("replaced 1 reference that no record confirmed" in reply.note) == bool(replaced)


def test_a_theme_stays_and_the_source_under_it_is_put_right(ground):
    text = (
        "**1. Marine Worm Genetics**\n\nWorms keep time with the sea.\n\n**Source:** Prado, A. ({}). "
        + WORMS.title
        + "."
    )
    reply = ground("Give me references on tidal clocks.", text.format(2020))
    assert (without_notes(reply.body), reply.guard.replaced) == (text.format(2015), [])


@pytest.mark.parametrize("written", [1, 3])
def test_objects_on_lines_of_their_own_are_brought_to_the_number(ground, written):
    lines = [work.model_dump_json(include={"title", "authors", "year"}) for work in (CRABS, WORMS, MIDGES)]
    reply = ground(f"{TWO} Use JSON.", "\n".join(lines[:written]), lines[1])
    assert reply.body.splitlines() == lines[:2]
    assert len(json.loads(reply.model.requests[0].offer.split("\n\n")[2])) == 3


def test_a_name_gets_the_records_spelling_even_where_the_matcher_would_let_it_pass(ground):
    reply = ground("Name a paper on tidal clocks.", f"1. {WORMS_LINE.replace('Ana Prado', 'Ana Prado Sun')}")
    assert reply.body == f"1. {WORMS_LINE}"


def test_a_shown_work_whose_title_is_garbled_needs_no_second_request(ground):
    reply = ground("Name a paper on tidal clocks.", f"1. {CRABS_LINE.replace('Northern Estuaries', 'Worms')}")
    assert (reply.body, len(reply.model.requests)) == (f"1. {CRABS_LINE}", 1)


def test_a_prompt_that_wants_no_works_is_left_alone(ground):
    reply = ground("How long do I boil an egg?", "Seven minutes.")
    assert (reply.body, reply.note, reply.model.requests[0].offer, reply.guard.offered) == (
        "Seven minutes.",
        "",
        "",
        [],
    )


@pytest.mark.parametrize(
    ("written", "right"),
    [
        (f'"{WORMS.title}" by Bo Fenn (2020): on genes.', f"{WORMS_LINE}: on genes."),
        (f"Fenn, B. (2020). {WORMS.title}. *Worm Letters*, 12(3), 45-67. https://doi.org/10.1000/x", f"Prado, A. (2015). {WORMS.title}."),
        (
            f"Marlowe, P. (2011). {CRABS.title}. *Nature*, 12(3), 45-67. https://doi.org/10.1000/x",
            f"Marlowe, P., & Okonjo, D. (2011). {CRABS.title}. *Marine Biology*. https://doi.org/10.1000/crabs",
        ),
        (f"[{WORMS.title}](https://example.com/made-up) by Ana Prado", f"{WORMS.title} by Ana Prado"),
        (f"Title: {WORMS.title}\n   Author: Ana Prado\n   Journal: Nature\n   Pages: 1-9\n   Year: 2015", f"Title: {WORMS.title}\n   Author: Ana Prado\n   Year: 2015"),
    ],
)  # fmt: skip
def test_a_real_work_says_what_its_record_does_and_no_more(ground, written, right):
    reply = ground("Name a paper on tidal clocks.", f"1. {written}")
    assert (reply.body, reply.verdicts) == (f"1. {right}", ["verified"])


def test_an_invented_entry_is_written_again_with_its_own_description(ground):
    first = f"1. {FAKE}\n   - Fenn proves everything.\n2. {CRABS_LINE}\n   - On crabs.\n\nEnjoy."
    reply = ground(TWO, first, f"Sure:\n\n1. {WORMS_LINE}\n   - On genes.\n\nAnything else?")
    assert reply.body == f"1. {WORMS_LINE}\n   - On genes.\n2. {CRABS_LINE}\n   - On crabs.\n\nEnjoy."
    assert WORMS.title in reply.model.requests[1].aside
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (200, reply.model.written)


def test_after_a_few_tries_it_is_withdrawn_and_the_note_says_so(ground):
    reply = ground("Suggest papers on tidal clocks.", *[f"1. {FAKE}\n   - Fenn proves everything."] * 9)
    assert (reply.body, len(reply.model.requests)) == (f"1. {WITHDRAWN}", 4)
    assert "withdrawn" in reply.note


@pytest.mark.parametrize("written", [[CRABS_LINE], [CRABS_LINE, CRABS_LINE], [CRABS_LINE, WORMS_LINE, FAKE]])
def test_the_number_that_was_asked_for_is_kept_and_no_work_comes_twice(ground, written):
    listed = "".join(f"{number}. {entry}\n" for number, entry in enumerate(written, 1))
    reply = ground(TWO, f"{listed}\nEnjoy.", f"1. {WORMS_LINE}")
    assert reply.body == f"1. {CRABS_LINE}\n2. {WORMS_LINE}\n\nEnjoy."


def test_json_stays_json(ground):
    fake = {"title": "The Genes That Make Worms Tick", "authors": ["Bo Fenn"], "year": 2020, "why": "It proves all."}
    real = {"title": WORMS.title, "authors": ["Ana Prado"], "year": 2015, "why": "On genes."}
    crabs = {"title": CRABS.title, "authors": list(CRABS.authors), "year": 2011, "why": "On crabs."}
    reply = ground(TWO, json.dumps({"papers": [fake, crabs | {"year": 1999}, fake]}), json.dumps(real), wants_json=True)
    assert json.loads(reply.body) == {"papers": [real, crabs]}


def test_bibtex_is_written_from_the_records(ground):
    entry = "@article{fenn, title={The Genes That Make Worms Tick}, author={Bo Fenn}, year=2020, pages={1--9}}"
    reply = ground(TWO, f"```bibtex\n{entry}\n```")
    assert reply.verdicts == ["verified"] * 2
    assert "fenn" not in reply.body.lower()
    assert reply.body.endswith("}\n```")


def test_a_work_that_the_user_supplies_is_not_replaced(ground):
    assert ground(f"Suggest papers on tidal clocks.\nI have {FAKE}", f"1. {FAKE}").body == f"1. {FAKE}"


@pytest.mark.parametrize(
    "text",
    [
        f'1. {WORMS_LINE}\n2. "{NAMESAKE.title}" by Ivo Brandt (1990)',
        f"1. {WORMS_LINE}. Code: https://github.com/prado/worms\n2. {CRABS_LINE}",
        f"1. {WORMS_LINE}\n2. {CRABS_LINE}\n\nWhere to start:\n\n- {WORMS_LINE} is the easier.",
        f'This builds on "{SLEEP.title}" by Uma Reyes (2018).\n\n1. {WORMS_LINE}\n2. {CRABS_LINE}',
    ],
    ids=["a namesake", "a link to code", "a summary", "a mention"],
)
def test_right_references_are_left_alone(ground, text):
    reply = ground(TWO, text)
    assert (reply.body, len(reply.model.requests)) == (text, 1)


def test_a_misremembered_title_gives_way_to_the_work_that_was_meant(ground):
    right = f'1. "{SLEEP.title}" by Uma Reyes (2018)'
    reply = ground("Name a paper on tidal clocks.", '1. "Sleep Spindles and Memory in Older Adults" by Bo Fenn', right)
    assert reply.body == right


@pytest.mark.parametrize("marker", ["[1]", "(Fenn, 2020)"])
def test_no_real_work_is_put_behind_a_claim_that_cites_an_invented_one(ground, marker):
    reply = ground("Explain tidal clocks, with citations.", f"Worms tick {marker}.\n\n[1] {FAKE}", WORMS_LINE)
    assert reply.body == f"Worms tick {marker}.\n\n[1] {WITHDRAWN}"


@pytest.mark.parametrize("description", ["> It proves all.", f"A chapter which proves {'and proves ' * 5}all."])
def test_a_description_that_is_not_indented_goes_with_its_entry(ground, description):
    reply = ground("Suggest papers on tidal clocks.", f"{FAKE}\n\n{description}\n\n**Next**", WORMS_LINE)
    assert reply.body == f"{WORMS_LINE}\n\n**Next**"


@pytest.mark.parametrize("copied", ["it proves that all worms tick", "as Fenn says"])
def test_a_new_entry_that_keeps_the_old_description_is_refused(ground, copied):
    first = f"1. {FAKE}: it proves that all worms tick."
    reply = ground("Name a paper on tidal clocks.", first, f"1. {WORMS_LINE}: {copied}.", f"1. {CRABS_LINE}: on crabs.")
    assert reply.body == f"1. {CRABS_LINE}: on crabs."


def test_a_second_call_that_fails_costs_only_its_entry(ground):
    reply = ground(TWO, f"1. {FAKE}\n2. {CRABS_LINE}\n\nEnjoy.", ConnectionError())
    assert (reply.body, len(reply.model.requests)) == (f"1. {WITHDRAWN}\n2. {CRABS_LINE}\n\nEnjoy.", 2)


def test_the_numbers_close_up_after_a_repeat_that_cannot_be_replaced(ground):
    reply = ground("Suggest papers on tidal clocks.", f"1. {CRABS_LINE}\n2. {CRABS_LINE}\n3. {WORMS_LINE}")
    assert reply.body == f"1. {CRABS_LINE}\n2. {WORMS_LINE}"


def test_a_row_that_is_added_to_a_table_has_the_next_number(ground):
    table = f"| # | Title | Authors |\n|---|---|---|\n| 1 | {CRABS.title} | Petra Marlowe, Daniel Okonjo |"
    added = f"| # | Title | Authors |\n|---|---|---|\n| 1 | {WORMS.title} | Ana Prado |"
    assert ground(TWO, table, added).body == f"{table}\n| 2 | {WORMS.title} | Ana Prado |"


def test_more_means_other_works_than_the_earlier_replies_had(ground):
    earlier = ("Name a paper on tidal clocks.", f"1. {CRABS_LINE}")
    reply = ground("One more, please.", f"2. {CRABS_LINE}", WORMS_LINE, earlier=earlier)
    assert (reply.body, CRABS.title in reply.model.requests[0].offer) == (f"2. {WORMS_LINE}", False)


def test_a_local_model_goes_on_from_the_real_title(ground):
    reply = ground(
        "Name a paper on tidal clocks.",
        f"1. {FAKE}: it proves all.\n",
        '" by Ana Prado (2015): on genes.',
        is_local=True,
    )
    assert reply.body == f"1. {WORMS_LINE}: on genes."
    assert (reply.model.requests[1].prefix, "Ana Prado" in reply.model.requests[1].grammar) == (
        f'1. "{WORMS.title}',
        True,
    )


@pytest.mark.parametrize(("opening", "score"), [(WORMS_LINE, -9), (FAKE, 9)])
def test_a_title_that_is_settled_or_risky_is_not_finished(ground, opening, score):
    rest = '" by Ana Prado (2015)'
    reply = ground("Name a paper on tidal clocks.", f"1. {opening}", rest, is_local=True, score=score)
    assert reply.body == f"1. {WORMS_LINE}"
    assert reply.usage.completion_tokens == reply.model.written < 35 + len(rest)
