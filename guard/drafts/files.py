"""Where a draft's bytes come from: the disk, or an upload."""

import math
import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from guard.errors import TooLarge, UserError

LARGEST_FILE = 200_000_000
# Only uploads have this limit.
MOST_REFERENCES = 10_000
# Windows-1252 takes in Latin-1, and GB 18030 takes in GBK.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "gb18030"]
# The encoding is told from five samples of this many bytes.
SAMPLE = 100_000


class Files:
    """Where a draft, and whatever it includes, is read from."""

    def has(self, path: Path) -> bool:
        # A name can be too long to ask about.
        with suppress(OSError):
            return path.is_file()
        return False

    def read(self, path: Path) -> bytes:
        return read_bytes(path)

    def start_of(self, path: Path) -> bytes:
        """Enough to tell its format, however large it is."""
        with path.open("rb") as stream:
            return stream.read(SAMPLE)

    def identity(self, path: Path) -> Path:
        # Unlike `resolve`, it does not raise on a loop of links.
        return Path(os.path.realpath(path))

    def admit(self, references: int) -> None:
        """Raises if that is too many to go on with."""


@dataclass(frozen=True)
class Uploads(Files):
    """Files that were sent to a server. They can include only each other. One without a folder stands in any."""

    contents: Mapping[str, bytes]

    def has(self, path: Path) -> bool:
        return self.identity(path).as_posix() in self.contents

    def read(self, path: Path) -> bytes:
        if not self.has(path):
            raise UserError("It was not uploaded.")
        return self.contents[self.identity(path).as_posix()]

    def start_of(self, path: Path) -> bytes:
        return self.read(path)[:SAMPLE]

    def identity(self, path: Path) -> Path:
        exact = posixpath.normpath(path.as_posix())
        return Path(exact if exact in self.contents else path.name)

    def admit(self, references: int) -> None:
        if references > MOST_REFERENCES:
            raise TooLarge(f"There are more than {MOST_REFERENCES:,} references.")


DISK = Files()


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"It is larger than {LARGEST_FILE // 1_000_000} MB.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"{error.strerror}.") from error


class Decoded(NamedTuple):
    """The text is without its byte-order mark."""

    text: str
    encoding: str


def decoded(content: bytes) -> Decoded:
    # With more encodings to choose from, or a smaller sample, a Western file with few accents is often misread.
    # A file's own word on its encoding is not taken, since editors save it anew and leave that line.
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, chunk_size=SAMPLE, threshold=math.inf, preemptive_behaviour=False
    )
    # The library's own order lets short UTF-8 lose to a misreading, and overlooks one garbled entry in a long list.
    reading = min(readings, key=lambda each: ("utf_8" not in each.could_be_from_charset, each.chaos), default=None)
    if reading is None or "\0" in (text := str(reading)):
        raise UserError("It has bytes that are not text. Save or export the references as text, PDF or DOCX.")
    return Decoded(text, "utf_8" if reading.encoding == "ascii" else reading.encoding)


def decode(content: bytes) -> str:
    return decoded(content).text
