"""What a message asks of references. Where it asks for them or announces them, a bare title counts as one."""

import re

_WORKS = (
    r"(?:references|citations|papers|publications|books|textbooks|novels|monographs|articles|preprints|readings|"
    r"reading list|bibliography|(?:academic|scholarly|published|peer-reviewed) (?:sources|studies|works|research)|"
    r"referencias|artículos|libros|références|livres|literatur|bücher)"
)
_REQUEST = re.compile(
    r"(?i)\b(?:list|name|suggest|recommend|give|provide|cite|find|share|show|need|want|looking for|come up with|"
    r"(?:what|which|here) are|here(?: is|['’]s)|the following|any|top|best)\b"
    # The works must be what is asked for, as they are not in "give me tips for writing papers".
    rf"(?:[ ,]+(?:of|(?!(?:for|on|about|to|in|with|from|how|that|and)\b)[\w'’-]+)){{0,9}}?[ ,]+\**{_WORKS}\b|"
    rf"\bwhich {_WORKS}\b|\bwhat (?:should|can) I read\b|\b(?:an?|annotated) (?:bibliography|reading list)\b"
)
_CITED = r"(?:references?|citations?|bibliograph\w+|\w*\.?bib(?:tex)?|entr(?:y|ies)|dois?|years?|authors?)"
_DOUBT = re.compile(
    r"(?i)\b(?:fix|correct|repair|update|verify|validate|(?:double-|fact-)?check|proofread|clean up)"
    rf"(?: (?:the|my|our|this|these|any|all|if|whether) (?:\w+ ){{0,4}}?{_CITED}| \S+\.bib)\b|"
    rf"\b(?:errors?|mistakes?|typos?|wrong) (?:in|with) (?:\w+ ){{0,2}}{_CITED}\b|"
    r"\b(?:is|are|do|does) (?:this|these|that|those|it|they|my|the following)\b(?: \w+){0,2} "
    r"(?:real|exists?|correct|right|accurate|genuine|fake|legit\w*|made up)\b"
)
_OTHERS = re.compile(
    rf"(?i)\b(?:(?:suggest|recommend)(?:ations?|ions?|s)?|(?:other|similar) {_WORKS}|editions?|"
    r"not sure|\w*remember\w*|anonymi[sz]e)\b"
)
LONGEST_READ = 2_000


def speaks_of_references(message: str) -> bool:
    return _is_asked(_REQUEST, message)


def doubts_references(message: str) -> bool:
    """Whether it asks for its own references to be checked or mended, so that a reply may rightly differ from them."""
    return _is_asked(_DOUBT, message)


def invites_namesakes(message: str) -> bool:
    """Whether a reply may rightly give a title from it with other authors or another year."""
    return _is_asked(_OTHERS, message)


def _is_asked(request: re.Pattern[str], message: str) -> bool:
    """A long message is mostly pasted material, and has its request at one end."""
    return bool(request.search(message[:LONGEST_READ]) or request.search(message[LONGEST_READ:][-LONGEST_READ:]))
