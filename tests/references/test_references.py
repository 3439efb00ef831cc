import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard.references import ReferenceParser, find_references, tagger
from training.tagger.examples import DATA, read_examples

TITLE, VENUE, DOI = "Counting tides with paper boats", "Journal of Coastal Research", "10.1016/S0022-2836(05)80360-2"
REPLIES = [example.text for example in read_examples(DATA / "replies-train.jsonl.gz")]
# Each is written with its authors between « and ».
FORMATS = {
    "APA": "«Breiman, L., & Wadler, P.» (2011). {t}. *{v}*, 12(3), 45–67. https://doi.org/{d}",
    "MLA": '«Breiman, Leo, and Philip Wadler». "{t}." {v}, vol. 12, no. 3, 2011, pp. 45-67. doi:{d}.',
    "Chicago": "«Breiman, Leo, and Philip Wadler». 2011. “{t}.” {v} 12 (3): 45–67. https://doi.org/{d}.",
    "Harvard": "«Breiman, L. and Wadler, P.» (2011) ‘{t}’, {v}, 12(3), pp. 45–67. doi: {d}.",
    "Vancouver": "1. «Breiman L, Wadler P». {t}. {v}. 2011 Mar;12(3):45-67. doi:{d}",
    "IEEE": '[1] «L. Breiman and P. Wadler», "{t}," {v}, vol. 12, no. 3, pp. 45–67, Mar. 2011, doi: {d}.',
    "ACM": "[1] «Leo Breiman and Philip Wadler». 2011. {t}. {v} 12, 3, 45–67. https://doi.org/{d}",
    "AMA": "«Breiman L, Wadler P». {t}. *{v}*. 2011;12(3):45-67. doi:{d}",
    "link": "- **[{t}](https://doi.org/{d})** by «Leo Breiman», *{v}*, 2011",
    "prose": '"{t}" by «Leo Breiman», published in {v} in 2011. DOI: {d}',
    "lines": "Title: {t}\n\nAuthors: «Leo Breiman, Philip Wadler»\n\nJournal: {v}\n\nYear: 2011\n\nDOI: {d}",
    "bold lines": "1. **Title:** {t}\r\n   **AUTHOR(S)**: «Leo Breiman»\r\n   **Venue:** {v}, 2011\r\n   **DOI:** {d}\r\n",
    "one line": "Title: {t}; Author: «Leo Breiman»; Journal: {v}; Year: 2011; DOI: {d}",
    "heading": "### {t}\n- Authors:\n  - «Leo Breiman\n  - Philip Wadler»\n- Published in: {v}\n- Date: March 2011\n- Link: https://doi.org/{d}",
    "JSON": '```json\n[{{"Title": "{t}", "authors": ["«Leo Breiman", "Philip Wadler»"], "journal": "{v}", "year": 2011, "doi": "{d}"}}]\n```',
    "cut JSON": '{{"references": [{{\n"title": "{t}",\n"author": "«Leo Breiman»",\n"venue": "{v}", "year": "2011", "doi": "{d}", "abstr',
    "BibTeX": '@Article{{bw11,\n  AUTHOR = {{«Breiman, Leo and Wadler, Philip»}},\n  title = {{{{{t}}}}},\n  journal = "{v}",\n  year = 2011, doi = {{{d}}}\n}}',
    "table": "| # | Title | Author(s) | Venue | Year | DOI |\n|---|---|---|---|---|---|\n| 1 | *{t}* | «Leo Breiman» | {v} | 2011 | {d} |",
}  # fmt: skip
ORDINARY = [
    "1. **Filter Emails** by Sender Address.\n2. **Group Rows** by Customer Name.",
    "class Book:\n    title: str\n    author: str\n    year: int",
    "Title: Weekly Team Meeting\nDate: March 3, 2024\nVenue: Conference Room B",
    "Marie Curie won the Nobel Prize in 1903, and again in 1911. \"Nothing in life is to be feared,\" she said.",
    "Pancakes\n\nIngredients:\n- 2 cups flour\n- 1 tsp. salt\n\n1. Preheat the pan. Whisk the eggs.\n2. Cook for 2 minutes.",
    "1. **Install Python**: Go to the website and download it.\n2. **Run the installer**: Click \"Next\" twice.",
    "1. Battle of Hastings (1066)\n2. Battle of Waterloo (1815)",
    '```python\nbook = {"title": "Dune", "author": "Frank Herbert"}\n# "Dune" by Frank Herbert (1965)\n```',
    'def area(r):\n    return {"radius": r, "area": 3.14 * r ** 2}\n',
    '{"title": "Buy milk", "date": "2024-03-01", "done": false}',
    "| Name | Title | Year |\n|---|---|---|\n| Tim Cook | Chief Executive | 2011 |",
    "Title: Team meeting\nDate: 4 March 2024\nLocation: Room 5",
    "As Smith et al. (2019) showed, sleep improves memory. Write to me at leo@example.org {any time}.",
]  # fmt: skip


def slices(text, reference):
    return {field: text[written.start : written.end] for field, written in reference.fields.items()}


def values(text):
    return [
        {field: written.value for field, written in reference.fields.items()} for reference in find_references(text)
    ]


@pytest.mark.parametrize("before", ["", "\ufeff", "Here is one 🙂:\n\n"])
@pytest.mark.parametrize("name", FORMATS)
def test_every_field_is_found_with_its_span(name, before):
    marked = before + FORMATS[name].format(t=TITLE, v=VENUE, d=DOI)
    text, authors = marked.replace("«", "").replace("»", ""), marked.partition("«")[2].partition("»")[0]
    [reference] = find_references(text)
    assert slices(text, reference) == {"title": TITLE, "authors": authors, "venue": VENUE, "year": "2011", "doi": DOI}


@pytest.mark.parametrize(
    "introduction",
    [
        "Here are some books and their authors:",
        'If you liked "The Hobbit", here are more books and authors:',
        "Here they are, sorted by title:",
        "**Books and Authors:**",
        "Recommended Authors:",
        "Authors:",
    ],
)
def test_an_introduction_that_ends_like_a_key_takes_nothing_from_its_list(introduction):
    found = find_references(f'{introduction}\n\n1. "Dune" by Frank Herbert (1965)\n2. **Emma** by Jane Austen (1815)\n')
    assert [[field.value for field in reference.fields.values()] for reference in found] == [["Dune", "Frank Herbert", "1965"], ["Emma", "Jane Austen", "1815"]]  # fmt: skip


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_has_no_references(text):
    assert find_references(text) == []


def test_labels_are_the_sources_own():
    text = '[7] L. Breiman, "Random forests," Machine Learning, 2001.\n\n@book{h65, title={Dune}, author={Frank Herbert}}\n'
    assert [reference.label for reference in find_references(text)] == ["7", "h65"]


@pytest.mark.parametrize(
    "text",
    [
        '"1984" by George Orwell (1949)',
        "| Title | Author (Year) |\n|-|-|\n| 1984 | George Orwell (1949) |",
    ],
)
def test_a_year_can_be_a_title_or_share_a_cell(text):
    assert values(text) == [{"title": "1984", "authors": "George Orwell", "year": "1949"}]


def test_a_number_after_an_abbreviation_does_not_part_two_works():
    text = (
        'Leo Breiman, "Random Forests," Machine Learning 45, no. 1 (2001): 5-32; '
        'Sepp Hochreiter, "Long Short-Term Memory," Neural Computation 9, no. 8 (1997): 1735-80.'
    )
    assert [fields["year"] for fields in values(text)] == ["2001", "1997"]


def test_a_reading_list_with_dashes():
    text = "1. **Clean Code** – Robert C. Martin\n2. *Refactoring* — Martin Fowler"
    assert [list(fields.values()) for fields in values(text)] == [
        ["Clean Code", "Robert C. Martin"],
        ["Refactoring", "Martin Fowler"],
    ]


def test_a_paragraph_can_cite_several_works():
    text = 'Start with "Dune" by Frank Herbert (1965). Then read "Neuromancer" by William Gibson (1984).'
    assert values(text) == [
        {"title": "Dune", "authors": "Frank Herbert", "year": "1965"},
        {"title": "Neuromancer", "authors": "William Gibson", "year": "1984"},
    ]


def test_entries_that_start_with_their_authors_are_kept_apart():
    text = "Author: Frank Herbert\nTitle: Dune\nYear: N/A\n\nAuthor: [Your Name]\nTitle: Sand\nYear: 2020\n"
    assert values(text) == [
        {"authors": "Frank Herbert", "title": "Dune"},
        {"authors": "Your Name", "title": "Sand", "year": "2020"},
    ]


def test_json_values_are_decoded():
    work = {
        "title": 'On "random" graphs {I}',
        "author": [{"family": "Erdős", "given": "Paul"}, {"name": "Alfréd Rényi"}],
    }
    assert values(json.dumps(work | {"issued": {"date-parts": [[1959, 6]]}})) == [
        {"title": work["title"], "authors": "Paul Erdős; Alfréd Rényi", "year": "1959"}
    ]


@pytest.mark.parametrize(
    "answer",
    [
        'Try these 🙂:\n1. "Dune" by Frank Herbert (1965)\n2. "Jane Eyre" by Charlotte Brontë (1847)',
        'Start with "Dune" by Frank Herbert (1965). Then read "Jane Eyre" by Charlotte Brontë (1847).',
        "| Title | Author | Year |\n|-|-|-|\n| Dune | Frank Herbert | 1965 |\n| Jane Eyre | Charlotte Brontë | 1847 |",
        "Title: Dune\r\nAuthor: Frank Herbert\r\nYear: 1965\r\n\r\nTitle: Jane Eyre\r\nAuthor: Charlotte Brontë\r\nYear: 1847",
    ],
)
def test_a_json_string_is_read_as_the_text_that_it_holds(answer):
    text = json.dumps({"answer": answer})
    assert values(text) == values(answer)
    assert [list(slices(text, reference).values()) for reference in find_references(text)] == [
        ["Dune", "Frank Herbert", "1965"],
        ["Jane Eyre", "Charlotte Bront\\u00eb", "1847"],
    ]


@pytest.mark.parametrize(
    "text", [*ORDINARY, '```js\nconst book = {\n  title: "Dune",\n  author: "Frank Herbert"\n};\n```']
)
def test_ordinary_text_in_a_json_string_has_no_references(text):
    assert find_references(json.dumps({"answer": text})) == []


def test_an_unclosed_brace_does_not_swallow_the_next_entry():
    text = "@article{a,\n author={Leo Breiman,\n title={Random Forests},\n}\n@book{b, title={Dune}, year=1965}"
    assert values(text) == [{"authors": "Leo Breiman", "title": "Random Forests"}, {"title": "Dune", "year": "1965"}]


def test_a_reference_comes_out_before_the_next_one_ends():
    parser = ReferenceParser()
    assert parser.feed('1. "Dune" by Frank Herbert (1965)\n') == []
    [reference] = parser.feed('2. "The Left Hand of Darkness" by Ursula K. Le')
    assert reference.value("title") == "Dune"


FRAGMENTS = [*'{}[]"|@*\\:,.\n\r\t', "```", "```python\n", "@book{", '{"title": ', "Title:", "Authors:\n", "\n- ", "\n2. ", "\n\n", " by ", DOI]  # fmt: skip
TEXTS = st.lists(st.sampled_from(REPLIES) | st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=12).map("".join)


@given(TEXTS, st.lists(st.integers(1, 60), min_size=1, max_size=8))
def test_the_result_does_not_depend_on_the_chunks(text, sizes):
    parser, found, position = ReferenceParser(), [], 0
    while position < len(text):
        size = sizes[position % len(sizes)]
        found += parser.feed(text[position : position + size])
        position += size
    whole = ReferenceParser()
    assert found + parser.finish() == whole.feed(text) + whole.finish()
    for reference in found:
        assert all(
            reference.start <= written.start < written.end <= reference.end <= len(text)
            for written in reference.fields.values()
        )


def test_the_work_done_is_linear_in_the_length(monkeypatch):
    tagged, windows = [], tagger.token_windows
    monkeypatch.setattr(tagger, "token_windows", lambda line, size: tagged.append(len(line)) or windows(line, size))
    text, parser = 'See "Dune" by Frank Herbert. ' * 200 + "\n" + "\n".join(REPLIES[:50]), ReferenceParser()
    for character in text:
        parser.feed(character)
    # A line with a title is tagged once more, to learn how sure the tagger is.
    assert len(text) / 4 < sum(tagged) <= 2 * len(text)


def test_parsing_and_comparing_need_no_torch():
    code = (
        "import sys, guard.references, guard.evidence.judgement, guard.proxy.http.app; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
