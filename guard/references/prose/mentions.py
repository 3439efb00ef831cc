"""Reading what is said beside a title that is already known, as those of the works in a prompt are.

An answer names such a work in mid-sentence, where the tagger would see no reference.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from guard.references.model import Field, Written
from guard.references.prose.tagged_line import TITLE_MARKS, Tagged, TaggedLine
from guard.references.values import trim

# It gives the spans of the known titles in a line.
TitleFinder = Callable[[str], Iterable[tuple[int, int]]]

# Only a line with one of these is searched, so that an everyday reply never waits for its prompt to be read.
_CUE = re.compile(r"https?://|[(,] ?(?:1[5-9]|20)\d\d\b|\b(?:1[5-9]|20)\d\d[a-z]?\)|\bby [^\W\d_a-z]|\b10\.\d{4}")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_WORD = rf"(?!{_MONTH},? \d)(?:[^\W\d_a-z]\.(?:-?[A-Z]\.)*|(?:Dr|Prof)\.|[^\W\d_a-z](?:[\w-]|['’](?!s\b))*+)"
_GLUE = r"(?:,? (?:and|&) |, | (?:(?:van|von|de|der|den|del|da|di|la|le|al|bin) ){0,2})"
_NAMES = rf"(?P<authors>{_WORD}(?:{_GLUE}{_WORD}){{0,24}}(?:,? et al\.?| and colleagues)?)"
_YEAR = rf"(?:(?:\d\d? )?{_MONTH}(?: \d\d?)?,? )?(?P<year>(?:1[5-9]|20)\d\d)(?![\d–])"
_CLOSING = re.compile(r"[?!)]?[.,]?[\"”’'*_]{0,4}(?:\]\((?P<link>https?://[^\s]{1,2000}?)\))?[\"”*_]{0,4}")
_KIND = r"(?: [a-z]+)?"
_AFTER = [
    re.compile(pattern)
    for pattern in (
        rf"{_KIND},? [(\[]{_NAMES}(?:,? {_YEAR}|(?=,))",
        rf"{_KIND},?(?: \({_YEAR}\),?)?(?: [a-z]+)? by (?:the )?{_NAMES}(?!,? ?\(?\d|\w)",
        rf"{_KIND},?(?: [a-z]+)? by (?:the )?{_NAMES}(?:(?:, | \(| in |, [a-z]+ (?:in |on )?| \([a-z]+ ){_YEAR})?",
        rf"(?:,|\.| [-–—|]) {_NAMES}(?:, | \(|\. ){_YEAR}",
        rf"{_KIND}(?: \(|, | [-–—] )(?:[a-z]+ (?:in |on )?)?{_YEAR}",
    )
]
_SURNAMES = rf"(?P<authors>(?:{_WORD} )?{_WORD}(?:(?:, {_WORD}){{0,6}},? (?:and|&) (?:{_WORD} )?{_WORD}| et al\.?)?)"
_BEFORE = re.compile(
    rf"(?<![\w.]){_SURNAMES}(?:['’]s?(?: \(?{_YEAR}\)?)?|,? \((?P<bracketed>\d{{4}})\)(?:['’]s)?)"
    r"[,.:]?(?: [a-z]+,?){0,4} [\"“‘'*_\[]{0,4}$"
)
_LINK_AFTER = re.compile(r"[ ,:.)\]–—-]{0,5}[(<]?(?:(?i:doi):? ?(?:10\.)|https?://)[^\s<>]{1,2000}")
_OPENING_WORDS = frozenset("as in per see both also but and while although however from for the since".split())
REACH = 150


def with_mentions(works: list[TaggedLine], tagged: TaggedLine, find_titles: TitleFinder) -> list[TaggedLine]:
    """The line's works, with each known title read as one, if anything is said of it."""
    line = tagged.line
    for start, end in find_titles(line.text) if _CUE.search(line.text) else ():
        title = Written(line.text[start:end], line.offset + start, line.offset + end)
        rivals = [work for work in works if _overlaps(work.fields.get("title"), title)]
        if any(_is_longer_title(work, title) for work in rivals) or _continues_title(line.text, start):
            continue
        spans, mention_end = _beside(title, tagged)
        read = next((work for work in rivals if work.fields["title"].start == title.start), None)
        if read and read.fields["title"].end <= title.end + 2 and _is_whole_entry(read, spans):
            mention = replace(read, known_end=max(mention_end, read.spans[-1][1].end))
        elif spans or mention_end > title.end:
            identifiers = [
                pair for pair in tagged.spans if pair[0] == "doi" and title.end <= pair[1].start < mention_end
            ]
            spans = sorted([("title", title), *spans, *identifiers], key=lambda pair: pair[1].start)
            mention = replace(tagged, spans=spans, known_end=mention_end)
        else:
            continue
        taken = Written("", mention.spans[0][1].start, mention.spans[-1][1].end)
        works = [mention, *(work for work in works if _stays(work, taken))]
    return sorted(works, key=lambda work: work.spans[0][1].start) if len(works) > 1 else works


def _overlaps(one: Written | None, other: Written) -> bool:
    return one is not None and one.start < other.end and other.start < one.end


def _stays(work: TaggedLine, taken: Written) -> bool:
    is_apart = not any(_overlaps(written, taken) for _, written in work.spans)
    return "title" in work.fields and (
        is_apart or (bool(work.known_end) and not _overlaps(work.fields["title"], taken))
    )


def _is_longer_title(work: TaggedLine, title: Written) -> bool:
    read = work.fields["title"]
    is_closed = work.line.text.startswith(('"', "”", "*", "]", '."', ',"'), read.end - work.line.offset)
    return work.is_title_marked and is_closed and len(read.value) > len(title.value) + 3 and "]" not in read.value


def _continues_title(text: str, start: int) -> bool:
    """As "Deep Learning" does in "Dive into Deep Learning"."""
    is_marked = text.endswith(TITLE_MARKS, 0, start)
    return not is_marked and (
        text[start].islower() or bool(re.search(r"\w [A-Z]\w* $", text[max(start - 40, 0) : start]))
    )


def _is_whole_entry(read: TaggedLine, beside: Tagged) -> bool:
    """Whether the tagger read all that the patterns did. It also finds a venue, and names in any style."""
    is_listed = read.line.listed or read.line.is_bracketed or read.opens_with_authors
    return len(read.fields) > 1 and read.fields.keys() >= dict(beside).keys() and (is_listed or not beside)


def _beside(title: Written, tagged: TaggedLine) -> tuple[Tagged, int]:
    """The authors and the year that stand next to the title, and where the mention ends."""
    text, offset = tagged.line.text, tagged.line.offset
    closing = _CLOSING.match(text, title.end - offset)
    assert closing  # Every part of the pattern is optional.
    afters = (found for pattern in _AFTER if (found := pattern.match(text, closing.end())))
    after = max(afters, key=lambda found: len(_fields(found, offset)), default=None)
    start = title.start - offset
    before = _BEFORE.search(text, max(start - REACH, 0), start)
    fields = dict(_fields(before, offset)) | dict(_fields(after, offset))
    end = after.end() if after else closing.end()
    if link := _LINK_AFTER.match(text, end):
        end = link.end()
    return list(fields.items()), offset + end if fields or link or closing["link"] else title.end


def _fields(found: re.Match[str] | None, offset: int) -> Tagged:
    return list(_groups(found, offset)) if found else []


def _groups(found: re.Match[str], offset: int) -> Iterator[tuple[Field, Written]]:
    for group, value in found.groupdict().items():
        if not value:
            continue
        field: Field = "authors" if group == "authors" else "year"
        start, end = found.span(group)
        first, _, rest = value.partition(" ")
        if first.rstrip(",").lower() in _OPENING_WORDS:
            start = end - len(rest)
        if written := trim(field, Written(found.string[start:end], offset + start, offset + end)):
            yield field, written
