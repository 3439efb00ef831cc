"""One work that a conversation supplies, read from a document's members or from a reference."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from guard.evidence.citation import Citation
from guard.evidence.conversation.documents import Document
from guard.evidence.conversation.passages import about, stated_values, without_sentences
from guard.evidence.matching.authors import listed_names, written_words
from guard.evidence.matching.identifiers import ARXIV_PREFIX, find_arxiv_doi, normal_doi
from guard.evidence.matching.names import tokens
from guard.evidence.matching.venues import read_venue
from guard.evidence.records import CONVERSATION, Record
from guard.evidence.spans import without_addresses
from guard.references import Detail, Field, Written
from guard.references.editing.names import name_parts
from guard.references.keys import DETAIL_KEYS, KEYS
from guard.references.links import links_in
from guard.references.prose.bylines import DAY, MONTH
from guard.references.values import trim
from guard.text import plain, squashed, words

_TITLE_KEYS = (
    *(key for key in KEYS if "title" in key and KEYS[key] == "title"),
    "headline",
    "document title",
    "doc title",
    "page title",
)
_AUTHOR_KEYS = (
    *(key for key, field in KEYS.items() if field == "authors"),
    *("byline", "author string", "author list", "authorships", "owner", "owners", "created by", "posted by"),
)
_VENUE_KEYS = (*(key for key, field in KEYS.items() if field == "venue"), "fulljournalname")
_LINK_KEYS = ("url|link|href", r"(?!image|thumb|icon|favicon).*(?:url|link|uri)", "source|id")
# The first of these that a key has gives the year.
_DATES = (
    "year",
    "publish|publicat|pubdate|issued",
    "date",
    "created|posted|updated|modified|revi[se]|effective|releas|page age",
)
_NOT_DATE = re.compile(r"access|retriev|crawl|index|deposit|fetch|ingest|due|deadline|expir|fiscal")
# An account, or what a program fills in, is no name to cite.
_ACCOUNT = re.compile(r"[a-z\d.-]+|\S*[@_]\S*|Admin\w*|.* User")
_BODY = re.compile(r"text|content|snippet|abstract|summary|description|body|excerpt|passage|chunk|highlight")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
# A task has a title, a name and a date too. A work has a byline, a title's marks, a label, or its names first.
_CREDITED = re.compile(
    rf"\b(?:[Bb]y|von|par|por):? (?!{MONTH}|{DAY})[A-Z]|"
    r"(?i:\b(?:aut(?:h?or|eur)\w*|creators?|writer|byline|reporter|host|published|et al)\b)|"
    r"[\"“”„]|(?<!\*)\*(?![*\s])|(?m:^(?:\[\d|F?AU\b|A1\b))|(?:[^\W\d]|\d{4}\)?)[,.] \**\0"
)
LONGEST_VALUE = 500


@dataclass(frozen=True)
class SuppliedWork:
    record: Record
    # All that is said of the work apart from its own words. A value that is written here is never a miscopy.
    description: str
    # False where the text was not read as a reference, or the user doubts it. It then confirms and refutes nothing.
    is_trusted: bool = True
    # Its link was only found near its title.
    is_loose: bool = False
    # It is a web page that a provider found, which is only one of the places that have the work.
    is_page: bool = False
    # It was read from a reference in running text, which may have more to say of it.
    is_cited: bool = False
    # The user has invited other values for these, so a difference is no miscopy.
    open_fields: frozenset[Field] = frozenset()

    @classmethod
    def from_citation(cls, citation: Citation, text: str) -> Self | None:
        values = {field: value for field, value in citation.values.items() if field not in citation.unclear}
        details = {name: text for name, text in citation.details.items() if name not in citation.unclear_details}
        record = _record(values, citation.arxiv, next(iter(citation.links), None), details)
        return cls(record, text, is_cited=citation.is_free_text) if record else None

    @classmethod
    def from_document(cls, document: Document) -> Self | None:
        texts = {key: text for key, value in document.items() if (text := _text(value))}
        facts = {key: text for key, text in texts.items() if not _BODY.search(key) and len(text) <= LONGEST_VALUE}
        linking = (text for kind in _LINK_KEYS for key, text in facts.items() if re.fullmatch(kind, key))
        link = next((link for text in linking for link in links_in(text)), None)
        # A person, a tool and a journal have names too.
        is_named_work = link or not document.keys().isdisjoint(("text", "doi", *_AUTHOR_KEYS))
        dates = (text for kind in _DATES for key, text in facts.items() if _is_date(key, kind))
        identifiers = " ".join(text for key, text in facts.items() if key not in _TITLE_KEYS)
        authors = _first(texts, _AUTHOR_KEYS) or ""
        raw: dict[Field, str | None] = {
            "title": _first(facts, _TITLE_KEYS) or (_first(facts, ("name", "display name")) if is_named_work else None),
            "authors": None if _ACCOUNT.fullmatch(authors) else authors,
            "venue": _first(facts, _VENUE_KEYS),
            "year": next((year[0] for text in dates if (year := _YEAR.search(text))), None),
            "doi": f"{facts.get('doi', '')} {identifiers}",
        }
        values = {
            field: written.value
            for field, text in raw.items()
            if text and (written := trim(field, Written(text, 0, len(text))))
        }
        details = {DETAIL_KEYS[key]: text for key, text in facts.items() if key in DETAIL_KEYS}
        record = _record(values, find_arxiv_doi(identifiers), link, details)
        # Its first lines can credit it otherwise than its file's owner and date do.
        openings = (without_sentences(text[:LONGEST_VALUE]) for key, text in texts.items() if _BODY.search(key))
        # A web page about a work can word its title otherwise, and be about another version.
        is_page = "page title" in facts
        description, open_fields = (
            "\n".join([*facts.values(), *openings]),
            frozenset[Field](("title", "doi") if is_page else ()),
        )
        return cls(record, description, is_page=is_page, open_fields=open_fields) if record else None

    @classmethod
    def from_passage(cls, title: str, passage: str) -> Self:
        """A title with nothing said of it is only mentioned."""
        place = title_pattern(title).search(passage)
        description = about(place) if place else ""
        values, link, arxiv = stated_values(description)
        record = _record({"title": title, **values}, arxiv, link, {}) or Record(title=title)
        return cls(record, description, is_trusted=bool(values or link), is_loose=True)

    def completed_by(self, other: "SuppliedWork") -> Self:
        """A reference that was read in part gets the rest from its passage."""
        names = (name for name in ("authors", "year", "doi", "arxiv", "url") if not getattr(self.record, name))
        gaps = {name: getattr(other.record, name) for name in names}
        record, description = self.record.model_copy(update=gaps), f"{self.description}\n{other.description}"
        return replace(self, record=record, description=description, is_loose=self.record.url is None)

    @property
    def may_be_task(self) -> bool:
        """Whether it is plain text that does not say whose the name is, as `Update the guide - Ann Roe, May 2025`."""
        record = self.record
        is_published = record.doi or record.arxiv or record.url or read_venue(record.venue or "").kind
        if is_published or not (self.is_cited or self.is_loose):
            return False
        return not _CREDITED.search(title_pattern(record.title).sub("\0", self.description))

    def strangers(self, written: str) -> list[str]:
        """The family names that it spells nowhere. A copy has no excuse for another spelling, as a memory has."""
        known = {token for text in (*self.record.authors, *self.description.split()) for token in tokens(plain(text))}
        families = (name_parts(name)[1] for name in listed_names(written) if name != "others")
        return [family for family in families if known.isdisjoint((*tokens(plain(family)), squashed(family)))]

    def is_credited_in(self, text: str) -> bool:
        return all(f" {' '.join(words(name))} " in f" {' '.join(words(text))} " for name in self.record.authors[:3])

    def states(self, field: Field, value: str) -> bool:
        if field == "doi":
            return bool(re.search(rf"{re.escape(normal_doi(value))}(?![\w-]|\.\w)", normal_doi(self.description)))
        description = (
            self.description if field == "title" else title_pattern(self.record.title).sub("", self.description)
        )
        said = words(without_addresses(description))
        if field == "authors":
            # Styles reorder names and cut them to initials.
            return bool(names := written_words(value)) and set(said).issuperset(names)
        return f" {' '.join(words(value))} " in f" {' '.join(said)} "


def title_pattern(title: str) -> re.Pattern[str]:
    """It finds the title whatever its case and punctuation. In "a paper on X", X is only a topic."""
    parts = map(re.escape, re.findall(r"[^\W_]+", title[:LONGEST_VALUE]))
    return re.compile(r"(?i)(?<!\w)(?<! on )(?<! about )" + r"[\W_]{1,12}".join(parts) + r"(?![^\W_])")


def has_title(document: Document) -> bool:
    return any(_text(document.get(key)) for key in _TITLE_KEYS)


def parts_of(document: Document) -> Iterator[tuple[str, Any]]:
    """The members that may hold further documents, or more about this one."""
    return ((key, value) for key, value in document.items() if key not in (*_AUTHOR_KEYS, *_VENUE_KEYS, *_TITLE_KEYS))


def _record(
    values: Mapping[Field, str], arxiv: str | None, link: str | None, details: Mapping[Detail, str]
) -> Record | None:
    if not squashed(values.get("title", "")):
        return None
    return Record(
        title=values["title"],
        authors=tuple(listed_names(values.get("authors", ""))),
        venue=values.get("venue"),
        year=int(values["year"]) if "year" in values else None,
        doi=values.get("doi"),
        arxiv=arxiv.removeprefix(ARXIV_PREFIX) if arxiv else None,
        url=link,
        volume=details.get("volume"),
        issue=details.get("issue"),
        pages=details.get("pages"),
        pmid=details.get("pmid"),
        source=CONVERSATION,
    )


def _is_date(key: str, kind: str) -> bool:
    return bool(re.search(kind, key)) and not _NOT_DATE.search(key) and key != "publisher"


def _first(texts: Mapping[str, str], keys: tuple[str, ...]) -> str | None:
    return next(filter(None, map(texts.get, keys)), None)


def _text(value: Any, depth: int = 5) -> str:
    """A member as words: a list of names has semicolons, and a name or a date can be an object."""
    if isinstance(value, list) and depth:
        return "; ".join(filter(None, (_text(element, depth - 1) for element in value)))
    if isinstance(value, dict) and depth:
        members = {re.sub(r"[\W_]", "", key.lower()): member for key, member in value.items()}
        parts = [members.get(key) for key in ("given", "firstname", "forename", "first", "family", "lastname", "last")]
        keys = ("name", "fullname", "displayname", "literal", "author", "dateparts", "year", "href", "text")
        whole = next(filter(None, map(members.get, keys)), None)
        return " ".join(filter(None, (_text(part, depth - 1) for part in parts))) or _text(whole, depth - 1)
    return str(value).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else ""
