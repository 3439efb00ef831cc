from collections.abc import Iterable
from typing import Literal

Status = Literal["correct", "wrong", "unknown"]


def most_favourable(statuses: Iterable[Status]) -> Status:
    """One bad record must not convict what another confirms."""
    seen = set(statuses)
    return "correct" if "correct" in seen else "wrong" if "wrong" in seen else "unknown"
