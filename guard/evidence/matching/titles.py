"""Comparing titles. Case, punctuation, British spelling and the notation of mathematics make no difference."""

import re
import unicodedata

from rapidfuzz import fuzz
from rapidfuzz.distance import DamerauLevenshtein

from guard.evidence.matching.difference import Difference, How
from guard.evidence.records import MARKED_TITLE, Record
from guard.references.caching import remembering
from guard.text import squashed, words

_SUBTITLE = re.compile(r"(?::|\s[-–—]+\s|—|[?!]\s|\s\().*", re.DOTALL)
_RUBRIC = re.compile(r"(?i)^(?:invited(?: paper)?|position|poster|demo|tutorial|brief announcement): ")
_RESPONSE = re.compile(r"(?:erratum|corrigendum|correction to|addendum|comments? on|(?:reply|response) to)\b")
_ASIDE = re.compile(r"\([^()]*\)")
_BRITISH = re.compile(r"(?<=[iy])[sz](?=e|at|ing)|(?<=\wo)u(?=r)|(?<=l)l")
_PART = re.compile(r"(?<=\bpart )\d+|\b(?:i{1,3}|iv|v|vi{1,3}|ix)\b")
_NUMBER = re.compile(rf"\d+|{_PART.pattern}")
_NOTATION = re.compile(r"[$\\^_]|[Α-ω]")
SMALL_WORDS = frozenset("a an and as at by for from in is of on the to with".split())
# These words name a kind of text, which anyone could have written on a subject.
_GENRE_WORDS = frozenset(
    "introduction introductory principles fundamentals foundations elements handbook guide course textbook lectures "
    "notes survey review overview tutorial theory methods applications analysis practice approach history".split()
)
# Below this, two titles are two works rather than one work misquoted.
SAME_WORK_SIMILARITY = 80
# A shorter phrase is in many titles.
SHORTEST_PART = 4
# Edit distances are quadratic, so they are taken over no more than this.
LONGEST_TITLE, LONGEST_WORD = 2_000, 100


def main_title(title: str) -> str:
    return _SUBTITLE.sub("", title)


def title_forms(record: Record) -> list[str]:
    """The ways in which its title may rightly be cited."""
    titles = [record.title, *record.other_titles]
    return list(dict.fromkeys(form for title in titles for form in (title, main_title(title), _RUBRIC.sub("", title))))


def compare_title(written: str, record: Record) -> list[Difference]:
    written = MARKED_TITLE.sub("", written)
    if any(is_same_title(written, form) for form in title_forms(record)):
        return []
    return [Difference("title", _how(written, record.title), record)]


def is_same_title(one: str, other: str) -> bool:
    if _spelling(one) == _spelling(other):
        return True
    has_notation = _has_notation(one) or _has_notation(other)
    return has_notation and _prose(one) == _prose(other) and len(_prose(one)) > 2 and _digits(one) == _digits(other)


def resembles(written: str, title: str) -> bool:
    """Whether a title, right or wrong, is meant to be this one. Part II is not a misquotation of part I."""
    ours, theirs = " ".join(words(written)), " ".join(words(title))
    if bool(_RESPONSE.match(ours)) != bool(_RESPONSE.match(theirs)):
        return False
    if _is_part(ours, theirs):
        return True
    if _NUMBER.findall(ours) != _NUMBER.findall(theirs) and _NUMBER.search(ours) and _NUMBER.search(theirs):
        return False
    same_start = squashed(main_title(written)) == squashed(main_title(title))
    return same_start or similarity(ours, theirs) >= SAME_WORK_SIMILARITY


def similarity(one: str, other: str) -> float:
    return fuzz.ratio(one[:LONGEST_TITLE], other[:LONGEST_TITLE])


def are_other_parts(one: str, other: str) -> bool:
    return _PART.findall(" ".join(words(one))) != _PART.findall(" ".join(words(other)))


def telling_words(title: str) -> list[str]:
    """The words that set a title apart from others."""
    return [word for word in words(title) if word not in SMALL_WORDS and word not in _GENRE_WORDS]


def _how(written: str, title: str) -> How:
    ours, theirs = words(written), words(title)
    if is_same_title(_ASIDE.sub("", written), _ASIDE.sub("", title)):
        return "part"
    if is_same_title(main_title(written), title):
        return "subtitle"
    if [word for word in ours if word not in SMALL_WORDS] == [word for word in theirs if word not in SMALL_WORDS]:
        return "small words"
    has_same_numbers = _NUMBER.findall(" ".join(ours)) == _NUMBER.findall(" ".join(theirs))
    if has_same_numbers and len(ours) == len(theirs) and all(map(_is_typo, ours, theirs)):
        return "spelling"
    return "part" if _is_part(" ".join(ours), " ".join(theirs)) else "other"


def _is_typo(one: str, other: str) -> bool:
    # One letter parts "2D" from "3D", and two part "stable" from "unstable".
    is_word = 3 < len(other) <= LONGEST_WORD
    return one == other or (is_word and DamerauLevenshtein.distance(one, other, score_cutoff=1) <= 1)


def _is_part(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short.count(" ") + 1 >= SHORTEST_PART and f" {short} " in f" {long} "


@remembering(5_000)
def _spelling(title: str) -> str:
    return "".join(_BRITISH.sub("", word) for word in words(title))


def _has_notation(title: str) -> bool:
    symbols = (character for character in title if not character.isascii())
    return bool(_NOTATION.search(title)) or any(unicodedata.category(symbol) in ("Sm", "So") for symbol in symbols)


def _prose(title: str) -> list[str]:
    """The words that are no part of a formula, however that is set."""
    pieces = (piece.strip(".,:;?!()") for piece in re.split(r"[\s\-–]+", title))
    return [squashed(piece) for piece in pieces if len(piece) > 3 and piece.isalpha() and not _has_notation(piece)]


def _digits(title: str) -> list[str]:
    return re.findall(r"\d", squashed(title))
