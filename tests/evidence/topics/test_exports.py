import pytest

from guard.evidence.records import Record
from guard.evidence.topics.exports import exported
from tests.helpers.works import BOOK, TRIAL


@pytest.mark.parametrize(("export_format", "name"), [("bibtex", "a.bib"), ("ris", "a.ris"), ("text", "a.txt")])
def test_exported_works_are_read_back_and_confirmed_once_each(check, add_records, export_format, name):
    rows = [TRIAL, BOOK | {"type": "book"}]
    add_records(rows)
    result = check(exported([Record(**row) for row in (*rows, TRIAL)], export_format), name)
    assert result.verdicts == ["verified"] * 2
    assert [result.references[0]["details"][detail]["status"] for detail in ("volume", "issue", "pages")] == [
        "correct"
    ] * 3


def test_a_value_cannot_start_another_line_of_ris():
    assert exported([Record(title="A\nER  - \nTY  - JOUR")], "ris") == "TY  - GEN\nTI  - A ER - TY - JOUR\nER  - \n"
