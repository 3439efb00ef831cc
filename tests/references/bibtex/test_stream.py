"""The same BibTeX gives the same references and verdicts as a reply and as a draft."""

import json

import pytest

from guard.evidence.catalog import Catalog
from guard.evidence.verifier import Verifier
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Text
from guard.references import ReferenceParser, find_references
from tests.helpers.drafts import BIB, PARENT, WRONG
from tests.helpers.guarding import guard_events
from tests.helpers.paths import DATA


def rows_of(*names):
    return [json.loads(line) for name in names for line in (DATA / name).read_text().split("\n") if line]


FOREST = "title={Random Forests}, author={Leo Breiman}"
TEXTS = {case["id"]: case["input"] for case in rows_of("cases.jsonl", "more-cases.jsonl") if case["format"] == "bibtex"}
TEXTS |= {path.name: path.read_text(errors="replace") for path in sorted(DATA.rglob("*.bib"))}
TEXTS |= {
    "crossref": BIB + PARENT,
    "macro and date": WRONG.lstrip("\ufeff"),
    "xdata": f"@xdata{{x, journal={{Nature}}}}\n\n@article{{a, {FOREST}, xdata={{x}}, year=2001}}",
    "eprint": "@misc{a, title={Layer Normalization}, author={Ba, J. and others}, eprint={1512.03385}, year=2016}",
    "subtitle": "@article{a, title={Adam}, subtitle={A Method for Stochastic Optimization}, author={Kingma, D. and Ba, J.}}",
    "made-up names": "@article{a, title={Random Forests}, authors={Leo Breiman}, venue={Nature}, DOI={N/A}}",
    "rarer openings": f"@article\n{{a, {FOREST}}}\n\n@article(b, {FOREST}, year=1991)\n",
    "paragraphs": f"@article{{a,\n abstract={{One.\n\nAnd two.}},\n {FOREST}\n}}",
    "commented out": f"% @article{{a,\n%  title={{Dune}},\n%  author={{Frank Herbert}}, year=1965}}\n@book{{b, {FOREST}}}",
    "brace too many": f"@article{{a, year={{2001}}}},\n{FOREST}, journal={{Machine Learning}}}}",
    "cut short": f"@article{{a, {FOREST}, journal={{Natu",
}


@pytest.fixture(scope="module")
def records():
    return rows_of("catalog.jsonl", "more-catalog.jsonl")


def reading(reference):
    """A reply lists no inherited field, since that has no characters in the reference."""
    start, end = reference["start"], reference["end"]
    fields = {
        name: (field["start"], field["end"], field["status"], field["expected"])
        for name, field in reference["fields"].items()
        if start < field["start"] < end
    }
    return reference["label"], start, end, fields, reference["verdict"], reference["severity"], reference["reason"]


@pytest.mark.parametrize("name", TEXTS)
def test_a_reply_is_read_as_a_draft_is(name, check, add_records, records, tmp_path):
    text = TEXTS[name]
    add_records(records, "records.jsonl", "--complete", "--catalog", tmp_path / "catalog")
    in_draft = check(text, "a.bib", "--catalog", tmp_path / "catalog").references
    events = [*(Text(text[start : start + 7]) for start in range(0, len(text), 7)), End("stop")]
    in_reply = guard_events(events, ReplyRequest(), Verifier(Catalog.open(tmp_path / "catalog"), None)).references
    assert in_draft and [reading(row.model_dump()) for row in in_reply] == list(map(reading, in_draft))


@pytest.mark.parametrize("name", TEXTS)
def test_the_result_does_not_depend_on_the_chunks(name):
    parser = ReferenceParser()
    found = [reference for character in TEXTS[name] for reference in parser.feed(character)] + parser.finish()
    assert found == ReferenceParser().read(TEXTS[name])


def test_an_entry_waits_for_its_parent_only_until_prose_comes():
    parser = ReferenceParser()
    assert (parser.feed(f"@inbook{{a, {FOREST},\n crossref={{p}}\n}}\n\n"), parser.settled) == ([], 0)
    assert [reference.label for reference in parser.feed("That is all.\n")] == ["a"]


@pytest.mark.parametrize(
    "text",
    [
        f"@article{{a, {FOREST}, journal={{Machine Learning}}, year=1991, pages={{5",
        f"@article{{a, {FOREST}, crossref={{p}}}}\n@periodical{{p, title={{Machine Learning}}, year=1991}}",
    ],
    ids=["cut short", "inherited"],
)
def test_a_reply_is_accused_where_it_cannot_be_rewritten(text):
    reply = guard_events(
        [*map(Text, text), End("length")], ReplyRequest(modes=["repair"]), Verifier(Catalog.starter(), None)
    )
    assert (reply.text, reply.references[0].verdict) == (text, "mismatch")


def test_handles_and_decorators_open_no_entry():
    text = '@jane\n1. "Dune" by Frank Herbert (1965)\n@cached(size)\n2. "Emma" by Jane Austen (1815)'
    assert [reference.value("title") for reference in find_references(text)] == ["Dune", "Emma"]
