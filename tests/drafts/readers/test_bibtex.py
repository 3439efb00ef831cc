import pytest

from tests.helpers.drafts import BIB, PARENT
from tests.helpers.reports import values


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("@book{x, title={A} year={1}}", "comma"),
        ("@book{rf, title={A}}", "same key"),
        ("@book{x, title={A}, title={B}}", "twice"),
        ("@book{x, title={A}, year=20166}", "not a year"),
        ("book{x, title={A}}", "in no entry"),
    ],
)
def test_a_broken_entry_is_reported_and_the_rest_are_checked(check, broken, message):
    result = check(f"{BIB}{broken}\n{PARENT}", "refs.bib")
    [problem] = result.problems
    assert (problem["line"], message in problem["message"], result.code) == (8, True, 1)
    assert result.verdicts == ["verified", "verified", "unchecked", "unchecked"]


def test_an_entry_that_breaks_off_at_the_next_leaves_that_ones_offsets_right(check):
    text = "@string{a@book{dune, title={Dune}, author={Frank Herbert}}"
    last = check(text, "refs.bib").references[-1]
    assert (text[last["start"] : last["end"]], values(last)["title"]) == (text[len("@string{a") :], "Dune")


@pytest.mark.parametrize("value", ["{https://example.org/Vol%201,%20No%202.pdf}", '"a 1,%2"', "{Up by 5\n% a year}"])
def test_a_per_cent_sign_inside_a_bibtex_value_starts_no_comment(check, value):
    result = check(
        f"@article{{rf, author={{Breiman, Leo}}, url={value}, % year={{1}},\n title={{Random Forests}}}}", "a.bib"
    )
    assert (result.code, result.verdicts) == (0, ["verified"])
