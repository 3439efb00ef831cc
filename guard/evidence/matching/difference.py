"""One way in which a written value is not a record's."""

from dataclasses import dataclass
from typing import Literal

from guard.evidence.records import Record
from guard.references import Field

How = Literal[
    # Any field can have another value altogether.
    "other",
    # A title or a name is misspelt.
    "spelling",
    # A title or a DOI is a part of the record's, or has the record's as a part.
    "part",
    # A title is the record's with a subtitle.
    "subtitle",
    # A title has other small words, such as "a" for "the".
    "small words",
    # Authors are left out, or named twice.
    "omitted",
    "repeated",
    # One of the later authors is named first.
    "displaced",
    # The family name is right. The given name is one that the person may also go by, or is made up.
    "renamed",
    "misnamed",
    # Strangers follow the whole of the record's list, stand among it, or are half of the names or more.
    "extended",
    "added",
    "replaced",
    # A venue's name cannot be told to be the record's, nor to be another.
    "unrecognised",
]


@dataclass(frozen=True)
class Difference:
    field: Field
    how: How
    record: Record
    # The authors concerned are named as written, or for "omitted" as the record has them.
    names: tuple[str, ...] = ()


# A comparison is empty when the values agree, and None when the record cannot speak to the value.
Comparison = list[Difference] | None
# How a detail stands to a record's. A "variant" is what another printing or numbering would give, and so is no fault.
Likeness = Literal["same", "variant", "slip", "other"]
