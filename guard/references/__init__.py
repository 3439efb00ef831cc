"""Text to references, each field with its span. Needs no torch and no network."""

from guard.references.model import DETAILS, FIELDS, Detail, Field, Reference, Written
from guard.references.parser import ReferenceParser, find_references
from guard.references.tagger import Tagger

__all__ = [
    "DETAILS",
    "FIELDS",
    "Detail",
    "Field",
    "Reference",
    "ReferenceParser",
    "Tagger",
    "Written",
    "find_references",
]
