"""Telling a title or a name by its own words. The tagger goes by the fields around one, and here there may be none."""

import re
from collections.abc import Mapping

from guard.references.lines import Line
from guard.references.model import Written
from guard.references.values import trim

_MARKED = re.compile(
    r"[^\w\"“*\[]{0,4}(?:\**[\"“](?P<quoted>[^\"“”]+)[\"”]|\*+(?P<bold>[^*]+)\*|\[(?P<linked>[^\]]+)\]\()"
)
ARXIV_LABEL = re.compile(r"[,. (\[]{1,4}(?i:arxiv(?: preprint)?[: ]{1,2})(?=\d|[\w.-]{2,20}/\d|arXiv:)")
_DESCRIPTION = re.compile(
    r" [-–—] (?=.*\b[a-z]{3,} [a-z]+ [a-z]{3,})|: (?=(?:This|It|The authors?) )| \((?=[^()]*\d{4})"
)
# Advice and remarks have these words, and few titles do.
_SENTENCE = re.compile(r"\b(?:you|your|I|please|these|should|may|might|such as)\b|https?:|\w\. [A-Z]\w+ [a-z]+ [a-z]")
_LONG_WORD = re.compile(r"[^\W\d_][\w'’-]{3,}")
LONGEST_TITLE = 250
# This many words can be a label or a topic.
LONGEST_LABEL = 5


def bare_title(line: Line) -> Written | None:
    if line.is_heading or line.text.rstrip("*_").endswith(":"):
        return None
    if marked := _MARKED.match(line.text):
        start, end = marked.span(marked.lastindex or 0)
        # A few bold words before a colon are more often a label.
        is_short = marked["bold"] and len(marked["bold"].split()) <= LONGEST_LABEL
        if is_short and ":" in line.text[end - 1 : end + 3]:
            return None
    else:
        followers = (_DESCRIPTION.search(line.text), ARXIV_LABEL.search(line.text))
        start, end = 0, min((found.start() for found in followers if found), default=len(line.text))
        if not _reads_as_title(line.text[:end]):
            return None
    return trim("title", Written(line.text[start:end], line.offset + start, line.offset + end))


def heading_title(line: Line) -> Written | None:
    """The line as the title of the fields that may follow it. A sentence, a link or a blank to fill in is none."""
    is_marked = line.text.startswith(("*", '"', "“")) and line.text.rstrip(":.").endswith(("*", '"', "”"))
    is_sentence = line.text.endswith(":" if line.listed else (":", ".", "!"))
    is_plain = not (is_sentence or line.is_identifier or line.text.endswith("]")) and (line.listed or " " in line.text)
    if not (is_marked or is_plain) or len(line.text) > LONGEST_TITLE:
        return None
    end = label.start() if (label := ARXIV_LABEL.search(line.text)) else len(line.text)
    return trim("title", Written(line.text[:end], line.offset, line.offset + end))


def may_be_topic(line: Line) -> bool:
    is_quoted = line.text.lstrip("*").startswith(('"', "“"))
    return line.listed and not is_quoted and len(line.text.split()) <= 2 * LONGEST_LABEL


def is_title_case(text: str) -> bool:
    words = _LONG_WORD.findall(text)
    return 3 * sum(not word.islower() for word in words) >= 2 * len(words) > 0


def _reads_as_title(text: str) -> bool:
    if len(text.split()) < 2 or len(text) > LONGEST_TITLE or text[0].islower():
        return False
    is_short = len(_LONG_WORD.findall(text)) < 3
    return is_title_case(text) or not (text.endswith((".", "!")) or _SENTENCE.search(text) or is_short)


def names_people(text: str, lexicon: Mapping[str, str], is_introduced: bool = False) -> bool:
    """Whether the words are those of names. After "by" or beside a year, anything passes but common words alone."""
    words = re.findall(r"[^\W\d_][\w'’-]+", text)
    kinds = [lexicon.get(word.lower()) for word in words if not word.islower()]
    names, others = kinds.count("name"), kinds.count("title") + kinds.count("venue")
    if re.search(r"\bet al|\b[A-Z]\.", text) or (is_introduced and others < len(kinds)):
        return True
    return len(kinds) > 1 and names > others
