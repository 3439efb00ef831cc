import pytest

from guard.references import ReferenceParser, find_references
from tests.helpers.paths import DATA

ROWS = [
    {"title": "Thinking, Fast and Slow", "authors": "Daniel Kahneman", "year": "2011"},
    {"title": "Dune", "authors": "Herbert, Frank", "year": "1965"},
]
TABLES = [
    'Title,Authors,Year\n"Thinking, Fast and Slow",Daniel Kahneman,2011\nDune,"Herbert, Frank",1965',
    '"No.", "Book Title", "Author(s)", "Year"\n"1", "Thinking, Fast and Slow", "Daniel Kahneman", "2011"\n\n"2", "Dune", "Herbert, Frank", "1965"',
    "name\tauthor\tyear\nThinking, Fast and Slow\tDaniel Kahneman\t2011\nDune\tHerbert, Frank\t1965",
    "Year;Work;Authors;Note\n2011;Thinking, Fast and Slow;Daniel Kahneman;a | b\n1965;Dune;Herbert, Frank;",
]


def read(text):
    return [{name: written.value for name, written in found.fields.items()} for found in find_references(text)]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("frame", ["%s", "Sure:\n\n```csv\n%s\n```\nEnjoy, dear reader, today", "Sure:\n```\n%s\n```", "Sure:\n%s\nThese are short, clear, and useful.\n"])  # fmt: skip
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_csv_is_read_with_exact_spans_however_it_is_cut(table, frame, line_end):
    text, parser = (frame % table).replace("\n", line_end), ReferenceParser()
    found = [reference for character in text for reference in parser.feed(character)] + parser.finish()
    assert found == find_references(text) and read(text) == ROWS
    assert all(
        text[field.start : field.end] == field.value for reference in found for field in reference.fields.values()
    )
    assert all(reference.is_code and not reference.is_ragged for reference in found)


def test_doubled_quotation_marks():
    assert read('Title,Author\n"The ""Dune"" Years",Ada Marlowe')[0]["title"] == 'The "Dune" Years'


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nName,Role,Year\nAda Marlowe,Editor,2019\nMarlowe, A. (2019). Herons. Ibis.\n```",
        "Give the title, author, and year:\nfirst, second, third",
        "Title,Director,Year\nDune,David Lynch,1984",
        "| Name | Year |\n|-|-|\n| Ada Marlowe | 2019 |",
    ],
)
def test_what_is_no_table_of_works(text):
    assert read(text) == []


@pytest.mark.parametrize("row", ["Dune,Frank Herbert, Ada Marlowe,1965,a", "Dune,1965", 'Dune,Frank Herbert,1965,"A long\nnote, with, three, commas"'])  # fmt: skip
def test_a_row_whose_cells_do_not_line_up_is_marked_and_the_next_is_read(row):
    found = find_references(f"Title,Authors,Year,Note\n{row}\nEmma,Jane Austen,1815,b")
    assert [(reference.value("title"), reference.is_ragged) for reference in found] == [("Dune", True), ("Emma", False)]


def test_a_column_called_work_has_the_titles():
    text = (DATA / "files/chat_layouts.md").read_text()
    assert read(text)[-1] == {"title": "Random Forests", "authors": "Leo Breiman", "year": "2001"}
