"""What the words around a reference say: whether it is offered as a citation, and of something in print."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

from guard.references.caching import remembering
from guard.references.clarity import NEXT_LINE_REACH, line_start, other_words
from guard.references.lines import Line
from guard.references.model import Reference, Written

# How many characters are read ahead of a reference, and after its line.
LEAD_REACH, REMARK_REACH = 3_000, 240
LONGEST_CREDIT = 30
_MEDIUM = re.compile(
    r"(?i)\b(?:films?|movies?|songs?|albums?|(?:sound)?tracks|playlists?|singles|tv|television|episodes?|"
    r"anime|musicals?|games|video ?games?|videos?|podcasts?|"
    r"directed by|starring|sung by|performed by|feat\.|ft\.|cinematograph\w+)(?!\w)"
)
# There are books on these too, so they count only where nothing in print has been spoken of.
_ARTS = re.compile(
    r"(?i)\b(?:music\w*|hits|singers?|bands?|composers?|concerts?|symphon\w+|orchestra\w*|jazz|actors?|actress\w*|"
    r"sitcoms?|cartoons?|animat\w+|broadway|paintings?|photo\w*|wallpapers?)\b"
)
_PRINT = re.compile(
    r"(?i)\b(?:\w*books?|novel(?:la|ist)?s?|papers?|articles?|references?|citations?|cite|read\w*|authors?|writers?|"
    r"journals?|literat\w+|\w*fiction|sources?|bibliograph\w+|publications?|stud(?:y|ies)|research)\b"
)
_PRINTED_WORK = re.compile(
    r"(?i)\b(?:(?:text)?books?|novel(?:la|ist)?s?|papers?|articles?|essays?|references?|citations?|cite|read(?:ings?)?|"
    r"authors?|journals?|literature|bibliograph\w+|publi(?:cations?|shed)|poems?|memoirs?)\b"
)
_WORK = r"(?:paper|book|article|work|study|publication|reference|citation|entry|entries|source|record|title|doi)s?"
_FAULTY = (
    r"(?:fabricated|hallucinated|made[- ]up|invented|fake|fictitious|bogus|non-?existent|incorrect|wrong|invalid|"
    r"erroneous|mistaken|inaccurate|faulty|misattributed)"
)
_DENIALS = (
    rf"\bno (?:(?:such |known |published |real )?{_WORK}\b|evidence)|§\W{{0,40}}\?|\?\W{{0,40}}§",
    r"\b(?:does|do|did)(?: not|n['’]t) (?:\w+ ){0,3}(?:exist|write)\b",
    r"(?:\bnot|n['’]t|cannot|unable to|never) (?:\w+ ){0,2}"
    r"(?:find|locate|verify|confirm|aware of|heard of|real\b|correct\b|written by|wrote)",
)
_QUOTATIONS = (
    rf"\b{_FAULTY} (?:\w+ )?{_WORK}\b",
    rf"\b(?:is|are|was|were|be|seems?|looks?|has the|have the|lists the|gives the) (?:\w+ly )?{_FAULTY}\b",
    r"\b(?:incorrect|wrong|erroneous|mistaken|false)ly (?:\w+ ){0,2}(?:cit|attribut|list|giv|dat|stat|credit)",
    r"\bmis(?:attribut|cit|quot)|\b(?:has|have|contains?) (?:\w+ ){0,2}(?:errors?|mistakes?|typos?)\b",
    r"\byou (?:\w+ly |may |might )?mean\b|\bnot to be confused\b|\ba different \w+\W{0,4}§",
    r"\byou (?:cited|wrote|mentioned|gave|provided|listed)|\bshould (?:be|read) (?:§|\d|by\b)",
    rf"^\W{{0,40}}(?:{_FAULTY}|original|before|problem|error)\W*:|[❌✗]|~~",
)
_DISOWNING = re.compile("|".join([*_DENIALS, *_QUOTATIONS]), re.IGNORECASE | re.MULTILINE)
# A sentence that offers a work leads up to it with no words but these and a citation's own.
_OFFERING_WORDS = frozenset(
    "i you we can could would should may might recommend suggest try see read start begin consider check out with or "
    "also to for as such like including example e g cf one another good great best classic famous well known popular "
    "key seminal influential highly here that work works reference citation full source according".split()
)
# The start of a JSON string also ends the sentence before it.
_SENTENCE_END = re.compile(r"(?<![A-Z])[.!?]\W{0,40} |\\n|(?:^|[\"\]}][,:]|\[)[\s\[]{0,200}+\"")
# A label can lead up to a reference, as "**ADM** – " and "Further reading: " do.
_LABEL = re.compile(r"[^,;?]{1,40}?\W{0,40}(?::| [-–—])\W{0,40}")

Medium = Literal["print", "other", "unsaid"]


@dataclass(frozen=True)
class Context:
    # The reference's own sentence up to its first field, and its line with each field as §.
    lead: str
    around: str
    # The paragraphs ahead of it, the nearest first, and the lines after it that are no other item.
    introduction: list[str]
    following: str
    # Where its lines were joined, a slip in that would spoil a correction.
    is_unwrapped: bool

    @classmethod
    def of(cls, reference: Reference, source: str) -> Self:
        is_prose = _is_prose(reference)
        first = min((written.start for written in reference.fields.values()), default=reference.start)
        start, end = reference.start, reference.end
        if is_prose:
            start, line_end = max(line_start(source, start), start - LEAD_REACH), source.find("\n", end)
            end = min(len(source) if line_end < 0 else line_end, end + LEAD_REACH)
        spans = sorted((written.start, written.end) for written in reference.fields.values())
        around = "§".join(
            source[last:following] for (_, last), (following, _) in pairwise([(0, start), *spans, (end, 0)])
        )
        is_sentence = reference.syntax == "text" or (reference.syntax == "json" and source[reference.start] != "{")
        lead = source[max(line_start(source, first), first - LEAD_REACH) : first] if is_sentence else ""
        following = "\n".join(_following(source, end)[0]) if is_prose else ""
        return cls(
            _SENTENCE_END.split(Line.split(lead, 0).text)[-1],
            around,
            _introduction(reference, source),
            following,
            reference.is_unwrapped,
        )

    @property
    def is_offered(self) -> bool:
        """False if the text denies the work, quotes it as faulty or discusses it: a correction would spoil that."""
        is_plain = other_words(self.lead) <= _OFFERING_WORDS or bool(_LABEL.fullmatch(self.lead))
        return is_plain and not (self.is_disowned or self.is_unwrapped)

    @property
    def is_disowned(self) -> bool:
        is_option = re.match(r"\(?[A-Ea-e][.)] ['\"“*]", self.lead)
        remarks = (self.lead, self.around, self.following, *self.introduction)
        return bool(is_option) or any(map(_disowns, remarks))

    @property
    def medium(self) -> Medium:
        """A film, a song and a game can have a book's title."""
        other, printed = _MEDIUM.search(self.around), _PRINT.search(self.around)
        is_said_beside = other and not (printed and printed.start() < other.start())
        # The nearest paragraph to say anything of the kind decides.
        said = next((text for text in self.introduction if _MEDIUM.search(text) or _PRINT.search(text)), "")
        if is_said_beside or _MEDIUM.search(said):
            return "other"
        return "print" if printed or said or not self.introduction else "unsaid"


@remembering(100)
def _disowns(remark: str) -> bool:
    """The same paragraphs introduce every entry of a list."""
    return bool(_DISOWNING.search(remark))


def speaks_of_print(text: str) -> bool:
    return bool(_PRINT.search(text[:LEAD_REACH]))


def speaks_of_reading(text: str) -> bool:
    """Everyday text has "sources", "studies" and "research" too, so only the names of printed works count."""
    return bool(_PRINTED_WORK.search(text[:LEAD_REACH]))


def speaks_of_arts(text: str) -> bool:
    return bool(_ARTS.search(text[:LEAD_REACH]))


def speaks_of_other_media(introduction: str) -> bool | None:
    """Whether it introduces films, songs or the like, and nothing in print. None if it names neither."""
    if speaks_of_print(introduction):
        return False
    return True if _MEDIUM.search(introduction[:LEAD_REACH]) else None


def is_other_medium(line: Line, fields: Sequence[Written], has_authors: bool) -> bool:
    """Whether the words between the fields say so, as "directed by" does. A description may speak of a book's film."""
    gaps = [line.text[one.end - line.offset : other.start - line.offset] for one, other in pairwise(fields)]
    if fields and not has_authors:
        gaps.append(line.text[fields[-1].end - line.offset :][: LONGEST_CREDIT - 1])
    return any(len(gap) < LONGEST_CREDIT and _MEDIUM.search(gap) and not _PRINT.search(gap) for gap in gaps)


def has_context(reference: Reference, source: str, with_remarks: bool) -> bool:
    """Whether enough has come of a text that is still being written. Only a rewrite has to wait for remarks."""
    if not _is_prose(reference):
        return True
    if (line_end := source.find("\n", reference.end)) < 0:
        return False
    following = source[line_end : line_end + LEAD_REACH].lstrip()
    has_next_line = "\n" in following or len(following) >= NEXT_LINE_REACH
    return has_next_line and (not with_remarks or _following(source, line_end)[1])


def _is_prose(reference: Reference) -> bool:
    return reference.syntax in ("text", "keyed")


def _following(source: str, offset: int) -> tuple[list[str], bool]:
    """The next two lines, up to the next numbered item; and whether nothing that is written later can change them."""
    text = source[offset : offset + LEAD_REACH].lstrip()[:REMARK_REACH]
    lines = [line for line in text.splitlines(keepends=True) if line.strip()][:2]
    for place, line in enumerate(lines):
        if (parts := Line.split(line, 0)).number and parts.text:
            return lines[:place], True
    return lines, len(text) == REMARK_REACH or (len(lines) == 2 and lines[1].endswith("\n"))


def _introduction(reference: Reference, source: str) -> list[str]:
    end = reference.start if reference.syntax == "json" else line_start(source, reference.start)
    paragraphs: list[str] = []
    for text in source[max(end - LEAD_REACH, 0) : end].splitlines():
        # The rows above it introduce nothing. Prose has a space after each comma.
        if reference.delimiter and text.count(reference.delimiter) > text.count(f"{reference.delimiter} "):
            continue
        line = Line.split(text, 0)
        if reference.syntax == "json" and text.lstrip().startswith(("{", "[", '"')):
            # In JSON, the names of the members around a reference introduce it.
            paragraphs += (name.replace("_", " ") for name in re.findall(r'"(\w+)":\s*(?:\{|\[\s*(?:\{|$))', text))
        elif text.startswith("#") or (
            line.text and not line.listed and not line.is_keyed and text[0] not in " \t`|{}[]@"
        ):
            paragraphs.append(line.text)
    return paragraphs[::-1]
