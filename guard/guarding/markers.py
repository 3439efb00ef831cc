"""Markers in a reply, such as [7], (Roe, 2019) or a link, that point to no supplied source and to no entry."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from rapidfuzz import fuzz, process

from guard.evidence.conversation.supplied import Supplied
from guard.evidence.spans import Span
from guard.references import Reference
from guard.references.links import carries_identifier, link_key, link_places
from guard.text import words

_CODE = re.compile(
    r"(?ms)^ {0,8}(```|~~~).*?(?:^ {0,8}\1|\Z)|`[^`\n]{1,500}`|^(?: {4}|\t)[^\n]{0,200}?[=;{(][^\n]*|"
    r"\$\$[^$]{1,2000}\$\$|\$(?![\s\d])[^$\n]{1,200}\$|\\[(\[].{1,500}?\\[)\]]"
)
_ONE = r"[\[【](?:\^|(?i:doc(?:ument)?|source|ref) ?)?(\d{1,3}(?: ?[,–-] ?\d{1,3}){0,20})[\]】]"
_MARKER, _RUN = re.compile(_ONE), re.compile(rf"(?:{_ONE}(?:,? ?(?=[\[【]))?){{1,20}}+(?![(\w]| ?=)")
# A marker follows a statement. A list of numbers follows one of these words.
_STATEMENT_END = re.compile(r"[\w.,;!?)\"”’*%] ?$")
_BEFORE_VALUES = re.compile(
    r"(?i)(?:\b(?:is|are|be|was|to|of|returns?|gives?|prints?|becomes?|yields?|get|\w*list|arrays?|index|interval|range|"
    r"vector|set|shape|size|input|output|result|like|e\.g\.,?) |\(\))$"
)
_LINKED_ITEM = r"^[ >*#-]{0,12}(\d{1,3})[.)] .{0,500}http"
_ENTRY_LABEL = re.compile(rf"(?im)^[ >*#-]{{0,12}}[\[【](?:\^|doc(?:ument)? ?|source ?)?(\d+)[\]】]|{_LINKED_ITEM}")
_SUPPLIED_LABEL = re.compile(rf"(?im)\b(?:source|doc(?:ument)?|ref)[ _#-]?(\d{{1,3}})\b|{_LINKED_ITEM}")
_AUTHOR_YEAR = re.compile(
    r"(?<=[(;]) ?(?:see )?(?P<marker>(?P<name>[^\W\d_a-z][^\W\d_A-Z][\w'’-]{1,40})"
    r"(?: et al\.| (?:and|&) [^\W\d_a-z][\w'’-]{1,40})?, (?P<year>(?:19|20)\d\d)[a-z]?)(?=[);]|, pp?\.)"
)
_SEASONS = re.compile(
    r"January|February|March|April|May|June|July|August|September|October|November|December|Spring|Summer|Fall|Autumn|Winter"
)
LONGEST_RANGE, MOST_LINKS = 50, 200
ALIKE_PATHS, ALIKE_IDENTIFIERS = 50, 92


def dangling_markers(answer: str, entries: Sequence[Reference], supplied: Supplied, earlier: str) -> list[Span]:
    """`entries` are the reply's own, and `earlier` is what the model said in its other turns."""
    if supplied.has_unread_parts:
        return []
    prose = _CODE.sub(lambda code: "`" * len(code[0]), answer)
    return sorted(
        [*_numbers(prose, entries, supplied, earlier), *_names(prose, entries, supplied), *_links(prose, supplied)]
    )


def _numbers(prose: str, entries: Sequence[Reference], supplied: Supplied, earlier: str) -> Iterator[Span]:
    runs = [run for run in _RUN.finditer(prose) if _follows_statement(run) and "0" not in _labels(run[0])]
    if not runs:
        return
    known = {entry.label for entry in entries} | supplied.labels
    known |= {found[found.lastindex or 0] for found in _ENTRY_LABEL.finditer(f"{supplied.text}\n{earlier}\n{prose}")}
    known |= {found[found.lastindex or 0] for found in _SUPPLIED_LABEL.finditer(supplied.text)}
    # Some models join a marker to its word, just as an index is joined to its array.
    joins_markers = any(_is_joined(run) and _ends_clause(run) and known >= _labels(run[0]) for run in runs)
    for run in runs:
        if _is_joined(run) and not (joins_markers and _ends_clause(run)):
            continue
        for marker in _MARKER.finditer(prose, *run.span()):
            labels = _labels(marker[0])
            # Several numbers of which none is a label are more often values.
            if not known >= labels and (len(labels) == 1 or known & labels) and marker[0] not in supplied.text:
                yield Span(*marker.span())


def _labels(markers: str) -> set[str]:
    ranges = re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", markers)
    return {str(label) for first, last in ranges for label in range(int(first), int(last or first) + 1)[:LONGEST_RANGE]}


def _follows_statement(run: re.Match[str]) -> bool:
    before = run.string[max(run.start() - 20, 0) : run.start()]
    return bool(_STATEMENT_END.search(before)) and not _BEFORE_VALUES.search(before)


def _is_joined(run: re.Match[str]) -> bool:
    return bool(re.match(r"\w", run.string[run.start() - 1])) and run[0].startswith("[") and run[0][1].isdigit()


def _ends_clause(run: re.Match[str]) -> bool:
    is_word = re.search(r" (?:[A-Za-z][a-z]{3,}|\d+)$", run.string[max(run.start() - 30, 0) : run.start()])
    return bool(is_word and re.match(r"[.,;](?:\s|$)|\s*$|\n", run.string[run.end() : run.end() + 2]))


def _names(prose: str, entries: Sequence[Reference], supplied: Supplied) -> Iterator[Span]:
    """Without supplied authors, a name and a year is a citation from memory, or a place and a date."""
    markers = [found for found in _AUTHOR_YEAR.finditer(prose) if not _SEASONS.fullmatch(found["name"])]
    if not markers or not any(work.record.authors for work in supplied.works):
        return
    credits = [(" ".join(work.record.authors), str(work.record.year or "")) for work in supplied.works]
    credits += [(entry.value("authors") or "", entry.value("year") or "") for entry in entries]
    years: dict[str, set[str]] = {}
    for authors, year in credits:
        for word in words(authors):
            years.setdefault(word, set()).add(year)
    for marker in markers:
        name = "".join(words(marker["name"])[-1:])
        is_credited = not years[name].isdisjoint(("", marker["year"])) if name in years else supplied.says(name)
        if not is_credited and not supplied.says(marker["marker"]):
            yield Span(*marker.span("marker"))


def _links(prose: str, supplied: Supplied) -> Iterator[Span]:
    """Only a link that is nearly a supplied one. Any other may be the model's own knowledge."""
    for start, link in islice(link_places(prose), MOST_LINKS):
        key = link_key(link)
        if key in supplied.link_keys:
            continue
        site = f"{key.partition('/')[0]}/"
        paths = [other.removeprefix(site) for other in supplied.link_keys if other.startswith(site)]
        # One publisher's identifiers are all alike.
        likeness = ALIKE_IDENTIFIERS if carries_identifier(link) else ALIKE_PATHS
        is_alike = process.extractOne(key.removeprefix(site), paths, scorer=fuzz.ratio, score_cutoff=likeness)
        if is_alike and key not in supplied.text.lower():
            yield Span(start, start + len(link))
