"""Pandoc's citations. The real works are in the starter list."""

import json

import pytest

from guard.drafts.reading import read_uploads
from tests.helpers.drafts import ERROR, FOREST_LINE, SLIP

HEADER = "---\ntitle: Counting Trees\nauthor: Ada Marlowe\ndate: 2020\nbibliography: refs.bib\n---\n\n"
CSL_YAML = """references:
- id: rf
  type: article-journal
  title: "[Random]{.nocase} *Forests*"
  author:
  - {family: Breiman, given: Leo}
  container-title: Machine Learning
  issued: 1991-10
- id: uncited
  title: Herons of the Moon
  issued: in 20000
"""
ITEM = {"id": "rf", "type": "article-journal", "title": "Random Forests", "author": [{"family": "Breiman", "given": "Leo"}], "container-title": "Machine Learning", "issued": {"date-parts": [[1991]]}}  # fmt: skip
RIS = "TY  - JOUR\nID  - rf\nAU  - Breiman, Leo\nTI  - Random Forests\nJO  - Machine Learning\nPY  - 1991\nER  -\n"


@pytest.fixture(autouse=True)
def bibliography(tmp_path):
    (tmp_path / "refs.bib").write_text(ERROR + SLIP)


def labels(rows):
    return [row["label"] for row in rows]


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("[see @a, p. 3; -@b] and @c.", ["a", "b", "c"]),
        ("@a_b.c. @d--e @{f.} (@1657:g) *@h* @Error", ["a_b.c", "d", "f.", "1657:g", "h", "Error"]),
        ("Trees[@a] cost $5 [@b] or $6.", ["a", "b"]),
        ("Note[^1]\n\n[^1]: One.\n\n    Two, by @a.\n\n- Item\n\n    - @b", ["a", "b"]),
        ("A stray ` mark.\n\n@a and `code`", ["a"]),
        ('```{r}\n#| fig-cap: "After @a"\nx@slot; y <- "@no"\n```\n@b', ["a", "b"]),
        ("Mail ada@example.org, <ada@example.org> or \\@ada.", []),
        ("`@a` ``b ` @c`` <!-- @d\n\n@e --> $x @f$", []),
        ("~~~~\n@a\n~~~\n@b\n~~~~\n\n    @c\n\n> ```\n> @d\n> ```", []),
        ("[@ada](https://example.org/@ada), https://example.org/@b, ![x](img/@2x.png)", []),
        ("<style>\n@media print {}\n</style>\n\\begin{tabular}{@{}l@{}}", []),
        ("@fig-a, @Sec-b, @tbl:c, \\@ref(fig:d) and @own-e\n\n::: {#own-e}\n:::", []),
        ("(@good) An example.\n\nAs (@good) shows.", []),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_citations_are_undefined_keys(check, text, keys, line_end):
    result = check(f"{HEADER}@error\n\n{text}\n".replace("\n", line_end), "paper.qmd")
    assert (labels(result.references), labels(result.problems)) == (["error"], keys)


def test_without_a_bibliography_a_handle_is_no_key_and_the_header_is_no_reference(check):
    result = check(HEADER.replace("bibliography", "tags") + f"Thanks, @ada.\n\n1. {FOREST_LINE}", "notes.md")
    assert (result.verdicts, result.problems) == (["verified"], [])


def test_typed_references_are_read_too_and_fix_changes_only_what_is_cited(check, tmp_path):
    (tmp_path / "refs.bib").write_text(ERROR + ERROR.replace("error", "uncited"))
    result = check(f"{HEADER}See @error.\n\n# References\n\n1. {FOREST_LINE}", "paper.Rmd", "--fix")
    assert (labels(result.references), result.code) == (["1", "error"], 0)
    assert (tmp_path / "refs.bib").read_text() == ERROR.replace("1991", "2001") + ERROR.replace("error", "uncited")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.json", json.dumps([ITEM, ITEM | {"id": "b"}])), ("a.yaml", f"---\n{CSL_YAML}...\n"), ("a.ris", RIS + RIS.replace("rf", "b"))],
)  # fmt: skip
def test_each_format_of_bibliography_in_a_list(check, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    result = check(f"---\nbibliography:\n  - {name}\n  - refs.bib\n---\n[@rf; @slip; @gone]", "paper.md")
    assert (labels(result.references), result.verdicts) == (["rf", "slip"], ["mismatch"] * 2)
    assert [(problem["label"], problem["line"]) for problem in result.problems] == [("gone", 6)]


def test_ris_without_ids_is_checked_whole(check, tmp_path):
    (tmp_path / "a.ris").write_text(RIS.replace("ID  - rf\n", ""))
    result = check("---\nbibliography: a.ris\n---\n@Breiman_1991", "paper.md")
    assert (result.verdicts, result.problems) == (["mismatch"], [])


@pytest.mark.parametrize("layout", ["---\n{}---\nÉ 🙂 @rf", "É 🙂 @rf\n\n---\n# É 🙂\n{}...\n"])
def test_references_in_the_metadata(check, layout):
    text = layout.format(CSL_YAML)
    result = check(text, "paper.md")
    [reference] = result.references
    year = reference["fields"]["year"]
    assert (text[year["start"] : year["end"]], year["status"], result.problems) == ("1991", "wrong", [])
    assert text[reference["start"] : reference["end"]].startswith("id: rf")


@pytest.mark.parametrize(("nocite", "cited"), [("|\n  @slip", ["slip"]), ("'@*'", ["error", "slip"])])
def test_nocite(check, nocite, cited):
    assert labels(check(f"---\nbibliography: refs.bib\nnocite: {nocite}\n---\n", "paper.md").references) == cited


def test_a_quarto_project_gives_its_bibliography_to_its_documents(check, tmp_path):
    (tmp_path / "_quarto.yml").write_text(
        "project: {type: book}\nbook: {title: Trees, author: Ada}\nbibliography: refs.bib"
    )
    (tmp_path / "README.md").write_text("Thanks, @ada.")
    (tmp_path / "part").mkdir()
    (tmp_path / "part/_more.qmd").write_text("@slip")
    result = check("@gone\n\n{{< include _more.qmd >}}", "part/one.qmd")
    assert (labels(result.references), labels(result.problems)) == (["slip"], ["gone"])
    result = check(None, ".")
    assert (labels(result.references), list(filter(None, labels(result.problems)))) == (["error", "slip"], ["gone"])


@pytest.mark.parametrize(
    ("header", "severity", "message"),
    [
        ("bibliography: gone.bib", "unreadable", "Cannot read gone.bib"),
        ("bibliography: library.enl", "unreadable", "Save it as .bib"),
        ("bibliography: [refs.bib", "unreadable", "not valid YAML"),
        ("bibliography: '`r find_bib()`'", "notice", "not a file here"),
    ],
)
def test_a_bibliography_that_cannot_be_read_is_not_a_list_of_undefined_keys(check, header, severity, message):
    [problem] = check(f"---\n{header}\n---\n@a", "paper.md").problems
    assert (problem["severity"], message in problem["message"]) == (severity, True)


@pytest.mark.parametrize(
    ("name", "text"), [("a.md", "---\nbibliography: PATH\n---\n@error"), ("a.typ", '@error #bibliography("PATH")')]
)
def test_an_upload_reads_only_other_uploads(tmp_path, name, text):
    upload = {name: text.replace("PATH", str(tmp_path / "refs.bib")).encode()}
    assert [problem.severity for problem in read_uploads(upload)[0].problems] == ["unreadable"]
    assert [entry.label for entry in read_uploads(upload | {"refs.bib": ERROR.encode()})[1].entries] == ["error"]
