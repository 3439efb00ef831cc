"""A known work, and the JSON Lines files that hold them."""

import gzip
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from guard.errors import UserError

STARTER = Path(__file__).with_name("starter.jsonl")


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
    type: str | None = None
    # How well known a paper or a book is.
    cited_by: int | None = None
    ratings: int | None = None

    @property
    def is_book(self) -> bool:
        return self.type == "book"

    @property
    def digest(self) -> str:
        """Names the record without disclosing it."""
        content = self.model_dump_json(include={"title", "authors", "venue", "year", "doi"})
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def read_records(path: Path) -> Iterator[Record]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    number = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):  # noqa: B007
                if line.strip():
                    yield Record.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        detail = ": ".join([*map(str, problem["loc"]), problem["msg"]])
        raise UserError(f"{path}, line {number}: expected one JSON object with a title. {detail}") from error
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read {path} as UTF-8 JSON Lines: {error}") from error
