"""What a reference claims, and what is found out about it."""

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

from guard.evidence.matching.comparison import Values
from guard.evidence.matching.identifiers import find_arxiv_doi, normal_doi
from guard.evidence.records import Record
from guard.evidence.status import Status
from guard.references import Field, Reference
from guard.references.latex import to_text

if TYPE_CHECKING:
    from guard.references.bibtex_file import BibtexEntry

# "other" is what indexes of the literature do not reliably hold: theses, reports, laws, software, web pages.
Kind = Literal["paper", "book", "other"]
Verdict = Literal["verified", "mismatch", "not_found", "unchecked"]

_BIBTEX_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("article", "inproceedings", "conference"), "paper"),
    **dict.fromkeys(("book", "inbook", "incollection", "proceedings", "collection"), "book"),
}
_ARXIV_PLACES = ("journal", "booktitle", "volume", "url", "note", "howpublished")
_THESIS = re.compile(r"(?i)\b(?:thesis|dissertation)\b")
_OTHER = re.compile(
    r"(?i)\b(?:thesis|dissertation|tech(?:nical|\.)? rep(?:ort)?|white ?paper|working paper|public law|patent|blog|"
    r"github|accessed|unpublished|manuscript|personal communication)\b"
)
_PUBLISHER = re.compile(
    r"(?i)\b(?:press|books?|publish(?:ers?|ing)|springer|wiley|elsevier|routledge|penguin|sage|macmillan|pearson|prentice|"
    r"addison|mcgraw|o'reilly|norton|harper\w*|random house|kaufmann|verlag|sons)\b"
)


@dataclass(frozen=True)
class Citation:
    values: Values
    kind: Kind = "paper"
    # An arXiv id that is given outside the DOI field, as its DOI.
    arxiv: str | None = None

    @classmethod
    def from_text(cls, values: Values, text: str) -> Self:
        """For free text, where the kind of work has to be told from the words around the title."""
        rest, venue, arxiv = text.replace(values.get("title", ""), ""), values.get("venue", ""), find_arxiv_doi(text)
        if arxiv:
            return cls(values, "paper", arxiv)
        if "doi" in values:
            # Papers with a DOI are "accessed" too, and name their publishers.
            return cls(values, "other" if _THESIS.search(rest) else "paper")
        if _OTHER.search(rest) or (not venue and "http" in rest and "openreview" not in rest):
            return cls(values, "other")
        return cls(values, "book" if _PUBLISHER.search(venue) else "paper")

    @classmethod
    def from_reference(cls, reference: Reference, text: str) -> Self:
        """`text` is the reference's own."""
        values = {name: written.value for name, written in reference.fields.items()}
        if reference.syntax != "bibtex":
            return cls.from_text(values, text)
        citation = cls.from_text({name: to_text(value) for name, value in values.items()}, text)
        # Models call anything @misc or @article, so only a book's type is believed.
        return replace(citation, kind="book") if text.lower().startswith("@book") else citation

    @classmethod
    def from_bibtex(cls, entry: "BibtexEntry") -> Self:
        other = entry.other
        is_arxiv = other.get("archiveprefix", other.get("eprinttype", "arxiv")).lower() == "arxiv"
        places = [f"arXiv:{other.get('eprint', '')}" * is_arxiv, *(other.get(name, "") for name in _ARXIV_PLACES)]
        arxiv = next(filter(None, map(find_arxiv_doi, places)), None)
        values = {name: written.value for name, written in entry.fields.items()}
        return cls(values, "paper" if arxiv else _BIBTEX_KINDS.get(entry.type, "other"), arxiv)

    @property
    def doi(self) -> str | None:
        return normal_doi(self.values["doi"]) if "doi" in self.values else None

    @property
    def identifiers(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.doi, self.arxiv))))

    @property
    def year(self) -> int | None:
        return int(self.values["year"]) if "year" in self.values else None


@dataclass
class Evidence:
    """What the sources have said about one citation so far."""

    records: list[Record] = field(default_factory=list)
    # DOIs that doi.org does not know.
    unregistered: set[str] = field(default_factory=set)
    # The sources that were searched and should hold the work; why those that need not, need not.
    should_hold: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    # The sources that were needed and did not answer, each with the reason.
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    statuses: dict[Field, Status] = field(default_factory=dict)
    record: Record | None = None
    # The record's value for each wrong field, where it has one.
    expected: dict[Field, str] = field(default_factory=dict)
    retracted: bool = False
    nearest: tuple[Record, ...] = ()
    # Whether the record is beyond doubt the work that is meant, so that its values can be written in.
    correctable: bool = False
    unanswered: dict[str, str] = field(default_factory=dict)

    @property
    def accuses(self) -> bool:
        return self.verdict in ("mismatch", "not_found") or self.retracted
