"""`citeprobe mcp` through the official client, with only the light distribution's libraries."""

import json
import os
import sys

import pytest
from mcp import StdioServerParameters

from guard.cli.running import FULL_ONLY
from guard.mcp.results import MOST_LISTED
from tests.helpers.agents import call_tools
from tests.helpers.commands import run
from tests.helpers.paths import ROOT
from tests.helpers.works import ESSAY, TALK, TRIAL, entry

BIB = ROOT / "examples/references.bib"
CALLS = {
    "mixed": ("check_references", {"text": entry(ESSAY) + entry(TALK, year=2011) + entry(ESSAY, title="Unheard of Barges")}),
    "many": ("check_references", {"text": "".join(entry(ESSAY, title=f"Barges of Lake {number}") for number in range(50))}),
    "path": ("check_references", {"text": str(BIB)}),
    "include": ("check_references", {"text": rf"\documentclass{{article}}\begin{{document}}\cite{{he2016}}\input{{{BIB}}}\bibliography{{{BIB}}}\end{{document}}"}),
    "topic": ("search_works", {"query": "wading robots"}),
    "no topic": ("search_works", {"query": "the"}),
    "doi": ("get_bibtex", {"reference": TRIAL["doi"]}),
    "title": ("get_bibtex", {"reference": TRIAL["title"].lower()}),
    "wrong year": ("get_bibtex", {"reference": entry(TRIAL, year=2009)}),
    "other author": ("get_bibtex", {"reference": entry(TRIAL, author="Bo Fenn")}),
    "vague": ("get_bibtex", {"reference": "wading robots"}),
    "two": ("get_bibtex", {"reference": entry(TRIAL) + entry(TALK)}),
}  # fmt: skip


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    (folder / "works.jsonl").write_text("".join(json.dumps(work) + "\n" for work in (ESSAY, TALK, TRIAL)))
    catalog = ["--catalog", str(folder / "catalog")]
    assert run("citeprobe", "catalog", "add", folder / "works.jsonl", *catalog).returncode == 0
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({[*FULL_ONLY, 'fastapi']})); from guard.cli import main; main()"
    )
    server = StdioServerParameters(command=sys.executable, args=["-c", code, "mcp", "--offline", *catalog], env=dict(os.environ))  # fmt: skip
    answers = call_tools(server, *CALLS.values())
    return {name: one.content[0].text if one.is_error else one.structured_content for name, one in zip(CALLS, answers, strict=True)}  # fmt: skip


def test_a_check_lists_what_is_wrong_or_unconfirmed_and_counts_the_rest(results):
    [wrong], [unconfirmed] = results["mixed"]["wrong"], results["mixed"]["unconfirmed"]
    assert results["mixed"]["summary"].startswith(
        "3 references: 1 confirmed, 0 partly confirmed, 1 wrong, 1 unconfirmed."
    )
    assert (wrong["line"], wrong["should_be"], unconfirmed["line"]) == (2, {"year": "2023"}, 3)


def test_a_long_list_is_cut_and_says_so(results):
    assert len(results["many"]["unconfirmed"]) == MOST_LISTED
    assert f"{50 - MOST_LISTED} more are not listed" in results["many"]["summary"]


@pytest.mark.parametrize("name", ["path", "include"])
def test_no_file_that_a_caller_names_is_read(results, name):
    assert results[name]["summary"].startswith("No references were found, so nothing was checked.")


def test_works_are_found(results):
    assert results["topic"] == {"works": [TALK]}
    assert "names no topic" in results["no topic"]


@pytest.mark.parametrize(("name", "reason"), [("doi", "resolves"), ("title", "title alone"), ("wrong year", "record's values")])  # fmt: skip
def test_bibtex_is_made_from_the_record(results, name, reason):
    assert "year = {2019},\n  volume = {12}" in results[name]["bibtex"]
    assert reason in results[name]["reason"]


@pytest.mark.parametrize(("name", "nearest"), [("other author", TRIAL), ("vague", TALK)])
def test_no_bibtex_is_given_for_what_may_be_another_work(results, name, nearest):
    assert (results[name]["bibtex"], results[name]["nearest"][0]["title"]) == (None, nearest["title"])


def test_bibtex_is_for_one_work(results):
    assert "one at a time" in results["two"]
