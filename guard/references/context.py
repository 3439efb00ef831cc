"""What the words around a reference say: whether it was read cleanly, and whether it is meant as a citation."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from guard.references.lines import Line
from guard.references.model import FIELDS, Field, Reference, Written

# How far back a list's introduction is looked for, and how much of the line after a reference is read.
LEAD_REACH, NEXT_LINE_REACH = 3_000, 44
# A citation's volume, pages and links hold no such run of words.
PROSE = re.compile(r"\b[a-z]+,? [a-z]+,? [a-z]+\b")
_PUBLISHED = r"(?:publish|appear|releas|writ|print|present|issu|author|dat|cop[yi]right|came out)\w*"
_MEDIA = r"films?|movies?|songs?|albums?|tracks|playlist|singles?|tv|television|episodes?|anime|musicals?|video games?"
_MEDIUM = re.compile(
    rf"(?i)\b(?:{_MEDIA}|directed by|starring|sung by|performed by|feat\.|ft\.|cinematograph\w+)(?!\w)"
)
_PRINT = re.compile(
    r"(?i)\b(?:books?|novels?|novella|papers?|articles?|references?|citations?|reads?|reading|authors?|journal)\b"
)
_WORK = r"(?:paper|book|article|work|study|publication|reference|citation|entry|entries|source|record|title|doi)s?"
_FAULTY = (
    r"(?:fabricated|hallucinated|made[- ]up|invented|fake|fictitious|fictional|bogus|non-?existent|incorrect|wrong|"
    r"erroneous|mistaken|inaccurate|faulty|misattributed)"
)
_DENIALS = (
    rf"\bno (?:(?:such |known |published |real )?{_WORK}\b|evidence)",
    r"\b(?:does|do|did)(?: not|n['’]t) (?:\w+ ){0,3}(?:exist|write)\b",
    r"(?:\bnot|n['’]t|cannot|unable to|never) (?:\w+ ){0,2}"
    r"(?:find|locate|verify|confirm|aware of|heard of|real\b|correct\b|written by|wrote)",
)
_QUOTATIONS = (
    rf"\b{_FAULTY} (?:\w+ )?{_WORK}\b",
    rf"\b(?:is|are|was|were|be|seems?|looks?|has the|have the|lists the|gives the) (?:\w+ly )?{_FAULTY}\b",
    r"\b(?:incorrect|wrong|erroneous|mistaken|false)ly|\bmis(?:attribut|cit|quot)",
    r"\b(?:has|have|contains?) (?:\w+ ){0,2}(?:errors?|mistakes?|typos?)\b",
    r"\byou (?:cited|wrote|mentioned|gave|provided|listed)|\bshould (?:be|read) (?:§|\d|by\b)",
    rf"^\W*(?:{_FAULTY}|original|before)\W*:|[❌✗]",
)
_DISOWNING = re.compile("|".join([*_DENIALS, *_QUOTATIONS]), re.IGNORECASE)
# What no list of names holds: a dash, a sentence's end, or a word in lower case that is no particle.
_NOT_NAMES = re.compile(
    r"\s[-–—]\s|:|\b(?!Prof|Mrs)[A-Z]?[a-z]{3,}\. [A-Z]|, [A-Z]{2}\. [A-Z]\. \w\w|"
    r"(?<![\w'’-])(?!and|with|others|colleagues|van|von|de[nrl]|dos|das|ter|ten|bin|ibn|eds)[a-z]{3,}"
)
_CLOSED = (".", "!", "?", ")", "]", '"', "”", "*", "_", "|", ":", "`", "  ")


def is_year_of_work(year: Written, line: Line, previous_end: int) -> bool:
    """Not a year that the work's description speaks of. The field before it in the line ends at `previous_end`."""
    before, after = (
        line.text[previous_end - line.offset : year.start - line.offset],
        line.text[year.end - line.offset :],
    )
    if re.match(r"['’]?s\b|\.\d", after):
        return False
    if re.search(rf"(?i){_PUBLISHED}(?: \w+){{0,3}}\W*$", before[-60:]):
        return True
    is_in_sentence = re.search(r"(?i)\w (?:in|of|the|during|from|since|until|circa|around) $", before[-12:])
    return not (is_in_sentence or (PROSE.search(before) and re.search(r"[a-z] $", before)))


def unclear_values(values: Mapping[Field, str], text: str) -> frozenset[Field]:
    """For the fields of free text. `text` is the reference's own."""
    unclear: set[Field] = set()
    if _NOT_NAMES.search(values.get("authors", "")) and not values["authors"].islower():
        unclear.add("authors")
    # A publisher's link goes on after the DOI, with nothing to show where.
    if "doi" in values and re.search(rf"(?<!doi\.org)/{re.escape(values['doi'])}", text):
        unclear.add("doi")
    return frozenset(unclear)


def unclear_fields(reference: Reference, source: str) -> frozenset[Field]:
    """Those that the layout casts doubt on. Of a film or a song, all are: a book may have the same title."""
    if reference.syntax == "bibtex":
        return frozenset()
    if _is_other_medium(reference, source):
        return frozenset(FIELDS)
    if reference.syntax not in ("text", "keyed"):
        return frozenset()
    wrapped = (name for name, written in reference.fields.items() if _is_wrapped(name, written, source))
    return frozenset([*wrapped, *(_strays(reference, source) if reference.syntax == "text" else ())])


def is_disowned(reference: Reference, source: str) -> bool:
    return any(_DISOWNING.search(remark) for remark in _remarks(reference, source))


def has_context(reference: Reference, source: str) -> bool:
    """Whether enough of a text that is still being written has come for the functions here."""
    if reference.syntax in ("json", "bibtex", "table"):
        return True
    line_end = source.find("\n", reference.end)
    following = source[line_end : line_end + LEAD_REACH].lstrip() if line_end >= 0 else ""
    return "\n" in following or len(following) >= NEXT_LINE_REACH


def _remarks(reference: Reference, source: str) -> list[str]:
    """What the writer says about the reference: around it, ahead of its list, and just after it."""
    if reference.syntax in ("json", "bibtex", "table"):
        return [_without_values(reference, source, reference.start, reference.end), _introduction(reference, source)]
    line_end = source.find("\n", reference.end)
    end = len(source) if line_end < 0 else line_end
    following = Line.split(source[end : end + LEAD_REACH].lstrip()[:NEXT_LINE_REACH].partition("\n")[0], 0)
    start = max(_line_start(source, reference.start), reference.start - LEAD_REACH)
    around = _without_values(reference, source, start, min(end, reference.end + LEAD_REACH))
    return [around, _introduction(reference, source), "" if following.number else following.text]


def _without_values(reference: Reference, source: str, start: int, end: int) -> str:
    spans = sorted((written.start, written.end) for written in reference.fields.values())
    return "§".join(source[last:first] for (_, last), (first, _) in pairwise([(0, start), *spans, (end, 0)]))


def _introduction(reference: Reference, source: str) -> str:
    """The last line of prose ahead of the reference, where that leads into it or into its list."""
    end = _line_start(source, reference.start)
    is_listed = reference.syntax != "text" or Line.split(source[end : reference.start + 9], 0).listed
    for text in reversed(source[max(end - LEAD_REACH, 0) : end].splitlines()):
        is_heading, line = text.startswith("#"), Line.split(text, 0)
        if is_heading or (line.text and not line.listed and not line.is_keyed and text[0] not in " \t`|{}[]@"):
            return line.text if is_listed or line.text.rstrip("*").endswith(":") else ""
    return ""


def _is_other_medium(reference: Reference, source: str) -> bool:
    if "doi" in reference.fields or reference.fields.keys() >= {"authors", "venue"}:
        return False
    # What is said beside the reference counts ahead of what its list is said to hold.
    for remark in _remarks(reference, source)[:2]:
        medium, printed = _MEDIUM.search(remark), _PRINT.search(remark)
        if medium or printed:
            return bool(medium) and not (printed and medium and printed.start() < medium.start())
    return False


def _is_wrapped(name: Field, written: Written, source: str) -> bool:
    """Whether the value may go on from the line before, or into the line after."""
    inside = source[written.start : written.end].splitlines()[1:]
    if name == "year" or inside:
        return any(not Line.split(text, 0).listed for text in inside if text.strip())
    start = _line_start(source, written.start)
    previous = source[_line_start(source, max(start - 1, 0)) : max(start - 1, 0)].rstrip("\r")
    if not source[start : written.start].strip() and previous.rstrip().endswith((",", "&", " and", "-")):
        return True
    rest = re.compile(r"([ ,&/.-]{0,3}| and)\r?\n(?![\r\n])").match(source, written.end)
    if not rest or (rest[1].endswith(_CLOSED) and name != "doi"):
        return False
    following = Line.split(source[rest.end() : rest.end() + NEXT_LINE_REACH].partition("\n")[0], 0)
    if not following.text or following.listed or following.has_some_key or following.text.startswith("`"):
        return False
    return bool(re.match(r"\S*\d", following.text)) if name == "doi" else True


def _strays(reference: Reference, source: str) -> Iterator[Field]:
    """Fields that a sentence, or the start of another item, parts from the title."""
    spans = sorted(reference.fields.items(), key=lambda item: item[1].start)
    title = next((place for place, (name, _) in enumerate(spans) if name == "title"), 0)
    for place, ((_, first), (_, second)) in enumerate(pairwise(spans)):
        gap = source[first.end : second.start]
        is_other_item = any(Line.split(text, 0).number for text in gap.splitlines()[1:])
        is_sentence = PROSE.search(gap) and not re.search(rf"(?i){_PUBLISHED}|\bby\W*$", gap)
        name, written = spans[place if place < title else place + 1]
        # After the title, "by Salinger: Holden Caulfield's voice" names the author, and then someone else.
        is_other_person = place >= title and (
            re.search(r"\bby [A-Z]", gap) or source.startswith(("'s", "’s"), written.end)
        )
        if is_other_item or (is_sentence and name in ("authors", "venue")) or (is_other_person and name == "authors"):
            yield name


def _line_start(source: str, offset: int) -> int:
    return source.rfind("\n", 0, offset) + 1
