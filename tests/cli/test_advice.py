"""The last lines of `check`."""

import pytest

from tests.helpers.mock_services import openlibrary_doc
from tests.helpers.works import BOOK, ESSAY, TALK, TRIAL, entry

NEW_TALK = entry(TALK, year="")
THESES = entry(ESSAY, kind="phdthesis") + entry(TRIAL, kind="techreport")


@pytest.fixture
def last_lines(citeprobe, services, unpaced, tmp_path):
    def call(text, *options):
        (tmp_path / "draft.bib").write_text(text)
        return citeprobe("check", "draft.bib", *services.options, *options).out.splitlines()[-2:]

    return call


def test_they_count_what_is_left_and_name_the_step_for_most_of_it(last_lines):
    text = entry(TALK) + entry(ESSAY) + entry(BOOK, kind="book") + entry(TRIAL, kind="phdthesis")
    assert last_lines(text, "--offline") == [
        "Left unchecked: 2 papers; 1 book; 1 thesis, report or web page.",
        "The best next step for 3 of them: leave out --offline, so that the online services are asked.",
    ]


@pytest.mark.parametrize(
    ("text", "options", "replies", "step"),
    [
        (entry(ESSAY), [], {"openalex": [(429, {}, "Insufficient budget")]}, "set CITEPROBE_OPENALEX_KEY to"),
        (NEW_TALK, [], {"semanticscholar": [(429, {}, "")] * 3}, "set CITEPROBE_SEMANTICSCHOLAR_KEY to"),
        (entry(ESSAY), [], {"crossref": [(503, {}, "")] * 3}, "run this again later"),
        (entry(BOOK, kind="book"), ["--services", "crossref"], {}, "add openlibrary to --services"),
        (NEW_TALK, [], {}, "run `citeprobe catalog add dblp`"),
        (entry(BOOK, kind="book"), [], {}, "add a DOI, an arXiv id, a PMID or an ISBN"),
        (THESES + NEW_TALK, [], {}, "for 2 of them: check by hand"),
    ],
    ids=range(7),
)
def test_the_step_follows_from_why_they_were_left(last_lines, services, text, options, replies, step):
    services.scripted |= {name: list(script) for name, script in replies.items()}
    assert step in last_lines(text, *options)[1]


def test_there_are_none_when_everything_was_checked(last_lines, services):
    services.held["openlibrary"] = [openlibrary_doc(BOOK)]
    assert last_lines(entry(BOOK, kind="book"))[1] == "Checked 1 of 1 references: 1 verified."
