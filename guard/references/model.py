from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from guard.references.bibtex.entry import BibtexEntry

Field = Literal["title", "authors", "venue", "year", "doi"]
FIELDS: tuple[Field, ...] = get_args(Field)
# What a reference says beyond the five fields. No probe scores these.
Detail = Literal["volume", "issue", "pages", "publisher", "isbn", "pmid", "arxiv", "url"]
DETAILS: tuple[Detail, ...] = get_args(Detail)
Syntax = Literal["text", "keyed", "table", "json", "bibtex"]


@dataclass(frozen=True, slots=True)
class Written:
    """A value and its half-open span, in code points. `value` is the span less its escapes, markup and bullets."""

    value: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Reference:
    start: int
    end: int
    fields: Mapping[Field, Written]
    syntax: Syntax = "text"
    # The source's own number or BibTeX key.
    label: str | None = None
    fenced: bool = False
    # The segmenter took its line breaks for mere wrapping.
    is_unwrapped: bool = False
    # It stands under a heading such as "References".
    is_in_bibliography: bool = False
    # Its title is that of a work in the prompt, and its other fields were read from right beside that.
    is_known: bool = False
    # It is in a string that a program will match or run, so it is never edited.
    is_verbatim: bool = False
    # A row of CSV has a delimiter. It is ragged if its cells may not line up with the columns.
    delimiter: str | None = None
    is_ragged: bool = False
    # A token limit ended the text in it, so a number at its end may lack digits.
    is_cut_short: bool = False
    # A BibTeX entry says more than its five fields do, such as its type and what it inherits.
    bibtex: "BibtexEntry | None" = None
    embedded: "Embedded | None" = None
    # The details that have a key or a column of their own.
    details: Mapping[Detail, Written] = field(default_factory=dict)

    @property
    def is_code(self) -> bool:
        """Whether a remark beside it would spoil what a program is meant to read."""
        return self.fenced or self.delimiter is not None or self.syntax in ("json", "bibtex")

    def value(self, field: Field) -> str | None:
        return self.fields[field].value if field in self.fields else None


@dataclass(frozen=True, slots=True)
class Embedded:
    """BibTeX, a table or more JSON inside a JSON string. It is judged and corrected without the string's escapes."""

    reference: Reference
    text: str
    # Where each character of the text, and its end, stands in the JSON.
    offsets: Sequence[int]
