"""Whether a line without a key adds to the open entry, and what it adds."""

import re

from guard.references.clarity import PROSE
from guard.references.lines import Line
from guard.references.model import Written
from guard.references.prose.entry import OpenEntry
from guard.references.prose.tagged_line import TITLE_MARKS, TaggedLine, without_stray_years
from guard.references.prose.titles import bare_title, names_people
from guard.references.values import DOI, YEAR, join_names, trim

_ADDRESS = re.compile(r"(?i)[<*_]{0,3}(?:https?://|www\.|10\.\d|(?:doi|arxiv):\w)")
LONGEST_FRAGMENT = 50


def may_continue(entry: OpenEntry, line: Line) -> bool:
    """The start of the line is enough to tell, so that a stream can close an entry early."""
    if (line.is_identifier and _has_another_doi(entry, line)) or _is_next_link(entry, line):
        return False
    if not line.text or line.is_keyed or entry.awaited:
        return True
    if line.is_identifier:
        # A link in a paragraph of its own, after a list, is not the last item's.
        is_apart = entry.line and entry.line.listed and not (line.listed or line.indent) and line.start >= entry.end + 2
        return not (entry.is_bare_link or (is_apart and not entry.keyed))
    if line.number is not None and not entry.numbers_each_line and entry.has("title", "authors"):
        return False
    if line.number is not None and _is_described_title(entry):
        return False
    if entry.title_alone and len(line.text) < 30:
        return True
    if line.number is not None:
        return not entry.has("title", "authors", "year") and not line.text.startswith(('"', "“"))
    return not entry.has("title", "authors", "year", "venue") or (entry.keyed and line.has_some_key)


def add_neighbour(entry: OpenEntry, tagged: TaggedLine) -> bool:
    """The line is on the entry's own level. Gives False if it starts something else."""
    line, spans = tagged.line, tagged.spans
    if _is_next_title(entry, tagged):
        return False
    if _add_fragment(entry, tagged):
        return True
    # A line that gives the title again, and more, is a reference of its own.
    is_repeat = len(spans) > 1 and "title" in tagged.fields
    if line.is_identifier or (spans and entry.agrees_with(spans) and not is_repeat):
        entry.add_line(tagged)
        return True
    return entry.keyed and line.has_some_key and not line.number and not spans


def add_detail(entry: OpenEntry, tagged: TaggedLine) -> None:
    """The line is under the entry, and can give more of its fields. A description gives none, whatever it names."""
    if _add_fragment(entry, tagged) or not tagged.spans:
        return
    covered = sum(written.end - written.start for _, written in tagged.spans)
    if "title" in tagged.fields:
        if entry.has("authors") and not entry.has("title"):
            entry.add_line(tagged)
    elif len(tagged.line.text) <= max(3 * covered, LONGEST_FRAGMENT):
        entry.add_line(tagged)


def _is_described_title(entry: OpenEntry) -> bool:
    """An item that describes its work is a whole entry, and not the first of a small model's bare facts."""
    title, line = entry.collector.primary.get("title"), entry.line
    return bool(title and line and line.number and PROSE.search(line.text, title.end - line.offset))


def _has_another_doi(entry: OpenEntry, line: Line) -> bool:
    """In a list of identifiers, each DOI is a work's, whether or not it has a key. The line may be unfinished."""
    known, found = entry.collector.primary.get("doi"), DOI.search(line.text)
    return bool(entry.is_bare_link and known and found and not known.value.startswith(found[0].rstrip(".,;")))


def _is_next_link(entry: OpenEntry, line: Line) -> bool:
    """A link that is an item of its own is another work's, unless the list gives one bare fact an item."""
    if not (line.listed and _ADDRESS.match(line.text)):
        return False
    if line.number and not entry.numbers_each_line:
        return True
    first = entry.line
    if not (first and first.listed and line.depth <= first.depth):
        return False
    return sum(written.start < first.end for written in entry.collector.primary.values()) > 1


def _is_next_title(entry: OpenEntry, tagged: TaggedLine) -> bool:
    """Small models give an entry one bare fact an item, and large ones one bare title."""
    line, fields = tagged.line, tagged.fields
    is_sibling = entry.line is not None and line.listed and line.depth == entry.line.depth
    is_fact = "year" in fields or (len(entry.collector.primary) > 1 and "title" not in fields)
    if not (entry.bare_title and is_sibling) or is_fact:
        return False
    is_name = not entry.follows_bare_title and names_people(line.text, tagged.tagger.lexicon)
    return bool(bare_title(line)) and not is_name


def _add_fragment(entry: OpenEntry, tagged: TaggedLine) -> bool:
    """Small models give an entry one bare fact a line, which is too little for the tagger to go on."""
    line, spans = tagged.line, tagged.spans
    if len(line.text) > LONGEST_FRAGMENT or "title" in tagged.fields:
        return False
    if entry.is_restated_by(line.text) and not line.is_identifier and len(spans) < 2:
        return True
    if not spans and len(YEAR.findall(line.text)) == 1 and (year := trim("year", line.whole)):
        spans = without_stray_years([("year", year)], line)
    if line.text.startswith(("by ", "By ")) and (entry.title_alone or entry.heading) and not entry.has("authors"):
        names = Written(line.text[3:], line.offset + 3, line.end)
        if not spans and names_people(names.value, tagged.tagger.lexicon) and (byline := trim("authors", names)):
            spans = [("authors", byline)]
        entry.is_plainly_cited |= "authors" in dict(spans)
    if not entry.agrees_with(spans) or not spans:
        if not entry.title_alone or entry.keyed or not line.listed or line.text.startswith(TITLE_MARKS):
            return False
        authors = entry.collector.primary.get("authors")
        if authors and authors.end >= entry.end - 2 and (name := tagged.fields.get("authors")):
            entry.collector.primary["authors"] = join_names([authors, name])
    entry.add(spans)
    entry.add_line(tagged)
    return True
