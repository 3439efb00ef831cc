"""Reading what is said beside a title that is already known, as those of the works in a prompt are.

An answer names such a work in mid-sentence, where the tagger would see no reference.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from guard.references.clarity import LINK, PROSE
from guard.references.model import Field, Written
from guard.references.prose.bylines import DATE, DAY, MONTH, NAME_WORD, NAMES, NOT_MADE, TEAM
from guard.references.prose.tagged_line import TITLE_MARKS, TaggedLine
from guard.references.prose.titles import names_people
from guard.references.values import trim

# It gives the spans of the known titles in a line, in order.
TitleFinder = Callable[[str], Iterable[tuple[int, int]]]
Fields = dict[Field, Written]

# Only a line with one of these is searched, so that an everyday reply never waits for its prompt to be read.
_CUE = re.compile(r"https?://|\b(?:1[5-9]|20)\d\d|(?:\bby|['’]s) [\"“*\[]*[^\W\d_a-z]|\b10\.\d{4}")
_CLOSING = re.compile(r"[?!)]?[.,]?[\"“”’'*_>]{0,4}(?:\]\(https?://\S{1,2000}?\))?[\"”*_]{0,4}")
_KIND, _DATED = r"(?: [a-z]+)?", r"(?:(?:last )?(?:[a-z]+ed|dated|rev\.|written) (?:in |on )?)?"
_AFTER = [
    re.compile(pattern)
    for pattern in (
        rf"{_KIND},? [(\[](?:by )?{NAMES}[,;]? {_DATED}{DATE}",
        rf"{_KIND},? \({DATE}\),?(?: [a-z]+)? by (?:the )?{NAMES}",
        rf"{_KIND}(?:,| [-–—])?(?: [a-z]+)? by (?:the )?{NAMES}(?:(?:,? \(?| in ){_DATED}{DATE})?",
        rf",? an? {DATE}(?: [a-z]+){{1,2}}(?: by (?:the )?{NAMES})?",
        rf"{_KIND}(?: \(|,? | [-–—] ){_DATED}{DATE}(?![ -]\w)",
    )
]
# Nothing introduces these names as authors, so they must look like people's.
_UNINTRODUCED = [
    re.compile(rf"(?:,|\.| [-–—|·]) {NAMES}(?:, | \(|\. | [-–—|·] ){_DATED}{DATE}"),
    re.compile(rf"(?: \({DATE}\))?, {NAMES} (?:[a-z]+s|[a-z]+ed|found|wrote)\b"),
]
_SOME_NAMES = rf"(?:{NAME_WORD} ){{0,2}}{NAME_WORD}"
_MORE_NAMES = rf"(?:, {_SOME_NAMES}){{0,6}},? (?:and|&) {_SOME_NAMES}| et al\.?"
_CREDIT = rf"(?<![\w.'’-])(?P<authors>{_SOME_NAMES}(?:{_MORE_NAMES})?)"
_OPENING = r" [\"“‘'*_\[]{0,4}$"
# The first that fits is taken.
_BEFORE = [
    re.compile(pattern + _OPENING)
    for pattern in (
        rf"{_CREDIT}(?:['’]s?(?: \(?{DATE}\)?)?|,? \((?P<bracketed>\d{{4}})\)(?:['’]s)?)[,.:]?(?: [a-z]+,?){{0,4}}",
        rf"{_CREDIT} (?:[a-z]+(?:s|ed)|wrote) (?:this |it )?in(?: (?:his|her|their)(?: {DATE})?)?(?: [a-z]+,?){{0,3}}",
        rf"(?<=[(;]) ?{_CREDIT},(?: {DATE},)?",
        rf"{_CREDIT} \({DATE}\) [a-z][^.;()\"“”]* in(?: [a-z]+){{0,3}},?",
        rf"\b(?:his|her|their|[Tt]he|[Aa]) {DATE} (?:book|paper|article|report|study|essay|post|memo|review),?",
    )
]
_INTRODUCTION = re.compile(
    r"(?i)\b(?:sources?|ref(?:erence)?\.?|citation|see(?: also)?|from|read(?:ing)?)\W{0,2}:\W{1,3}$"
)
_IDENTIFIER = re.compile(r"(?:https?://|\b10\.\d{4,9}/)[^\s<>]+")
# A sentence ends after a word, and not after an initial or a short abbreviation.
_SENTENCE_END = re.compile(r"[a-z]{3}[.!?] (?=[A-Z][a-z]* [a-z]+ [a-z])")
_FIRST_WORD = re.compile(r"([A-Z][a-z]+)([.,]?) (?=\w)")
# These stand between a title and what follows it, when that is another person's name or another event's date.
_OTHER_DEED = re.compile(rf"{NOT_MADE} by (?:the )?$")
_OTHER_DATE = re.compile(
    rf"(?:(?!(?i:updated|revised|modified|reviewed)){NOT_MADE}(?: in| on)?| by) (?:\d\d? )?(?:{MONTH}(?: \d\d?)?,? )?$"
)
_MORE_CREDITS = re.compile(r"[a-z]?; [^\W\d_a-z][^()]{1,60}?, \d{4}")
# These lead from a name to a title when the name is not the author's: "Roe (2020) builds on", "Roe appears in".
_OTHER_PARTY = re.compile(
    r"\), the\W*$|\b(?:on|with|to|against|than|cites?|cited|quotes?|extends|contradicts|criti\w+|"
    r"(?:appears?|appeared|features?|featured|is|was|seen|named|mentioned|quoted) in)(?: the)?\W*$"
)
REACH = 150


def with_mentions(works: list[TaggedLine], tagged: TaggedLine, find_titles: TitleFinder) -> list[TaggedLine]:
    """The line's works, with each known title read as one, if anything is said of it."""
    line = tagged.line
    spans = list(find_titles(line.text)) if _CUE.search(line.text) else []
    limits = [*(start for start, _ in spans[1:]), len(line.text)]
    mentions, floor = [], 0
    for (start, end), limit in zip(spans, limits, strict=False):
        title_end = end + line.text.startswith(("?", "!"), end)
        title = Written(line.text[start:title_end], line.offset + start, line.offset + title_end)
        read = next((work for work in works if _overlaps(work.fields.get("title"), title)), None)
        is_venue = any(_overlaps(work.fields.get("venue"), title) for work in works if work.opens_with_authors)
        if (is_venue and not read) or _is_in_longer_title(title, read, tagged):
            continue
        fields, mention_end = _beside(title, tagged, floor, limit)
        fields = _merged(fields, read, range(line.offset + floor, line.offset + limit), line.text, line.offset)
        if strays := _strays(fields, tagged):
            fields = {name: written for name, written in fields.items() if name not in strays}
            works = [work for work in works if work is not read]
        if "authors" in fields:
            fields["authors"] = _without_opening(fields["authors"], tagged)
        if len(fields) > 1 or LINK.search(line.text, end, mention_end):
            floor = max(mention_end, *(written.end - line.offset for written in fields.values()))
            ordered = sorted(fields.items(), key=lambda pair: pair[1].start)
            mentions.append(replace(tagged, spans=ordered, known_end=line.offset + floor))
            works = [work for work in works if work is not read]
    if not mentions:
        return works
    taken = [written for mention in mentions for _, written in mention.spans]
    others = (work for work in works if "title" in work.fields)
    apart = [work for work in others if not any(_overlaps(one, other) for _, one in work.spans for other in taken)]
    return sorted([*mentions, *apart], key=lambda work: work.spans[0][1].start)


def _overlaps(one: Written | None, other: Written) -> bool:
    return one is not None and one.start < other.end and other.start < one.end


def _is_in_longer_title(title: Written, read: TaggedLine | None, tagged: TaggedLine) -> bool:
    """As "Deep Learning" is in "Dive into Deep Learning"."""
    text, offset = tagged.line.text, tagged.line.offset
    before, after = text[max(title.start - offset - 40, 0) : title.start - offset], text[title.end - offset :][:20]
    is_marked = before.endswith((*TITLE_MARKS, "„", "|")) or bool(_INTRODUCTION.search(before))
    if read and len(read.fields["title"].value) > len(title.value) + 3:
        longer = read.fields["title"]
        goes_on = longer.end > title.end and re.match(r":? \w", after) and not after.startswith(" by ")
        if goes_on or (longer.start < title.start and not is_marked and (read.is_title_marked or read.has_byline)):
            return True
    return not is_marked and (title.value[0].islower() or bool(re.search(r"\w [A-Z]\w* $", before)))


def _beside(title: Written, tagged: TaggedLine, floor: int, limit: int) -> tuple[Fields, int]:
    """The fields that stand next to the title, between two places in the line, and where the mention ends."""
    text, offset = tagged.line.text, tagged.line.offset
    start, closing = title.start - offset, _CLOSING.match(text, title.end - offset)
    assert closing  # Every part of the pattern is optional.
    afters = [found for pattern in _AFTER if (found := pattern.match(text, closing.end(), limit))]
    for pattern in _UNINTRODUCED:
        found = pattern.match(text, closing.end(), limit)
        afters += [found] if found and _are_authors(found["authors"], tagged) else []
    after = max(afters, key=lambda found: len(dict(_groups(found, offset))), default=None)
    before = next(filter(None, (pattern.search(text, max(start - REACH, floor), start) for pattern in _BEFORE)), None)
    fields: Fields = {"title": title, **dict(_groups(before, offset)), **dict(_groups(after, offset))}
    end = after.end() if after else closing.end()
    if sentence_end := _SENTENCE_END.search(text, end, limit):
        limit = sentence_end.start() + 3
    if "](" not in closing[0]:
        end = max((found.end() for found in _IDENTIFIER.finditer(text, end, limit)), default=end)
    dois = (written for name, written in tagged.spans if name == "doi" and title.end <= written.start < offset + end)
    return fields | ({"doi": doi} if (doi := next(dois, None)) else {}), end


def _strays(fields: Fields, tagged: TaggedLine) -> set[Field]:
    """The name and the year, where the sentence does not credit the work to them. The year goes with its name."""
    text, offset, title = tagged.line.text, tagged.line.offset, fields["title"]
    authors, year = fields.get("authors"), fields.get("year")
    if authors and re.match(DAY, authors.value):
        return {"authors", "year"}
    if authors and authors.start < title.start:
        if _OTHER_PARTY.search(text[authors.end - offset : title.start - offset]):
            return {"authors", "year"} if year and year.start < title.start else {"authors"}
    elif authors and _OTHER_DEED.search(text[title.end - offset : authors.start - offset]):
        return {"authors", "year"} if year and year.start > authors.start else {"authors"}
    if not year or year.start < title.start:
        return set()
    if _MORE_CREDITS.match(text, year.end - offset):
        return {"authors", "year"}
    gap = text[title.end - offset : year.start - offset]
    return {"year"} if _OTHER_DATE.search(gap) else set()


def _without_opening(names: Written, tagged: TaggedLine) -> Written:
    """A sentence's first word has a capital too: "Save Nyberg's guide", "No. Roe (2020) says"."""
    before = tagged.line.text[: names.start - tagged.line.offset].rstrip(" *_")[-1:]
    if before not in ".!?:" or not (first := _FIRST_WORD.match(names.value)) or re.search(TEAM, names.value):
        return names
    kind, rest = tagged.tagger.lexicon.get(first[1].lower()), names.value[first.end() :]
    is_word = kind != "name" and (kind is not None or len(first[1]) < 3)
    if not is_word or re.match(r"[A-Z]{1,3}\b|[a-z]", rest):
        return names
    return _without_opening(Written(rest, names.start + first.end(), names.end), tagged)


def _are_authors(names: str, tagged: TaggedLine) -> bool:
    return bool(re.search(TEAM, names)) or names_people(names, tagged.tagger.lexicon)


def _groups(found: re.Match[str] | None, offset: int) -> Iterator[tuple[Field, Written]]:
    for group, value in found.groupdict().items() if found else ():
        if found and value:
            field: Field = "authors" if group == "authors" else "year"
            start, end = found.span(group)
            if written := trim(field, Written(found.string[start:end], offset + start, offset + end)):
                yield field, written


def _merged(fields: Fields, read: TaggedLine | None, room: range, text: str, offset: int) -> Fields:
    """The tagger knows a venue, and names in any style. What it finds beyond a stretch of prose may be anything's."""
    title, merged, is_entry = fields["title"], dict(fields), bool(read and read.opens_with_authors)
    for name, written in read.fields.items() if read else ():
        gap = text[min(written.end, title.end) - offset : max(written.start, title.start) - offset]
        others = [
            other for other_name, other in fields.items() if other_name != name and (other is title or not is_entry)
        ]
        is_free = written.start in room and not any(_overlaps(written, other) for other in others)
        if name == "title" or not is_free or (name == "venue" and re.fullmatch(MONTH, written.value)):
            continue
        if name == "authors" and _overlaps(fields.get(name), written):
            merged[name] = max(written, fields[name], key=lambda names: names.end - names.start)
        elif is_entry or (name not in fields and (name == "doi" or not PROSE.search(gap))):
            merged[name] = written
    return merged
