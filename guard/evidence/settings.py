"""Opening the sources that the options name."""

import argparse
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from guard.evidence.catalog import Catalog, default_directory
from guard.evidence.sources.cache import Cache
from guard.evidence.sources.crossref import Crossref
from guard.evidence.sources.datacite import DataCite
from guard.evidence.sources.doi import DoiRegistry
from guard.evidence.sources.openalex import OpenAlex
from guard.evidence.verifier import Services, Verifier


@dataclass(frozen=True)
class ServiceSettings:
    cache: Path
    crossref_url: str
    datacite_url: str
    openalex_url: str
    doi_url: str
    openalex_key: str | None = field(default=None, repr=False)
    contact: str | None = None

    @classmethod
    def of(cls, options: argparse.Namespace) -> Self | None:
        return None if options.offline else cls(**{name: getattr(options, name) for name in cls.__annotations__})


@asynccontextmanager
async def open_verifier(catalog_directory: Path | None, settings: ServiceSettings | None) -> AsyncIterator[Verifier]:
    """Offline without `settings`. Without a directory, the user's own catalogue is used if they have built one."""
    directory = catalog_directory or default_directory()
    catalog = Catalog.open(directory) if catalog_directory or directory.is_dir() else None
    async with AsyncExitStack() as stack:
        services = None
        if settings:
            cache = Cache(settings.cache)
            stack.callback(cache.close)
            services = Services(
                Crossref(settings.crossref_url, cache, settings.contact),
                DataCite(settings.datacite_url, cache, settings.contact),
                OpenAlex(settings.openalex_url, cache, settings.openalex_key),
                DoiRegistry(settings.doi_url, cache),
            )
            for service in vars(services).values():
                stack.push_async_callback(service.close)
        yield Verifier(catalog, services)
