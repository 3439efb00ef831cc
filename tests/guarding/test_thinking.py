import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.guarding.thinking import ThinkingFinder


@pytest.mark.parametrize(
    ("thinking", "answer"),
    [
        ("<think>a</think>", "b"),
        (" \n<think>`a\n<think> b </think>", "c\n</think>"),
        ("<think>never closed", ""),
        ("No opening tag.</think>", "b"),
        ("`a` and `b`\n</think>", "`c"),
        ("", "It ends with </think>."),
        ("", "```\n</think>\n```"),
        ("", "Write <think> and\n</think>"),
        ("", " " * 100 + "<think>a</think>"),
        ("", "<thin"),
    ],
)
@given(size=st.integers(1, 30))
def test_the_answer_starts_at_the_same_place_however_the_text_is_cut(thinking, answer, size):
    text, finder = thinking + answer, ThinkingFinder()
    for start in range(0, len(text), size):
        finder.add(text[start : start + size])
    assert finder.answer_start == len(thinking)


def test_in_json_a_closing_tag_needs_its_opening():
    finder = ThinkingFinder(may_lack_opening=False)
    finder.add('{"a": "Done.</think>"}')
    assert finder.answer_start == 0
