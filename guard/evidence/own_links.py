"""Which identifiers in a reference's text are its own. Its description can link to any other work."""

import re
from collections.abc import Mapping

from guard.evidence.spans import LONGEST_TEXT, field_spans, without_addresses
from guard.references import Field
from guard.references.clarity import PROSE, other_words

# These words offer the work itself, as in "You can read the full text here".
_OFFERING_WORDS = frozenset(
    "you can be find found read see view access accessed download get more here full text pdf online free freely open "
    "also version for details source org abs e print eprint pubmed acl anthology".split()
)
_POINTS_ELSEWHERE = re.compile(
    r"(?i)\b(?:see also|cf|compare[ds]?|unlike|versus|related|extend(?:s|ing)|uses|improves|(?:builds|based) on|"
    r"follow(?:s|ed|-up)|successor|predecessor)\b"
)
_CLAUSE_END = re.compile(r"(?<!\b[Cc]f)(?<!\bal)[.!?][\"”*_)]{0,3}\s|\n|\]  ")
_LINK_WORDS = re.compile(r"\[([^\[\]]*)\] *$")


def is_own_link(place: int, values: Mapping[Field, str], text: str) -> bool:
    """Whether the identifier at this place in the text is offered as that of the reference's work."""
    if len(text) > LONGEST_TEXT or "title" not in values:
        return True
    text = without_addresses(text)
    # A Markdown link is judged by its words, so what is read ends with them.
    ahead = text[:place].rstrip()
    spans = field_spans(values, text).values()
    last_field = max((span.end for span in spans if span.start <= place), default=None)
    if last_field is None:
        return True
    gap = ahead[last_field:]
    clause = _CLAUSE_END.split(gap)[-1]
    if _POINTS_ELSEWHERE.search(clause):
        return False
    # A link can have the work's short name, or its authors, for its words.
    strange = other_words(clause) - _OFFERING_WORDS - other_words(f"{values['title']} {values.get('authors', '')}")
    link_words = _LINK_WORDS.search(clause)
    # Other words may also be an imprint's, as in "Technical report, Google, arXiv:…".
    return not strange or not (PROSE.search(gap) or (link_words and strange & other_words(link_words[1])))
