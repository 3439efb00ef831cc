"""The words in which a message asks for works to be found, and for how many."""

import re

_NUMBERS = {
    word: count
    for count, words in enumerate(
        "one,a,an,another,un,ein two,couple,dos,deux,zwei three,tres,trois,drei four,cuatro,quatre,vier "
        "five,cinco,cinq,fünf six,seis,sechs seven eight nine ten,diez,dix,zehn eleven twelve,dozen".split(),
        start=1,
    )
    for word in words.split(",")
} | {"fifteen": 15, "twenty": 20, "thirty": 30}
STYLES = "APA|MLA|IEEE|Chicago|Harvard|Vancouver|BibTeX|JSON"
_ASKING = (
    r"list|name|suggest|recommend|give|provide|cite|find|share|show|send|need|want|(?:would|d) like|get|generate|"
    r"looking for|search for|look up|point me to|put together|compile|know|(?:what|which)(?:['’]s| are| were| is)?|"
    r"(?:is|are) there|any|top|best|dame|recomienda\w*|donne\w*|recommande\w*|nenne\w*|empfiehl|empfehle\w*"
)
_SCHOLARLY = "academic|scholarly|scientific|published|peer-reviewed|seminal|foundational|classic|influential|key"
# These words say what kind of works are wanted, and nothing of their topic.
_PADDING = re.compile(
    rf"(?i){_SCHOLARLY}|{'|'.join(_NUMBERS)}|{_ASKING}|{STYLES}|[\d–-]+|me|us|some|few|several|more|other|additional|"
    r"further|different|the|of|most|good|great|real|recent|latest|new|important|relevant|existing|research|journal|"
    r"review|well-known|famous|cited|highly|please|you|your|i|can|could|would|are|is|there|must-read|standard|"
    r"reliable|credible|reputable|introductory|essential|related|similar|at|least|up|to|or|with|includ\w+|citing|add|"
    r"moi|mir|wissenschaftliche"
)
_WORKS = (
    r"references|citations|papers?|publications|(?:text)?books?|novels|monographs|articles|preprints|reading list|"
    r"(?:readings?|research|surveys?|study)(?= (?:on|about|into|is there|exists|show\w*|that)\b)|bibliography|"
    rf"literature|studies|sources|(?:{_SCHOLARLY}) works?|"
    r"bibtex(?: entries)?+(?! for (?:\w+ ){0,2}(?:papers|books))|"
    r"artículos|libros|referencias|références|livres|literatur|bücher|artikel|quellen"
)
# The works must be what is asked for, as they are not in "give me tips for writing papers" or "a summary of the book".
_ENDS_OBJECT = "for|on|about|to|in|with|from|how|that|and|my|this|these|of"
_BETWEEN = (
    r"(?:[ ,–-]+(?:(?:list|couple|few|some|names|titles|number|set|selection|examples|\d+|two|three|five) of|"
    rf"(?:up|\d+|two|three|four|five) to|entries for|(?!(?:{_ENDS_OBJECT})\b)[\w'’]+)){{0,7}}?"
)
_REQUEST = re.compile(
    rf"(?im)(?:(?:\b(?:{_ASKING})\b{_BETWEEN}|\b(?:with|includ\w+|citing|add)(?: \w+){{0,3}}?"
    rf"(?= (?:citations|references|sources)))[ ,]+|^(?!I |we )(?:\w+ ){{0,3}}?(?=(?:{_WORKS}) (?:on|about|by)\b))"
    rf"(?P<works>{_WORKS})\b|\bwhat (?:should|can) I read\b|\bwho has (?:written|published)\b|"
    r"\b(?:write|draft|make|create|prepare) (?:me )?an? (?:\w+ ){0,2}"
    r"(?:bibliography|reading list|literature review|related work section)\b"
)
# In these the request's noun, which "§" follows, is no work to be found.
_OTHER_SENSE = re.compile(
    rf"(?i)(?:sources|references|articles)§ (?:of|to(?! (?:read|cite|support|back))|ideas|in(?! (?:{STYLES})))\b|"
    r"sources§ for (?!(?:my|our|an?|the|this|that|it|each)\b)|paper§ for\b|§ (?:towel|club|title|cover|of cl)|"
    r"(?:case|social) studies§|the (?:paper|book)§|(?:paper|book)§.*\b\d+ words\b"
)
_NEGATION = re.compile(r"(?i)(?:\bwithout|\bno|\bnot|n['’]t)(?: \w+)? $|^translate\b")
_GIVEN = re.compile(
    r"(?i)\b(?:above|below|attached|provided|following|given|these|retrieved) (?:\w+ )?"
    r"(?:sources|context|documents?|results|references|papers|articles|text|paragraph)\b|"
    r"\b(?:sources|context|documents|results|references|papers) (?:above|below|provided|given)\b|"
    r"<(?:source|context|doc)"
)
_COUNT = re.compile(
    rf"(?i)\b(?:(?P<floor>at least|minimum of) |(?P<ceiling>up to|at most|no more than) )?"
    rf"(?P<first>\d\d?|{'|'.join(_NUMBERS)})\b(?:(?: ?[-–] ?| to | or )(?P<last>\d\d?|more|{'|'.join(_NUMBERS)})\b)?"
)
_SINGLE = re.compile(r"(?i)\b(?:paper|(?:text)?book|survey|study|one(?: more)?|another)\W*$")
# A number for each of several topics or kinds is not that of the whole reply.
_SEVERAL_COUNTS = re.compile(
    rf"(?i)\b(?:for|on|in|from) each\b|\bper (?!paper|book|entry)|\b(?:{_WORKS}) each\b|"
    rf"(?:\band|\bplus|,) (?:\d\d?|{'|'.join(_NUMBERS)}) (?:\w+ )?(?:{_WORKS}|on|about)\b"
)


def request_in(message: str) -> re.Match[str] | None:
    """Its group `works` has the noun, if there is one."""
    return next(filter(_asks_for_works, _REQUEST.finditer(message)), None)


def brings_sources(message: str) -> bool:
    return bool(_GIVEN.search(message))


def qualifiers(request: re.Match[str]) -> list[str]:
    """The words ahead of the noun that say more than how good the works are, as in "three graph learning papers"."""
    ahead = request.string[request.start() : request.start("works")] if request["works"] else ""
    said = re.sub(rf"(?i)^(?:{_ASKING})\b|\b(?:bibtex )?entries for\b", "", ahead).replace(",", " ").split()
    return [word for word in said if not _PADDING.fullmatch(word)]


def count_in(request: str, message: str) -> tuple[int | None, int | None]:
    """The least and the most works that will do."""
    counts = (found for found in _COUNT.finditer(request) if _number(found["first"]) > 1 or found["last"])
    if _SEVERAL_COUNTS.search(message):
        return None, None
    if not (found := next(counts, None)):
        return (
            (1, 1) if _SINGLE.search(request) and re.search(r"(?i)\b(?:an?|one|1|another)\b", request) else (None, None)
        )
    first, last = _number(found["first"]), _number(found["last"] or found["first"])
    return None if found["ceiling"] else first, None if found["floor"] else last or None


def _number(word: str) -> int:
    return int(word) if word.isdecimal() else _NUMBERS.get(word.lower(), 0)


def _asks_for_works(request: re.Match[str]) -> bool:
    message, noun = request.string, (request["works"] or "").lower()
    before, after = message[: request.start()], message[request.end() :]
    if before.count('"') % 2 or _NEGATION.search(before):
        return False
    # "Energy sources" and "rvalue references" are no works.
    if noun in ("sources", "references") and qualifiers(request) and not after.startswith((" on ", " about ")):
        return False
    return not _OTHER_SENSE.search(f"{request[0]}§{after}")
