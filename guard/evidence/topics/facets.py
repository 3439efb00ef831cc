"""What the catalogue files a record under, so that a search by topic can prefer it before reading it."""

from guard.evidence.records import Record
from guard.evidence.trust import STARTER_LIST

# No title's key or DOI starts with a space.
BOOK_KEY = " book"
RENOWN_KEYS = {least: f" cited {least}" for least in (4, 16, 64, 256, 1024)}
RATINGS_PER_CITATION = 100
# The starter list has no counts, and holds only famous works.
STARTER_CITATIONS = 2_000


def renown(record: Record) -> int:
    """How well known a work is, in citations."""
    if record.source == STARTER_LIST:
        return STARTER_CITATIONS
    return max(record.cited_by or 0, (record.ratings or 0) // RATINGS_PER_CITATION, 0)


def year_key(year: int) -> str:
    return f" year {year}"


def facet_keys(record: Record) -> list[str]:
    """A record that is too thin to be cited has none."""
    if not record.authors or not record.year:
        return []
    keys = [year_key(record.year), *(key for least, key in RENOWN_KEYS.items() if renown(record) >= least)]
    return [*keys, BOOK_KEY] if record.is_book else keys
