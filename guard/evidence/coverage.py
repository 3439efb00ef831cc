"""Which venues and years a catalogue holds whole. Only there does a work's absence mean anything."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache

from guard.evidence.matching.venues import is_preprint, is_side_track, venue_key

# A file that is not known to be complete shows that it holds a volume by having this many of its papers...
VOLUME_SIZE = 100
# ...and this share of the count in the years beside it. Fewer suggests a list that was cut short.
NEIGHBOUR_SHARE = 0.6


def volume(venue: str | None, year: int | None) -> str | None:
    key = _main_track(venue) if venue and year else None
    return f"{key} {year}" if key else None


class Coverage:
    def __init__(self, sources: Iterable[tuple[dict[str, int], bool]]) -> None:
        """Each source's count of records by volume, and whether it is known to list volumes whole."""
        self._sizes: Counter[str] = Counter()
        self._whole: set[str] = set()
        for sizes, complete in sources:
            # Sources overlap, so their counts do not add up.
            self._sizes |= Counter(sizes)
            self._whole.update(sizes if complete else ())

    def covers(self, venue: str, year: int) -> bool:
        before, size, after = (self._sizes[volume(venue, own) or ""] for own in (year - 1, year, year + 1))
        # Some venues meet every other year.
        before = before or self._sizes[volume(venue, year - 2) or ""]
        large = size >= VOLUME_SIZE or volume(venue, year) in self._whole
        # The newest volume may still be filling, and counts once it has caught up with the one before.
        return large and (size >= NEIGHBOUR_SHARE * (before + after) / 2 if after else size >= before > 0)

    @cached_property
    def last_year(self) -> int | None:
        return max((int(name.rpartition(" ")[2]) for name in self._sizes), default=None)


@lru_cache(maxsize=50_000)
def _main_track(venue: str) -> str | None:
    return None if is_preprint(venue) or is_side_track(venue) else venue_key(venue)
