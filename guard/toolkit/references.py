"""What training may use of `guard.references`: the parser, and what its tagger and segmenter are trained with."""

from guard.references import FIELDS, Field, Reference, ReferenceParser, Tagger, Written, find_references
from guard.references.features import describe, features, tokenize
from guard.references.lines import Line
from guard.references.prose.blocks import unwrapped
from guard.references.prose.segmenter import BREAK, JOIN, SEGMENTER_WEIGHTS, Segmenter
from guard.references.tagger import LEXICON, SHIPPED, WEIGHTS
from guard.references.values import trim

__all__ = [
    "BREAK",
    "FIELDS",
    "JOIN",
    "LEXICON",
    "SEGMENTER_WEIGHTS",
    "SHIPPED",
    "WEIGHTS",
    "Field",
    "Line",
    "Reference",
    "ReferenceParser",
    "Segmenter",
    "Tagger",
    "Written",
    "describe",
    "features",
    "find_references",
    "tokenize",
    "trim",
    "unwrapped",
]
