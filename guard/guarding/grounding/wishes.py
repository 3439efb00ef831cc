"""Whether a conversation asks for works to be found, on what, and how many."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from guard.references.prose.requests import doubts_references

_NUMBERS = {
    word: count
    for count, words in enumerate(
        "one,a,an,un,ein two,couple,dos,deux,zwei three,tres,trois,drei four,cuatro,quatre,vier five,cinco,cinq,fünf "
        "six,seis,sechs seven eight nine ten,diez,dix,zehn".split(),
        start=1,
    )
    for word in words.split(",")
}
_WORKS = (
    r"references|citations|papers?|publications|(?:text)?books?|novels|monographs|articles|preprints|readings|"
    r"reading list|bibliography|literature|studies|sources|bibtex(?: entries)?+(?! for (?:\w+ ){0,2}(?:papers|books))|"
    r"artículos|libros|referencias|références|livres|literatur|bücher|artikel|quellen"
)
_ASKING = (
    r"list|name|suggest|recommend|give|provide|cite|find|share|show|send|need|want|like|looking for|point me to|"
    r"compile|know|(?:what|which)(?: are| were| is)?|are there|any|top|best|"
    r"dame|recomienda\w*|donne\w*|recommande\w*|nenne\w*|empfiehl|empfehle\w*"
)
# The works must be what is asked for, as they are not in "give me tips for writing papers".
_ENDS_OBJECT = "for|on|about|to|in|with|from|how|that|and|my|your|this|these"
_BETWEEN = rf"(?:[ ,-]+(?:of|(?<=entries )for|(?!(?:{_ENDS_OBJECT})\b)[\w'’]+)){{0,7}}?"
_REQUEST = re.compile(
    rf"(?im)(?:\b(?:{_ASKING})\b{_BETWEEN}[ ,]+|^(?:\w+ ){{0,3}}?(?=(?:{_WORKS}) (?:on|about|by)\b))"
    rf"(?P<works>{_WORKS})\b|"
    r"\bwhat (?:should|can) I read\b|\b(?:write|make|create|prepare) an? (?:\w+ ){0,2}(?:bibliography|reading list)\b|"
    r"\b(?:with|includ\w+|citing|cite|add) (?:\w+ ){0,2}(?:citations|references|sources)\b"
)
# These sources are no works, and these works are the user's own.
_OTHER_SENSE = re.compile(
    r"(?i)(?:sources|references) of\b|(?:papers?|books?|articles) (?:towel|club|title|cover|of cl)"
)
_GIVEN = re.compile(
    r"(?i)\b(?:above|below|attached|provided|following|given|these|retrieved) (?:\w+ )?"
    r"(?:sources|context|documents?|results|references|papers|articles|text|paragraph)\b|"
    r"\b(?:sources|context|documents|results|references|papers) (?:above|below|provided|given)\b|"
    r"<(?:source|context|doc)"
)
_LABELLED_TOPIC = re.compile(r"(?im)^\W*(?:topic|subject|search term|query|keywords?)\W*: *(.+)")
_TOPIC = re.compile(
    r"(?i)\b(?:on|about|regarding|concerning|covering|related to|relevant to|(?:that|which) (?:\w+ )?\w+s?|"
    r"into|in|for|of|sobre|sur|über|zu)\s+(?:the (?:topic|subject|field|area|question) of )?(?P<topic>.+)"
)
_FILTER = re.compile(r"\b(?:by(?: [A-Z][\w.'’-]*){1,3}|(?i:since|after|before|from|until) (?:19|20)\d\d)\b")
_SENTENCE_END = re.compile(r"(?<![A-Z])[.?!;](?:\s|$)|\n")
_TOPIC_END = re.compile(
    r"(?i)(?:,| [-–—(]|)\s*\b(?:please|in (?:APA|MLA|IEEE|Chicago|Harvard|Vancouver|BibTeX|JSON|"
    r"Spanish|French|German)|as (?:an? )?(?:JSON|BibTeX|table|list|numbered)|formatted|each with|for my \w+$|"
    r"and (?:say|explain|give|tell|summar\w+)|"
    r"(?:with|includ\w+|giving) (?:\w+ ){0,3}(?:authors?|years?|dois?|links|citations|references|sources|summar\w+|"
    r"descriptions?|sentence|titles?)|(?:should|would|could|do|can) (?:I|you)|that I)\b.*"
)
_LEAD_IN = re.compile(
    r"(?i)^(?:.*?\b(?:working|writing|thesis|survey|review|course|interested|learn\w*|read\w*|new|getting) "
    r"(?:\w+ ){0,3}?(?:on|in|about|to|into|of)|"
    r".*?\b(?:explain|describe|summari[sz]e|studying|researching|tell me about))\s+"
)
_QUESTION = re.compile(r"(?i)\s*(?:how|what|why)\b(?!.*\b(?:I|my|our|we)\b)")
_PURPOSE = re.compile(r"(?i)^(?:my|our|an?) (?:\w+ ){1,3}?(?:on|about) ")
# Addresses and long numbers are no part of a topic.
_PERSONAL = re.compile(r"\S*(?:@|://|\d[\d-]{4})\S*")
_POINTS_BACK = re.compile(r"(?i)(?:this|that|it|these|those|the above|the same|your|each)\b(?: \w+){0,2}$")
_PADDING = frozenset(
    "me us some few several more other the of most good great best key top real recent classic seminal important "
    "influential relevant existing academic scholarly research published peer-reviewed well-known famous cited highly "
    "please list you i can could would are is there any must-read foundational standard scientific moi mir".split()
)
LONGEST_READ, LONGEST_TOPIC_WORDS, LONGEST_TOPIC, MOST_WORKS = 1_000, 12, 120, 30


@dataclass(frozen=True)
class Wish:
    # This is all that a service is sent.
    query: str
    # None where the user gave no number.
    count: int | None
    sentence: str


def wish_of(messages: Sequence[Mapping[str, str]]) -> Wish | None:
    """A long message is mostly pasted material, and has its request at one end."""
    questions = [message["content"].strip() for message in messages if message["role"] == "user"]
    if not questions or doubts_references(questions[-1]):
        return None
    question = questions[-1]
    if len(question) > LONGEST_READ:
        question = f"{question[:LONGEST_READ].partition(chr(10))[0]}\n{question[-LONGEST_READ:].rpartition(chr(10))[2]}"
    request = next((found for found in _REQUEST.finditer(question) if not _has_other_sense(found)), None)
    if not request or _GIVEN.search(questions[-1][:LONGEST_READ] + questions[-1][-LONGEST_READ:]):
        return None
    topic = next(filter(None, map(_tidied, _topics(request, questions[-2:-1]))), "")
    kind = "books" if re.search(r"(?i)book|novel|libro|livre|büch", request["works"] or "") else ""
    filters = " ".join(_FILTER.findall(question))
    if not (topic or filters):
        return None
    return Wish(
        " ".join(filter(None, (kind, "on" if kind and topic else "", topic, filters)))[:LONGEST_TOPIC],
        _count(request),
        question,
    )


def _has_other_sense(request: re.Match[str]) -> bool:
    return bool(request["works"] and _OTHER_SENSE.match(request.string, request.start("works")))


def _topics(request: re.Match[str], earlier: Sequence[str]) -> list[str]:
    """What may be the topic, the likeliest first."""
    question = request.string
    rest, *later = _SENTENCE_END.split(question[request.end() :])
    before = [sentence for sentence in _SENTENCE_END.split(question[: request.start()]) if len(sentence.split()) > 2]
    named = _TOPIC.search(_TOPIC_END.sub("", _FILTER.sub("", rest)))
    # "Three graph learning papers" has it ahead of the noun.
    describing = re.sub(rf"(?i)^(?:{_ASKING})\b|\b(?:{_WORKS})$", "", request[0]) if request["works"] else ""
    describing = " ".join(word for word in describing.split() if not _is_padding(word))
    if not named and _FILTER.search(rest) and not describing:
        return []
    # Another sentence is used only if it says what the user is learning of, or asks it. Any other may be private.
    sentences = [*before[::-1], *later[:1], *(_SENTENCE_END.split(text[:LONGEST_READ])[0] for text in earlier)]
    others = [_LEAD_IN.sub("", text) for text in sentences if _LEAD_IN.match(text) or _QUESTION.match(text)]
    return [*_LABELLED_TOPIC.findall(question), _PURPOSE.sub("", named["topic"]) if named else "", describing, *others]


def _is_padding(word: str) -> bool:
    word = word.lower().strip(",")
    return word in _NUMBERS or word.isdigit() or word in _PADDING


def _tidied(topic: str) -> str:
    topic = _TOPIC_END.sub("", _FILTER.sub("", _PERSONAL.sub("", topic))).strip(" \"“”'*:,.?!")
    return "" if _POINTS_BACK.match(topic) else " ".join(topic.split()[:LONGEST_TOPIC_WORDS])


def _count(request: re.Match[str]) -> int | None:
    lead = request.string[max(request.start() - 20, 0) : request.start()] if request[0][:3].lower() == "top" else ""
    said = re.findall(r"\w+", f"{lead} {request[0]}".lower())
    is_single = (request["works"] or "").lower() in ("paper", "book", "textbook")
    counts = (int(word) if word.isdecimal() and len(word) < 3 else _NUMBERS.get(word, 0) for word in said)
    count = next((count for count in counts if count > 1 or (count and is_single)), None)
    return min(count, MOST_WORKS) if count else None
