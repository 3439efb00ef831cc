"""Places in a model's text, after the changes that guarding made."""

from hypothesis import given
from hypothesis import strategies as st

from guard.guarding.events import Text
from guard.guarding.rewriter import Rewriter
from guard.proxy.protocols.blocks.alignment import Alignment
from guard.references.editing.correction import Edit

SOURCE = "abcdefghijklmnopqrstuvwxyz"
OFFSETS = st.integers(0, len(SOURCE))


def aligned(*edits):
    rewriter, alignment = Rewriter(), Alignment()
    for edit in sorted(edits):
        rewriter.apply(SOURCE, edit)
    rewriter.copy(SOURCE, len(SOURCE))
    alignment.add(Text("", repairs=rewriter.splices))
    return alignment, rewriter.output


@given(st.lists(st.builds(lambda start, length, text: Edit(start, min(start + length, 26), text), OFFSETS, st.integers(0, 4), st.text("-", max_size=5))), OFFSETS, OFFSETS)  # fmt: skip
def test_a_span_that_no_change_touches_keeps_its_text(edits, start, end):
    alignment, output = aligned(*(edit for edit in edits if edit.end <= start or edit.start >= max(start, end)))
    assert output[slice(*alignment.span(start, max(start, end)))] == SOURCE[start:end]


def test_a_span_takes_in_a_small_change_and_is_lost_to_a_large_one():
    alignment, output = aligned(Edit(3, 5, "---"))
    assert (output[slice(*alignment.span(1, 8))], alignment.span(3, 6)) == ("bc---fgh", None)


def test_a_mark_stays_with_its_block_and_a_new_value_with_the_old_ones():
    alignment, output = aligned(Edit(2, 2, "[!]"), Edit(4, 5, "--"), Edit(6, 8, "+"))
    assert [output[: alignment.border(offset)] for offset in (2, 4, 7)] == ["ab[!]", "ab[!]cd", "ab[!]cd--f+"]
