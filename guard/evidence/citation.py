"""What a reference claims, and what the sources have said about it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING, Literal, Self

from guard.evidence.matching.difference import Comparison
from guard.evidence.matching.identifiers import (
    ARXIV_PREFIX,
    anthology_year,
    arxiv_mentions,
    find_arxiv_doi,
    is_arxiv,
    isbns_in,
    link_identifier,
    normal_doi,
)
from guard.evidence.matching.locators import first_page, volume_number
from guard.evidence.matching.venues import Venue, compare_venue, is_preprint, read_venue
from guard.evidence.own_links import is_own_link
from guard.evidence.records import Record
from guard.evidence.sources.failures import Unavailable
from guard.evidence.spans import LONGEST_TEXT, field_spans, is_locator, without_addresses
from guard.references import Detail, Field, Reference, Written
from guard.references.clarity import LINK, unclear_fields, unclear_values
from guard.references.context import Context, Medium
from guard.references.details import details_of, find_details
from guard.references.lines import Line
from guard.references.links import link_places, links_in
from guard.references.prose.blocks import unwrapped
from guard.references.values import YEAR
from guard.text import plain

if TYPE_CHECKING:
    from guard.references.bibtex.entry import BibtexEntry

Values = Mapping[Field, str]
# "other" is what indexes of the literature do not reliably hold: theses, reports, laws, software, web pages.
Kind = Literal["paper", "book", "other"]

_BIBTEX_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("article", "inproceedings", "conference"), "paper"),
    **dict.fromkeys(("book", "inbook", "incollection", "proceedings", "collection"), "book"),
}
# Each mention of an arXiv id is weighed against the whole text, so only this many are.
MOST_MENTIONS = 6
_ARXIV_PLACES = ("journal", "journaltitle", "booktitle", "venue", "volume", "url", "note", "howpublished")
_THESIS = re.compile(r"(?i)\b(?:thesis|dissertation)\b")
_OTHER = re.compile(
    r"(?i)\b(?:thesis|dissertation|tech(?:nical|\.)? rep(?:ort)?|white ?paper|working paper|public law|patent|blog|"
    r"github|accessed|unpublished|manuscript|personal communication)\b"
)


@dataclass(frozen=True)
class Citation:
    values: Values
    kind: Kind = "paper"
    # An arXiv id that is given outside the DOI field, as its DOI.
    arxiv: str | None = None
    # The fields that may have been misread. A record can confirm them, and nothing can refute them.
    unclear: frozenset[Field] = frozenset()
    # False where the text denies the work, or quotes the reference as a faulty one.
    is_offered: bool = True
    medium: Medium = "print"
    # What the values were read from. Only free text can be read in another way: keys and columns leave no doubt.
    text: str = ""
    is_free_text: bool = False
    # False where the DOI is in the description, and may be that of any work that it speaks of.
    is_own_doi: bool = True
    # The links that are offered as the work's.
    links: tuple[str, ...] = ()
    # The text says that something is wrong with it, so not even a copy's slip is mended.
    is_disowned: bool = False
    # These fields are from the user's own text, and are sent to no service.
    private: frozenset[Field] = frozenset()
    # What it says beyond the five fields, as it is written.
    details: Mapping[Detail, str] = field(default_factory=dict)
    unclear_details: frozenset[Detail] = frozenset()

    @classmethod
    def from_text(cls, values: Values, text: str) -> Self:
        details = find_details(text, field_spans(values, without_addresses(text[:LONGEST_TEXT])))
        links = (link for place, link in islice(link_places(text), MOST_MENTIONS) if is_own_link(place, values, text))
        return cls._from_words(values, text).with_details(values_of(details.written), links, text, details.unclear)

    @classmethod
    def _from_words(cls, values: Values, text: str) -> Self:
        """In free text, the kind of work has to be told from the words around the title."""
        rest, venue = text.replace(values.get("title", ""), ""), values.get("venue", "")
        mentions = islice(arxiv_mentions(text), MOST_MENTIONS)
        arxiv = next((doi for place, doi in mentions if is_own_link(place, values, text)), None)
        doi_place = text.find(values["doi"]) if "doi" in values else -1
        kind: Kind = "book" if read_venue(venue).kind == "publisher" else "paper"
        if arxiv or "doi" in values:
            # Papers with a DOI are "accessed" too, and name their publishers.
            kind = "other" if _THESIS.search(rest) and not arxiv else "paper"
        elif _OTHER.search(rest) or (not venue and "http" in rest and "openreview" not in rest):
            kind = "other"
        return cls(
            values,
            kind,
            arxiv,
            unclear_values(values, text) | _page_as_year(values, text),
            text=text,
            is_free_text=True,
            is_own_doi=doi_place < 0 or is_own_link(doi_place, values, text),
        )

    @classmethod
    def from_reference(cls, reference: Reference, source: str) -> Self:
        """`source` is the whole text, which the reference's offsets count in."""
        if inner := reference.embedded:
            return cls.from_reference(inner.reference, inner.text)
        context, links = Context.of(reference, source), _links(reference, source)
        citation = replace(cls._as_read(reference, source, context), links=links, is_disowned=context.is_disowned)
        if not reference.bibtex:
            details = details_of(reference, source)
            citation = citation.with_details(values_of(details.written), links, citation.text, details.unclear)
        is_spoilt = reference.is_cut_short or reference.is_ragged or citation.medium == "other"
        return replace(citation, unclear_details=frozenset(citation.details)) if is_spoilt else citation

    @classmethod
    def _as_read(cls, reference: Reference, source: str, context: Context) -> Self:
        values = {name: written.value for name, written in reference.fields.items()}
        text = source[reference.start : reference.end]
        if entry := reference.bibtex:
            # The reference lacks what the entry inherits, and a field that a token limit may have cut.
            values |= {name: entry.fields[name].value for name in entry.inherited}
            whole = cls.from_bibtex(entry)
            return replace(whole, values=values, unclear=whole.unclear & set(values), is_offered=context.is_offered)
        # Without its number in the list, a reference that is repeated is the same citation.
        citation = cls._from_words(values, Line.split(unwrapped(text) if reference.is_unwrapped else text, 0).text)
        if not values:
            return citation
        has_imprint = "doi" in values or values.keys() >= {"authors", "venue"}
        medium: Medium = "print" if has_imprint or reference.is_known else context.medium
        return replace(
            citation,
            unclear=frozenset(values) if medium == "other" else citation.unclear | unclear_fields(reference, source),
            is_offered=context.is_offered,
            medium=medium,
            is_free_text=reference.syntax == "text",
            # A key or a column says whose DOI it is.
            is_own_doi=citation.is_own_doi or reference.syntax != "text",
        )

    @classmethod
    def from_bibtex(cls, entry: "BibtexEntry") -> Self:
        archive = entry.text_of("archiveprefix") or entry.text_of("eprinttype") or "arxiv"
        eprint = f"arXiv:{entry.text_of('eprint')}" if archive.lower() == "arxiv" else ""
        arxiv = next(filter(None, map(find_arxiv_doi, [eprint, *map(entry.text_of, _ARXIV_PLACES)])), None)
        values = {name: written.value for name, written in entry.fields.items()}
        kind, venue = _BIBTEX_KINDS.get(entry.type, "other"), values.get("venue", "")
        # Models and people call anything @misc or @article, so the venue is believed before those types.
        if arxiv or (entry.type == "misc" and read_venue(venue).listed):
            kind = "paper"
        elif entry.type == "article" and "doi" not in values and _OTHER.search(venue):
            kind = "other"
        unclear = entry.unclear | unclear_values({"authors": plain(values.get("authors", ""))}, "")
        links = links_in(" ".join(map(entry.text_of, ("url", "howpublished"))).replace("\\_", "_"))
        places = " ".join([eprint, *map(entry.text_of, _ARXIV_PLACES)])
        return cls(values, kind, arxiv, unclear).with_details(values_of(entry.details), links, places)

    def with_details(
        self, read: Mapping[Detail, str], links: Iterable[str], text: str, unclear: Iterable[Detail] = ()
    ) -> Self:
        """Adds to the details that were read those that follow from its venue, its own links and its arXiv id."""
        details = dict(read)
        if self.venue.kind == "publisher":
            details["publisher"] = self.values["venue"]
        if self.arxiv and self.arxiv != self.doi and find_arxiv_doi(LINK.sub("", text)) == self.arxiv:
            details["arxiv"] = self.arxiv.removeprefix(ARXIV_PREFIX)
        # The link that the DOI was read from is judged as that field. A line break may have cut it.
        carried = ((link, link_identifier(link)) for link in links)
        if link := next((link for link, found in carried if found and not (self.doi or "").startswith(found[1])), None):
            details["url"] = link
            # A line break can fall among its digits.
            unclear = [*unclear, "url"] if re.match(r"\s\d", text.partition(link)[2]) else unclear
        return replace(self, details=details, unclear_details=frozenset(unclear))

    @property
    def volume(self) -> str | None:
        return volume_number(self.details.get("volume"))

    @property
    def first_page(self) -> str | None:
        return first_page(self.details.get("pages"))

    @property
    def pmid(self) -> str | None:
        """The one that it gives, or else that of its link to PubMed."""
        if written := re.fullmatch(r"(?i)(?!pmc)\D{0,6}0*([1-9]\d{0,9})", self.details.get("pmid", "")):
            return written[1]
        linked = link_identifier(self.details.get("url", ""))
        return linked[1] if linked and linked[0] == "pmid" else None

    @property
    def linked_dois(self) -> list[str]:
        """The DOI of what its link leads to. The Anthology has made its DOIs from its ids since 2016."""
        scheme, identifier = link_identifier(self.details.get("url", "")) or ("", "")
        if scheme == "anthology" and anthology_year(identifier) >= 2016:
            return [f"10.18653/v1/{identifier.lower()}"]
        return [identifier] if scheme in ("doi", "arxiv") else []

    @property
    def isbns(self) -> list[str]:
        return isbns_in(self.details.get("isbn", ""))

    @property
    def doi(self) -> str | None:
        return normal_doi(self.values["doi"]) if "doi" in self.values and self.is_own_doi else None

    @property
    def identifiers(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.doi, self.arxiv))))

    @property
    def arxiv_ids(self) -> list[str]:
        return list(filter(is_arxiv, self.identifiers))

    @property
    def year(self) -> int | None:
        """The year that is written, or else the one in the venue's name."""
        if "year" in self.values:
            return int(self.values["year"])
        return int(found[0]) if (found := YEAR.search(self.values.get("venue", ""))) else None

    @property
    def venue(self) -> Venue:
        return read_venue(self.values.get("venue", ""))

    def compare_venue(self, record: Record) -> Comparison:
        """Physicists give the letter of a journal's section to the volume, as in Nucl. Phys. B72."""
        name, section = self.values["venue"], re.match(r"[A-Z](?=\d)", self.details.get("volume", ""))
        return [] if section and compare_venue(f"{name} {section[0]}", record) == [] else compare_venue(name, record)

    def is_placed_as(self, record: Record) -> bool | None:
        """Whether its volume and first page are the record's. None where either has neither."""
        pairs = ((self.volume, volume_number(record.volume)), (self.first_page, first_page(record.pages)))
        agreements = [ours == theirs for ours, theirs in pairs if ours and theirs]
        return all(agreements) if agreements else None

    def is_at_page_of(self, record: Record) -> bool:
        """Whether both have a volume and a first page, and the same ones."""
        place = self.volume, self.first_page
        return all(place) and place == (volume_number(record.volume), first_page(record.pages))

    @property
    def is_preprint(self) -> bool:
        if "venue" in self.values:
            return is_preprint(self.values["venue"])
        return bool(self.identifiers) and self.identifiers == self.arxiv_ids


def values_of(written: Mapping[Detail, Written]) -> dict[Detail, str]:
    return {name: one.value for name, one in written.items()}


def _links(reference: Reference, source: str) -> tuple[str, ...]:
    """In running text, a link ahead of the reference or in its description may be to anything."""
    first = min((written.start for written in reference.fields.values()), default=reference.start)
    text = source[first if reference.syntax == "text" else reference.start : reference.end]
    values = {name: written.value for name, written in reference.fields.items()}
    places = islice(link_places(text), MOST_MENTIONS)
    links = (link for place, link in places if reference.syntax != "text" or is_own_link(place, values, text))
    return tuple(dict.fromkeys(links))


def _page_as_year(values: Values, text: str) -> set[Field]:
    if "year" not in values or len(text) > LONGEST_TEXT:
        return set()
    text = without_addresses(text)
    span = field_spans({"year": values["year"]}, text).get("year")
    return {"year"} if span and is_locator(span, text) else set()


@dataclass(frozen=True)
class Reading:
    """Another way to divide a free-text citation into fields."""

    citation: Citation
    # The fields that stand elsewhere than in the first reading, with their places in the citation's text.
    moved: Mapping[Field, Written]


@dataclass
class Evidence:
    """What the sources have said about one citation so far."""

    records: list[Record] = field(default_factory=list)
    # The very work and version that was asked for, where that is known, as it is in training.
    meant: Record | None = None
    # Each DOI that doi.org was asked about has its answer here.
    registered: dict[str, bool] = field(default_factory=dict)
    # `should_hold` names the searched sources that ought to have the work. `gaps` says why the others need not.
    should_hold: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    # A source that lists the whole of the cited volume was searched.
    has_whole_volume: bool = False
    # Some of the catalogues' records by the first author.
    author_records: list[Record] = field(default_factory=list)
    # The sources that were needed and did not answer, each with the reason.
    failures: dict[str, Unavailable] = field(default_factory=dict)
