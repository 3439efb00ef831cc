"""Which values count as copied from a prompt."""

import pytest

from guard.packs.prompt_text import PromptText

NOTES = "venue: KDD\ndoi: 10.1109/tpami.2013.103\nauthors: Kyle Hundman, Ian Colwell\ncame out in 2014"


@pytest.mark.parametrize(
    ("prompt", "field", "value", "title", "is_copy"),
    [
        (NOTES, "year", "2014", "", True),
        (NOTES, "year", "2013", "", False),
        (NOTES, "doi", "10.1109/TPAMI.2013.103", "", True),
        (NOTES, "doi", "10.1109/tpami.2013.104", "", False),
        (NOTES, "venue", "KDD", "KDD", True),
        (NOTES, "title", "KDD", "KDD", False),
        (NOTES, "title", "Kyle Hundman, Ian Colwell", "", False),
        (NOTES, "authors", "Hundman, K., & Colwell, I.", "", True),
        ('Cite "Silver on the Tree".', "title", "Silver on the Tree", "Silver on the Tree", True),
        ('Cite "Silver on the Tree".', "authors", "Silver, G.", "Silver on the Tree", False),
        ('Cite "Silver on the Tree" by Gus Silver.', "authors", "Silver, G.", "Silver on the Tree", True),
        ("Cite YAGO2: A knowledge base.", "venue", "Knowledge Base", "YAGO2: A knowledge base", False),
        ("Cite 1984.", "year", "1984", "1984", False),
        ("Cite Dune. Harvard style, please.", "venue", "Harvard", "Dune", False),
        ("Give the title, author and year.", "authors", "Author", "Dune", False),
        ("Find a paper on graph networks.", "title", "Graph Networks", "Graph Networks", False),
    ],
)
def test_a_value_is_a_copy_only_of_its_own_field(prompt, field, value, title, is_copy):
    assert PromptText([{"role": "user", "content": prompt}]).holds(field, value, title) == is_copy
