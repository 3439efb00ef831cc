import pytest

from tests.helpers.drafts import ERROR
from tests.helpers.reports import values


@pytest.mark.parametrize("command", [r"\addbibresource{\jobname.bib}", r"\bibliography{\jobname}", r"\addglobalbib{\jobname{}.bib}"])  # fmt: skip
@pytest.mark.parametrize("written_as", [r"\jobname.bib", "paper.bib", None])
def test_jobname_is_the_main_files_name(check, tmp_path, command, written_as):
    (tmp_path / "paper-body.tex").write_text(r"\cite{error}")
    inline = f"\\begin{{filecontents*}}[overwrite]{{{written_as}}}\n{ERROR}\\end{{filecontents*}}\n"
    if not written_as:
        (tmp_path / "paper.bib").write_text(ERROR)
    result = check((inline if written_as else "") + command + r"\input{\jobname-body}", "paper.tex")
    assert (result.verdicts, result.problems) == (["mismatch"], [])


def test_an_alias_cites_its_entry_and_a_parent_can_be_in_another_file(check, tmp_path):
    entry = "@article{a, ids={old, older}, title={Random Forests}, xdata={leo}, crossref={ml}}"
    (tmp_path / "a.bib").write_text(entry + ERROR)
    (tmp_path / "b.bib").write_text("@xdata{leo, author={Leo Breiman}} @periodical{ml, title={Machine Learning}}")
    result = check(r"\addbibresource{a.bib}\addbibresource{b.bib}\cite{older,oldest}", "paper.tex")
    [reference] = result.references
    assert values(reference) == {"title": "Random Forests", "authors": "Leo Breiman", "venue": "Machine Learning"}
    assert (reference["fields"]["venue"]["start"], reference["fields"]["venue"]["end"]) == (0, len(entry))
    assert [problem["label"] for problem in result.problems] == ["oldest"]
