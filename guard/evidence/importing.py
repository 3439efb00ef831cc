"""Adding files and downloads to a catalogue."""

import asyncio
import hashlib
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, BinaryIO

import httpx
from pydantic import Field
from rich.progress import Progress

from guard.errors import UserError
from guard.evidence.catalog import Catalog, Source, default_directory
from guard.evidence.readers import format_of
from guard.evidence.records import reading
from guard.evidence.settings import CatalogSettings, ServiceSettings
from guard.evidence.sources.openalex import BUDGET_SPENT
from guard.evidence.topics.most_cited import save_most_cited
from guard.settings import Option, with_options
from guard.text import counted

RETRACTIONS = "retractions"
# All but the retractions list the volumes that they have whole.
DOWNLOADS = {
    "dblp": "https://dblp.org/xml/dblp.xml.gz",
    "acl": "https://aclanthology.org/anthology.bib.gz",
    RETRACTIONS: "https://gitlab.com/crossref/retraction-watch-data/-/raw/main/retraction_watch.csv",
}
CITED = "cited"
NAMED_SOURCES = (*DOWNLOADS, CITED)
# The large files are gzipped already. All are saved as they come.
_AS_STORED = {"Accept-Encoding": "identity"}


@with_options(
    {
        f"{name}_url": (Annotated[str, Option(f"the address that {name} is downloaded from", "URL")], url)
        for name, url in DOWNLOADS.items()
    }
)
class ImportSettings(CatalogSettings, ServiceSettings):
    """Also has `NAME_url` for each of `DOWNLOADS`."""

    complete: Annotated[
        bool, Option("say that the files hold whole volumes, so that a work's absence from one counts against it")
    ] = False
    # The default takes 810 of the 1,000 credits that OpenAlex gives each day without a key.
    per_field: Annotated[
        int, Field(ge=1, le=10_000), Option(f"how many works `{CITED}` takes from each field, at most 10000", "N")
    ] = 3_000
    offline: Annotated[bool, Option("refuse to download anything")] = False


@dataclass
class Added:
    # One about each source.
    lines: list[str] = field(default_factory=list)
    # Why a download was cut short, and what to do.
    shortfall: str | None = None


def add_sources(names: Sequence[str], settings: ImportSettings, progress: Progress) -> Added:
    """Adds all of the files, folders and downloads, or none."""
    if settings.offline and any(name in NAMED_SOURCES for name in names):
        raise UserError("--offline forbids downloads. Give the path of a file.")
    catalog, added = Catalog.open(settings.catalog or default_directory(), create=True), Added()
    known = {source.name: (source.digest, source.complete) for source in catalog.sources if not source.is_outdated}
    names = list(_expanded(names))
    waiting = {_source_name(name) for name in names}
    with catalog.writing() as writer, tempfile.TemporaryDirectory() as downloads:
        for name in names:
            is_download = name in DOWNLOADS
            waiting.discard(_source_name(name))
            if name == CITED:
                path = Path(downloads) / f"{CITED}.jsonl"
                kept = sum(source.records for source in catalog.sources if source.name == CITED)
                works, added.shortfall = _download_cited(path, settings, progress)
                if added.shortfall and works <= kept:
                    added.lines.append(f"{name}: keeps its {counted(kept, 'record')}")
                    continue
            else:
                path = _download(name, settings, Path(downloads), progress) if is_download else Path(name)
            with reading(path) as stream:
                read, is_dump = format_of(path, stream.read(4096))
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            is_complete = name not in (CITED, RETRACTIONS) and (is_download or is_dump or settings.complete)
            source = Source(name=_source_name(name), digest=digest, complete=is_complete)
            content = (digest, source.complete)
            # A copy under another name counts too, unless this command may yet replace it.
            if any(held == content and (other == source.name or other not in waiting) for other, held in known.items()):
                added.lines.append(f"{name}: already in the catalogue")
                continue
            known[source.name] = content
            with reading(path, _watcher(progress, path)) as stream:
                source = writer.replace(source, read(stream, path))
            added.lines.append(f"{name}: {counted(source.records, 'record')}")
    return added


def _source_name(name: str) -> str:
    return name if name in NAMED_SOURCES else str(Path(name).resolve())


def _expanded(names: Sequence[str]) -> Iterator[str]:
    for name in names:
        if name in NAMED_SOURCES or not Path(name).is_dir():
            yield name
            continue
        files = [
            path for path in sorted(Path(name).rglob("*")) if path.suffix.lower() in (".gz", ".jsonl", ".bib", ".xml")
        ]
        if not files:
            raise UserError(f"{name} holds no .jsonl, .bib, .xml or .gz files.")
        yield from map(str, files)


def _watcher(progress: Progress, path: Path) -> Callable[[BinaryIO], BinaryIO]:
    return lambda file: progress.wrap_file(file, path.stat().st_size, description=path.name)


def _download_cited(path: Path, settings: ImportSettings, progress: Progress) -> tuple[int, str | None]:
    """How many works were saved, and what to say if that is not all of them."""
    try:
        works, failure = asyncio.run(save_most_cited(path, settings.per_field, settings, progress))
    except OSError as error:
        raise UserError(f"Cannot save the download of {CITED}: {error.strerror}") from error
    if not failure:
        return works, None
    when = "after midnight UTC, or with a free --openalex-key," if failure == BUDGET_SPENT else "later"
    shortfall = f"The download of {CITED} stopped at OpenAlex, since {failure}. Run this again {when} to go on."
    if not works:
        raise UserError(shortfall)
    return works, shortfall


def _download(name: str, settings: ImportSettings, directory: Path, progress: Progress) -> Path:
    # The file keeps its usual name, which tells its format, whatever address it comes from.
    url, path = getattr(settings, f"{name}_url"), directory / DOWNLOADS[name].rpartition("/")[2]
    advice = f"Fetch {url} in a browser, and give `catalog add` its path."
    try:
        with (
            httpx.stream("GET", url, headers=_AS_STORED, follow_redirects=True, timeout=60) as response,
            path.open("wb") as file,
        ):
            size = int(response.raise_for_status().headers.get("content-length", 0)) or None
            task = progress.add_task(f"Downloading {name}", total=size)
            for chunk in response.iter_raw():
                progress.advance(task, file.write(chunk))
    except (httpx.HTTPError, OSError) as error:
        raise UserError(f"Cannot download {name} ({str(error).splitlines()[0]}). {advice}") from error
    if _is_web_page(path):
        raise UserError(f"The server sent a web page in place of {name}'s file. {advice}")
    return path


def _is_web_page(download: Path) -> bool:
    """dblp answers some programs with a challenge page, and status 200. The page may be gzipped as the dump is."""
    with download.open("rb") as file:
        if download.suffix == ".gz" and file.read(2) != b"\x1f\x8b":
            return True
    with reading(download) as stream:
        return bool(re.search(rb"(?i)<!doctype html|<(?:html|head|body|script)\b", stream.read(1024)))
