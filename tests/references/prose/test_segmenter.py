"""Cutting lists into entries, however they are wrapped, spaced and labelled."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.references import ReferenceParser
from guard.references.prose.blocks import unwrapped

ENTRIES = {
    "Counting tides with paper boats": "Petra Marlowe and Daniel Okonjo. 2011. {}. In Proceedings of the Coastal Survey Conference, pages 45–67, Lisbon, Portugal.",
    "Burrow depth of voles on restored peat": "Daniel Okonjo, Rita Prado, and Ada Quill. 2020. {}. Field Notes Quarterly, 12(2):33–41.",
    "Salt uptake in dune grasses under a rising water table": "Rita Prado. 2007. {}. Journal of Coastal Research, 8:1–20.",
    "Tail regrowth in newts kept under red light": "Ada Quill and Omar Fenn. 2021. {}. In Proceedings of the Workshop on Pond Life.",
}  # fmt: skip


def listed(width, label="", indent="", gap="\n"):
    entries = (label.format(number) + form.format(title) for number, (title, form) in enumerate(ENTRIES.items(), 1))
    return "References\n" + gap.join(textwrap.fill(entry, width, subsequent_indent=indent) for entry in entries)


@pytest.mark.parametrize("width", [48, 72, 1000])
@pytest.mark.parametrize("layout", [{}, {"indent": "  "}, {"gap": "\n\n"}, {"label": "[{}] "}, {"label": "{}. "}, {"label": "{} "}], ids=str)  # fmt: skip
def test_each_entry_is_whole_and_alone(width, layout):
    text = listed(width, **layout)
    found = ReferenceParser().read(text)
    assert [reference.value("title") for reference in found] == list(ENTRIES)
    assert [reference.label for reference in found] == (list("1234") if "label" in layout else [None] * 4)
    for reference, (title, form) in zip(found, ENTRIES.items(), strict=True):
        assert unwrapped(text[reference.start : reference.end]).endswith(form.format(title))
        assert all(
            unwrapped(text[written.start : written.end]) == written.value for written in reference.fields.values()
        )


@pytest.mark.parametrize("label", ["", "[{}] "])
def test_entries_that_were_run_together_on_one_line(label):
    assert [reference.value("title") for reference in ReferenceParser().read(listed(1000, label, gap=" "))] == list(
        ENTRIES
    )


@given(st.integers(30, 120), st.sampled_from(["", "[{}] ", "{} "]), st.sampled_from(["\n", "\r\n", "\n\n", " "]), st.integers(1, 50))  # fmt: skip
def test_a_wrapped_list_does_not_depend_on_the_chunks_and_is_never_settled_early(width, label, gap, size):
    text, parser, found, settled = listed(width, label, gap=gap), ReferenceParser(), [], 0
    for start in range(0, len(text), size):
        found += (fresh := parser.feed(text[start : start + size]))
        assert all(reference.start >= settled for reference in fresh if gap != " ")
        settled = parser.settled
    assert found + parser.finish() == ReferenceParser().read(text)


@pytest.mark.parametrize(
    ("wrapped", "expected"),
    [
        ("short-term mem-\n   ory", "short-term memory"),
        ("ACL-\nHLT, 45–\n67", "ACL-HLT, 45–67"),
        ("doi:10.1016/0022-3956\n(75)90026-6", "doi:10.1016/0022-3956(75)90026-6"),
        ("https://doi.org/10.5555/\nfield.2022.\n017.\nAccessed today", "https://doi.org/10.5555/field.2022.017. Accessed today"),
        ("https://example.org/a\nand more", "https://example.org/a and more"),
        ("M¨uller\nand Fenn", "Muller and Fenn"),
        ("卷积神经\n网络", "卷积神经网络"),
    ],
)  # fmt: skip
def test_unwrapping(wrapped, expected):
    assert unwrapped(wrapped) == expected


def test_a_paragraphs_end_parts_entries_that_nothing_else_would():
    text = "References\u2029\nMarlowe, P. (n.d.). Tide tables\u2029\nof the northern coast (n.d.). Field Notes.\u2029\n"
    parser = ReferenceParser()
    assert len(parser.read(text) + parser.leftovers) == 2
