import asyncio

import pytest

from guard.evidence.catalog import Catalog, Source
from guard.evidence.citation import Citation
from guard.evidence.records import Record
from guard.evidence.settings import open_verifier
from guard.evidence.verifier import Verifier

TITLE = "Who Counts Herons? Trains, Boats vs. Balloons"
NAMES, VENUE = "Ada Marlowe, Tom Quill", "Journal of Wading Birds"
HERONS = Record(title=TITLE, authors=("Ada Marlowe", "Tom Quill"), venue=VENUE, year=2019)
RIGHT = {"authors": NAMES, "title": TITLE, "venue": VENUE, "year": "2019"}
TEXT = f"{NAMES}. {TITLE}. {VENUE}, 12, 1923–1931, 2019."
VERIFIER = Verifier(None, None, [HERONS])


def misread(text, **change):
    return Citation.from_text({name: value for name, value in (RIGHT | change).items() if value}, text)


def finding_of(text, verifier=VERIFIER, **change):
    return asyncio.run(verifier.verify([misread(text, **change)]))[0]


def extended(more):
    return TEXT.replace(TITLE, TITLE + more), {"title": TITLE + more}


@pytest.mark.parametrize(
    ("text", "change"),
    [
        (TEXT, {"title": "Who Counts Herons? Trains"}),
        (TEXT, {"title": "Who Counts Herons? Trains, Boats vs", "venue": f"Balloons. {VENUE}"}),
        (TEXT, {"title": "Who Counts Herons?", "venue": "Trains, Boats vs. Balloons"}),
        (TEXT, {"title": f"{TITLE}. {VENUE}", "venue": None}),
        (TEXT, {"title": f"Tom Quill. {TITLE}", "authors": "Ada Marlowe"}),
        (TEXT, {"title": f"{NAMES}. {TITLE}", "authors": None}),
        (TEXT, {"title": "Trains, Boats vs. Balloons", "authors": f"{NAMES}. Who Counts Herons"}),
        (TEXT, {"title": VENUE, "venue": TITLE}),
        (TEXT, {"title": None}),
        (TEXT, {"year": "1923"}),
        (TEXT, {"authors": "Ada Marlowe"}),
        extended("[J]"),
        extended(" (2nd ed.)"),
        extended(" - This paper counts birds"),
        (f"**{TITLE}**: A fine read. {NAMES}. {VENUE}, 2019.", {"title": f"{TITLE}: A fine read"}),
        (f"*{TITLE}* by {NAMES} ({VENUE}, 2019)", {"title": f"{TITLE} by {NAMES}", "authors": None}),
        (f"{NAMES}. {TITLE}. {VENUE}, Oslo, 2019.", {"venue": "Oslo"}),
    ],
)
def test_a_record_chooses_the_reading(text, change):
    finding = finding_of(text, **change)
    assert (finding.verdict, finding.reading.citation.values) == ("verified", RIGHT)
    assert set(finding.statuses.values()) == {"correct"}
    assert all(text[moved.start : moved.end] == RIGHT[name] for name, moved in finding.reading.moved.items())


@pytest.mark.parametrize(
    ("text", "change"),
    [
        extended(": Lessons for Egrets"),
        extended(" over Lakes"),
        extended(", Revisited"),
        extended(". II"),
        extended(" (2)"),
        extended(". A Reply to Critics"),
        (TEXT.replace(TITLE, f"Egrets: {TITLE}"), {"title": f"Egrets: {TITLE}"}),
        (TEXT.replace(TITLE, f'"{TITLE}": A Retrospective'), {"title": f'"{TITLE}": A Retrospective'}),
        (TEXT.replace(TITLE, f"{TITLE}: Egrets Too"), {"title": "Who Counts Herons? Trains"}),
        (f'{NAMES}. Egrets of Oslo. {VENUE}, 2019. Builds on "{TITLE}".', {"title": "Egrets of Oslo"}),
        (f"{NAMES}. Egrets of Oslo. In {TITLE}, 2019.", {"title": "Egrets of Oslo", "venue": TITLE}),
        (TEXT.replace(NAMES, "Ann Fenn"), {"title": f"{TITLE}. {VENUE}", "venue": None, "authors": "Ann Fenn"}),
        (TEXT.replace(NAMES, "Ann Fenn"), {"title": f"Ann Fenn. {TITLE}", "authors": None}),
        (TEXT.replace(NAMES, f"{NAMES}, Ann Fenn"), {"authors": "Ada Marlowe"}),
        (f"Ann Fenn. {TITLE}. {VENUE}, 2019. {NAMES}.", {"authors": "Ann Fenn"}),
    ],
)
def test_no_reading_verifies_a_fake(text, change):
    assert finding_of(text, **change).verdict != "verified"


def test_a_fault_in_a_cleanly_read_field_is_accused_but_not_rewritten():
    text = f"{NAMES}. {TITLE}. {VENUE}, 2009."
    assert finding_of(text, year="2009").correction
    finding = finding_of(text, year="2009", title=f"{TITLE}. {VENUE}", venue=None)
    assert (finding.verdict, finding.expected, finding.correction) == ("mismatch", {"year": "2019"}, None)


@pytest.mark.parametrize(
    ("text", "change", "status"),
    [
        (f"{NAMES}. {TITLE}. {VENUE}, 2019. Copied 2009.", {"year": "2009"}, "unknown"),
        (f"{NAMES} (2009). {TITLE}. {VENUE}, 2019.", {"year": "2009"}, "wrong"),
        (f"{NAMES}. {TITLE}. {VENUE}, 2009, pp. 2019–2030.", {"year": "2009"}, "wrong"),
        (f"{NAMES}. {TITLE}. {VENUE}, 2009. https://example.org/2019/herons", {"year": "2009"}, "wrong"),
        (f"{NAMES}. {TITLE}. {VENUE}, pp. 1923–1931.", {"year": "1923"}, "unknown"),
        (f"Ada Marlowe (Oslo), Tom Quill. {TITLE}. {VENUE}, 2019.", {"authors": "Ada Marlowe"}, "unknown"),
        (f"Ada Marlowe. {TITLE}. {VENUE}, 2019. It was later praised by Quill.", {"authors": "Ada Marlowe"}, "wrong"),
        (f"{NAMES}. {TITLE}. Egret Quarterly; {VENUE}, 2019.", {"venue": "Egret Quarterly"}, "unknown"),
        (f"{NAMES}. {TITLE}. Egret Quarterly, 2019.", {"venue": "Egret Quarterly"}, "wrong"),
    ],
)
def test_a_field_whose_right_value_stands_elsewhere_is_not_wrong(text, change, status):
    [name] = change
    assert finding_of(text, **change).statuses[name] == status


def test_what_follows_a_description_that_was_read_as_title_is_not_accused():
    title = f"{TITLE} by {NAMES}: a fine read for the train"
    finding = finding_of(f"{title}. Ann Fenn, 1955.", title=title, authors="Ann Fenn", venue=None, year="1955")
    assert finding.reading.citation.values["authors"] == NAMES
    assert (finding.verdict, finding.statuses["year"]) == ("verified", "unknown")


def test_a_journal_that_was_taken_for_the_title_is_not_accused():
    verifier = Verifier(None, None, [HERONS.model_copy(update={"doi": "10.5555/herons"})])
    text = f"{NAMES}, {VENUE} 12, 1923 (2019), doi:10.5555/herons"
    finding = finding_of(text, verifier, title=VENUE, venue=None, doi="10.5555/herons")
    assert (finding.verdict, finding.statuses.get("title"), finding.statuses["venue"]) == ("verified", None, "correct")


def test_a_common_title_does_not_crowd_out_a_rare_one():
    catalog = Catalog.of([*(Record(title="Trains", year=year) for year in range(1900, 2000)), HERONS])
    assert HERONS in catalog.titled(["trains", "whocountsheronstrainsboatsvsballoons"])


def test_a_misread_title_is_not_called_invented(tmp_path):
    catalog = Catalog.open(tmp_path, create=True)
    with catalog.writing(15_000_000) as writer:
        writer.replace(Source(name="a", digest="", complete=True), [HERONS.model_copy(update={"venue": "ICML"})])
    text, verifier = f"{NAMES}. {TITLE}. ICML, 2019. This paper counts birds.", Verifier(catalog, None)
    assert finding_of(text, verifier, title="This paper counts birds", venue="ICML").verdict == "verified"
    invented = text.replace(TITLE, "Egrets of Oslo Harbour")
    assert finding_of(invented, verifier, title="Egrets of Oslo Harbour", venue="ICML").verdict == "not_found"


def test_other_readings_cost_no_request(services, tmp_path):
    async def requests(citation, cache):
        services.requests.clear()
        async with open_verifier(None, services.settings(tmp_path / cache)) as verifier:
            await verifier.verify([citation])
        return len(services.requests)

    citation = misread(TEXT, title=f"{TITLE}. {VENUE}", venue=None)
    assert asyncio.run(requests(citation, "a")) == asyncio.run(requests(Citation(citation.values), "b")) > 0
