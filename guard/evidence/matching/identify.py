"""Which of the records that the sources returned is the work that a citation means."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from guard.evidence.citation import Citation
from guard.evidence.matching.comparison import best_match, compare, versions_of
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.names import is_organisation, share_an_author, share_most_authors
from guard.evidence.matching.titles import compare_title, resembles
from guard.evidence.records import Record
from guard.text import squashed, words

# Two different works seldom share a title of this many words.
DISTINCTIVE_WORDS = 5
# A shorter title is a topic, which anyone could have written on.
SPECIFIC_WORDS = 3
NEAREST = 3


def identify(citation: Citation, records: Sequence[Record]) -> list[Record]:
    """The versions of the work, best first. Empty when no record can be taken for it."""
    title, authors = citation.values.get("title"), citation.values.get("authors", "")
    owners = [record for record in records if not set(citation.identifiers).isdisjoint(dois_of(record))]
    if title is None:
        return _versions(citation, owners, owners)
    titled = [record for record in records if compare_title(title, record) != "wrong"]
    by_them = [record for record in records if share_an_author(authors, record)]
    for candidates in (
        [record for record in titled if record in owners or (record in by_them and _is_theirs(citation, record))],
        # The title is misquoted, and the identifier or the authors show which work it is.
        [record for record in owners if record in by_them or resembles(title, record.title)],
        [record for record in by_them if resembles(title, record.title) and _could_be_misquoted(citation, record)],
        [record for record in titled if _is_no_namesake(citation, record)],
    ):
        if candidates:
            return _versions(citation, candidates, records)
    return []


def garbled(citation: Citation, records: Sequence[Record]) -> list[Record]:
    """For a citation that is known to be wrong as it stands: the versions of a work that it is a bad copy of."""
    title, authors = citation.values["title"], citation.values.get("authors", "")
    titled = [record for record in records if _has_whole_title(citation, record) and not record.is_book]
    if len(words(title)) >= SPECIFIC_WORDS and titled:
        return _versions(citation, titled, records)
    alike = [(record, compare(citation.values, [record])) for record in records if resembles(title, record.title)]
    fitting = [
        record
        for record, statuses in alike
        if statuses.get("year") == "correct"
        and (statuses.get("venue") == "correct" or share_most_authors(authors, record))
    ]
    return _versions(citation, fitting, records)


def nearest(citation: Citation, records: Sequence[Record]) -> tuple[Record, ...]:
    title = " ".join(words(citation.values.get("title", "")))
    # Of several records with one title, one that has authors.
    distinct = {squashed(record.title): record for record in sorted(records, key=lambda record: bool(record.authors))}
    return tuple(
        sorted(distinct.values(), key=lambda record: -fuzz.ratio(title, " ".join(words(record.title))))[:NEAREST]
    )


def _versions(citation: Citation, candidates: Sequence[Record], records: Sequence[Record]) -> list[Record]:
    if not candidates:
        return []
    work = best_match(citation.values, candidates)
    titles = {squashed(work.title), squashed(citation.values.get("title", work.title))}
    identifiers = set(dois_of(work))
    return versions_of(
        work, [record for record in records if squashed(record.title) in titles or identifiers & set(dois_of(record))]
    )


def _is_theirs(citation: Citation, record: Record) -> bool:
    """One author in common is not enough: Bengio wrote both the book and the article called "Deep Learning"."""
    statuses = compare(citation.values, [record])
    fits = "correct" in (statuses.get("venue"), statuses.get("year"))
    return (
        share_most_authors(citation.values["authors"], record)
        or _is_no_namesake(citation, record)
        or (fits and _has_whole_title(citation, record))
    )


def _has_whole_title(citation: Citation, record: Record) -> bool:
    return squashed(citation.values["title"]) == squashed(record.title)


def _could_be_misquoted(citation: Citation, record: Record) -> bool:
    """People write several papers with much the same title, so the rest of the entry has to fit this one."""
    statuses = compare(citation.values, [record])
    if statuses.get("venue") == "wrong" or statuses.get("year") == "wrong" or statuses.get("doi") == "wrong":
        return False
    return statuses.get("venue") == "correct" or (
        statuses.get("authors") == "correct" and statuses.get("year") == "correct"
    )


def _is_no_namesake(citation: Citation, record: Record) -> bool:
    """Whether a record with this title and none of these authors is the same work, rather than another of that name."""
    values, statuses = citation.values, compare(citation.values, [record])
    is_distinctive = len(words(record.title)) >= DISTINCTIVE_WORDS
    has_people = "authors" in values and not is_organisation(values["authors"])
    if citation.kind == "book" and not record.is_book:
        return False  # It may be a review of the book.
    if statuses.get("venue") == statuses.get("year") == "correct":
        return True
    if not _has_whole_title(citation, record):
        return False
    if citation.kind == "other":
        return is_distinctive and has_people and statuses.get("year") == "correct"
    if not has_people or not record.authors:
        return is_distinctive or statuses.get("year") != "wrong"
    return is_distinctive or (record.is_book and "venue" not in values)
