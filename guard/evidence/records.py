"""A known work, and the JSON Lines files that hold them."""

import gzip
import hashlib
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Annotated, Any, BinaryIO, TypeVar, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from guard.errors import UserError

STARTER = Path(__file__).with_name("starter.jsonl")


def _or_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


Value = TypeVar("Value")
# Rows may have keys of their own, and one of these names with another meaning is no error.
Extra = Annotated[Value | None, WrapValidator(_or_none)]


class Record(BaseModel):
    """A missing value means unknown, never "has none"."""

    model_config = ConfigDict(frozen=True)

    title: str
    authors: Annotated[tuple[str, ...], BeforeValidator(lambda authors: authors or ())] = ()
    venue: str | None = None
    year: int | None = None
    doi: str | None = None
    arxiv: str | None = None
    source: str | None = None
    type: Extra[str] = None
    url: Extra[str] = None
    retracted: Extra[bool] = None
    # The year in print, where that differs from the year online. Either may be cited.
    print_year: Extra[int] = None
    # How well known a paper or a book is.
    cited_by: Extra[int] = None
    ratings: Extra[int] = None

    @property
    def is_book(self) -> bool:
        return self.type == "book"

    @property
    def digest(self) -> str:
        """Names the record without disclosing it."""
        content = self.model_dump_json(include={"title", "authors", "venue", "year", "doi"})
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def read_records(path: Path) -> Iterator[Record]:
    with reading(path) as stream:
        yield from parse_rows(stream, path)


@contextmanager
def reading(path: Path, watch: Callable[[BinaryIO], BinaryIO] = lambda file: file) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked when its name ends in .gz. `watch` can wrap the file to follow progress."""
    try:
        with path.open("rb") as file:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=watch(file))) if path.suffix.lower() == ".gz" else watch(file)
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def parse_rows(
    stream: IO[bytes], path: Path, parse: Callable[[str], Record | None] = Record.model_validate_json
) -> Iterator[Record]:
    for number, line in enumerate(text_lines(stream), start=1):
        try:
            if line.strip() and (record := parse(line)):
                yield record
        except ValidationError as error:
            problem = error.errors()[0]
            detail = ": ".join([*map(str, problem["loc"]), problem["msg"]])
            raise UserError(f"{path}, line {number}: expected one JSON object with a title. {detail}") from error


def text_lines(stream: IO[bytes]) -> Iterator[str]:
    with TextIOWrapper(stream, encoding="utf-8-sig") as lines:
        yield from lines
