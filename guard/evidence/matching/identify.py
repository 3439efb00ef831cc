"""Which of the records that the sources returned are of the work that a citation means."""

from collections.abc import Callable, Sequence

from guard.evidence.citation import Citation, Evidence
from guard.evidence.matching.authors import share_an_author
from guard.evidence.matching.identifiers import dois_of, identifiers_of
from guard.evidence.matching.match import Match
from guard.evidence.matching.names import is_organisation
from guard.evidence.matching.titles import SMALL_WORDS, is_same_title, resembles, similarity, telling_words
from guard.evidence.matching.venues import venue_of
from guard.evidence.records import Record
from guard.evidence.trust import STARTER_LIST, Belief, believes
from guard.text import squashed, words

# With this much for it, a record of the same title is the same work whoever the citation gives it to.
CONVINCING = 4
# A shorter title is a topic, which anyone could have written on.
SPECIFIC_WORDS = 3
# The versions of a work are seldom further apart, unless they have the same authors to show it.
NEARBY_YEARS = 3
FAMOUS_RATINGS, FAMOUS_CITATIONS = 100_000, 5_000
NEAREST = 3


def identify(citation: Citation, evidence: Evidence) -> list[Match]:
    """The records of the work, the best first. Empty when no record can be taken for it."""
    matches = [Match.of(citation, record) for record in evidence.records if _is_worth_comparing(citation, record)]
    if evidence.meant:
        return _with_versions(citation, Match.of(citation, evidence.meant), matches)
    if "title" not in citation.values:
        named = [match for match in matches if match.stands_for(citation)]
        # Where its identifier leads to strangers and its page to its authors, the identifier is what is wrong.
        if any(match.author_share and not match.has_identifier for match in named):
            named = [match for match in named if match.author_share]
        return sorted(named, key=_agreement, reverse=True)
    namesakes = [match.record for match in matches if is_same_title(citation.values["title"], match.record.title)]
    # The surest tie comes first.
    ties: list[Callable[[Match], bool]] = [
        lambda match: _has_title(match) and match.author_share > (0 if match.has_identifier else 0.5),
        lambda match: match.has_identifier and _is_misquoted_owner(citation, match),
        lambda match: (
            (match.agrees("title") or (match.has_identifier and _has_title(match)))
            and _evidence_for(citation, match, namesakes) >= CONVINCING
        ),
        lambda match: _is_misquoted(citation, match),
    ]
    if evidence.should_hold:
        ties.append(lambda match: _is_garbled(citation, match))
    for is_tied in ties:
        if candidates := list(filter(is_tied, matches)):
            return _with_versions(citation, max(candidates, key=_agreement), matches)
    return []


def nearest(citation: Citation, records: Sequence[Record]) -> tuple[Record, ...]:
    title = " ".join(words(citation.values.get("title", "")))
    # Of several records with one title, one that has authors is kept.
    distinct = {squashed(record.title): record for record in sorted(records, key=lambda record: bool(record.authors))}
    return tuple(
        sorted(distinct.values(), key=lambda record: -similarity(title, " ".join(words(record.title))))[:NEAREST]
    )


def _is_worth_comparing(citation: Citation, record: Record) -> bool:
    title = citation.values.get("title")
    return (
        any(identifier.startswith(doi) for identifier in citation.identifiers for doi in dois_of(record))
        or citation.pmid in identifiers_of(record, "pmid")
        or (not title and (citation.is_at_page_of(record) or bool(record.isbn)))
        or any(resembles(title, other) for other in (record.title, *record.other_titles) if title)
        or (record.year == citation.year and share_an_author(citation.values.get("authors", ""), record))
    )


def _agreement(match: Match) -> tuple[bool, ...]:
    return (
        match.author_share > 0,
        # People give a published paper its preprint's DOI, so that one does not choose the version.
        match.agrees("doi") and not match.is_preprint,
        match.agrees("title"),
        match.agrees("venue"),
        believes(match.record, "year", Belief.REFUTES),
        bool(match.record.venue) and "venue" in match.comparisons and not match.is_preprint,
        match.agrees("authors"),
        match.agrees("year"),
        match.agrees("doi"),
        believes(match.record, "year", Belief.REWRITES),
    )


def _with_versions(citation: Citation, best: Match, matches: Sequence[Match]) -> list[Match]:
    work = best.record

    def is_version(match: Match) -> bool:
        record = match.record
        if not set(dois_of(work)).isdisjoint(dois_of(record)):
            return True
        if not (is_same_title(record.title, work.title) or match.agrees("title")):
            return False
        if work.authors and record.authors:
            return min(best.author_share, match.author_share) > 0.5 or _share_most_authors(work, record)
        is_near = abs((work.year or 0) - (record.year or 0)) <= NEARBY_YEARS
        is_specific = len(telling_words(record.title)) >= SPECIFIC_WORDS and is_same_title(record.title, work.title)
        return not work.is_book and (match.agrees("venue") or (is_near and is_specific))

    others = (match for match in matches if match.record != work and is_version(match))
    return [best, *sorted(others, key=_agreement, reverse=True)]


def _share_most_authors(one: Record, other: Record) -> bool:
    return Match.of(Citation({"authors": "; ".join(one.authors)}), other).author_share > 0.5


def _has_title(match: Match) -> bool:
    return match.agrees("title") or match.differs("title", "spelling", "subtitle")


def _evidence_for(citation: Citation, match: Match, namesakes: Sequence[Record]) -> int:
    """What speaks for the record's being the same work, rather than another of that name, less what speaks against."""
    record, title = match.record, citation.values["title"]
    is_book = citation.kind == "book" or citation.venue.kind == "publisher"
    if is_book and not record.is_book and not match.has_identifier:
        return 0  # It may be a review of the book.
    if citation.kind == "other" and "authors" in citation.values and not (match.author_share or match.has_identifier):
        return 0  # A video, a program or a law shares its name with a paper.
    is_famous = (
        record.source == STARTER_LIST
        or (record.ratings or 0) >= FAMOUS_RATINGS
        or (record.cited_by or 0) >= FAMOUS_CITATIONS
    )
    has_people = "authors" in citation.values and not is_organisation(citation.values["authors"])
    is_shared = any(other.authors and record.authors and not _share_most_authors(record, other) for other in namesakes)
    is_elsewhere = "venue" in citation.values and not match.agrees("venue") and not (is_book and not record.venue)
    gap = abs(citation.year - record.year) if citation.year and record.year else 0
    is_household_name = is_famous and len(telling_words(title)) >= SPECIFIC_WORDS and "venue" not in citation.values
    signs = [
        (True, min(len(telling_words(title)), len(telling_words(record.title)))),
        (match.has_identifier, CONVINCING - 1),
        (is_famous, 1),
        # "The Selfish Gene" and "War and Peace" are names, where "Deep Learning" is a subject.
        (words(title)[:1] == ["the"] or (record.is_book and not SMALL_WORDS.isdisjoint(words(title))), 1),
        (match.agrees("year"), 2),
        (match.agrees("venue") and not is_book and not match.is_preprint and gap <= 1, 2),
        (not has_people and citation.kind != "other", 1),
        (gap > NEARBY_YEARS and not is_household_name, -1),
        (is_elsewhere, -1),
        (is_elsewhere and (gap > 0 or record.is_book), -1),
        (is_shared, -2),
        (not is_same_title(title, record.title) and not (record.is_book or match.has_identifier), -2),
        (citation.is_placed_as(record) is False, -2),
        # It may be the film or the song, which seldom comes out in the book's year.
        (citation.medium == "unsaid" and record.is_book and not match.agrees("year"), -CONVINCING),
    ]
    return sum(weight for is_seen, weight in signs if is_seen)


def _is_misquoted_owner(citation: Citation, match: Match) -> bool:
    """The identifier is the record's and the title is not. The rest of the entry says which is right."""
    is_alike = resembles(citation.values["title"], match.record.title)
    fits = match.is_preprint or not (match.differs("venue", "other") and match.differs("year"))
    return fits and not _has_title(match) and (is_alike or match.author_share > 0)


def _is_misquoted(citation: Citation, match: Match) -> bool:
    """People write several papers with much the same title, so the rest of the entry has to fit this one."""
    if not match.author_share or match.agrees("title") or not resembles(citation.values["title"], match.record.title):
        return False
    if match.differs("title", "part", "small words") and match.author_share > 0.5:
        return True
    if match.differs("venue") or match.differs("year") or match.differs("doi"):
        return False
    return match.agrees("venue") or (match.agrees("authors") and match.agrees("year"))


def _is_garbled(citation: Citation, match: Match) -> bool:
    """When a work is not where it is cited, naming it helps more than calling a real one invented."""
    title, record = citation.values["title"], match.record
    if is_same_title(title, record.title):
        return len(words(title)) >= SPECIFIC_WORDS and venue_of(record).kind != "publisher"
    if not resembles(title, record.title):
        # The very team's paper in that volume may have been renamed after its preprint.
        return len(record.authors) > 2 and match.agrees("authors") and match.agrees("venue") and match.agrees("year")
    return match.author_share > 0.5 or (match.agrees("venue") and match.agrees("year"))
