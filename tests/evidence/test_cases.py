"""Faults that users have reported against other citation checkers. The cases are model-written and model-labelled."""

import json
import re
import socket

import pytest

from guard.evidence.catalog import Catalog
from guard.evidence.records import Record
from guard.text import squashed
from tests.helpers.mock_services import crossref_item, datacite_entry, openalex_work
from tests.helpers.paths import DATA
from tests.helpers.reports import values, wrong_fields

CASES = {case["id"]: case for case in map(json.loads, (DATA / "cases.jsonl").read_text().split("\n")[:-1])}
RECORDS = {row["id"]: row for row in map(json.loads, (DATA / "catalog.jsonl").read_text().splitlines())}
NAMES = {"text": "draft.txt", "markdown": "draft.md", "bibtex": "draft.bib", "latex": "draft.tex"}
MARLOWE = {"authors": ["Petra Marlowe"], "venue": "Field Notes Quarterly"}
CHANGED_RECORDS = {
    "dblp-number-suffix": {"xgb": RECORDS["xgb"] | {"authors": ["Carlos Guestrin 0001", "Tianqi Chen 0001"]}},
    "statute": {"act": {"title": "Americans with Disabilities Act of 1990", "year": 1990} | MARLOWE},
    "series-as-venue": {"unet": RECORDS["unet"] | {"venue": "Lecture Notes in Computer Science"}},
    "too-new": {"new": {"title": "The last record", "year": 2026} | MARLOWE},
    "cjk-width": {
        "other": {"title": "面向CPU的稠密矩阵分解方法", "authors": ["林示例"], "year": 2021, "venue": "示例学报"},
        "cjk": {"title": "面向ＧＰＵ的稀疏矩阵存储方法。", "authors": ["林示例"], "year": 2021, "venue": "示例学报"},
    },
}
MIXED = {
    "keep-labels": ([("1", "unchecked"), ("2", "unchecked"), ("3", "verified")], []),
    "unclosed-brace": ([("bad", "verified"), ("hs97", "verified")], [("bad", 1)]),
    "partial-source": ([("a", "verified"), ("hs97", "verified")], [("gone", 7)]),
}
# These lists are not the expected names with commas and "and" between them.
AUTHORS_AS_WRITTEN = {
    "et-dot-al": "Srivastava et. al.",
    "journal-in-title": "Hochreiter S, Schmidhuber J",
    "markdown-paren-doi": "Altschul, S. F. et al.",
    "and-others": "Goodfellow, Ian and Pouget-Abadie, Jean and others",
    "string-macro": "van der Maaten, Laurens and Hinton, Geoffrey",
    "corporate-author": "Food and Agriculture Organization",
}
CONFIRMED = "Confirmed by records.jsonl."
UNPLACED = f"{CONFIRMED} Not compared: volume, issue, pages."
SELDOM_INDEXED = "No record has it, but the sources lack many theses, reports, laws, software and web pages."
REASONS = {
    "statute": "A record has this title, but too little else agrees to take it for the same work. "
    "Without both a venue and a year, there is no telling whether the catalogue should.",
    "ligature-doi": "No record has it. The catalogue does not cover Field Notes Quarterly for 2019.",
    "arxiv-doi": "Confirmed by DataCite.",
    "series-as-venue": f"{CONFIRMED} Not compared: venue.",
    "preprint-venue": f"{CONFIRMED} Not compared: venue, year, arXiv id.",
    "mixed-version-fix": f"{CONFIRMED} Not compared: year, arXiv id.",
    "too-new": "No record has it. It may be newer than the catalogue.",
    "outage": "Crossref, Semantic Scholar and OpenAlex did not answer. No record has it. There is no local catalogue.",
    "rate-limit": "Confirmed by Crossref. Not compared: volume, issue, pages.",
    **dict.fromkeys(
        ("short-quoted-title", "journal-in-title", "wrong-record-despite-doi", "bbl-penalty"),
        UNPLACED,
    ),
    **dict.fromkeys(("same-title", "review-line-numbers"), f"{CONFIRMED} Not compared: volume, pages."),
    "corrupt-record": "Confirmed by OpenAlex.",
    "split-subtitle": "Confirmed by Crossref.",
    "online-dropped": SELDOM_INDEXED,
    "thesis": SELDOM_INDEXED,
    "corporate-author": SELDOM_INDEXED,
    "doi-other-paper": "The DOI belongs to another work, “Deep learning”.",
    "fake-coauthors": "Not among the record's authors: Marlowe, Petra; Okonjo, Daniel.",
    "erratum-not-retraction": "Confirmed by Crossref.",
    "retraction-missed": "It has been retracted. Confirmed by Crossref.",
}


def script(case, services):
    """Sets the services up for a case that is about them, and says whether it is."""
    held = services.held
    match case:
        case "arxiv-doi":
            held["datacite"] = [datacite_entry(RECORDS["ln"], "10.48550/arxiv.1607.06450")]
        case "rate-limit":
            services.scripted["crossref"] = [(429, {"retry-after": "1"}, "")] * 2
            held["crossref"] = [crossref_item(RECORDS["rf"])]
        case "corrupt-record":
            held["crossref"] = [crossref_item(RECORDS["lstm"], title=["Something Else Entirely"])]
            held["openalex"] = [openalex_work(RECORDS["lstm"])]
        case "split-subtitle":
            held["crossref"] = [
                crossref_item(RECORDS["xgb"], title=["XGBoost"], subtitle=["A Scalable Tree Boosting System"])
            ]
        case "erratum-not-retraction":
            work = MARLOWE | {"title": "Salt Uptake in Dune Grasses", "year": 2018, "doi": "10.5555/field.2018.007"}
            held["crossref"] = [crossref_item(work) | {"updated-by": [{"type": "erratum"}]}]
        case "retraction-missed":
            work = MARLOWE | {"title": "Moonlight and Seed Growth", "year": 2017, "doi": "10.5555/field.2017.003"}
            held["crossref"] = [crossref_item(work) | {"updated-by": [{"type": "correction"}, {"type": "retraction"}]}]
        case "outage":
            with socket.create_server(("127.0.0.1", 0)) as unused:
                closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
            services.options = [option.replace(services.url, closed) for option in services.options]
        case _:
            return False
    return True


@pytest.mark.parametrize("name", CASES)
def test_case(name, check, add_records, services, monkeypatch):
    # The starter list has most of these works, and would hide what each case sets up.
    monkeypatch.setattr("guard.evidence.catalog.read_records", lambda _: [Record(title="Nothing")])
    assert Catalog.starter().sources[0].records == 1
    case, expect = CASES[name], CASES[name]["expect"]
    is_online = script(name, services)
    if not is_online:
        add_records((RECORDS | CHANGED_RECORDS.get(name, {})).values(), "records.jsonl", "--complete")
    result = check(case["input"], NAMES[case["format"]], services=services if is_online else None)

    assert len(result.references) == expect.get("count", 1)
    if expect["verdict"] == "mixed":
        rows, problems = MIXED[name]
        assert [(reference["label"], reference["verdict"]) for reference in result.references] == rows
        assert [(problem["label"], problem["line"]) for problem in result.problems] == problems
        return
    first, written = result.references[0], values(result.references[0])
    if name == "statute":
        # Its year stands only in its title, and fields do not overlap.
        written["year"] = written["title"][-4:]
    for field in expect.keys() & {"title", "venue", "year", "doi"}:
        assert squashed(written[field]) == squashed(str(expect[field]))
    if name in AUTHORS_AS_WRITTEN:
        assert written["authors"] == AUTHORS_AS_WRITTEN[name]
    elif "authors" in expect:
        assert re.split(r",? and |, ", written["authors"]) == expect["authors"]
    flags = wrong_fields(first)
    if first["retracted"]:
        flags.append("retracted")
    assert flags == expect.get("flags", [])
    if expect["verdict"] != "parse":
        assert result.code == {"ok": 0, "flag": 1, "unchecked": 3}[expect["verdict"]]
    if expect["verdict"] == "ok":
        assert set(result.verdicts) == {"verified"}
    if expect["verdict"] in ("ok", "flag") and "record" in expect:
        assert (first["record"]["title"], first["record"]["year"]) == (
            RECORDS[expect["record"]]["title"],
            RECORDS[expect["record"]]["year"],
        )
    reasons = {reference["reason"] for reference in result.references}
    assert reasons == ({CONFIRMED, UNPLACED} if name == "page-footer" else {REASONS.get(name, CONFIRMED)})
