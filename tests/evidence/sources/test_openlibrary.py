import pytest

from tests.helpers.mock_services import openlibrary_doc
from tests.helpers.works import BOOK, ISBN_10, ISBN_13, entry

EDITIONS = {"publish_year": [1988, 2004], "publisher": ["Heron Press", "Egret Books"], "isbn": [ISBN_13]}


@pytest.fixture
def held(services):
    services.held["openlibrary"] = [openlibrary_doc(BOOK, **EDITIONS)]


def test_any_edition_of_a_book_is_confirmed_by_one_search(online, services, held):
    text = entry(BOOK, kind="book") + entry(BOOK, kind="book", publisher="Egret Books", year=2004)
    references = online(text).references
    assert [{field["status"] for field in each["fields"].values()} for each in references] == [{"correct"}] * 2
    [request] = services.requests
    assert (request["query"]["title"], request["query"]["author"]) == ("the drained marshes of flanders", "prado")


def test_isbns_are_looked_up_together_in_their_long_form(online, services, held):
    other = BOOK | {"title": "Eel Traps"}
    services.held["openlibrary"].append(openlibrary_doc(other, isbn=["9783161484100"]))
    result = online(entry(BOOK, kind="book", isbn=ISBN_10) + entry(other, kind="book", isbn="978-3-16-148410-0"))
    assert [reference["details"]["isbn"]["status"] for reference in result.references] == ["correct"] * 2
    assert [request["query"]["q"] for request in services.requests] == [f"isbn:({ISBN_13} OR 9783161484100)"]


@pytest.mark.parametrize(
    "written",
    [{"author": "Tobias Fenn"}, {"year": 1950}, {"publisher": "Wiley"}, {"title": "Eel Traps", "isbn": ISBN_13}],
    ids=str,
)
def test_alone_it_never_accuses_or_rewrites(online, held, tmp_path, written):
    text = entry(BOOK, kind="book", **written)
    [reference] = online(text, "--fix").references
    assert (reference["severity"], (tmp_path / "draft.bib").read_text()) == (None, text)


def test_a_book_in_free_text_is_found_without_a_known_publisher(check, services, held, unpaced):
    text = "[1] Ines Prado. The Drained Marshes of Flanders. Gallimard, 1988."
    assert check(text, services=services).references[0]["record"]["source"] == "Open Library"
