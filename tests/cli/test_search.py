import json

import pytest

from guard.api import UserError, search_works
from guard.evidence.records import Record
from guard.evidence.topics.bibtex import bibtex_entry

PAPER = {"title": "Herons", "authors": ["Ada Marlowe"], "venue": "ICML", "year": 2015, "doi": "10.5555/a_b", "cited_by": 1200}  # fmt: skip
OTHERS = [
    {"title": "Herons & 50% of $5 #tags_in GPT", "authors": ["Ada Marlowe", "Jörg van der Berg"], "venue": "Journal of Birds & Fish", "year": 2015, "volume": 3, "issue": 2, "pages": "1-9"},
    {"title": "Night Herons", "authors": ["Birds and Fish Society"], "year": 1990, "type": "book", "venue": "MIT Press"},
    {"title": "Grey Herons", "authors": ["Bo Lind Jr."], "venue": "arXiv", "year": 2014, "arxiv": "1401.0001"},
    {"title": "Great Herons", "authors": ["Cy Oren"], "venue": "bioRxiv", "year": 2019, "doi": "10.1101/123456"},
    {"title": "Purple Herons", "authors": ["Di Park"], "year": 2001},
]  # fmt: skip


def test_a_list_has_each_works_facts_and_link(citeprobe, add_records):
    add_records([PAPER, *OTHERS])
    result = citeprobe("search", "--offline", "--limit", 1, "papers", "on", "herons")
    assert (
        result.out == " 1. Herons\n    Ada Marlowe\n    ICML · 2015 · 1,200 citations · https://doi.org/10.5555/a_b\n"
    )
    assert (result.code, result.err) == (0, "")


def test_bibtex_entries_are_verified_and_have_keys_of_their_own(citeprobe, add_records, check):
    add_records([PAPER, *OTHERS, PAPER | {"title": "Herons 2", "doi": None}])
    entries = citeprobe("search", "--offline", "--format", "bibtex", "herons").out
    report = check(entries, "found.bib")
    assert [row["reason"] for row in report.references if row["verdict"] != "verified"] == report.problems == []
    assert {field["status"] for row in report.references for field in row["fields"].values()} == {"correct"}
    assert len({row["label"] for row in report.references}) == len(report.references) >= 6
    assert {"@article", "@book", "@inproceedings", "@misc"} == {
        entry.partition("{")[0] for entry in entries.split("\n\n")
    }
    assert bibtex_entry(Record(**PAPER), "mine").startswith("@inproceedings{mine,\n  author = {Marlowe, Ada},")


def test_python_gets_the_commands_json(citeprobe, add_records):
    add_records([PAPER])
    printed = json.loads(citeprobe("search", "--offline", "--format", "json", "herons").out)
    assert search_works("herons", offline=True).model_dump() == printed
    assert printed["data"][0].items() >= PAPER.items()
    with pytest.raises(UserError, match="limit"):
        search_works("herons", limit=0, offline=True)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["pelicans"], 1, "No work was found"),
        (["papers since 2020"], 2, "names no topic"),
        (["herons " * 50], 2, "longer than 300"),
        (["herons", "--limit", 51], 2, "--limit"),
    ],
)
def test_an_empty_list_has_a_reason(citeprobe, add_records, arguments, code, message):
    add_records([PAPER])
    result = citeprobe("search", "--offline", *arguments)
    assert (result.code, result.out, message in result.err) == (code, "", True)


def test_without_a_source_it_says_what_to_do(citeprobe):
    result = citeprobe("search", "--offline", "deep learning")
    assert (result.code, "catalog add cited" in result.err) == (2, True)


def test_an_outage_is_reported_beside_what_was_found(citeprobe, add_records, services):
    add_records([PAPER])
    services.scripted["openalex"] = [(401, {}, "")]
    result = citeprobe("search", *services.options, "herons")
    assert (result.code, "1. Herons" in result.out) == (3, True)
    assert result.err == "OpenAlex could not be searched, since it refused the key. The list may lack works.\n"
