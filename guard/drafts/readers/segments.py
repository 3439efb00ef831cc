"""Finding a bibliography among lines of text, and cutting it into entries."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from guard.drafts.readers.layout import TextLine, unwrap
from guard.references import Field, Tagger

_HEADING = re.compile(
    r"(?i)[\s#*_]*(?:[\dIVX]{1,4}\.?\s+)?(?:(?:selected|supplementary|additional|list of) )?"
    r"(?:r ?eferences?|reference list|bibliography|works cited|literature|cited literature|sources|"
    r"références|literatur(?:verzeichnis)?|referencias)(?: cited| and notes)?[\s:*_#]*"
)
_NEXT_SECTION = re.compile(
    r"#{1,6} .*|NeurIPS Paper Checklist|"
    r"(?:[A-Z](?:\.?\d)?\.?\s+)?(?i:appendix|appendices|acknowledge?ments?|supplementary materials?)\b[^,]{0,80}|"
    # An appendix's letter, alone or before its name.
    r"A|A(?:\.1)? [A-Z][\w-]+(?: [\w:-]+){0,9}"
)
_MARKER = re.compile(
    r"\s*(?:\[\^?(?P<cited>[^\s\[\]]{1,12}|[^\[\]]{1,60}\d{4}[a-z]?)\](?!\():?|"
    r"\(?(?P<counted>\d{1,4})(?:[.)](?!\d)|(?=\s+[A-Z]))|[-*+•](?=\s))\s*"
)
# A rule in place of the names means the authors of the entry before.
SAME_AUTHORS = re.compile(r"^\s*[-–—_]{3,}[.,]?(?=\s+\S)")
_CONTINUATION = re.compile(r"\s*(?:(?i:doi\b|https?:|arxiv)|URL\b|ISBN\b|In\b|\d)")
_FINISHED = re.compile(r"(?:[.\d)\]*]|https?://\S+|\b10\.\d+/\S+)\s*$")
# No entry is longer. Past this, the text is something else and is not worth tagging again at each line.
MOST_LINES, MOST_CHARACTERS = 60, 8_000


@dataclass
class Block:
    """The lines of one entry or paragraph, less its marker."""

    start: int
    label: str | None = None
    is_listed: bool = False
    indent: int = 0
    lines: list[TextLine] = field(default_factory=list)
    # The bullets under it.
    details: list[TextLine] = field(default_factory=list)


def bibliographies(lines: Sequence[TextLine]) -> list[list[TextLine]]:
    """The lines under each "References" heading, up to the next section."""
    sections: list[list[TextLine]] = []
    level, previous = None, ""
    for index, line in enumerate(lines):
        text = line.text.strip()
        depth = len(text) - len(text.lstrip("#"))
        if len(text) < 60 and _HEADING.fullmatch(text):
            level = depth
            sections.append([])
        elif level is not None and depth > level > 0:
            continue  # A subheading does not end the bibliography.
        elif (
            level is not None
            and _NEXT_SECTION.fullmatch(text)
            and (depth or _is_new_section(previous, lines[index : index + 3]))
        ):
            level = None
        elif level is not None:
            sections[-1].append(line)
        previous = text or previous
    return sections


def _is_new_section(previous: str, lines: Sequence[TextLine]) -> bool:
    """ "A Proofs" starts an appendix, and "A Vaswani" an entry."""
    return bool(_FINISHED.search(previous[-200:])) and not _tagged(unwrap(lines)[0]) >= {"title", "authors", "year"}


def _tagged(text: str) -> set[Field]:
    return {name for name, _ in Tagger.shipped().tag(text, 0)}


def blocks(lines: Sequence[TextLine]) -> Iterator[Block]:
    block: Block | None = None
    after_gap = False
    for index, line in enumerate(lines):
        if not line.text.strip() or re.fullmatch(r"\s*(?:[-=_*]{3,}|```\w*|#+ .*)\s*", line.text):
            after_gap = True
            continue
        marker, indent = _MARKER.match(line.text), _indent(line)
        rest = replace(line, text=line.text[marker.end() :], offset=line.offset + marker.end()) if marker else line
        if block and marker and _is_detail(block, marker, indent):
            block.details.append(rest)
        elif marker and (block is None or after_gap or _is_next_item(block, marker)):
            yield from filter(None, [block])
            block = Block(line.offset + indent, marker["cited"] or marker["counted"], True, indent, [rest])
        elif block is None or _ends_before(block, lines[index : index + 3], after_gap):
            yield from filter(None, [block])
            block = Block(line.offset + indent, indent=indent, lines=[line])
        else:
            block.lines.append(line)
        after_gap = False
    yield from filter(None, [block])


def _is_detail(block: Block, marker: re.Match[str], indent: int) -> bool:
    """A bullet under an item adds to it, unless it is a whole reference under a topic."""
    is_under = block.is_listed and indent > block.indent and not (marker["cited"] or marker["counted"])
    return is_under and not _tagged(marker.string[marker.end() :]) >= {"title", "authors"}


def _indent(line: TextLine) -> int:
    return len(line.text) - len(line.text.lstrip())


def _is_next_item(block: Block, marker: re.Match[str]) -> bool:
    """A wrapped line can start with a year or a page and a full stop. The next label is not much past the last."""
    if not marker["counted"]:
        return (
            not marker["cited"]
            or bool(re.search(r"\d", marker["cited"]))
            or (block.label is not None and marker["cited"] != "Online")
        )
    last = int(block.label) if block.label and block.label.isdigit() else None
    return (
        int(marker["counted"]) == 1
        if last is None
        else 0 <= int(marker["counted"]) - last <= 3 or marker["counted"] == "1"
    )


def _ends_before(block: Block, following: Sequence[TextLine], after_gap: bool) -> bool:
    """Whether a line that has no marker starts something new."""
    line, last = following[0], block.lines[-1]
    is_finished = bool(_FINISHED.search(last.text[-200:]))
    is_full = len(block.lines) >= MOST_LINES or sum(len(earlier.text) for earlier in block.lines) > MOST_CHARACTERS
    if is_full or block.details or SAME_AUTHORS.match(line.text):
        return True
    if after_gap and line.page == last.page:
        # Double spacing puts a gap inside entries too.
        return is_finished or (not line.text.lstrip()[0].islower() and not last.text.rstrip().endswith((",", "-")))
    if block.is_listed or _indent(line) > block.indent:
        return False
    # Tagging the block again at each of its lines is quadratic, and few lines of prose open as an entry does.
    if len(block.lines) > len(following):
        return _opens_an_entry(following, is_finished) and _is_complete(block, is_finished)
    return _is_complete(block, is_finished) and _opens_an_entry(following, is_finished)


def _is_complete(block: Block, is_finished: bool) -> bool:
    # A name takes the rule's place, since the tagger may not know an entry without authors.
    text = SAME_AUTHORS.sub("Smith, J.", unwrap(block.lines)[0], count=1)
    names = _tagged(text)
    return names >= {"title", "year"} or (is_finished and ("http" in text or names >= {"title", "authors", "venue"}))


def _opens_an_entry(lines: Sequence[TextLine], after_full_stop: bool) -> bool:
    """With no marker, gap or indent to go by, the tagger has to say whether these lines start with their authors."""
    if _CONTINUATION.match(lines[0].text):
        return False
    if _tagged(lines[0].text) >= {"title", "authors", "year"}:
        return True
    opening = Tagger.shipped().tag(unwrap(lines)[0], 0)
    names = [name for name, _ in opening]
    if not after_full_stop or names[:1] != ["authors"] or opening[0][1].start > 2:
        return False
    # "New York. Springer" can pass for an author and a venue. A list of names cannot be a place.
    return names[1:2] != ["venue"] or opening[0][1].value.count(",") > 1
