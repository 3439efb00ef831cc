import asyncio
import csv
import io
from pathlib import Path

import pytest

from guard.drafts.checking import check, report
from guard.drafts.draft import Draft, Entry, located
from guard.drafts.output.formats import FORMATS
from guard.drafts.output.terminal import terminal_lines
from guard.evidence.citation import Citation
from guard.evidence.verifier import Verifier

UNREAD = ("=Quill  <b>[red]\x1b[2J\n smudge", None)
UNTITLED = ("A. Fenn, Phys. Rev. D 3, 77 (2016)", {"authors": "A. Fenn", "year": "2016"})
BARE_LINK = ("https://arxiv.org/abs/1409.1556", {})
FOREST = ("Leo Breiman. Random Forests.", {"authors": "Leo Breiman", "title": "Random Forests"})


def report_of(*blocks):
    """A block is its text with its values, or with None if it could not be read."""
    draft = Draft(Path("a.txt"), "\n".join(text for text, _ in blocks))
    start = 0
    for text, values in blocks:
        end, error = start + len(text), "It is no reference that can be read." if values is None else None
        citation = Citation.from_text(values or {}, text.replace("-\n", "").replace("\n", " "))
        draft.entries.append(Entry(start, end, None, located(values or {}, draft.text, start, end), citation, error))
        start = end + 1
    return report(asyncio.run(check([draft], Verifier(None, None))))


def shown(outcome, unfolded=False):
    return "\n".join(line.plain for line in terminal_lines(outcome, [], unfolded))


@pytest.mark.parametrize("name", ["text", *FORMATS])
def test_every_format_says_which_entry_a_row_is(name):
    outcome = report_of(UNREAD, UNTITLED, BARE_LINK)
    output = shown(outcome) if name == "text" else FORMATS[name](outcome)
    assert all(words in output for words in ("smudge", UNTITLED[0], BARE_LINK[0], "Very Deep Convolutional"))
    assert "\x1b" not in output


def test_an_entrys_text_is_one_line_of_bounded_length_and_stays_text():
    outcome = report_of(UNREAD, ("word " * 200, None))
    short, long = (entry.text for entry in outcome.files[0].references)
    assert (short, len(long), long[-1]) == ("=Quill <b>[red]\x1b[2J smudge", 300, "…")
    assert next(csv.DictReader(io.StringIO(FORMATS["csv"](outcome))))["text"].startswith("'=Quill")
    assert "=Quill &lt;b&gt;" in FORMATS["html"](outcome)


def test_what_was_not_read_is_never_folded_away_and_does_not_fail_the_check():
    outcome = report_of(*[FOREST] * 11, UNTITLED, BARE_LINK, UNREAD)
    lines = shown(outcome).splitlines()
    assert lines[:2] == ["a.txt  1 could not be read", "a.txt:14  unchecked  =Quill <b>[red] [2J smudge"]
    assert "a.txt  1 unchecked, since no title was read  line 12 “A. Fenn, Phys. Rev. D 3, 77 (2…”" in lines
    assert any("resolves to “Very Deep Convolutional" in line for line in lines)
    assert UNTITLED[0] in shown(outcome, unfolded=True)
    assert outcome.exit_code == 0


def test_a_chosen_reading_is_placed_in_the_wrapped_text():
    text = "Leo Breiman. Random For-\nests. Machine\nLearning, 2001."
    outcome = report_of(FOREST, (text, {"authors": "Leo Breiman", "title": "Random Forests. Machine Learning"}))
    entry = outcome.files[0].references[1]
    written = {name: text[field.start - entry.start : field.end - entry.start] for name, field in entry.fields.items()}
    assert (entry.verdict, entry.fields["title"].text) == ("verified", "Random Forests")
    assert (written["title"], written["venue"], written["year"]) == ("Random For-\nests", "Machine\nLearning", "2001")
