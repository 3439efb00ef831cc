"""Whether the sources know a cited author well. Their having no such title then says more than usual."""

from collections import Counter
from collections.abc import Iterable

from guard.evidence.matching.authors import listed_names
from guard.evidence.matching.names import is_organisation
from guard.evidence.records import Record
from guard.references.caching import remembering
from guard.references.editing.names import name_parts
from guard.text import squashed, words

WELL_KNOWN_WORKS = 5
# A large team's members are not known by its papers.
MOST_AUTHORS = 12


def author_keys(record: Record) -> set[str]:
    """What the catalogue files a record under, beside its title."""
    return {key for name in record.authors[:MOST_AUTHORS] for key in _keys(name)}


def first_author_key(written: str) -> str | None:
    """None for a team, and for a family name alone, which is too many people's."""
    names = [] if is_organisation(written) else listed_names(written)
    return next(iter(_keys(names[0])), None) if names else None


def author_pattern(given: str, family: str) -> str:
    """A regular expression for the keys of the people who may have this name, whose parts are squashed."""
    return f"by {given[:1] or '[a-z]'} {family}"


def well_known_author(written: str, records: Iterable[Record]) -> str | None:
    """The first author's name as the records have it, if enough of them are by one person who fits."""
    key = first_author_key(written)
    works = {
        (name, squashed(record.title))
        for record in (records if key else ())
        for name in record.authors[:MOST_AUTHORS]
        if key in _keys(name)
    }
    people = Counter(_keys(name)[0] for name, _ in works)
    for person, count in people.most_common(1):
        if count >= WELL_KNOWN_WORKS and 2 * count > people.total():
            return min(name for name, _ in works if _keys(name)[0] == person).rstrip(" 0123456789")
    return None


@remembering(5_000)
def _keys(name: str) -> list[str]:
    """By the whole given name, and by its initial. dblp numbers namesakes."""
    given, family = name_parts(name[:100].rstrip(" 0123456789"))
    first, family = next(iter(words(given)), ""), squashed(family)
    return list(dict.fromkeys([f"by {first} {family}", f"by {first[0]} {family}"])) if first and family else []
