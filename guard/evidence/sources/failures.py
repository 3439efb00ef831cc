"""Why a service gave no answer. Each message is shown to the user, so none holds a URL or a key."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import ValidationError

Listing = TypeVar("Listing")


class Unavailable(Exception):
    """A service could not be asked. That must never make a real work look invented."""


class Refused(Unavailable):
    """The fault is this question's, and the service would answer others."""


class Crashed(Refused):
    """The service answered this question with HTTP 500."""


class Crowded(Unavailable):
    """It turned away a caller without a key, as it often does. That is no outage, and holds back no verdict."""


class OverBudget(Unavailable):
    """The day's allowance is spent. A key would raise it."""


@contextmanager
def refusing_odd_text() -> Iterator[None]:
    try:
        yield
    except (ValidationError, UnicodeError) as error:
        raise Refused("the query or its record could not be read") from error


def listed(reply: Listing | None) -> Listing:
    """An empty list is a 200 everywhere, so a 404 for a list means that the base URL is wrong."""
    if reply is None:
        raise Unavailable("it answered HTTP 404")
    return reply
