"""Typst's citations. The real works are in the starter list."""

import pytest

from tests.helpers.drafts import ERROR, SLIP


@pytest.fixture(autouse=True)
def bibliography(tmp_path):
    (tmp_path / "refs.bib").write_text(ERROR + SLIP)


def labels(rows):
    return [row["label"] for row in rows]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ('@a. @b[p. 7], "as @c:d-e says"', ["a", "b", "c:d-e"]),
        ('#cite(<a>, form: "prose") #cite(label("b/c"))', ["a", "b/c"]),
        ('#figure(image("@2x.png"), caption: [From @a, 5" wide]) @b', ["a", "b"]),
        ('#let mail = "@no"\n@a #if true [@b] else [@c]\n@d', ["a", "b", "c", "d"]),
        ('$[0, 1) "@no" #cite(<a>)$ @b', ["a", "b"]),
        ("See https://example.org/@no and @a", ["a"]),
        ("// @a\n/* @b /* @c */ @d */ `@e` ```py\n@f ` @g\n```", []),
        ('ada@example.org, \\@ada and #link("mailto:@ada")', []),
        ('#import "@preview/cetz:0.3.1": canvas\n#set text(font: "@a")', []),
        ("= Method <method>\nIn @method, #link(<other>)[there], and @fig:tides.\n#figure([]) <tides>", []),
        ('#let terms = ((key: "api"), (gpu: [A chip]))\n@api:pl and @gpu', []),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_citations_are_undefined_keys(check, text, keys, line_end):
    result = check(f'{text}\nTrees@error\n#bibliography("refs.bib")'.replace("\n", line_end), "paper.typ")
    assert (labels(result.references), labels(result.problems)) == (["error"], keys)


@pytest.mark.parametrize(
    ("call", "cited"),
    [
        ('#bibliography(("refs.bib", "more.yml"), title: "Works (cited)", full: true)', ["error", "slip", "k"]),
        ('#set bibliography(full: true)\n#bibliography("refs.bib", style: "own.csl")', ["error", "slip"]),
        ('#show: paper.with(full: true, bibliography: bibliography("refs.bib"))', ["slip"]),
        ('#show: paper.with(bibliography-file: "refs.bib")', ["slip"]),
    ],
)
def test_ways_to_name_the_bibliography(check, tmp_path, call, cited):
    (tmp_path / "more.yml").write_text("k: {type: book, title: Dune}")
    result = check(f"{call}\n@slip", "paper.typ")
    assert (labels(result.references), result.problems) == (cited, [])


def test_included_files_share_labels_and_keys_and_fix_reaches_the_bibliography(check, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/one.typ").write_text('= One <one>\n@error @gone @top\n#include "two.typ"')
    (tmp_path / "parts/two.typ").write_text('#bibliography("../refs.bib")\n#include "/paper.typ"')
    result = check('= Top <top>\n@one\n#include "parts/one.typ"', "paper.typ", "--fix")
    assert [(file["path"], labels(file["problems"])) for file in result.files if file["problems"]] == [("parts/one.typ", ["gone"])]  # fmt: skip
    assert (tmp_path / "refs.bib").read_text() == ERROR.replace("1991", "2001") + SLIP


@pytest.mark.parametrize("text", ["@elsewhere", '@elsewhere #include "gone.typ"\n#bibliography("refs.bib")'])
def test_a_key_that_an_unread_file_may_define_is_not_undefined(check, text):
    assert [problem["severity"] for problem in check(text, "chapter.typ").problems] == ["notice"]
