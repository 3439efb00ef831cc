"""Adding files and downloads to a catalogue."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import httpx
from rich.progress import Progress

from guard.errors import UserError
from guard.evidence.catalog import SOURCE_FORMAT, Catalog, Source
from guard.evidence.readers import format_of
from guard.evidence.records import reading
from guard.text import counted

# The files are gzipped already, and are saved as they come.
_AS_STORED = {"Accept-Encoding": "identity"}


def add_sources(
    directory: Path, names: Sequence[str], urls: dict[str, str], complete: bool, progress: Progress
) -> list[str]:
    """All of them or none. Returns a line about each. `complete` says that the files hold whole volumes."""
    catalog, lines = Catalog.open(directory, create=True), []
    known = {
        source.name: (source.digest, source.complete) for source in catalog.sources if source.format == SOURCE_FORMAT
    }
    names = list(_expanded(names, urls))
    waiting = {_source_name(name, urls) for name in names}
    with catalog.writing() as writer, tempfile.TemporaryDirectory() as downloads:
        for name in names:
            is_download = name in urls
            waiting.discard(_source_name(name, urls))
            path = _download(name, urls[name], Path(downloads), progress) if is_download else Path(name)
            with reading(path) as stream:
                read, is_dump = format_of(path, stream.read(4096))
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            source = Source(name=_source_name(name, urls), digest=digest, complete=is_download or is_dump or complete)
            content = (digest, source.complete)
            # A copy under another name counts too, unless this command may yet replace it.
            if any(held == content and (other == source.name or other not in waiting) for other, held in known.items()):
                lines.append(f"{name}: already in the catalogue")
                continue
            known[source.name] = content
            with reading(path, _watcher(progress, path)) as stream:
                lines.append(f"{name}: {counted(writer.replace(source, read(stream, path)).records, 'record')}")
    return lines


def _source_name(name: str, urls: dict[str, str]) -> str:
    return name if name in urls else str(Path(name).resolve())


def _expanded(names: Sequence[str], urls: dict[str, str]) -> Iterator[str]:
    for name in names:
        if name in urls or not Path(name).is_dir():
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


def _download(name: str, url: str, directory: Path, progress: Progress) -> Path:
    path = directory / {"dblp": "dblp.xml.gz", "acl": "anthology.bib.gz"}[name]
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
        if file.read(2) != b"\x1f\x8b":
            return True
    with reading(download) as stream:
        return bool(re.search(rb"(?i)<!doctype html|<(?:html|head|body|script)\b", stream.read(1024)))
