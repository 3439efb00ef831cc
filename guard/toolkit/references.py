"""What training may use of `guard.references`: the parser, and the tagger's inputs and files for retraining it."""

from guard.references import FIELDS, Field, Reference, ReferenceParser, Tagger, Written, find_references
from guard.references.features import describe, features, tokenize
from guard.references.lines import Line
from guard.references.tagger import LEXICON, SHIPPED, WEIGHTS
from guard.references.values import trim

__all__ = [
    "FIELDS",
    "LEXICON",
    "SHIPPED",
    "WEIGHTS",
    "Field",
    "Line",
    "Reference",
    "ReferenceParser",
    "Tagger",
    "Written",
    "describe",
    "features",
    "find_references",
    "tokenize",
    "trim",
]
