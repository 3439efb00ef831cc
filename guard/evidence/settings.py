"""The options that choose the sources, and opening those sources."""

import re
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from guard.errors import UserError
from guard.evidence.catalog import Catalog, default_directory
from guard.evidence.records import Record
from guard.evidence.sources.cache import AnswerCache
from guard.evidence.sources.registry import SERVICES
from guard.evidence.sources.service import Service
from guard.evidence.verifier import Verifier
from guard.paths import user_data
from guard.settings import Option, Options, ServiceKey, fit_for_header, with_options

SomeService = TypeVar("SomeService", bound=Service)


def _service_options() -> Iterator[tuple[str, Any]]:
    for service in SERVICES:
        url = Annotated[str, Option(f"the address of {service.name}'s API", "URL")]
        yield f"{service.option_name}_url", (url, service.default_url)
        if service.key_help:
            yield f"{service.option_name}_key", (Annotated[ServiceKey, Option(service.key_help, "KEY")], None)


def _email(text: str) -> str | None:
    if "@" not in text:
        raise ValueError("should be an e-mail address")
    return fit_for_header(text)


def _service_names(given: Any) -> Any:
    names = re.findall(r"[^\s,]+", given.lower()) if isinstance(given, str) else given
    if not names or not set(names) <= set(_NAMES):
        raise ValueError(f"should be one or more of {', '.join(_NAMES)}, with commas between them")
    return names


_NAMES = tuple(service.option_name for service in SERVICES)
_CONTACTED = ", ".join(service.name for service in SERVICES if service.wants_contact)


class CatalogSettings(Options):
    catalog: Annotated[
        Path | None, Option("the folder of the local catalogue", "DIR", default_text="in your data directory")
    ] = None


@with_options(dict(_service_options()))
class ServiceSettings(Options):
    """Also has `NAME_url` for each service in the registry, and `NAME_key` for each that takes a key."""

    services: Annotated[
        tuple[str, ...],
        BeforeValidator(_service_names),
        Option(f"the online services to use, of {', '.join(_NAMES)}", "NAME,…", default_text="all"),
    ] = _NAMES
    contact: Annotated[
        Annotated[str, AfterValidator(_email)] | None,
        Option(f"your e-mail address, which earns a faster pace at these services: {_CONTACTED}", "EMAIL"),
    ] = None
    cache: Annotated[
        Path, Option("the file that keeps the services' answers", "FILE", default_text="in your data directory")
    ] = Field(default_factory=lambda: user_data() / "cache.sqlite")

    @property
    def chosen(self) -> list[type[Service]]:
        return [service for service in SERVICES if service.option_name in self.services]

    def url_of(self, service: type[Service]) -> str:
        return str(getattr(self, f"{service.option_name}_url"))

    def key_of(self, service: type[Service]) -> str | None:
        return getattr(self, f"{service.option_name}_key", None)


class EvidenceSettings(CatalogSettings, ServiceSettings):
    offline: Annotated[bool, Option("check against local records only, and ask no online service")] = False

    @property
    def online(self) -> ServiceSettings | None:
        return None if self.offline else self


@asynccontextmanager
async def open_services(
    settings: ServiceSettings, kinds: Sequence[type[SomeService]]
) -> AsyncIterator[list[SomeService]]:
    if left_out := next((kind for kind in kinds if kind not in settings.chosen), None):
        raise UserError(f"This needs {left_out.name}. Add {left_out.option_name} to --services.")
    async with AsyncExitStack() as stack:
        cache = stack.enter_context(closing(AnswerCache(settings.cache)))
        services = (kind(settings.url_of(kind), cache, settings.key_of(kind), settings.contact) for kind in kinds)
        yield [await stack.enter_async_context(aclosing(service)) for service in services]


@asynccontextmanager
async def open_verifier(
    catalog_directory: Path | None,
    settings: ServiceSettings | None,
    known_works: Collection[Record] = (),
    spends_rationed_searches: bool = True,
) -> AsyncIterator[Verifier]:
    """Offline without `settings`. Without a directory, the user's own catalogue is used if they have built one."""
    directory = catalog_directory or default_directory()
    catalog = Catalog.open(directory) if catalog_directory or directory.is_dir() else None
    async with AsyncExitStack() as stack:
        services = await stack.enter_async_context(open_services(settings, settings.chosen)) if settings else None
        yield Verifier(catalog, services, known_works, spends_rationed_searches)
