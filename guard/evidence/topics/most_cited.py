"""Downloading OpenAlex's most cited works in every field. The cache keeps each page, so a second run resumes."""

from pathlib import Path
from typing import NamedTuple

from rich.progress import Progress

from guard.evidence.settings import ServiceSettings, open_services
from guard.evidence.sources.failures import Unavailable
from guard.evidence.sources.openalex import OpenAlex

# OpenAlex numbers its 26 fields from 11. Books are cited less, so they have a list of their own.
LISTS = ["type:book", *(f"type:!book,primary_topic.field.id:{field}" for field in range(11, 37))]
WORKS_PER_PAGE = 100


class Listing(NamedTuple):
    works: int
    # Why it stopped early.
    failure: str | None


async def save_most_cited(path: Path, per_list: int, settings: ServiceSettings, progress: Progress) -> Listing:
    """Every list's first page comes before any second, so that a download that is cut short covers each field."""
    pages = [(condition, page) for page in range(1, -(-per_list // WORKS_PER_PAGE) + 1) for condition in LISTS]
    ended: set[str] = set()
    # A work can move from one page to the next between two days.
    saved: set[str] = set()
    async with open_services(settings, [OpenAlex]) as [service]:
        with path.open("w", encoding="utf-8") as file:
            for condition, page in progress.track(pages, description="Downloading cited"):
                try:
                    records = [] if condition in ended else await service.most_cited(condition, page)
                except Unavailable as failure:
                    return Listing(len(saved), str(failure))
                if not records:
                    ended.add(condition)
                for record in records[: per_list - (page - 1) * WORKS_PER_PAGE]:
                    if record.digest not in saved:
                        saved.add(record.digest)
                        print(record.model_dump_json(exclude_defaults=True), file=file)
    return Listing(len(saved), None)
