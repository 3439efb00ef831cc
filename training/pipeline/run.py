"""The folder where one model's training run keeps its work, so that any stage can resume."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel
from rich.console import Console
from rich.progress import track

from guard.errors import UserError
from guard.files import replacing
from training.pipeline.sizes import SIZES, Size

FORMAT = 1
Step = TypeVar("Item")
RowModel = TypeVar("Row", bound=BaseModel)
console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


class RunSettings(BaseModel):
    format: int = FORMAT
    model: str
    fingerprint: str
    # The layers whose states are stored, in the order that they are stored in.
    layers: list[int]
    # As last given, so that the bare command resumes the same run.
    size: Size = SIZES["quick"]
    works: list[Path] = []
    qa: list[Path] = []
    text: Path | None = None
    wikitext: Path | None = None


@dataclass(frozen=True)
class Run:
    directory: Path

    @property
    def settings(self) -> Path:
        return self.directory / "settings.json"

    @property
    def plan(self) -> Path:
        return self.directory / "plan.jsonl"

    @property
    def most_cited(self) -> Path:
        return self.directory / "most-cited.jsonl"

    @property
    def replies(self) -> Path:
        return self.directory / "replies"

    @property
    def checks(self) -> Path:
        return self.directory / "checks.jsonl"

    @property
    def labels(self) -> Path:
        return self.directory / "labels.jsonl"

    @property
    def fits(self) -> Path:
        """For whatever is fitted to the labels, and stands for as long as they do."""
        return self.directory / "fits" / hashlib.sha256(self.labels.read_bytes()).hexdigest()[:16]

    @property
    def trials(self) -> Path:
        return self.directory / "trials"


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


def tracked(items: Iterable[Step], description: str, total: int) -> Iterator[Step]:
    """A progress bar, or in a log a line for each twentieth of the work."""
    if console.is_terminal:
        yield from track(items, description, total, console=console)
        return
    for done, item in enumerate(items, start=1):
        yield item
        if done * 20 // total > (done - 1) * 20 // total:
            console.print(f"{description}: {done} of {total}")
