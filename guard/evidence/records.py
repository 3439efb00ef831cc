"""A known work, and the JSON Lines files that hold them."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Annotated, Any, BinaryIO, Literal, Self, TypeVar, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from guard.errors import UserError
from guard.text import without_tags

STARTER = Path(__file__).with_name("starter.jsonl")
CONVERSATION = "conversation"
RETRACTION_WATCH = "Retraction Watch"
# Publishers put a work's fate ahead of its title.
MARKED_TITLE = re.compile(r"(?i)^\[?(RETRACTED|WITHDRAWN)(?: ARTICLE| CHAPTER)?[:\]] *(?=\S)")
# What has been published against a work, the gravest first.
Notice = Literal["retraction", "withdrawal", "partial retraction", "expression of concern"]
VenueType = Literal["journal", "conference", "series", "repository"]
# ACM's library folds "Lowe, David G." into "G. LoweDavid". "Y. LeCun" and "F. FitzGerald" are not folded.
_FOLDED_NAME = re.compile(r"^((?:[A-Z]\.)+) (?!Fitz|Vander|Della)([A-Z][a-z]{3,})([A-Z][a-z]{2,})$")
_NO_NAME = re.compile(r"(?i)\W*(?:n/?a|anon(?:ymous)?|unknown|none)?\W*")


def _or_none(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        return None


Value = TypeVar("Value")
# Rows may have keys of their own, and one of these names with another meaning is no error.
Extra = Annotated[Value | None, WrapValidator(_or_none)]
Names = Annotated[tuple[str, ...], WrapValidator(lambda value, validate: _or_none(value, validate) or ())]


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
    notice: Extra[Notice] = None
    # Its title in another language, and its venue's other names, such as that of the series.
    other_titles: Names = ()
    other_venues: Names = ()
    venue_type: Extra[VenueType] = None
    volume: Extra[str | int] = None
    issue: Extra[str | int] = None
    pages: Extra[str | int] = None
    pmid: Extra[str | int] = None
    # A book's record may pool its editions, so each of these is one value or several.
    publisher: Extra[str | tuple[str, ...]] = None
    isbn: Extra[str | tuple[str, ...]] = None
    # The year in print, where that differs from the year online. Either may be cited.
    print_year: Extra[int] = None
    # The years of a book's editions, where the record pools them.
    edition_years: Extra[tuple[int, ...]] = None
    # How well known a paper or a book is.
    cited_by: Extra[int] = None
    ratings: Extra[int] = None

    @property
    def is_book(self) -> bool:
        return self.type == "book"

    def as_edition_of(self, year: int | None) -> Self:
        """The record as that of the cited edition, if the book had one in that year."""
        return self.model_copy(update={"print_year": year}) if year in (self.edition_years or ()) else self

    def tidied(self) -> Self:
        """The record without the markup, the marks and the names of nobody that sources leave in."""
        title = without_tags(self.title)
        notice = self.notice or ("retraction" if self.retracted else None)
        if not self.is_book and (mark := MARKED_TITLE.match(title)):
            title, notice = title[mark.end() :], "retraction" if mark[1].upper() == "RETRACTED" else "withdrawal"
        authors = tuple(_FOLDED_NAME.sub(r"\3 \1 \2", name) for name in self.authors if not _NO_NAME.fullmatch(name))
        if (title, authors, notice) == (self.title, self.authors, self.notice):
            return self
        return self.model_copy(update={"title": title, "authors": authors, "notice": notice})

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
