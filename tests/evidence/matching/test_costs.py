"""Small input has a small cost. Work is counted, or is so large when quadratic that the test would not end."""

from itertools import product

import pytest

from guard.evidence.citation import Citation, Evidence
from guard.evidence.judgement import judge
from guard.evidence.matching import authors, roster
from guard.evidence.records import Record

TITLE = "Counting Herons from a Moving Train"


def crowd(syllables):
    return tuple("".join(parts).title() for parts in product(syllables.split(), repeat=5))[:5_000]


@pytest.mark.parametrize(("syllables", "status"), [("ba ko mi tu re sa", "correct"), ("zy wu ly fy gy hy", "unknown")])
def test_thousands_of_authors_take_a_bounded_number_of_comparisons(monkeypatch, syllables, status):
    monkeypatch.setattr(roster, "MOST_WORD_PAIRS", 10_000)
    record = Record(title=TITLE, authors=crowd("ba ko mi tu re sa"), year=2019)
    citation = Citation({"title": TITLE, "authors": "; ".join(crowd(syllables)[1:]) + " et al.", "year": "2019"})
    assert judge(citation, Evidence([record])).statuses["authors"] == status


def test_a_long_run_of_placeholder_words():
    assert not authors.is_placeholder("author " * 60 + "Roe")
