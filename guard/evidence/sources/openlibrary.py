"""Open Library: books. One record pools all of a work's editions."""

from pydantic import BaseModel

from guard.evidence.citation import Citation
from guard.evidence.inquiry import Inquiry
from guard.evidence.locators import ISBN, numbers_of
from guard.evidence.matching.authors import listed_names
from guard.evidence.matching.titles import main_title
from guard.evidence.records import Record
from guard.evidence.sources.failures import listed
from guard.evidence.sources.lookup import IdentifierLookup
from guard.evidence.sources.search import Chance, TitleSearch, search_words
from guard.evidence.sources.service import Credence
from guard.references.editing.names import name_parts

FIELDS = "key,title,subtitle,author_name,first_publish_year,publish_year,publisher,isbn"
WORKS_PER_TITLE = 5


class OpenLibraryWork(BaseModel):
    key: str = ""
    title: str = ""
    subtitle: str = ""
    author_name: list[str] = []
    first_publish_year: int | None = None
    publish_year: list[int] = []
    publisher: list[str] = []
    isbn: list[str] = []

    def record(self) -> Record | None:
        if not self.title:
            return None
        return Record(
            title=": ".join(filter(None, [self.title, self.subtitle])),
            authors=tuple(dict.fromkeys(self.author_name)),
            # Any of its publishers may be cited, and of several none is the one to show.
            venue=self.publisher[0] if len(self.publisher) == 1 else None,
            other_venues=tuple(self.publisher),
            publisher=tuple(self.publisher) or None,
            year=self.first_publish_year,
            edition_years=tuple(self.publish_year),
            isbn=tuple(self.isbn) or None,
            type="book",
            url=f"https://openlibrary.org{self.key}" if self.key else None,
            source=OpenLibrary.name,
        ).tidied()


class _OpenLibraryList(BaseModel):
    docs: list[OpenLibraryWork]


class OpenLibrary(IdentifierLookup, TitleSearch):
    option_name = "openlibrary"
    name = "Open Library"
    default_url = "https://openlibrary.org"
    # Its readers edit it.
    credence = Credence("open.?library")
    wants_contact = True
    batch_size = 10

    def worth_asking(self, inquiry: Inquiry) -> list[str]:
        held = {number for record in inquiry.evidence.records for number in numbers_of(record)}
        isbns = [number for number in inquiry.numbers if number.startswith(ISBN) and number not in held]
        # The ISBN of a paper is its volume's.
        return isbns if self.chance(inquiry.citation) or "title" not in inquiry.citation.values else []

    @classmethod
    def chance(cls, citation: Citation) -> Chance:
        venue = citation.venue
        # Free text does not say that a work is a book, and not every publisher's name does.
        may_be_book = not venue.name or (citation.is_free_text and not venue.kind and not citation.volume)
        if citation.kind == "book" or (may_be_book and citation.isbns):
            return Chance.BEST
        return Chance.SLIGHT if may_be_book and not citation.identifiers else Chance.NONE

    async def _fetch(self, numbers: list[str]) -> list[Record]:
        isbns = [number.removeprefix(ISBN) for number in numbers]
        query = {"isbn": isbns[0]} if len(isbns) == 1 else {"q": f"isbn:({' OR '.join(isbns)})"}
        return await self._list(**query, limit=WORKS_PER_TITLE * len(isbns))

    def _records_for(self, number: str, records: list[Record], is_alone: bool) -> list[Record]:
        return [record for record in records if number in numbers_of(record)]

    def _title_queries(self, citation: Citation) -> list[str]:
        """Each is a title and a family name, with a tab between them."""
        # Editions differ in their subtitles, and most records have none.
        title = " ".join(search_words(main_title(citation.values["title"])))
        families = [name_parts(name)[1] for name in listed_names(citation.values.get("authors", ""))[:1]]
        return [f"{title}\t{' '.join(search_words(family))}" for family in (*families, "") if title]

    async def _search_title(self, query: str) -> list[Record]:
        title, author = query.split("\t")
        return await self._list(title=title, **({"author": author} if author else {}), limit=WORKS_PER_TITLE)

    async def _list(self, **parameters: str | int) -> list[Record]:
        pause = 1 / 3 if self._contact else 1
        reply = await self._client.get("/search.json", _OpenLibraryList, pause, fields=FIELDS, **parameters)
        return [record for work in listed(reply).docs if (record := work.record())]
