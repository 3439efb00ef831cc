"""The topic of a request for works. It is sent to services, so it takes in as little of the message as it can."""

import re

from guard.guarding.grounding.requests import STYLES, qualifiers

_LABELLED_TOPIC = re.compile(r"(?im)^[^\w\n]*(?:topic|search term|query|keywords?)[^\w\n]*: *(.+)")
_TOPIC = re.compile(
    r"(?i)\b(?:on|about|regarding|concerning|covering|related to|relevant to|(?:showing|say) (?:that|about)|"
    r"(?:that|which) (?!they|you|I\b)(?:\w+ly )?\w+(?: that)?|introduced|proposed|into|in|for|of|sobre|sur|über|zu)\s+"
    r"(?:the (?:topic|subject|field|area|question) of |each of |someone \w+ing )?(?P<topic>.+)"
)
_PURPOSE = re.compile(r"(?i)^\W*for (?:my|our|an?) (?:\w+ ){1,3}?(?=(?:on|about) )")
_NAME = r"(?: (?:[A-Z]\.|[A-Z][\w'’-]+)){1,3}"
_FILTER = re.compile(
    rf"\b(?:by{_NAME}(?: (?:and|&){_NAME})?|(?i:(?:published )?(?:(?:between|from) \d{{4}} (?:and|to) \d{{4}}|"
    r"(?:since|after|before|from|until) (?:19|20)\d\d|(?:in|from) the (?:last|past) \d\d? years)))\b"
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\bvs)(?<!\bal)[.?!;](?:\s|$)|\n")
_FORMAT = re.compile(rf"(?i)\bin (?:{STYLES})(?: citation)?(?: style| format)?\b")
# What follows one of these says how the works are to be given, or speaks of the user.
_TOPIC_END = re.compile(
    r"(?i)(?:,| [-–—(]|)\s*\b(?:please|in (?:Spanish|French|German)|(?:as|in) (?:an? )?(?:JSON|BibTeX|table|list|"
    r"numbered)|formatted|each with|one (?:sentence|line)|and (?:say|explain|give|tell|format|summar\w+)|"
    r"(?:with|includ\w+|giving|citing) (?:\w+ ){0,3}(?:authors?|years?|dois?|links|citations|references|sources|"
    r"summar\w+|descriptions?|sentence|titles?)|(?:should|would|could|do|can) (?:I|you)|"
    r"because|so that|(?:(?:for|in|at|of|to|and|that|as|since) )?(?:(?<!war )(?<!type )(?-i:I|me)|my|our|we)(?!-))\b.*"
)
_LEAD_IN = re.compile(
    r"(?i)^(?:.*?\b(?:(?:working|writing|thesis|survey|review|course|interested|learn\w*|read\w*|getting) "
    r"(?:(?!to )\w+ ){0,3}?(?:on|in|about|into|of)|new to)|"
    r".*?\b(?:explain|describe|summari[sz]e|studying|researching|tell me about))\s+"
)
_QUESTION = re.compile(r"(?i)\s*(?:how|what|why|does|do|is|are)\b(?!.*\b(?:I|my|our|we|you)\b)")
# Addresses and long numbers are no part of a topic. A span of years is.
_PERSONAL = re.compile(r"(?<!\S)(?!\d{4}-\d{4}\b)\S*?(?:@|://|\d[\d-]{4})\S*")
_POINTS_BACK = re.compile(r"(?i)(?:this|that|it|these|those|them|the above|the same|your|each)\b(?: \w+){0,2}$")
_BOOKS = re.compile(r"(?i)book|novel|libro|livre|büch")
MOST_WORDS, LONGEST_QUERY = 12, 120


def query_of(request: re.Match[str], earlier: str) -> str:
    """Empty if no topic and no author is named. `earlier` is the question before, which "that" may point to."""
    message = request.string
    rest, *later = _SENTENCE_END.split(message[request.end() :])
    rest = _TOPIC_END.sub("", _PURPOSE.sub(" ", _FORMAT.sub("", rest)))
    filters = _FILTER.findall(rest)
    named = _TOPIC.search(_FILTER.sub("", rest))
    topics = [*_LABELLED_TOPIC.findall(message), named["topic"] if named else "", " ".join(qualifiers(request))]
    has_author = any(text.startswith("by") for text in filters)
    if not has_author:
        before = _SENTENCE_END.split(message[: request.start()])
        topics += map(_topic_told, [*before[::-1], *later[:1], _SENTENCE_END.split(earlier)[0]])
    topic = next(filter(None, map(_tidied, topics)), "")
    if not (topic or has_author):
        return ""
    kind = ("books on" if topic else "books") if _BOOKS.search(request["works"] or "") else ""
    return " ".join(filter(None, (kind, topic, *filters)))[:LONGEST_QUERY]


def _topic_told(sentence: str) -> str:
    """Another sentence is used only if it says what the user is learning of, or asks it. Any other may be private."""
    is_told = len(sentence.split()) > 1 and (_LEAD_IN.match(sentence) or _QUESTION.match(sentence))
    return _LEAD_IN.sub("", sentence) if is_told else ""


def _tidied(topic: str) -> str:
    topic = _TOPIC_END.sub("", _FILTER.sub("", _PERSONAL.sub("", topic))).strip(" \"“”'*:,.?!")
    return "" if _POINTS_BACK.match(topic) else " ".join(topic.split()[:MOST_WORDS])
