"""Reading what a reference says beyond its five fields: its volume, issue and pages, its ISBN and its PMID."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from guard.references.clarity import LINK, PROSE
from guard.references.model import Detail, Field, Reference, Written
from guard.references.values import DOI, LINK_TARGET

# No more of a reference is read than this many characters from its last field.
REACH = 600
ISBN = re.compile(r"(?<![\dA-Za-z])(?:97[89][-–‐ ]?(?:\d[-–‐ ]?){9}\d|(?:\d[-–‐ ]?){9}[\dXx])(?![-–‐]?[\dA-Za-z])")
_ADDRESS = re.compile(
    rf"{LINK_TARGET.pattern}|{LINK.pattern}|{DOI.pattern}|(?i:(?:arxiv:? ?|abs/))?\b\d{{4}}\.\d{{4,5}}(?:v\d+)?\b"
)
_MONTH = (
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Spring|Summer|Fall|Autumn|Winter)"
    r"(?:r?uary|ch|il|e|y|ust|t|t?ember|o?ber)?\b\.?"
)
# In a masked text, the year's digits are § and those of any other field are ¦.
_DATE = rf"\(?(?:{_MONTH}(?:[-–/]{_MONTH})? (?:\d\d?,? )?)?§{{4}}[a-z]?(?:,? {_MONTH}(?:[-–/]{_MONTH}| \d\d?\b)?)?\)?"
_MARKS = r"[\s*_.,;:\"”]{0,8}+"
_PAGE = r"(?:\d{1,4}:)?(?:[A-Z]{1,2}|[a-z]{0,4})\d{1,9}"
_DASH = r"\s{0,2}[-–—‐‑−]{1,3}\s{0,2}"
_NUMBER_END = rf"(?![\w§/]|[.:]\d|{_DASH}[\d§]| {_MONTH})"
_PAGES = rf"(?<!\d\.)(?P<pages>{_PAGE}(?:{_DASH}{_PAGE})?){_NUMBER_END}"
_VOLUME = rf"(?P<volume>[A-Z]?\d{{1,5}}[A-Z]?)(?![^\W_]|§|[-–/]\d| {_MONTH})"
_ISSUE = r"(?P<issue>\d{1,5}(?:[-–/]{1,2}\d{1,5})?)(?![^\W_]|\.\d| [^\W\d_]+\))"
_LABEL_END = r"(?:\.|\b|(?=\d))[*_]{0,2}:?[*_]{0,2}\s{0,2}"
_VOLUME_LABEL, _ISSUE_LABEL = (
    rf"(?:(?i:vol(?:ume)?)|v(?=\. \d)){_LABEL_END}",
    rf"(?i:nos?|issue|iss|nr|number|n°){_LABEL_END}",
)
_PAGES_LABEL = rf"(?i:pp?|pages?){_LABEL_END}"
# Only the pages after it tell an issue from a first page.
_BEFORE_BARE_ISSUE = rf"[,.: ]\s?(?=\d\d?\b{_MARKS}(?:{_DATE}{_MARKS})?(?:{_PAGES_LABEL})?\d)"
# As in `, 45(1), 5–32`, `. 2000 Jan 7;100(1):57-70`, ` 17, 3 (March 1974), 385–422` and ` 32 105`.
_AFTER_VENUE = re.compile(
    rf"{_MARKS}(?:{_DATE}{_MARKS})?(?:{_VOLUME_LABEL})?{_VOLUME}[*_]{{0,2}}"
    rf"(?:(?:\s?\(|,?\s{_ISSUE_LABEL}|{_BEFORE_BARE_ISSUE}){_ISSUE}\)?|\s?\([^()§]{{1,20}}\))?"
    rf"(?:{_MARKS}(?:{_DATE}{_MARKS})?(?:{_PAGES_LABEL})?{_PAGES})?"
)
_BARE_RANGE = re.compile(rf"\)?{_MARKS}(?:{_DATE}{_MARKS})?(?P<pages>{_PAGE}{_DASH}{_PAGE}){_NUMBER_END}")
_LABELLED = re.compile(
    rf"(?<![^\W_])(?<!\w\.)(?:{_VOLUME_LABEL}{_VOLUME}|{_ISSUE_LABEL}{_ISSUE}|{_PAGES_LABEL}{_PAGES}|"
    rf"(?i:pmid|pubmed(?: id)?){_LABEL_END}\[?(?P<pmid>\d{{1,10}})\b|"
    rf"ISBN(?:[- ]?1[03]\b)?{_LABEL_END}(?P<isbn>{ISBN.pattern}))"
)
_POINTER = re.compile(r"(?i)\b(?:see|cf|on|at)\b\W{0,3}$")
_LONE_NUMBER = re.compile(r"(?<=[ (])(?<![-–] )\d{4}(?!\w| ?[-–])")
# What was taken for the pages may be an issue, or the first of several places.
_GOES_ON = re.compile(rf"[\s,:&]{{0,3}}(?:{_DATE}[\s,:]{{0,3}})?\d")
# As in "45,000 citations" and "120-150 minutes".
_UNIT = re.compile(r"[+%]| (?!doi|ar[xX]iv|http)[a-z]{3}")


@dataclass
class Details:
    written: dict[Detail, Written] = field(default_factory=dict)
    # A record can confirm these, and nothing can refute them.
    unclear: set[Detail] = field(default_factory=set)


def details_of(reference: Reference, source: str) -> Details:
    """A key or a column leaves no doubt of what its value is, so it overrides what the words around a venue suggest."""
    if reference.syntax in ("bibtex", "table") or source.startswith("{", reference.start):
        return Details(dict(reference.details))
    spans = {name: (one.start - reference.start, one.end - reference.start) for name, one in reference.fields.items()}
    found = find_details(source[reference.start : reference.end], spans)
    placed = {
        name: replace(one, start=reference.start + one.start, end=reference.start + one.end)
        for name, one in found.written.items()
    }
    return Details(placed | dict(reference.details), found.unclear)


def find_details(text: str, fields: Mapping[Field, tuple[int, int]]) -> Details:
    """`fields` has the places of the reference's fields in its text."""
    masked = _masked(text[: max((end for _, end in fields.values()), default=0) + REACH], fields)
    # Where an entry has no title, its journal is easily taken for one.
    anchor = fields.get("venue") or fields.get("title") or fields.get("authors")
    details, candidates = Details(), list(_labelled(masked))
    run = anchor and (_AFTER_VENUE.match(masked, anchor[1]) or _BARE_RANGE.match(masked, anchor[1]))
    if run and not _UNIT.match(masked, run.end()):
        names = run.groupdict()
        # A number on its own may be a volume, a page or an edition.
        is_clear = "venue" in fields and bool(names["pages"] or names.get("issue"))
        is_clear &= not (names["pages"] and _GOES_ON.match(masked, run.end()))
        candidates += ((name, span, is_clear) for name, span in _groups(run) if names["pages"] or "venue" in fields)
    for name, (start, end), is_clear in sorted(candidates, key=lambda candidate: not candidate[2]):
        if name not in details.written:
            details.written[name] = Written(" ".join(text[start:end].split()), start, end)
            if not is_clear or (name == "pages" and _GOES_ON.match(masked, end)):
                details.unclear.add(name)
        # It speaks of two volumes or places, as an entry with a reprint or an erratum does.
        elif is_clear and details.written[name].start != start and name != "isbn":
            details.unclear.add(name)
    details.written = dict(sorted(details.written.items(), key=lambda item: item[1].start))
    return details


def _masked(text: str, fields: Mapping[Field, tuple[int, int]]) -> str:
    masked = _ADDRESS.sub(lambda address: "¦" * len(address[0]), text)
    # The year can stand again, after a conference's name or in the date of an issue.
    if year := fields.get("year"):
        masked = _LONE_NUMBER.sub(lambda again: "§§§§" if again[0] == text[year[0] : year[1]] else again[0], masked)
    for name, (start, end) in fields.items():
        if 0 <= start < end:
            masked = masked[:start] + ("§" if name == "year" else "¦") * (end - start) + masked[end:]
    return masked


def _labelled(masked: str) -> Iterator[tuple[Detail, tuple[int, int], bool]]:
    """A description can speak of any page or number, and give another work's identifier."""
    has_volume = False
    for found in _LABELLED.finditer(masked):
        [(name, span)] = _groups(found)
        gap = re.split("[¦\n]", masked[max(found.start() - REACH, 0) : found.start()])[-1]
        is_described, has_volume = (
            bool(PROSE.search(gap) or _POINTER.search(gap) or _UNIT.match(masked, found.end())),
            has_volume or name == "volume",
        )
        if name in ("isbn", "pmid"):
            yield name, span, not is_described
        # Reports and patents have a number too.
        elif not is_described and (name != "issue" or has_volume):
            yield name, span, True


def _groups(found: re.Match[str]) -> Iterable[tuple[Detail, tuple[int, int]]]:
    names: tuple[Detail, ...] = ("volume", "issue", "pages", "isbn", "pmid")
    return [(name, found.span(name)) for name in names if found.groupdict().get(name)]
