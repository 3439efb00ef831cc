"""Links in a reference, and whether two of them lead to one page."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from guard.references.values import DOI

# MLA leaves out the scheme. Brackets belong to a link only in pairs, as in Wikipedia's.
_LINK = re.compile(
    r"(?:https?://|(?<![\w@/.-])(?=[a-z\d.-]{1,60}\.(?:com|org|net|edu|gov|io)/\w))"
    r"(?:[^\s<>()\[\]{}\"“”`|\\]|\([^\s()]{0,200}\)){3,2000}+"
)
_TITLED = re.compile(r"\[([^\[\]\n]{3,300})\]\((?=http)")
_TRACKING = re.compile(r"(?<=[?&])(?:utm_\w+|fbclid|gclid)=[^&]*&?")
_ARXIV = re.compile(r"arxiv\.org/(?:abs|pdf|html)/(.+?)(?:v\d+)?(?:\.pdf)?$")
# A link with these words has no title.
_NO_TITLE = re.compile(r"(?i)\W*(?:https?:|www\.|\d+\W*$|(?:click |read |learn |see )?(?:here|more|link|source|pdf)\b)")


def link_places(text: str) -> Iterator[tuple[int, str]]:
    """Each link without the punctuation after it, and where it starts."""
    return ((found.start(), _within_cell(found).rstrip(".,;:!?*_'’")) for found in _LINK.finditer(text))


def _within_cell(link: re.Match[str]) -> str:
    """In a row of CSV, no space parts a link from the cells beside it."""
    before, after = link.string[max(link.start() - 1, 0) : link.start()], link.string[link.end() : link.end() + 2]
    is_first_cell = before in ("", "\n") and re.match(r' \w|"', after)
    return re.split("[,;]", link[0])[0] if before in (",", ";") or is_first_cell else link[0]


def links_in(text: str) -> list[str]:
    return [link for _, link in link_places(text)]


def titled_links(text: str) -> Iterator[tuple[str, str]]:
    """Markdown's links, each with its words."""
    for found in _TITLED.finditer(text):
        if (link := _LINK.match(text, found.end())) and not _NO_TITLE.match(found[1]):
            yield found[1].strip('*_"“” '), link[0]


def link_key(link: str) -> str:
    """The same for every way of writing one address. A link to a DOI or to arXiv gives that identifier."""
    address = re.sub(r"^(?:https?://)?(?:www\.|dx\.|export\.)?", "", unquote(link).lower()).partition("#")[0]
    address = _TRACKING.sub("", address).rstrip("/?&")
    if arxiv := _ARXIV.match(address):
        return f"10.48550/arxiv.{arxiv[1]}"
    return doi[0] if (doi := DOI.search(address)) else address


def carries_identifier(link: str) -> bool:
    return bool(DOI.match(link_key(link)))
