"""From a stretch of text to a field's value: where it starts and ends, and whether it is one at all."""

import re
from collections.abc import Sequence

from guard.references.model import Field, Written

YEAR = re.compile(r"(?<![\d.\-/:])(?:1[0-9]|20)\d\d(?!\d|\.\d)")
# The pattern is looser than a valid DOI, so that a malformed one is still found and can be reported.
DOI = re.compile(r"(?:(?<![\w.])|(?<=%2[Ff]))10\.\d{3,9}(?:/|%2[Ff])(?:[^\s\"“”<>{}|*`\]，。；）]|<[^\s<>]*>)+")
LINK_TARGET = re.compile(r"\]\((?:[^\s()]|\([^\s()]*\))*\)")

# What a publisher's link has after the DOI.
_LINK_TAIL = re.compile(
    r"(?i)\?\w+=|#[a-z]|(?:v\d+)?\.(?:full|abstract|pdf)\b|/(?:full|abstract|abs|e?pdf|html|meta|fulltext)(?:\.html)?(?=/?$|[?#])|"
    r"(?<=/\d{4}\.\d\d\.\d\d\.\d{6})v\d+$"
)
_LEADING = " \t\r\n\"'“”‘’„«»*_`.,;:)]}-–—|《「『，。．、；：）"
_TRAILING = " \t\r\n\"'“”‘’„«»*_`.,;:([{-–—|\\》」』，。．、；：（"
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_ABBREVIATED_NAME = re.compile(r"(?:(?:,\s?|\.\s?|\.-)[^\W\d_a-z等]|\bal|\b[JS]r|u\.\s?a|\bдр)$")
_MARKUP = re.compile(rf"{LINK_TARGET.pattern}|[\[\]*`]|\\(?=[_*&])")
_LATEX_FONT = re.compile(r"\s*\\?(?:emph|textit|textbf)(?=\{)")
_BLANK = re.compile(r"[\s*]*\[[^\]]*\](?![ (]\w)")
_NO_VALUE = re.compile(
    r"(?i)str|string|n/?a|none|null|unknown|tb[ad]|"
    r"(?:not|no) (?:\w+ ){0,2}(?:available|applicable|provided|specified|given|found|listed).*"
)


def trim(field: Field, raw: Written) -> Written | None:
    """The field's own characters within `raw`, whose value must be the very text of its span."""
    text = raw.value
    start, end = _bounds(field, text)
    if field == "venue" and (text[start:end].isdigit() or _BLANK.match(text)):
        return None
    if text[start:end].lower() == field != "authors":  # The key is repeated where its value should be.
        return None
    if not any(character.isalnum() for character in text[start:end]) or _NO_VALUE.fullmatch(text, start, end):
        return None
    return Written(" ".join(_MARKUP.sub("", text[start:end]).split()), raw.start + start, raw.start + end)


def join_names(names: Sequence[Written]) -> Written:
    return Written("; ".join(name.value for name in names), names[0].start, names[-1].end)


def _bounds(field: Field, text: str) -> tuple[int, int]:
    if field == "year":
        return found.span() if (found := YEAR.search(text)) else (0, 0)
    if field == "doi":
        if not (found := DOI.search(text)):
            return 0, 0
        start, end = _unwrapped(text, *found.span())
        return start, tail.start() if (tail := _LINK_TAIL.search(text, start, end)) else end
    font = _LATEX_FONT.match(text)
    start, end = _unwrapped(text, font.end() if font else 0, len(text))
    if field == "authors" and text[end : end + 1] == "." and _ABBREVIATED_NAME.search(text[max(start, end - 4) : end]):
        end += 1
    # A quotation that opens or closes the value keeps its other mark: "Why Should I Trust You?": Explaining...
    for opening, closing in ('""', "“”", "«»"):
        marks = [character for character in text[start:end] if character in (opening, closing)]
        if len(marks) % 2 and text[start - 1 : start] == opening and text[end : end + 1] != closing:
            start -= 1
        elif len(marks) % 2 and text[end : end + 1] == closing and text[start - 1 : start] != opening:
            end += 1
    return start, end


def _unwrapped(text: str, start: int, end: int) -> tuple[int, int]:
    """Drop punctuation, emphasis, a link's target, and brackets that enclose everything or have no partner."""
    partners = _bracket_partners(text, start, end)
    while start < end:
        first, last = partners.get(start, -1), partners.get(end - 1, -1)
        if text[start] in _LEADING or (text[start] in _BRACKETS and not start < first < end):
            start += 1
        elif text[end - 1] in _TRAILING or (text[end - 1] in _BRACKETS.values() and last < start):
            end -= 1
        elif text[end - 1] == ")" and text[last - 1 : last] == "]" and last > start:
            end = last
        elif first == end - 1:
            start, end = start + 1, end - 1
        else:
            break
    return start, end


def _bracket_partners(text: str, start: int, end: int) -> dict[int, int]:
    partners, opened = {}, []
    for position in range(start, end):
        if text[position] in _BRACKETS:
            opened.append(position)
        elif opened and text[position] == _BRACKETS[text[opened[-1]]]:
            partner = opened.pop()
            partners[partner], partners[position] = position, partner
    return partners
