from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from guard.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()
