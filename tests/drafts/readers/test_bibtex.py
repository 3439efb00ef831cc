"""BibTeX files. The real works in them are in the starter list."""

import pytest

from tests.helpers.drafts import BIB, ERROR, PARENT
from tests.helpers.paths import DATA
from tests.helpers.reports import values, wrong_fields

FOREST = "title={Random Forests}, author={Leo Breiman}"


@pytest.mark.parametrize(
    ("broken", "message", "verdicts"),
    [
        ("@book{x, title={A} year={1}}", "after the field title: a comma is missing", ["unchecked"]),
        ("@book{rf, title={A}}", "same key", ["unchecked"]),
        ("@book{x, title={A}, title={B}}", "twice", ["unchecked"]),
        ("@book{x, title={A}, year=20166}", "not a year", ["unchecked"]),
        ("book{x, title={A}}", "in no entry", []),
        ("@book{x, note={A}", "closing brace is missing", []),
        ("@string{x = {A}", "closing brace is missing", []),
        (f"@article{{{FOREST}}}", "after the key: a comma is missing", ["verified"]),
        (f"@article{{x\n{FOREST}}}", "after the key: a comma is missing", ["verified"]),
        (f"@article{{x, year={{2001}}}}, {FOREST}}}", "a brace too many", ["verified"]),
        (f"@article{{x, year={{2001}}}},\n{FOREST}\n}}", "a brace too many", ["verified"]),
        (f"@article{{x, journal={{Machine Learning,\n{FOREST}\n}}", "in the field journal", ["verified"]),
        (f'@article{{x, journal="Machine Learning,\n{FOREST}\n}}', "in the field journal", ["verified"]),
        (f"@article{{x, journal=Machine Learning, {FOREST}}}", "in the field journal", ["verified"]),
        (f"@article{{x, {FOREST}, journal={{Natu", "in the field journal", ["verified"]),
    ],
)
def test_a_broken_entry_is_reported_once_and_the_rest_are_checked(check, broken, message, verdicts):
    result = check(f"{BIB}{broken}\n{PARENT}", "refs.bib")
    [problem] = result.problems
    assert (problem["line"], result.code) == (8, 1) and message in problem["message"]
    assert result.verdicts == ["verified", "verified", *verdicts, "unchecked"]
    assert [row for row in result.references if row["severity"] or problem["message"] in row["reason"]] == []


def test_a_broken_entry_is_confirmed_and_neither_accused_nor_rewritten(check, tmp_path):
    text = (DATA / "files/stray_text_in_entry.bib").read_text()
    result = check(text, "a.bib")
    assert (result.code, result.verdicts) == (1, ["verified", "verified"])
    assert [(problem["label"], "“stray words”" in problem["message"]) for problem in result.problems] == [
        ("he2016", True)
    ]
    wrong = text.replace("2016}", "2011}").replace("1997}", "1987}")
    assert check(wrong, "a.bib", "--fix").verdicts == ["verified", "verified"]
    assert (tmp_path / "a.bib").read_text() == wrong.replace("1987", "1997")


@pytest.mark.parametrize(
    "entry",
    [
        f"@article(a, {FOREST}, note={{(see) x)}})",
        f"@article{{a, abstract={{One.\n\nTwo, at me@home{{}} or @misc{{x}}.}}, {FOREST},}}",
        f"@article{{Breiman 2001, funding_text 1={{None}}, author+an={{1=first}}, {FOREST}, month=oct # {{ 1}}}},",
        f'@preamble{{"\\@ifundefined{{url}}{{}}{{}}"}}\n@Comment{{title={{No}}}}\n@article{{a, {FOREST}}} % @book{{b,',
        f"% @book{{old,\r%  title={{Old}}}}\r@article{{a,\r% year={{1}},\r{FOREST}}}",
    ],
)
def test_rarer_forms_are_no_faults(check, entry):
    result = check(entry, "a.bib")
    assert (result.verdicts, result.problems) == (["verified"], [])


@pytest.mark.parametrize(
    ("child", "parents", "expected"),
    [
        ("@inbook{c, title={C}, crossref={p}}", "@book{p, title={P}, author={A}, year=2001, doi={10.5555/p}}", {"title": "C", "authors": "A", "venue": "P", "year": "2001"}),
        ("@incollection{c, title={C}, crossref={p}}", "@collection{p, title={P}, subtitle={S}, editor={E}}", {"title": "C", "venue": "P"}),
        ("@inbook{c, title={C}, author={B}, date={1999}, crossref={p}}", "@book{p, title={P}, author={A}, year=2001}", {"title": "C", "authors": "B", "venue": "P", "year": "1999"}),
        ("@inbook{c, title={C}, crossref={p}}", "@book{p, title={P}, crossref={m}} @mvbook{m, title={M}, author={A}}", {"title": "C", "authors": "A", "venue": "P"}),
        ("@book{c, title={C}, crossref={m}}", "@mvbook{m, title={M}, author={A}, publisher={U}}", {"title": "C", "authors": "A", "venue": "U"}),
        ("@article{c, title={C}, crossref={p}}", "@article{p, title={P}, journal={J}}", {"title": "C", "venue": "J"}),
        ("@article{c, title={C}, year=1999, xdata={x, y}}", "@xdata{x, author={A}, xdata={z}} @xdata{y, year=2001} @xdata{z, journal={J}}", {"title": "C", "authors": "A", "venue": "J", "year": "2001"}),
        ("@article{c, title={C}, author={D and xdata=x-author-2}}", "@xdata{x, author={A and B}}", {"title": "C", "authors": "D and B"}),
        ("@article{c, title={C}, author={xdata=gone-author}}", "", {"title": "C"}),
        ("@inbook{c, title={C}, crossref={p}}", "@book{p, title={P}, crossref={c}}", {"title": "C", "venue": "P"}),
    ],
)  # fmt: skip
def test_an_entry_inherits_as_it_does_for_biber(check, child, parents, expected):
    assert values(check(f"{child}\n{parents}", "a.bib").references[0]) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"@article{{c, {FOREST}, crossref={{p}}}}\n@periodical{{p, title={{Machine Learning}}, year=1991}}",
        f"@xdata{{x, year=1991}}\n@article{{c, {FOREST}, journal={{Machine Learning}}, year=1992, xdata={{x}}}}",
        f"@xdata{{x, year=1991}}\n@article{{c, {FOREST}, journal={{Machine Learning}}, year={{xdata=x-year}}}}",
    ],
)
def test_an_inherited_value_is_judged_and_never_rewritten(check, tmp_path, text):
    assert wrong_fields(check(text, "a.bib", "--fix").references[0]) == ["year"]
    assert (tmp_path / "a.bib").read_text() == text


@pytest.mark.parametrize("name", ["Bo Jo\u0308rges", "Bo d&apos;Amore"])
def test_an_oddly_encoded_name_is_still_a_name(check, name):
    result = check(ERROR.replace("1991", "2001").replace("Breiman", f"Breiman and {name}"), "a.bib")
    assert wrong_fields(result.references[0]) == ["authors"]


def test_an_editor_can_confirm_a_book_and_is_never_accused(check):
    book = "@book{k%s, title={The Structure of Scientific Revolutions}, editor={%s}, year=1962}\n"
    result = check(book % (1, "Thomas S. Kuhn") + book % (2, "Ian Hacking"), "a.bib")
    assert (result.verdicts, result.code) == (["verified", "unchecked"], 0)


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
