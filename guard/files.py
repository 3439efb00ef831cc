"""Writing files so that a kill leaves each one whole, and no other file is touched."""

import glob
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from guard.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    prefix = f".{path.name[:50]}."
    # Nobody can plant a link under a name that they cannot guess.
    partial = path.with_name(f"{prefix}{os.getpid()}-{secrets.token_hex(8)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent, prefix)
        partial.touch(exist_ok=False)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def rewrite(path: Path, content: bytes) -> None:
    """Changes a user's file in its content alone, or refuses. A symbolic link's target is what changes."""
    target = path.resolve()
    status = target.stat()
    if not status.st_mode & stat.S_IWUSR or not os.access(target, os.W_OK):
        raise UserError(f"{path} is read-only.")
    # Writing in place would keep the links and the owner, but a kill could then leave half a file.
    if status.st_nlink > 1:
        raise UserError(f"{path} has other hard links, which replacing it would break.")
    with replacing(target) as partial, partial.open("r+b") as file:
        created = os.fstat(file.fileno())
        if (created.st_uid, created.st_gid) != (status.st_uid, status.st_gid):
            try:
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
            except PermissionError as error:
                raise UserError(f"{path} has another owner or group, which replacing it would change.") from error
        # The mode and the access lists come first, so that a private file is never open to others.
        shutil.copystat(target, partial)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _remove_abandoned(directory: Path, prefix: str) -> None:
    """Removes the partial files that killed processes left."""
    for partial in directory.glob(f"{glob.escape(prefix)}*-*.partial"):
        writer = partial.name.removeprefix(prefix).partition("-")[0]
        with suppress(OSError, ValueError, OverflowError):
            if not psutil.pid_exists(int(writer)):
                partial.unlink()
