"""Which real work a reference means, and how far its record may overrule what was written."""

import asyncio
from dataclasses import dataclass

from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.evidence.matching.authors import share_an_author
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.match import Match
from guard.evidence.matching.titles import telling_words
from guard.evidence.records import Record
from guard.evidence.verifier import Verifier
from guard.guarding.grounding.shelf import Shelf
from guard.references.prose.titles import LONGEST_LABEL

# Several works can have a title of this many telling words.
LONGEST_COMMON_TITLE = 3


@dataclass(frozen=True)
class Identity:
    record: Record | None
    # The record decides every field. Otherwise the model may know another version, and `repair` weighs the evidence.
    is_decisive: bool = False
    # Where no record confirms it, these are real works with much the same title.
    alike: tuple[Record, ...] = ()


def may_be_heading(citation: Citation) -> bool:
    """A few words alone, in no quotes, may name a theme. Unconfirmed, they are marked and left as they are."""
    is_short = citation.values.keys() == {"title"} and len(citation.values["title"].split()) <= LONGEST_LABEL
    return is_short and not any(mark in citation.text for mark in '"“')


async def identify(citation: Citation, shelf: Shelf, verifier: Verifier, deadline: float) -> Identity:
    shelved = shelf.titled(citation.values["title"])
    if shelved and _agrees(citation, shelved):
        return Identity(shelved, is_decisive=True)
    try:
        [finding] = await asyncio.wait_for(verifier.verify([citation]), deadline)
    except TimeoutError:
        finding = Finding("unchecked", "")
    record = None if finding.notice else finding.record
    is_right = set(finding.statuses.values()) == {"correct"}
    if shelved and not (record and is_right) and _is_meant(citation, shelved):
        is_its_preprint = citation.is_preprint and citation.arxiv in dois_of(shelved)
        return Identity(shelved, is_decisive=not is_its_preprint)
    garbled = shelf.titled(record.title) if record and not shelved else None
    if garbled and finding.statuses.get("authors") == finding.statuses.get("year") == "correct" and not is_right:
        return Identity(garbled, is_decisive=True)
    is_named = record and finding.statuses.get("title") == "correct" and _is_by(citation, record)
    if record and not finding.may_withdraw and (is_right or is_named or finding.correction):
        is_settled = _agrees(citation, record) or (finding.accuses and not citation.unclear)
        return Identity(record, is_decisive=is_settled and bool(record.authors and record.year))
    title = citation.values["title"]
    alike = await asyncio.to_thread(
        lambda: [found for catalog in verifier.catalogs for found in catalog.similar(title)]
    )
    return Identity(None, alike=() if finding.notice else (*filter(None, [record]), *finding.nearest, *alike))


def _agrees(citation: Citation, record: Record) -> bool:
    return all(map(Match.of(citation, record).agrees, citation.values))


def _is_by(citation: Citation, record: Record) -> bool:
    return "authors" not in citation.values or share_an_author(citation.values["authors"], record)


def _is_meant(citation: Citation, record: Record) -> bool:
    return _is_by(citation, record) or len(telling_words(citation.values["title"])) > LONGEST_COMMON_TITLE
