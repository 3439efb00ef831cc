"""Whether a message asks for references, or announces them. A bare title in a list then counts as one."""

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
LONGEST_READ = 2_000


def speaks_of_references(message: str) -> bool:
    """A long message is mostly pasted material, and has its request at one end."""
    return bool(_REQUEST.search(message[:LONGEST_READ]) or _REQUEST.search(message[LONGEST_READ:][-LONGEST_READ:]))
