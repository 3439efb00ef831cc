"""One way in which a written value is not a record's."""

from dataclasses import dataclass
from typing import Literal

from guard.evidence.records import Record
from guard.references import Field

How = Literal[
    # Any field: another value altogether.
    "other",
    # A title or a name.
    "spelling",
    # A title or a DOI that is a part of the record's, or has the record's as a part.
    "part",
    # A title that is the record's with a subtitle.
    "subtitle",
    # A title with other small words, such as "a" for "the".
    "small words",
    # Authors. "extended" is names after the whole of the record's list, and "replaced" is half of the names or more.
    "omitted",
    "repeated",
    # The right family name, with a given name that the person may also go by, or with one that is made up.
    "renamed",
    "misnamed",
    "extended",
    "added",
    "replaced",
    # A venue whose name cannot be told to be the record's, nor to be another.
    "unrecognised",
]


@dataclass(frozen=True)
class Difference:
    field: Field
    how: How
    record: Record
    # For authors: the written names, or for "omitted" the record's.
    names: tuple[str, ...] = ()


# Empty when the values agree. None when the record cannot speak to the value.
Comparison = list[Difference] | None
