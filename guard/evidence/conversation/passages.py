"""Sources in plain text, whatever their layout: the passage that each has, and the values that it states."""

import re
from collections.abc import Iterator

from guard.evidence.matching.identifiers import find_arxiv_doi
from guard.evidence.matching.venues import read_venue
from guard.references import Field, Tagger, Written
from guard.references.lines import Line
from guard.references.links import links_in, titled_links
from guard.references.prose.bylines import NAMES, NOT_MADE
from guard.references.prose.titles import names_people
from guard.references.values import DOI, trim

_KEY = re.compile(r"[*_]{0,2}([A-Za-z][\w.() /-]{0,30}?)[*_]{0,2}(?: ?[:=](?!//)|(?<=[A-Z]) {0,2}- )")
_ITEM = re.compile(r"(?i)[\[*]{0,2}(?:source|doc(?:ument)?|result|article|passage|item|week)[ #_]{0,2}\d|\|")
_AFTER_KEY = r"['\"*]{0,2}(?: ?[:=]| {0,2}- )[* ]{0,3}"
_VALUE = r"""(?:'([^'\n]*)'|"([^"\n]*)"(?=\W*$|[,|;] )|([^|·\n]*))"""
_TITLE = re.compile(rf"(?m)(?:(?i:\b(?:title|titel|titre|título|headline))|^TI|^T1){_AFTER_KEY}{_VALUE}")
_AUTHORS = re.compile(
    r"(?m)(?:(?i:\b(?:aut(?:h?or|eur)(?:s|in|en|\(s\))?|creators?|owners?|host|reporter|writer|byline|by))|^F?AU|^A1)"
    rf"{_AFTER_KEY}{_VALUE}"
)
_NEXT_KEY = re.compile(r"[,;] [A-Za-z][A-Za-z ]{1,20}[:=].*")
_BYLINE = re.compile(rf"(?P<other_deed>{NOT_MADE} )?\b[Bb]y {NAMES}")
# Names that no word introduces stand right after the title.
_NAMES_AFTER = re.compile(rf"[\"”*_\]]{{0,3}}(?:\(\S*\))?(?:[,;]| *[-–—|·]| \(| *\n) *{NAMES}(?!\w|:)")
_SENTENCE_BREAK = re.compile(r"(?<=[a-z\d)][.:]) (?=[A-Z])")
_PROSE = re.compile(r"(?:\b[a-z]{2,},? (?:\S+ )?){3}[a-z]{2}|^[A-Z][a-z]+ (?:\S+ )*?[a-z]{2,} [a-z]{2,}.*\.$")
_YEAR = re.compile(r"(?<![\w/-])(?:\d\d?[./]\d\d?[./])?((?:1[5-9]|20)\d\d)(?![\d–]|-\d{3}|\.\d{3})")
_NOT_OF_WORK = re.compile(
    r"(?i)\W*(?:accessed|retrieved|today|current date|text|content|abstract|summary|snippet|note)\b"
)
_SENDER = re.compile(r"(?im)^\W{0,4}(?:from|sender|to)\W{0,2}:|\bwrote\b.{0,60}:$")
# A header, the line that leads in a quoted message, and the time that opens a line of a chat.
_SENDING_DATE = re.compile(
    r"(?im)^\W{0,4}(?:date|sent|received)\W{0,2}:[^\0\n]*|^[^\0\n]{0,120}\bwrote\b[^\0\n]{0,60}:$"
)
_TIMESTAMP = re.compile(r"(?m)^[^\0\n]{0,40}\b\d\d?:\d\d\b(?=[^\0\n]{0,40}:)")
_IN_SENTENCE = re.compile(r"\b[a-z]+ [\"“‘'*_\[]{0,4}$")
_AFTER_SUBJECT = re.compile(r"(?i)\bsubject\W{1,6}$")
LONGEST_PASSAGE = 3_000


def passages(text: str) -> Iterator[str]:
    """One ends at the next item of a list, where a key or a date comes again, or with its paragraph."""
    lines: list[str] = []
    first, keys, is_after_blank = Line.split("", 0), list[str](), False
    for raw in text.splitlines():
        line = Line.split(raw, 0)
        if not line.text:
            is_after_blank = True
            continue
        key = found[1].lower() if (found := _KEY.match(line.text)) else ""
        is_item = _ITEM.match(line.text) or (line.listed and line.depth <= first.depth and (line.number or not key))
        is_repeat = key in keys and (key != keys[-1] or _TITLE.search(line.text)) and not key.endswith("names")
        is_other_line = not key and len(line.text) > 50 and bool(_years(raw) and _years("\n".join(lines[-5:])))
        is_byline = first.is_heading and len(lines) == 1 and len(line.text) < 80
        is_apart = is_after_blank and not is_byline and not (key and keys and len(keys) == len(lines))
        if lines and (is_item or is_repeat or is_other_line or is_apart or line.is_heading):
            yield "\n".join(lines)
            lines, keys = [], []
        first, is_after_blank = first if lines else line, False
        lines.append(raw)
        keys += [key] if key and len(keys) < 50 else []
    if lines:
        yield "\n".join(lines)


def titles_of(passage: str) -> list[str]:
    """Those that a key or a link shows to be titles."""
    keyed = (_NEXT_KEY.sub("", found[found.lastindex or 0]) for found in _TITLE.finditer(passage))
    titles = [*keyed, *(title for title, _ in titled_links(passage))]
    return [written.value for title in titles if (written := trim("title", Written(title, 0, len(title))))]


def about(title: re.Match[str]) -> str:
    """The passage around a title, less its sentences, which are the work's own words or the user's."""
    before = title.string[max(title.start() - LONGEST_PASSAGE, 0) : title.start()]
    if _IN_SENTENCE.search(before[-30:]):
        # What stands over a sentence, such as its date, is not said of a work that the sentence names.
        before = before.rpartition("\n")[2]
    text = f"{before}\0{title.string[title.end() : title.end() + LONGEST_PASSAGE]}"
    # A message's date is that of the message, and of no work that it speaks of.
    if _SENDER.search(text) and not _AFTER_SUBJECT.search(before[-20:]):
        text = _SENDING_DATE.sub("", text)
    return without_sentences(_TIMESTAMP.sub("", text))


def without_sentences(text: str) -> str:
    lines = text.splitlines()
    kept = (" ".join(filter(_describes, _SENTENCE_BREAK.split(line))) for line in lines if not _NOT_OF_WORK.match(line))
    # Affiliations are marked on the names.
    return re.sub("[¹²³⁴⁵⁶⁷⁸⁹†‡]", "", "\n".join(kept))


def stated_values(description: str) -> tuple[dict[Field, str], str | None, str | None]:
    """The values, the link and the arXiv id. Where it has several of a kind, none can be told to be the work's."""
    dois = {doi.value for found in DOI.finditer(description) if (doi := trim("doi", Written(found[0], 0, 0)))}
    links = {link for link in links_in(description) if "doi.org/" not in link}
    candidates: dict[Field, set[str]] = {"year": _years(description), "doi": dois, "authors": _authors(description)}
    values = {field: found.pop() for field, found in candidates.items() if len(found) == 1}
    return values, links.pop() if len(links) == 1 else None, find_arxiv_doi(description)


def _describes(sentence: str) -> bool:
    return "\0" in sentence or "http" in sentence or bool(DOI.search(sentence)) or not _PROSE.search(sentence[:500])


def _years(text: str) -> set[str]:
    """A year that a sentence speaks of is none of the work's."""
    text = re.sub(r"\S*(?:://|\b10\.\d{4})\S*|(?m:^[SE]P  - .*)", " ", text[:LONGEST_PASSAGE])
    spoken_of = r"(?i)(?<!published )(?<!written )\b(?:in|since|from|of|for|during|until|before|after|by|my) \d{4}\b"
    return set(_YEAR.findall(re.sub(spoken_of, " ", text)))


def _authors(description: str) -> set[str]:
    keyed = [_NEXT_KEY.sub("", found[found.lastindex or 0]).strip() for found in _AUTHORS.finditer(description)]
    if any(keyed):
        return {"; ".join(filter(None, keyed))}
    lexicon = Tagger.shipped().lexicon
    if bylines := {found["authors"] for found in _BYLINE.finditer(description) if not found["other_deed"]}:
        return {names for names in bylines if names_people(names, lexicon, is_introduced=True)}
    beside = _NAMES_AFTER.match(description.partition("\0")[2])
    if not beside or read_venue(beside["authors"]).kind:
        return set()
    start, end = beside.span("authors")
    is_author_year = beside.string[start - 1] == "(" and beside.string.startswith(", ", end)
    return {beside["authors"]} if is_author_year or names_people(beside["authors"], lexicon) else set()
