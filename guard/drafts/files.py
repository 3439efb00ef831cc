"""Where a draft's bytes come from: the disk, or an upload."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from guard.errors import TooLarge, UserError

LARGEST_FILE = 200_000_000
# Only uploads have this limit.
MOST_REFERENCES = 10_000


class Files:
    """Where a draft, and whatever it includes, is read from."""

    def has(self, path: Path) -> bool:
        # A name can be too long to ask about.
        with suppress(OSError):
            return path.is_file()
        return False

    def read(self, path: Path) -> bytes:
        return read_bytes(path)

    def identity(self, path: Path) -> Path:
        # Unlike `resolve`, it does not raise on a loop of links.
        return Path(os.path.realpath(path))

    def admit(self, references: int) -> None:
        """Raises if that is too many to go on with."""


@dataclass(frozen=True)
class Uploads(Files):
    """Files that were sent to a server. They have no folders, and can include only each other."""

    contents: Mapping[str, bytes]

    def has(self, path: Path) -> bool:
        return path.name in self.contents

    def read(self, path: Path) -> bytes:
        if not self.has(path):
            raise UserError("It was not uploaded.")
        return self.contents[path.name]

    def identity(self, path: Path) -> Path:
        return Path(path.name)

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


def decode(content: bytes) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"It is not UTF-8 text (line {line}). Save it as UTF-8.") from error
    if "\0" in text:
        raise UserError("It is not UTF-8 text. Save it as UTF-8.")
    return text
