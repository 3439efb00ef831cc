"""The known works, which the model is asked about and labelled against."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from guard.toolkit.evidence import (
    STARTER,
    Catalog,
    OpenAlex,
    Record,
    ServiceSettings,
    Unavailable,
    open_services,
    read_records,
)
from guard.toolkit.files import UserError
from training.progress import tracked
from training.rows import write_rows

# OpenAlex's filters, each with the pages of 100 that are taken. Field 17 is computer science, like the surveys' topics.
LISTS = {"type:book": 20, "type:!book": 20, "type:!book,primary_topic.field.id:17": 40}


@dataclass(frozen=True)
class Works:
    """Each iteration reads the files again, since they can hold millions."""

    # Each is a file of rows, or a catalogue's folder.
    given: Sequence[Path]
    # This list is kept in the run's folder, because OpenAlex's order changes from day to day.
    most_cited: Path | None = None

    def __iter__(self) -> Iterator[Record]:
        fetched = [self.most_cited] if self.most_cited and self.most_cited.exists() else []
        paths = {path.resolve(): path for path in (STARTER, *self.given, *fetched)}
        for path in paths.values():
            yield from Catalog.open(path).records() if path.is_dir() else read_records(path)

    def fetch(self, settings: ServiceSettings) -> None:
        if self.most_cited and not self.most_cited.exists():
            write_rows(self.most_cited, asyncio.run(_most_cited(settings)))


async def _most_cited(settings: ServiceSettings) -> list[Record]:
    pages = [(condition, page) for condition, count in LISTS.items() for page in range(1, count + 1)]
    found: list[Record] = []
    async with open_services(settings, [OpenAlex]) as [service]:
        try:
            for condition, page in tracked(pages, "Listing OpenAlex's most-cited works", len(pages)):
                found += await service.most_cited(condition, page)
        except Unavailable as error:
            raise UserError(f"OpenAlex cannot be asked, since {error}. Run again later, or add --offline.") from error
    return list(dict.fromkeys(found))
