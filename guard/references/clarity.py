"""Whether a reference's fields were read cleanly. One that was not is neither accused nor rewritten."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from guard.references.keys import FALLBACK_KEYS, KEYS
from guard.references.lines import Line
from guard.references.model import Field, Reference, Written

# How much of the next line shows whether a value goes on in it.
NEXT_LINE_REACH = 44
# A citation's volume, pages and links hold no such run of words.
PROSE = re.compile(r"\b[a-z]+,? [a-z]+,? [a-z]+\b")
LINK = re.compile(r"https?://[^\s<>()\[\]\"]*")
# All that a citation has between its fields, besides numbers, links and punctuation.
_CITATION_WORDS = frozenset(
    "a an and et al the in of on at is was it its this by written authored published presented appeared first "
    "originally novel book paper article vol volume no number issue p pp page pages ed eds edition doi arxiv preprint "
    "link url available retrieved from description summary s st nd rd th "
    # An entry can be undated, and GB/T 7714 marks each kind of work with a letter.
    "n d press forthcoming j c m".split()
) | {word for key in (*KEYS, *FALLBACK_KEYS) for word in key.split()} - {"publisher", "editor", "editors"}
_PUBLISHED = re.compile(r"(?i)(?:publish|appear|releas|print|present|issu|dat|copyright|came out)\w*(?: \w+){0,3}\W*$")
# What no list of names holds: a dash, an affiliation, a sentence's end, or a word in lower case that is no particle.
_NOT_NAMES = re.compile(
    r"\s[-–—]\s|:|\([A-Z]\w+[^()]*\)|\b(?!Prof|Mrs)[A-Z]?[a-z]{3,}\. [A-Z]|, [A-Z]{2}\. [A-Z]\. \w\w|"
    r"(?<![\w'’-])(?!and|und|with|others|colleagues|van|von|de[nrl]|dos|das|ter|ten|bin|ibn|eds)[a-z]{3,}"
)
# The authors were misread if an affiliation and more names, or a possessive, follow them.
_MORE_THAN_NAMES = re.compile(r"(?: ?\([^()\d]*\),? (?:and |& )?| (?:and|&) )[A-Z]\w+ [A-Z]|['’]s\b")
_SURNAME = r"(?:[a-z]{2,3} ){0,2}[^\W\d][\w'’-]++"
_SURNAMES = re.compile(rf"{_SURNAME}(?:(?:,? (?:and|&)|,) {_SURNAME}){{0,2}}(?: et al\.?)?")
_BEFORE_PAGE = re.compile(r"[*_\"”’]{0,3},[*_\"”’]{0,3}\s+")
_LINE_BREAK = re.compile(r"([ ,&/.-]{0,3}| and)\r?\n(?![\r\n])")
_CLOSED = re.compile(r"(?:(?<!\b[A-Z])\.|[!?)\]\"”*_|:`}]|  )\r?$")


def other_words(text: str) -> set[str]:
    """The words of the text that are no part of a citation's usual wording."""
    return set(re.findall(r"[^\W\d_]+", LINK.sub("", text).replace("\\n", " ").lower())) - _CITATION_WORDS


def line_start(source: str, offset: int) -> int:
    return source.rfind("\n", 0, offset) + 1


def is_year_of_work(year: Written, line: Line, previous_end: int) -> bool:
    """False for a year that a description speaks of. The field before it in the line ends at `previous_end`."""
    before, after = (
        line.text[previous_end - line.offset : year.start - line.offset],
        line.text[year.end - line.offset : year.end - line.offset + 3],
    )
    if re.match(r"['’]?s\b|\.\d|\+", after):
        return False
    is_in_sentence = re.search(r"(?i)\w (?:in|of|the|during|from|since|until|circa|around) $", before[-12:])
    is_described = is_in_sentence or (PROSE.search(before) and re.search(r"[a-z] $", before))
    return not is_described or bool(_PUBLISHED.search(before[-60:]))


def unclear_values(values: Mapping[Field, str], text: str) -> frozenset[Field]:
    """The fields whose values look misread. `text` is the whole reference."""
    unclear: set[Field] = set()
    if _NOT_NAMES.search(values.get("authors", "")) and not values["authors"].islower():
        unclear.add("authors")
    # A publisher's link goes on after the DOI, with nothing to show where.
    if "doi" in values and re.search(rf"(?<!doi\.org)/{re.escape(values['doi'])}", text):
        unclear.add("doi")
    return frozenset(unclear)


def unclear_fields(reference: Reference, source: str) -> frozenset[Field]:
    """The fields that the words and line breaks around them put in doubt."""
    if reference.is_ragged:
        return frozenset(reference.fields)
    if reference.syntax in ("bibtex", "table") or source[reference.start] == "{":
        return frozenset()
    wrapped = (name for name, written in reference.fields.items() if _is_wrapped(name, written, reference, source))
    return frozenset(
        [*wrapped, *(() if reference.syntax == "keyed" or reference.is_known else _strays(reference, source))]
    )


def _is_wrapped(name: Field, written: Written, reference: Reference, source: str) -> bool:
    """Whether the value may go on from the line before, or into the line after."""
    inside = source[written.start : written.end].splitlines()[1:]
    if inside and reference.is_unwrapped:
        inside = []
    if name == "year" or inside:
        return any(not Line.split(text, 0).listed for text in inside if text.strip())
    start = line_start(source, written.start)
    if 0 < start <= reference.start and not reference.is_in_bibliography and not source[start : written.start].strip():
        previous = source[line_start(source, start - 1) : start - 1]
        is_closed = _CLOSED.search(previous[-3:]) or previous.rstrip().rpartition(" ")[2].startswith(
            ("http", "doi:", "10.")
        )
        if previous.strip() and not previous.startswith(("#", "```")) and not is_closed:
            return True
    rest = _LINE_BREAK.match(source, written.end)
    if reference.is_in_bibliography or (rest and reference.is_unwrapped and rest.end() < reference.end):
        return False
    if not rest or (_CLOSED.search(source[written.end - 2 : rest.end(1)]) and name != "doi"):
        return False
    following = Line.split(source[rest.end() : rest.end() + NEXT_LINE_REACH].partition("\n")[0], 0)
    if not following.text or following.listed or following.has_some_key or following.text.startswith("`"):
        return False
    if name == "doi" and following.is_bare_link:
        return False
    return bool(re.match(r"\S*\d", following.text)) if name == "doi" else True


def _strays(reference: Reference, source: str) -> Iterator[Field]:
    """Fields that other words, or another item, part from the title: "narrated by", "Long Island, 1922"."""
    spans = sorted(reference.fields.items(), key=lambda item: item[1].start)
    title = next((place for place, (name, _) in enumerate(spans) if name == "title"), 0)
    for place, ((first_name, first), (_, second)) in enumerate(pairwise(spans)):
        gap = source[first.end : second.start]
        name, _ = spans[place if place < title else place + 1]
        is_other_item = not reference.is_unwrapped and any(Line.split(text, 0).number for text in gap.splitlines()[1:])
        # A place, a publisher and a month can stand between a venue and its year.
        is_imprint = name == "year" and first_name == "venue" and not re.search(r"\b[a-z]{4,} $|\[", gap)
        is_stray = name != "doi" and other_words(gap) and not is_imprint
        if is_other_item or is_stray or (name == "year" and "written in" in gap):
            yield name
        if is_stray and place < title and spans[place + 1][0] == "year":
            yield "year"
    year = reference.fields.get("year")
    if year and re.search(r"\d ?[-–] ?\d", source[max(year.start - 3, 0) : year.end + 3]):
        yield "year"  # The year is one end of a range, such as a lifetime.
    if _is_short_note(reference, source):
        yield "year"
    authors = reference.fields.get("authors")
    if authors and source[authors.start] in "-–—―_":
        yield "authors"  # A rule stands for the authors of the entry before, which may itself have gone unread.
    if authors and authors.start > spans[title][1].start and _MORE_THAN_NAMES.match(source, authors.end):
        yield "authors"


def _is_short_note(reference: Reference, source: str) -> bool:
    """A note that cites a work again gives a surname, a title and a page: Dawkins, *The Selfish Gene*, 1888."""
    fields = reference.fields
    if fields.keys() != {"authors", "title", "year"} or fields["authors"].start > fields["title"].start:
        return False
    is_after_title = _BEFORE_PAGE.fullmatch(source, fields["title"].end, fields["year"].start)
    return bool(is_after_title and _SURNAMES.fullmatch(fields["authors"].value))
