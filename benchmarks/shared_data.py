"""The data that is not in this repository."""

import os
from collections.abc import Iterator
from pathlib import Path

from guard.evidence.records import STARTER, Record, read_records

SHARED = Path(os.environ.get("CITEPROBE_DATA", Path(__file__).parents[2] / "shared")) / "data"


def known_works() -> Iterator[Record]:
    """Yields the works that the shipped packs were built from."""
    for path in [STARTER, *sorted((SHARED / "catalog").glob("*.gz"))]:
        yield from read_records(path)
