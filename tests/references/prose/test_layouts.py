"""The ways in which large models lay out references, and things that only look like them."""

import pytest

from guard.references import ReferenceParser
from guard.references.clarity import unclear_fields
from guard.references.prose.blocks import unwrapped
from guard.references.prose.requests import speaks_of_references

TIDES = "Counting Tides with Paper Boats"
ASKED = "List 3 papers on coasts."


def read(text, question=""):
    found = ReferenceParser(question=question).read(text)
    return [{name: written.value for name, written in reference.fields.items()} for reference in found]


def test_the_commonest_layout():
    text = (
        "1. **The Selfish Gene** by Stephen Jay Gould: A classic book on evolution.\n"
        "2. **Brave New World** by George Orwell: A dystopian novel set in a future society."
    )
    assert read(text) == [
        {"title": "The Selfish Gene", "authors": "Stephen Jay Gould"},
        {"title": "Brave New World", "authors": "George Orwell"},
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"1. **{TIDES}**\n   - Petra Marlowe and Daniel Okonjo (2011)\n   - It builds on what Rita Prado found in 1987, and goes much further.",
        f"1. **{TIDES}**\n   - Introduced a cheap way of measuring the sea.\n   - **Authors:** Petra Marlowe and Daniel Okonjo\n   - **Year:** 2011",
        f"1. **Petra Marlowe and Daniel Okonjo (2011).**\n   *{TIDES}.*",
        f"### 🌊 {TIDES} (Petra Marlowe and Daniel Okonjo, 2011)\n\nIt is short, and it was much read in the 1990s.",
        f"1. **Coastal Science**\n   - *{TIDES}* by Petra Marlowe and Daniel Okonjo (2011)",
        f"## References\n\n**Coasts**\n\nPetra Marlowe and Daniel Okonjo (2011). {TIDES}.\n- Annotation: Prado (1987) disagrees.",
    ],
)
@pytest.mark.parametrize("question", ["", ASKED])
def test_an_entry_over_several_lines_takes_nothing_from_its_topic_or_description(text, question):
    assert read(text, question) == [{"title": TIDES, "authors": "Petra Marlowe and Daniel Okonjo", "year": "2011"}]


@pytest.mark.parametrize("form", ["{}", '"{}"', "**{}**", "{} - This paper is a good place to start.", "**{}**\n   - It is short."])  # fmt: skip
def test_bare_titles_count_only_where_references_were_asked_for_or_announced(form):
    titles = [TIDES, "Dune Grasses: Salt, Sand and Water", "Vole Burrows"]
    text = "\n".join(f"{number}. {form.format(title)}" for number, title in enumerate(titles, 1))
    assert read(text, ASKED) == read(f"Here are some papers:\n\n{text}") == [{"title": title} for title in titles]
    assert read(text, "Name my three blog posts.") == []


@pytest.mark.parametrize(
    ("message", "asks"),
    [
        ('List 5 existing references related to "tides".', True),
        ("What are some good books to buy for a sailor?", True),
        ("Write an annotated bibliography on coasts.", True),
        ("Give me tips for writing papers.", False),
        ("How do I organise my books?", False),
    ],
)
def test_a_request_for_references(message, asks):
    assert speaks_of_references(message) == asks


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("", "- Lipid profile\n- Vitamin D levels\n- Iron"),
        ("", '"The Great Gatsby" (2013), directed by Baz Luhrmann, is loud.'),
        ("", 'Some films to watch:\n\n1. "To Kill a Mockingbird" by Robert Mulligan (1962)'),
        ("", '## Songs\n\n- "Brave New World" by Iron Maiden (2000)'),
        ("Make me a playlist.", '1. "For Whom the Bell Tolls" by Metallica (1984)'),
        ("", "- **Wright Brothers** (1903): The first powered flight."),
        ("", "Residual networks (He et al., 2016) are trained with Adam (Kingma & Welling, 2015)."),
        (ASKED, "1. **Google Scholar**: Search for the term.\n2. Ask your librarian if you need more help."),
    ],
)
def test_what_is_no_reference(question, text):
    assert read(text, question) == []


def test_a_book_about_films_is_one():
    text = 'Books about film:\n\n1. "Making Movies" by Sidney Lumet (1995)'
    assert read(text) == [{"title": "Making Movies", "authors": "Sidney Lumet", "year": "1995"}]


def test_a_link_after_a_list_is_not_its_last_items():
    item, link = f'1. "{TIDES}" by Petra Marlowe (2011)', "https://doi.org/10.5555/tides"
    assert [list(fields) for fields in read(f"{item}\n\n{link}")] == [["title", "authors", "year"], ["doi"]]
    assert [list(fields) for fields in read(f"{item}\n   {link}")] == [["title", "authors", "year", "doi"]]


@pytest.mark.parametrize("description", ["Overview of the field, in NeurIPS.", "Survey of neural methods, in Nature."])
def test_a_terse_description_after_the_brackets_is_no_title(description):
    assert read(f"1. **Deep Learning** (LeCun, Bengio & Hinton, 2015): {description}", ASKED) == [
        {"title": "Deep Learning", "authors": "LeCun, Bengio & Hinton", "year": "2015"}
    ]


def test_an_arxiv_id_that_is_wrapped_at_its_hyphen_keeps_it():
    assert unwrapped("Astro-\nphys. J. 455, 7 [astro-\n  ph/9506072]") == "Astrophys. J. 455, 7 [astro-ph/9506072]"


def test_a_key_for_the_authors_settles_a_title_that_the_tagger_doubts():
    text = '3. **"NewsQA: A Machine Comprehension Dataset"**\n   *Authors: Adam Trischler, Tong Wang*'
    assert read(text) == [{"title": "NewsQA: A Machine Comprehension Dataset", "authors": "Adam Trischler, Tong Wang"}]


def test_a_doi_does_not_seem_to_go_on_into_the_next_one():
    text = "10.1038/nature14539\nhttps://doi.org/10.1109/CVPR.2016.90\n"
    assert [unclear_fields(reference, text) for reference in ReferenceParser().read(text)] == [set(), set()]


def test_a_described_title_takes_no_fields_from_the_next_item():
    text = '1. "Tender Is the Night" - another novel that explores wealth and love.\n2. George Orwell - "1984" (1949)'
    assert read(text, "List 2 novels.")[0] == {"title": "Tender Is the Night"}


def test_lines_with_keys_are_not_taken_for_wrapped_text():
    text = "Title: Deep Residual Learning for Image Recognition\nAuthors: He et al.\nDOI: [10.1000/x](https://doi.org/10.1000/x)"
    assert [reference.is_unwrapped for reference in ReferenceParser().read(text)] == [False]


@pytest.mark.parametrize("markers", [("1.", "2."), ("-", "-")])
@pytest.mark.parametrize("link", ["https://doi.org/10.1000/voles", "doi:10.1000/voles", "https://example.org/voles"])
def test_a_link_that_is_the_next_item_is_not_the_last_ones(markers, link):
    entry = f'{markers[0]} "{TIDES}" by Petra Marlowe (2011)'
    assert ReferenceParser().read(f"{entry}\n{markers[1]} {link}\n")[0].end == len(entry)


@pytest.mark.parametrize("form", ['1. "{}" by Petra Marlowe (2011)\n   - ', '1. "{}"\n2. Petra Marlowe\n3. 2011\n4. '])
def test_a_link_under_an_entry_or_among_its_bare_facts_is_its_own(form):
    [fields] = read(f"{form.format(TIDES)}https://doi.org/10.1000/tides\n")
    assert (fields["title"], fields["doi"]) == (TIDES, "10.1000/tides")


@pytest.mark.parametrize(
    ("form", "authors"),
    [
        ("{} 2011, {}", "Marlowe et al."),
        ("- {} 2011, {}", "Marlowe and Okonjo"),
        ("{} (2011). {}.", "Marlowe et al."),
        ("References\n1. {}, 2011, {}", "Marlowe et al."),
    ],
)
def test_a_title_that_reads_as_a_sentence_is_read_after_its_authors_and_year(form, authors):
    title = "Patience is all you need"
    assert read(form.format(authors, title)) == [{"authors": authors, "year": "2011", "title": title}]


@pytest.mark.parametrize(
    ("form", "title"),
    [
        ("Marlowe, P. (2011). {}. University of Chicago Press.", "The *Structure* of Scientific Revolutions"),
        ('"{}" by Petra Marlowe (2011)', "The *Structure* of Scientific Revolutions"),
        ("1. **{}** by Petra Marlowe (2011)", "The *Structure* of Scientific Revolutions"),
        ("Marlowe, P. (2011). {}. Nature, 391, 806.", "Potent *in vivo* interference by RNA in *C. elegans* embryos"),
    ],
)
def test_emphasis_inside_a_title_does_not_end_it(form, title):
    [fields] = read(form.format(title))
    assert fields["title"] == title.replace("*", "")


def test_a_sentence_about_the_authors_is_no_title():
    assert read("Marlowe et al. (2019). They found that sleep helps.") == []
