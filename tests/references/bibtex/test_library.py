"""Small input has a small cost. Each text here would take hours if the work were quadratic."""

import pytest

from guard.references.bibtex.library import read_bibtex

COUNT = 100_000


@pytest.mark.parametrize(
    "body",
    [
        "x a={\n\n" * COUNT,
        ",a={" * COUNT + "}" * COUNT + "x",
        "a={" + " %" * 10 * COUNT,
        "a={" + "xdata=" * COUNT + "}",
    ],
    ids=["unclosed values", "nested values", "per cent signs", "xdata"],
)
def test_an_entry_that_is_never_closed(body):
    [entry] = read_bibtex("@book{k, title={Dune}, " + body)
    assert (entry.fields["title"].value, entry.is_malformed) == ("Dune", True)


def test_a_long_line_of_ancestors_ends():
    entries = read_bibtex("".join(f"@book{{k{number}, crossref={{k{number + 1}}}}}" for number in range(5_000)))
    assert len(entries) == 5_000
