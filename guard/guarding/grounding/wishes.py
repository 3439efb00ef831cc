"""What the user wants of a reply's references, given the whole conversation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from guard.guarding.grounding.queries import query_of
from guard.guarding.grounding.requests import brings_sources, count_in, request_in
from guard.references.prose.requests import doubts_references
from guard.text import squashed, words

_MORE = r"\b(?:more|others?|another|additional|further|different|else|más|mehr|weitere|d['’]autres)\b"
_ONLY_MORE = re.compile(
    rf"(?i)(?!.*\b(?:tell|explain|say|how|why|no)\b)(?:[\w'’]+\W+){{0,7}}{_MORE}"
    r"(?:\W+(?:one|ones|few|two|three|five|\d+|please|thanks|like|of|th(?:at|is|ese|ose|em)|in \w+))*\W*"
)
_OTHER_FORMAT = re.compile(r"(?i)\b(?:bibtex|APA|MLA|IEEE|Chicago|Harvard|Vancouver|JSON|a table|DOIs?|links)\b")
LONGEST_READ, LONGEST_FOLLOW_UP, LONGEST_RECALLED, MOST_TURNS = 1_000, 120, 100_000, 12


@dataclass(frozen=True)
class Wish:
    # This is all that a service is sent. It is empty when the last reply's works are wanted in another format.
    query: str
    sentence: str
    # How many works are wanted. Each is None where the user set no such bound.
    least: int | None = None
    most: int | None = None
    wants_others: bool = False
    # The letters of the earlier replies, where other works than theirs are wanted.
    already_given: str = ""

    def has_had(self, title: str) -> bool:
        """A short title may stand in a reply as mere words, and so may the topic."""
        letters = squashed(title)
        return letters in self.already_given and len(words(title)) > 2 and letters not in squashed(self.query)


def wish_of(messages: Sequence[Mapping[str, str]]) -> Wish | None:
    """None if the last question wants no works."""
    questions = [message["content"].strip() for message in messages if message["role"] == "user"][-MOST_TURNS:]
    wish, last_query = None, ""
    for earlier, question in pairwise(["", *questions]):
        wish = _wish_in(question, earlier, last_query, follows_wish=wish is not None)
        last_query = wish.query if wish and wish.query else last_query
    if not (wish and wish.wants_others):
        return wish
    replies = (message["content"] for message in messages if message["role"] == "assistant")
    return replace(wish, already_given=squashed(" ".join(replies)[-LONGEST_RECALLED:]))


def _wish_in(question: str, earlier: str, last_query: str, follows_wish: bool) -> Wish | None:
    ends = question[:LONGEST_READ] + question[LONGEST_READ:][-LONGEST_READ:]
    if doubts_references(question) or brings_sources(ends):
        return None
    request = request_in(question := _shortened(question))
    wants_others = bool(request and re.search(_MORE, request[0], re.IGNORECASE))
    if request and (query := query_of(request, "" if follows_wish else earlier[:LONGEST_READ])):
        return Wish(query, question, *count_in(request[0], question), wants_others)
    if len(question) > LONGEST_FOLLOW_UP or not last_query:
        return None
    if wants_others or (follows_wish and _ONLY_MORE.fullmatch(question)):
        return Wish(last_query, question, *count_in(question, question), wants_others=True)
    return Wish("", question) if follows_wish and _OTHER_FORMAT.search(question) else None


def _shortened(question: str) -> str:
    """A long message is mostly pasted material, and has its request at one end."""
    if len(question) <= LONGEST_READ:
        return question
    first_line, last_line = question[:LONGEST_READ].partition("\n")[0], question[-LONGEST_READ:].rpartition("\n")[2]
    return f"{first_line}\n{last_line}"
