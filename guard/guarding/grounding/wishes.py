"""What the user wants of a reply's references, given the whole conversation."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from guard.guarding.grounding.queries import query_of
from guard.guarding.grounding.requests import brings_sources, count_in, request_in
from guard.references.prose.requests import doubts_references
from guard.text import squashed, words

_MORE = re.compile(r"(?i)\b(?:more|others?|another|additional|further|different|else|más|mehr|weitere|d['’]autres)\b")
_ONLY_MORE = re.compile(
    rf"(?i)(?!.*\b(?:tell|explain|say|how|why|no)\b)(?:[\w'’]+\W+){{0,7}}{_MORE.pattern.removeprefix('(?i)')}"
    r"(?:\W+(?:one|ones|few|two|three|five|\d+|please|thanks|like|of|th(?:at|is|ese|ose|em)|in \w+))*\W*"
)
_OTHER_FORMAT = re.compile(r"(?i)\b(?:bibtex|APA|MLA|IEEE|Chicago|Harvard|Vancouver|JSON|a table|DOIs?|links)\b")
LONGEST_READ, LONGEST_FOLLOW_UP, MOST_TURNS = 1_000, 120, 12


@dataclass(frozen=True)
class Wish:
    # This is all that a service is sent. It is empty when the last reply's works are wanted in another format.
    query: str
    sentence: str
    # How many works are wanted. Each is None where the user set no such bound.
    least: int | None = None
    most: int | None = None
    # The letters of the earlier replies, when other works than theirs are wanted.
    already_given: str = ""

    def has_had(self, title: str) -> bool:
        """A short title can be the topic's own words."""
        return (
            len(words(title)) > 1
            and squashed(title) not in squashed(self.query)
            and squashed(title) in self.already_given
        )


def wish_of(messages: Sequence[Mapping[str, str]]) -> Wish | None:
    """None if the last question wants no works."""
    questions = [message["content"].strip() for message in messages if message["role"] == "user"][-MOST_TURNS:]
    replies = "\n".join(message["content"] for message in messages if message["role"] == "assistant")
    wish, last_query = None, ""
    for earlier, question in zip(["", *questions], questions, strict=False):
        wish = _wish_in(question, earlier, last_query, follows_wish=wish is not None)
        last_query = (wish and wish.query) or last_query
    return replace(wish, already_given=squashed(replies)) if wish and replies and _MORE.search(wish.sentence) else wish


def _wish_in(question: str, earlier: str, last_query: str, follows_wish: bool) -> Wish | None:
    if doubts_references(question) or brings_sources(question[:LONGEST_READ] + question[LONGEST_READ:][-LONGEST_READ:]):
        return None
    question = _shortened(question)
    request, wants_more = request_in(question), bool(_MORE.search(question))
    if request and (query := query_of(request, "" if follows_wish else earlier[:LONGEST_READ])):
        return Wish(query, question, *count_in(request[0], question))
    if len(question) > LONGEST_FOLLOW_UP or not last_query:
        return None
    if (request and wants_more) or (follows_wish and _ONLY_MORE.fullmatch(question)):
        return Wish(last_query, question, *count_in(question, question))
    return Wish("", question) if follows_wish and _OTHER_FORMAT.search(question) else None


def _shortened(question: str) -> str:
    """A long message is mostly pasted material, and has its request at one end."""
    if len(question) <= LONGEST_READ:
        return question
    first_line, last_line = question[:LONGEST_READ].partition("\n")[0], question[-LONGEST_READ:].rpartition("\n")[2]
    return f"{first_line}\n{last_line}"
