import pytest

from guard.text import squashed
from tests.helpers.paths import DATA
from tests.helpers.reports import values


@pytest.mark.parametrize("path", sorted((DATA / "pdf").glob("*.pdf")), ids=lambda path: path.stem)
def test_pdfs_typeset_by_latex(check, path):
    titles = (DATA / "pdf/titles.txt").read_text().splitlines()
    result = check(None, path)
    assert sorted(squashed(values(reference)["title"]) for reference in result.references) == sorted(
        map(squashed, titles)
    )
    assert set(result.verdicts) == {"verified"}
    pages = [reference["page"] for reference in result.references]
    assert pages == sorted(pages) and pages[0] == 1 < pages[-1]
    if "numeric" in path.stem:
        assert [reference["label"] for reference in result.references] == [
            str(number + 1) for number in range(len(titles))
        ]
