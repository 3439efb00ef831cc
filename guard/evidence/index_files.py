"""A tantivy index as files, which may be read-only or damaged, on a disk that may be full."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from guard.errors import UserError

# A checksum takes reading the whole file, which for a larger one would hold up every command.
LARGEST_VERIFIED = 32_000_000


def is_writable(directory: Path) -> bool:
    return all(os.access(path, os.W_OK) for path in [directory, *directory.glob(".*.lock")])


@contextmanager
def lockable(directory: Path) -> Iterator[Path]:
    """tantivy writes a lock file even to read, so a read-only index is opened through a folder of links.

    The folder is not needed once a searcher has mapped the files.
    """
    if is_writable(directory):
        yield directory
        return
    links = Path(tempfile.mkdtemp(prefix="citeprobe-"))
    try:
        for file in directory.absolute().glob("[!.]*"):
            (links / file.name).symlink_to(file)
        yield links
    finally:
        shutil.rmtree(links, ignore_errors=True)


def verify_checksums(directory: Path) -> None:
    """tantivy does not, and a damaged index can answer that a real work is absent."""
    # A new index has no files yet, and a running `catalog add` can merge some away.
    with suppress(FileNotFoundError):
        for segment in json.loads((directory / "meta.json").read_bytes())["segments"]:
            for file in directory.glob(f"{segment['segment_id'].replace('-', '')}.*"):
                # A list of deletions may be one that is still being written.
                if (
                    file.suffix != ".del"
                    and file.stat().st_size <= LARGEST_VERIFIED
                    and not _is_whole(file.read_bytes())
                ):
                    raise ValueError(f"{file.name} fails its checksum")


def _is_whole(content: bytes) -> bool:
    """A file ends with a footer in JSON, the footer's length, and a magic number."""
    footer_start = -8 - int.from_bytes(content[-8:-4], "little")
    return b'"crc":%d}' % zlib.crc32(memoryview(content)[:footer_start]) in content[footer_start:]


@contextmanager
def reading_index(directory: Path | None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # On some damage tantivy panics, and that class cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, ValueError | OSError | LookupError | TypeError):
            raise
        detail = str(error).partition("\n")[0][:200]
        advice = "If it is damaged, delete the folder and run `citeprobe catalog add` again."
        raise UserError(f"Cannot read the catalogue in {directory} ({detail}). {advice}") from error


@contextmanager
def writing_index() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UserError(f"Cannot write to the catalogue, which is unchanged. Is the disk full? ({error})") from error
