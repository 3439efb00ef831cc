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
_DATE = (
    rf"\(?(?:(?:\d\d? )?{_MONTH}(?:[-–/]{_MONTH})? (?:\d\d?,? )?)?§{{4}}[a-z]?"
    rf"(?:,? {_MONTH}(?:[-–/]{_MONTH}| \d\d?\b)?|(?:[-/ ]\d\d){{1,2}}(?=;\s?\d))?\)?"
)
_DAY, _MONTH_NUMBER = r"(?:[12]\d|3[01]|0?[1-9])", r"(?:1[0-2]|0?[1-9])"
_DAY_AND_MONTH = rf"(?:{_MONTH_NUMBER}[,./ ] ?{_DAY}(?:[-–]{_DAY})?|{_DAY}[,./ ] ?{_MONTH_NUMBER})"
# Chemists give a year, a volume and a page just as others give the date `2020, 12, 31`.
_NUMERIC_DATE = re.compile(rf"(?:(?<=§[,./ ])|(?<=§[,.] )){_DAY_AND_MONTH}(?![-–\d])|{_DAY_AND_MONTH}[,./ ] ?§")
_MARKS = r"[\s*_.,;:\"”]{0,8}+"
_PAGE = r"(?:\d{1,4}:)?(?:[A-Z]{1,2}|[a-z]{0,4})\d{1,9}S?"
_DASH = r"\s{0,2}[-–—‐‑−]{1,3}\s{0,20}"
_NUMBER_END = rf"(?![\w§/]|[.:]\d|{_DASH}[\d§]| {_MONTH})"
_PAGES = rf"(?<!\d\.)(?P<pages>{_PAGE}(?:{_DASH}{_PAGE})?|[ivxl]{{1,7}}{_DASH}[ivxl]{{1,7}}){_NUMBER_END}"
_VOLUME = rf"(?P<volume>[A-Z]?\d{{1,5}}[A-Z]?)(?![^\W_]|§|[-–]\d|/\d\d| {_MONTH})"
_PART = r"(?i:suppl(?:ement)?|pt|part)\b\.?(?: ?(?:\d{1,3}|[A-Z])\b)?"
_ISSUE = (
    rf"(?P<issue>(?<=\()(?:\d{{1,3}},? {_PART}|S\d\d?)(?=\))|{_PART}|\d{{1,5}}(?:[-–/]{{1,2}}\d{{1,5}})?)"
    r"(?![^\W_]|\.\d| [^\W\d_]+\))"
)
_LABEL_END = r"(?:\.|\b|(?=\d))[*_]{0,2}:?[*_]{0,2}\s{0,2}"
_VOLUME_LABEL, _ISSUE_LABEL = (
    rf"(?:(?i:vol(?:ume)?)|v(?=\. \d)){_LABEL_END}",
    rf"(?i:nos?|issue|iss|nr|number|n°){_LABEL_END}",
)
_PAGES_LABEL = rf"(?i:pp?|pages?){_LABEL_END}"
_ARTICLE_LABEL = rf"Art(?:icle|\.)(?: (?i:no|number))?{_LABEL_END}"
# As in `[Internet]`, `[cited 2020 Mar 3]`, `(London)` and `n.s.`.
_ASIDE = rf"(?:(?:\[[A-Za-z][^\[\]]{{1,30}}\]|\([A-Z][a-z]+\)|n\. ?s\.|new ser(?:\.|ies)){_MARKS})?"
# Only the pages after it tell an issue from a first page.
_BEFORE_BARE_ISSUE = rf"[,.: ]\s?(?=\d\d?\b{_MARKS}(?:{_DATE}{_MARKS})?(?:{_PAGES_LABEL})?\d)"
# As in `, 45(1), 5–32`, `. 2000 Jan 7;100(1):57-70`, ` 17, 3 (March 1974), 385–422` and ` 32 105`.
_AFTER_VENUE = re.compile(
    rf"{_MARKS}{_ASIDE}(?:{_DATE}{_MARKS}{_ASIDE})?(?:{_VOLUME_LABEL})?{_VOLUME}[*_]{{0,2}}"
    rf"(?:(?:\s?\(|/|,?\s(?:{_ISSUE_LABEL}|n\. )|[,:]?\s?(?={_PART})|{_BEFORE_BARE_ISSUE}){_ISSUE}\)?)?"
    rf"(?:\s?\([^()§]{{1,20}}\)|,?\s{_PART})?"
    rf"(?:{_MARKS}(?:{_DATE}{_MARKS})?(?:{_PAGES_LABEL}|{_ARTICLE_LABEL})?{_PAGES})?"
)
_RANGE = rf"(?P<pages>{_PAGE}{_DASH}{_PAGE}){_NUMBER_END}"
_BARE_RANGE = re.compile(rf"\)?{_MARKS}(?:{_DATE}{_MARKS})?{_RANGE}")
# As in `(London: Verso, 1983), 40`.
_AFTER_IMPRINT = re.compile(rf", §{{4}}\), {_PAGES}")
# Where the style is none of these, they may still stand nearby. A range of days or of years is no pages.
_STRAY_PLACE = re.compile(rf"[^\n¦]{{0,150}}?;\s?{_VOLUME}(?:\s?\({_ISSUE}\))?:\s?{_PAGES}")
_STRAY_RANGE = re.compile(rf"(?:(?!{_MONTH}\s\d+[-–])[^\n¦]){{0,40}}?[:,.] ?(?!(?:19|20)\d\d\b){_RANGE}")
_LABELLED = re.compile(
    rf"(?<![^\W_])(?<!\w\.)(?<!Art\. )(?:{_VOLUME_LABEL}{_VOLUME}|{_ISSUE_LABEL}{_ISSUE}|{_PAGES_LABEL}{_PAGES}|"
    rf"(?i:pmid|pubmed(?: id)?){_LABEL_END}\[?(?P<pmid>\d{{1,10}})\b|"
    rf"ISBN(?:[- ]?1[03]\b)?{_LABEL_END}(?P<isbn>{ISBN.pattern}))"
)
_POINTER = re.compile(r"(?i)\b(?:see|cf|on|at)\b\W{0,3}$")
_LONE_NUMBER = re.compile(r"(?<=[ (])(?<![-–] )\d{4}(?!\w| ?[-–])")
# What was taken for the pages may be an issue, or the first of several places.
_GOES_ON = re.compile(rf"[\s,:&]{{0,3}}(?:{_DATE}[\s,:]{{0,3}})?\d|\(\d{{1,3}}\):")
# LaTeX can list the pages that cite an entry after its last stop, as in `Cell, 2000. 3, 7`.
_BACK_REFERENCES = re.compile(r"§[a-z]?\.\s\d+, \d+$")
# In `Headache 42, Suppl. 2`, the venue can be misread as ending with this.
_BEFORE_PART = re.compile(r"(?i)(?:^|\d\W{1,3})(?:suppl?|supplement|pt|part)\.?$")
_BEFORE_NUMBERS = re.compile(r"\D*[^\W\d](?=\W{1,3}\d)")
_YEAR = re.compile(r"(?<![-–:\d])(?:19|20)\d\d(?![-–\d])")
# What follows this is about another publication.
_ELSEWHERE = re.compile(
    r"(?i:\b(?:errat(?:um|a)|corrigendum|addendum|repr(?:int(?:ed)?)?|republished|"
    r"(?:comment|correction|retraction|update|translat(?:ed|ion)|quoted|cited|also) (?:in|on))\b)"
    r"|;\s[A-Z][a-z]+, [^;]*?(?=\bpp?\. )"
)
# As in "45,000 citations" and "120-150 minutes".
_UNIT = re.compile(r"[+%]| (?!doi|ar[xX]iv|http)[a-z]{3}")

# A detail, its place, and whether it was read beyond doubt.
_Candidate = tuple[Detail, tuple[int, int], bool]


@dataclass
class Details:
    written: dict[Detail, Written] = field(default_factory=dict)
    # A record can confirm these, and nothing can refute them.
    unclear: set[Detail] = field(default_factory=set)

    def moved(self, offset: int) -> "Details":
        places = self.written.items()
        written = {name: replace(one, start=one.start + offset, end=one.end + offset) for name, one in places}
        return Details(written, self.unclear)


def details_of(reference: Reference, source: str) -> Details:
    """A key or a column leaves no doubt of what its value is, so it overrides what the words around a venue suggest."""
    if reference.syntax == "bibtex":
        return Details(dict(reference.details))
    if reference.syntax == "table" or source.startswith("{", reference.start):
        found = _in_venue(reference, source)
    else:
        fields, offset = reference.fields.items(), reference.start
        spans = {name: (one.start - offset, one.end - offset) for name, one in fields}
        found = find_details(source[offset : reference.end], spans).moved(offset)
    return Details(found.written | dict(reference.details), found.unclear - reference.details.keys())


def _in_venue(reference: Reference, source: str) -> Details:
    """A cell or a string can have all of `Cell, 100(1), 57-70`. That is one field, so no part of it is accused."""
    venue = reference.fields.get("venue")
    text = source[venue.start : venue.end] if venue else ""
    if not venue or not (name := _BEFORE_NUMBERS.match(text[:REACH])):
        return Details()
    spans: dict[Field, tuple[int, int]] = {"venue": name.span()}
    if year := _YEAR.search(text):
        spans["year"] = year.span()
    written = find_details(text, spans).moved(venue.start).written
    return Details(written, set(written)) if written.keys() - {"volume"} else Details()


def find_details(text: str, fields: Mapping[Field, tuple[int, int]]) -> Details:
    """`fields` has the places of the reference's fields in its text."""
    masked = _masked(text[: max((end for _, end in fields.values()), default=0) + REACH], fields)
    # Where an entry has no title, its journal is easily taken for one.
    anchor = fields.get("venue") or fields.get("title") or fields.get("authors")
    details, candidates = Details(), list(_labelled(masked))
    if anchor:
        is_venue = "venue" in fields and not _BEFORE_PART.search(text[slice(*anchor)])
        candidates += _unlabelled(masked, anchor[1], is_venue)
    elsewhere = _ELSEWHERE.search(masked, anchor[1] if anchor else 0)
    for name, (start, end), is_clear in sorted(candidates, key=lambda candidate: not candidate[2]):
        if name not in details.written:
            details.written[name] = Written(" ".join(text[start:end].split()), start, end)
            is_cut = name in ("pages", "pmid") and _GOES_ON.match(masked, end)
            if not is_clear or is_cut or (elsewhere and elsewhere.end() <= start):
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


def _unlabelled(masked: str, start: int, is_after_venue: bool) -> Iterator[_Candidate]:
    run = next(filter(None, (form.match(masked, start) for form in (_AFTER_IMPRINT, _AFTER_VENUE, _BARE_RANGE))), None)
    if run and _UNIT.match(masked, run.end()):
        return
    may_be_date = run and run.re is _AFTER_VENUE and _NUMERIC_DATE.match(masked, run.start("volume"))
    if run and run["pages"]:
        is_doubtful = may_be_date or _GOES_ON.match(masked, run.end()) or _BACK_REFERENCES.search(run[0])
        yield from ((name, span, is_after_venue and not is_doubtful) for name, span in _groups(run))
        return
    if run and is_after_venue:
        # A number on its own may be a volume, a page or an edition.
        yield from ((name, span, bool(run["issue"])) for name, span in _groups(run))
    stray = _STRAY_PLACE.match(masked, start) or (is_after_venue and _STRAY_RANGE.match(masked, start))
    if stray and not PROSE.search(stray[0]) and not _UNIT.match(masked, stray.end()):
        yield from ((name, span, False) for name, span in _groups(stray))


def _labelled(masked: str) -> Iterator[_Candidate]:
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
