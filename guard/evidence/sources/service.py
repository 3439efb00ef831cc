"""What every service says about itself. What it can do, it says by its base classes: see `lookup` and `search`."""

from abc import ABC
from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import httpx

from guard.evidence.sources.cache import AnswerCache
from guard.evidence.sources.client import ServiceClient
from guard.references import Field
from guard.version import __version__


@dataclass(frozen=True)
class Credence:
    """How far a service's records are believed. A field that is in neither list can only confirm."""

    # A pattern for a record's `source`, so that the service's records in a catalogue are believed alike.
    source_pattern: str
    refutes: Collection[Field] = ()
    rewrites: Collection[Field] = ()


class Service(ABC):
    # The NAME of `--NAME-url` and `--NAME-key`.
    option_name: ClassVar[str]
    # What reports and metrics call it.
    name: ClassVar[str]
    default_url: ClassVar[str]
    # None for a service whose answers are no records of works.
    credence: ClassVar[Credence | None]
    # What its key is and what it gains, as the help says it. Without this it has no `--NAME-key`.
    key_help: ClassVar[str | None] = None
    # Whether it allows a faster pace to callers who give an e-mail address. No other service is told the address.
    wants_contact: ClassVar[bool] = False

    def __init__(self, url: str, cache: AnswerCache, key: str | None = None, contact: str | None = None) -> None:
        self._url, self._cache, self._key = url.rstrip("/"), cache, key
        self._contact = contact if self.wants_contact else None
        agent = f"citeprobe/{__version__}" + (f" (mailto:{self._contact})" if self._contact else "")
        self._client = ServiceClient(self._url, agent, self._key_headers(key) if key else {}, self._notice)

    @property
    def is_up(self) -> bool:
        return self._client.is_up

    async def aclose(self) -> None:
        await self._client.aclose()

    def _key_headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def _notice(self, response: httpx.Response) -> None:  # noqa: B027
        """Sees every reply. Some services say there how much more may be asked."""
