import pytest

from tests.helpers.guarding import guard_text

SOURCES = (
    '<source id="1" title="Q3 Churn Analysis" author="Ada Quill" year="2024" url="https://example.com/reports/q3">Churn'
    ' rose.</source>\n<source id="2">Prices held (Lund, 2020).</source>'
)


@pytest.mark.parametrize(
    ("text", "dangling"),
    [
        ("Churn rose [1], and prices fell [7].", ["[7]"]),
        ("Churn rose [1][7], as prices fell [2, 9] and costs grew [1-2].", ["[7]", "[2, 9]"]),
        ("Churn rose[1]. Prices fell[7].", ["[7]"]),
        ("Churn rose.[^7] Prices fell [doc8].", ["[^7]", "[doc8]"]),
        ("Churn rose (Quill, 2024; Lund, 2020), then fell (Fenn, 2019; Quill, 2021).", ["Fenn, 2019", "Quill, 2021"]),
        ("See https://example.com/reports/q4 and https://example.org/reports/q4.", ["https://example.com/reports/q4"]),
        ("Churn rose [7].\n\n[7] Our own count.", []),
        ("Churn rose (March, 2024). See https://www.example.com/reports/q3/?utm_source=chat", []),
        ("Use `rows[7]`, or rows[7] and grid[7][8]. The result is [7].", []),
        ("Churn rose [1].\n```python\nprint(rows [7])\n```\n    total = cost [7]\nSo $x [7]$ holds.", []),
        ("Sort the numbers [9, 7, 8], or take the interval [0, 7].", []),
    ],
)
def test_markers_that_point_to_nothing_are_named(text, dangling):
    reply = guard_text(text, prompt=SOURCES)
    assert [text[problem.start : problem.end] for problem in reply.problems] == dangling
    assert all(marker in reply.note for marker in dangling)
    assert bool(reply.note) == bool(dangling)


def test_documents_without_ids_are_numbered_by_their_places():
    results = '[{"title": "One", "url": "https://example.com/1"}, {"title": "Two", "url": "https://example.com/2"}]'
    assert [problem.text for problem in guard_text("It rose [2][3].", prompt=results, role="tool").problems] == ["[3]"]


def test_a_marker_can_point_to_an_earlier_turn_or_be_copied_from_the_user():
    assert guard_text("It rose [7].").problems
    assert not guard_text("It rose [7].", prompt="[7] A report.", role="assistant").problems
    assert not guard_text("It rose [7].", prompt="Shorten this: it went up [7].", role="user").problems


def test_offsets_are_those_of_the_repaired_text():
    reply = guard_text(
        '1. "The Structure of Scientific Revolutions" by Karl Popper\n\nIt is famous [7].', modes=["repair"]
    )
    assert [reply.body[problem.start : problem.end] for problem in reply.problems] == ["[7]"]
