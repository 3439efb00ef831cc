"""Patterns for the names and the date that stand beside a title in running text."""

MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
DAY = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun|Yester|To)day|Tomorrow)\b"
NAME_WORD = (
    rf"(?!{MONTH},? \d|DOI\b|URL\b)(?:[^\W\d_a-z]\.(?:-?[A-Z]\.)*|(?:Dr|Prof)\.|[^\W\d_a-z](?:[^\W\d]|-|['’](?!s\b))*+)"
)
_GLUE = r"(?:,? (?:and|&) |, | (?:(?:van|von|de|der|den|del|da|di|la|le|al|bin) ){0,2}| (?:of|for) (?:the )?)"
NAMES = rf"(?P<authors>{NAME_WORD}(?:{_GLUE}{NAME_WORD}){{0,40}}(?:,? et al\.?| and colleagues)?)"
DATE = rf"(?:(?:\d\d? )?{MONTH}(?: \d\d?)?,? )?(?P<year>(?:1[5-9]|20)\d\d)(?![\d–])"
TEAM = r"\b(?:Team|Office|Committee|Group|Department|Council|Authority|Agency|Board|Unit|Desk|Staff)\b"
# A verb whose subject is no author: "reviewed by", "sent by".
NOT_MADE = (
    r"\b(?!(?i:(?:co-?)?authored|published|prepared|produced|compiled|created|drafted|issued|released|posted|dated|"
    r"penned|edited|reported|presented|hosted|(?:en)?titled|called)\b)(?:[A-Za-z][a-z]+ed|sent|read|seen|due)\b"
)
