"""Remembering results without keeping a hostile text's worth of memory for each."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Remembered = TypeVar("Remembered", bound=Callable[..., Any])
LONGEST_ORDINARY, LONG_ONES_KEPT = 1_000, 8


def remembering(count: int) -> Callable[[Remembered], Remembered]:
    """`lru_cache` for a function whose first argument is a text or a tuple. Few of the long ones are kept."""

    def decorate(function: Remembered) -> Remembered:
        ordinary, long = lru_cache(count)(function), lru_cache(LONG_ONES_KEPT)(function)

        @wraps(function)
        def remembered(first: Any, *others: Any, **named: Any) -> Any:
            return (ordinary if len(first) <= LONGEST_ORDINARY else long)(first, *others, **named)

        return cast(Remembered, remembered)

    return decorate
