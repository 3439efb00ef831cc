"""A run's files of JSON Lines, each written whole or not at all."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from guard.toolkit.files import UserError, replacing

RowModel = TypeVar("RowModel", bound=BaseModel)


def write_rows(path: Path, rows: Iterable[BaseModel]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.writelines(row.model_dump_json(exclude_none=True) + "\n" for row in rows)


def read_rows(path: Path, kind: type[RowModel]) -> list[RowModel]:
    if not path.exists():
        raise UserError(f"{path} is missing. Run the earlier stages first, or citeprobe-train without a stage.")
    with path.open(encoding="utf-8") as lines:
        return [kind.model_validate_json(line) for line in lines]


def saved(path: Path, kind: type[RowModel], make: Callable[[], RowModel]) -> RowModel:
    """Made once, so that an interrupted stage resumes after it."""
    if not path.exists():
        write_rows(path, [make()])
    return read_rows(path, kind)[0]
