import json
import re

import pytest

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Text
from tests.helpers.drafts import FOREST_LINE, MEMORY_LINE
from tests.helpers.guarding import guard_events
from tests.helpers.paths import DATA
from tests.helpers.reports import values


def test_a_rule_stands_for_the_authors_before_and_an_initial_is_no_appendix(check):
    text = f"Works Cited\n{FOREST_LINE}\n---. Bagging predictors. Machine Learning, 1996.\nA Vaswani\nand N Shazeer. 2017. Herons in transformers. In ICML."
    assert [values(reference)["authors"] for reference in check(text).references] == [
        "Leo Breiman",
        "Leo Breiman",
        "A Vaswani and N Shazeer",
    ]


# Each row is a label, the year, and the start of the title or, without one, of the authors.
FILES = {
    "chat_layouts.md": [("1", "2017", "Attention is"), ("2", "2016", "Deep Residual"), ("3", "2021", "Recursive Gradient"), ("4", "2015", "Adam: A"), ("5", "2015", "Batch Norm"), (None, "1997", "Long Short-Term"), (None, "2001", "Random Forests")],
    "footnotes_chicago.md": [("1", "2010", "Did Railroads"), ("2", "2016", "The Life Cycles"), ("4", "1962", "The Structure"), ("5", "2009", "The Grammar"), ("6", "2011", "Thinking, Fast"), (None, "1977", "Discipline and")],
    "gbt7714.txt": [("1", "2016", "机器学习"), ("2", "2016", "Deep residual"), ("3", "1997", "Long short-term"), ("4", "2017", "卷积神经网络"), ("5", "2017", "Attention is")],
    "german.txt": [(None, "1997", "Long Short-Term"), (None, "2016", "Deep Residual"), (None, "2015", "Adam: A"), (None, "1984", "Soziale Systeme")],
    "merged_neighbours.txt": [(None, "2010", "Efficient algorithms"), (None, "2008", "Online large-margin"), (None, "1995", "Improved backing-off"), (None, "2003", "Statistical Phrase")],
    "parse_errors.txt": [("1", "2009", "Rethinking LDA: Why"), ("2", "2000", "Scheduling to"), ("3", "2004", "Human resources"), ("4", "2025", "Qwen2.5-vl technical report"), ("5", "2025", "Deepseek-v3. 2: Pushing"), ("6", "2009", "Rank-sparsity")],
    "physics_no_titles.txt": [("1", "2000", "Hu W."), ("2", "1998", "A. G. Riess"), ("3", "1967", "S. Weinberg"), ("4", "2000", "Buchert T"), ("5", "1998", "J. M. Maldacena")],
    "undated_neighbours.txt": [(None, "2001", "Random forests"), (None, None, "Speech and"), (None, "2021", "Quantum gradient"), (None, None, "Tide tables"), (None, None, "Fetch API"), (None, "2004", "Convex Optimization")],
    "undated_paragraph.docx": [(None, "2016", "Deep residual"), (None, "1997", "Long short-term"), (None, None, "Attention in"), (None, "2011", "Thinking, fast"), (None, None, "Notes on memory"), (None, "2019", "Spectral gating")],
    "wrapped_doi.txt": [(None, "1975", "Mini-mental state"), (None, "1997", "Long short-term")],
}  # fmt: skip


@pytest.mark.parametrize("name", FILES)
def test_every_entry_of_a_file_is_read_and_no_right_one_is_accused(check, name):
    result = check(None, DATA / "files" / name)
    assert (len(result.references), result.problems) == (len(FILES[name]), [])
    for row, (label, year, opening) in zip(result.references, FILES[name], strict=True):
        read = values(row)
        assert (row["label"], read.get("year"), read.get("title", read.get("authors"))[: len(opening)]) == (label, year, opening)  # fmt: skip
        assert bool(row["severity"]) == (opening == "Batch Norm")


def test_a_wrapped_doi_is_whole(check):
    dois = [values(row)["doi"] for row in check(None, DATA / "files/wrapped_doi.txt").references]
    assert dois == ["10.1016/0022-3956(75)90026-6", "10.1162/neco.1997.9.8.1735"]


@pytest.mark.parametrize("name", ["gost.txt", "law-footnotes.txt"])
def test_other_styles_get_their_verdicts(check, add_records, name):
    catalogs = ("catalog.jsonl", "more-catalog.jsonl", "formats/catalog.jsonl")
    add_records(json.loads(line) for catalog in catalogs for line in (DATA / catalog).read_text().splitlines())
    result = check(None, DATA / "formats" / name)
    assert (result.verdicts, result.problems) == (json.loads((DATA / "formats/expected.json").read_text())[name], [])


@pytest.mark.parametrize("path", [path for path in sorted(DATA.glob("f*/*")) if path.suffix in (".txt", ".md") and "pandoc" not in path.name], ids=lambda path: path.name)  # fmt: skip
def test_the_same_text_gives_the_same_references_as_a_reply(check, path):
    def reading(row):
        spans = {name: (field["start"], field["end"], field["status"]) for name, field in row["fields"].items()}
        return row["label"], row["start"], row["end"], row["verdict"], spans

    text = path.read_text()
    events = [*(Text(text[start : start + 5]) for start in range(0, len(text), 5)), End("stop")]
    in_reply = [reading(row.model_dump()) for row in guard_events(events, ReplyRequest()).references]
    assert in_reply == list(map(reading, check(None, path).references)) != []


@pytest.mark.parametrize("opening", ["References\n\n", ""])
def test_an_item_that_cannot_be_read_gets_a_row_with_its_text(check, opening):
    result = check(f"{opening}1. {FOREST_LINE}\n2. see the harbour master's note.\n3. {MEMORY_LINE}")
    assert (result.verdicts, result.code) == (["verified", "unchecked", "verified"], 0)
    assert (result.references[1]["label"], result.references[1]["text"]) == ("2", "2. see the harbour master's note.")


def test_so_does_a_block_without_a_label_under_the_heading(check):
    result = check(
        f"## References\n\n{FOREST_LINE}\n\nharbour master, told me so\n\n{MEMORY_LINE}\n\n## Thanks\n\nto all"
    )
    assert [row["text"] for row in result.references if row["unread"]] == ["harbour master, told me so"]


def test_a_number_that_no_entry_has_is_reported(check):
    result = check(f"[1] {FOREST_LINE}\n[3] {MEMORY_LINE}")
    assert [(problem["label"], problem["severity"], problem["line"]) for problem in result.problems] == [
        ("2", "notice", 1)
    ]


def test_steps_around_one_reference_are_no_entries(check):
    steps = ["Boil the water.", "Add salt.", f"Read {FOREST_LINE}", "Stir.", "Serve."]
    assert len(check("\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))).references) == 1


def test_a_bare_list_of_identifiers(check):
    result = check(
        "10.1109/CVPR.2016.90\nhttps://arxiv.org/abs/1412.6980\n\nhttps://doi.org/10.5555/nothing\narXiv:1706.03762\n"
    )
    assert result.verdicts == ["verified", "verified", "unchecked", "verified"]


@pytest.mark.parametrize(
    "entry",
    [
        "D. P. Kingma and J. Ba, arXiv:1412.6980 [cs.LG].",
        "Kingma D. P., and Ba J. arXiv:1412.6980",
        "Diederik Kingma and Jimmy Ba, arXiv:1412.6980",
        "Woo T.P., and Chiueh T.C. ApJ 697 850-861.",
    ],
)
def test_names_and_numbers_are_not_taken_for_a_title(check, entry):
    (row,) = check(f"References\n[1] {entry}").references
    assert (list(row["fields"]), row["severity"], row["unread"]) == (["authors"], None, False)


def test_an_arxiv_id_is_no_part_of_a_bare_title(check):
    (row,) = check("References\n[1] Attention is all you need, arXiv:1706.03762").references
    assert (values(row), row["severity"]) == ({"title": "Attention is all you need"}, None)


@pytest.mark.parametrize(
    ("note", "status"),
    [
        ('Breiman, "Random Forests," 1991.', "unknown"),
        ("Hochreiter and Schmidhuber, *Long Short-Term Memory*, 1750.", "unknown"),
        ('Breiman, "Random Forests" (1991).', "wrong"),
        ('Leo Breiman, "Random Forests," 1991.', "wrong"),
    ],
)
def test_the_page_of_a_shortened_note_is_not_accused_as_a_year(check, note, status):
    (row,) = check(f"As was shown.[^1]\n\n[^1]: {note}", "draft.md").references
    assert row["fields"]["year"]["status"] == status


@pytest.mark.parametrize(
    "text",
    [
        "arXiv:1706.03762\narXiv:1412.6980\narXiv:1810.04805",
        "10.1145/3065386, 10.1162/neco.1997.9.8.1735; https://doi.org/10.1109/CVPR.2016.90",
        "- 10.1145/3065386\n- DOI: 10.1162/neco.1997.9.8.1735\n- DOI: 10.1109/CVPR.2016.90",
    ],
)
def test_no_identifier_of_a_bare_list_is_dropped(check, text):
    rows = check(text).references
    assert [row["text"].split()[-1].rstrip(",;") for row in rows] == re.findall(r"\S+\d", text)
