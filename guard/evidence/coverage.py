"""Which venues and years a catalogue holds whole. Only there does a work's absence mean anything."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from guard.evidence.matching.venues import Venue, listed_venues, read_venue
from guard.evidence.records import Record
from guard.evidence.trust import Belief, trust_in_source

# A volume with less than this share of the count in the years beside it is a list that was cut short.
NEIGHBOUR_SHARE = 0.6


def volume_of(record: Record) -> str | None:
    """None for a record that does not help to show a volume whole."""
    is_believed = trust_in_source(record.source or "").fields["title"] >= Belief.REFUTES
    key = read_venue(record.venue).key if record.venue and record.year and is_believed else None
    return f"{key} {record.year}" if key else None


def computing_volumes(sizes: dict[str, int]) -> dict[str, int]:
    """Of any other venue, dblp may have only the papers that bear on computing."""
    keys = {row.key for row in listed_venues() if "general" not in row.traits}
    return {name: size for name, size in sizes.items() if name.rpartition(" ")[0] in keys}


class Coverage:
    def __init__(self, sources: Iterable[dict[str, int]]) -> None:
        """The count of records by volume, for each source that lists volumes whole."""
        self._sizes: Counter[str] = Counter()
        for sizes in sources:
            # Sources overlap, so their counts do not add up.
            self._sizes |= Counter(sizes)

    def covers(self, venue: Venue, year: int) -> bool:
        if venue.kind != "journal" or venue.has("self-published"):
            return self._is_whole(venue, year)
        # A paper is cited by the year that it went online, and listed by the year of its issue, which can be two later.
        has_later_issues = self._sizes[f"{venue.key} {year + 2}"] > 0
        return self._is_whole(venue, year) and self._is_whole(venue, year + 1) and has_later_issues

    @cached_property
    def last_year(self) -> int | None:
        return max((int(name.rpartition(" ")[2]) for name in self._sizes), default=None)

    def _is_whole(self, venue: Venue, year: int) -> bool:
        earlier, before, size, after = (self._sizes[f"{venue.key} {other}"] for other in range(year - 2, year + 2))
        # Some venues meet every other year.
        before = before or earlier
        # The newest volume may still be filling, and counts once it has caught up with the one before.
        return size > 0 and size >= (NEIGHBOUR_SHARE * (before + after) / 2 if after else before)
