"""Gathering blocks into entries: one line in any style, or several lines that together make one."""

from guard.references.keys import KEYS, fields_of
from guard.references.lines import Line
from guard.references.model import FIELDS, Reference
from guard.references.prose import free_lines, keyed_lines
from guard.references.prose.blocks import Block
from guard.references.prose.entry import OpenEntry
from guard.references.prose.leftovers import may_be_entry
from guard.references.prose.mentions import TitleFinder, with_mentions
from guard.references.prose.surroundings import Surroundings
from guard.references.prose.tagged_line import SAME_AUTHORS, TaggedLine
from guard.references.prose.titles import bare_title, heading_title, may_be_topic
from guard.references.tagger import Tagger

# In everyday replies, the tagger was surer than this of real references, and less sure of half of its mistakes.
LEAST_CERTAINTY = 0.8


class EntryReader:
    def __init__(self, tagger: Tagger, question: str, find_titles: TitleFinder) -> None:
        self._tagger, self._surroundings, self._find_titles = tagger, Surroundings(question), find_titles
        self._entry: OpenEntry | None = None
        self._found: list[Reference] = []
        self._earlier_authors = ""
        self.leftovers: list[Reference] = []

    def open_start(self, after_prose: bool) -> int | None:
        """Where the open entry starts, if anything can come of it. A heading that a paragraph follows is no title."""
        entry = self._entry
        if entry is None:
            return None
        is_work = entry.has("title") or entry.is_untitled_work or entry.bare_title
        return entry.start if is_work or not (after_prose or entry.is_blank) else None

    def glimpse(self, head: Line) -> list[Reference]:
        """Closes the open entry early, when the start of a line shows that it cannot go on."""
        return [] if self._may_continue(head) else self.finish()

    def read(self, block: Block) -> list[Reference]:
        line = block.line
        if block.is_in_bibliography != self._surroundings.is_in_bibliography:
            self._close()
        self._surroundings.enter(block, line)
        if not self._may_continue(line):
            self._close()
        if line.is_keyed and not self._cites_work(line):
            self._read_keyed(line)
        elif (halves := line.before_inner_key()) and not keyed_lines.introduces_list(*halves, self._tagger):
            self._read_free(halves[0])
            self._read_keyed(halves[1])
        elif line.text and not self._read_awaited(line):
            self._read_free(line)
        if line.text and line.number is None and self._entry and self._entry.label:
            self._entry.numbers_each_line = False
        found, self._found = self._found, []
        return found

    def finish(self) -> list[Reference]:
        self._close()
        found, self._found = self._found, []
        return found

    def _may_continue(self, line: Line) -> bool:
        is_labelled = bool(line.number or SAME_AUTHORS.match(line.text)) and not line.is_keyed
        if is_labelled and self._surroundings.expects_entry(line):
            return False
        return not self._entry or free_lines.may_continue(self._entry, line)

    def _cites_work(self, line: Line) -> bool:
        """After "Source:" comes a venue in a record, and a whole reference under a claim."""
        if line.pairs()[0][0] != "source":
            return False
        tagged = TaggedLine.in_prose(line, self._tagger)
        return any(self._find_titles(line.text)) or ("title" in tagged.fields and tagged.has_byline)

    def _read_keyed(self, line: Line) -> None:
        for position, (key, raw) in enumerate(line.pairs()):
            if self._entry and keyed_lines.starts_another(self._entry, key, raw):
                self._close()
            if not self._entry and not fields_of(key):
                return
            start = raw.start if position else line.start
            entry = self._entry = self._entry or OpenEntry(start, raw.end, line.number, leading=KEYS.get(key))
            if entry.is_blank:
                entry.start = start
            keyed_lines.add_value(entry, line, key, raw, self._tagger)
            if entry.start == line.start and entry.has("title"):
                self._surroundings.note_work(line)

    def _read_awaited(self, line: Line) -> bool:
        if not (self._entry and self._entry.awaited):
            return False
        if keyed_lines.add_awaited(self._entry, self._entry.awaited, line):
            return True
        self._close()
        return False

    def _read_free(self, line: Line) -> None:
        if self._surroundings.expects_entry(line):
            tagged = TaggedLine.as_entry(line, self._tagger, self._earlier_authors)
        else:
            tagged = TaggedLine.in_prose(line, self._tagger)
        if self._surroundings.is_under_work(line) and not line.is_identifier and not self._is_own_work(tagged):
            if self._entry:
                free_lines.add_detail(self._entry, tagged)
        elif not (self._entry and free_lines.add_neighbour(self._entry, tagged)):
            self._note_topic(tagged)
            self._start_entries(tagged)

    def _is_own_work(self, tagged: TaggedLine) -> bool:
        """Whether the line is a work of its own, though it stands under another item."""
        parent, line = self._entry, tagged.line
        if tagged.has_byline:
            is_untitled_entry = self._surroundings.is_in_bibliography and (not parent or parent.has("authors"))
            return "title" in tagged.fields or is_untitled_entry
        is_marked = line.listed and line.text.startswith(("**", '"', "“"))
        return bool(is_marked and parent and parent.bare_title and not parent.has("authors") and bare_title(line))

    def _note_topic(self, tagged: TaggedLine) -> None:
        """A short item with a work under it is only that work's topic."""
        parent, line = self._entry, tagged.line
        if not (parent and parent.line and may_be_topic(parent.line)):
            return
        if (line.depth > parent.line.depth or not line.listed) and self._is_own_work(tagged):
            parent.is_topic = True
            self._surroundings.forget_work()

    def _start_entries(self, tagged: TaggedLine) -> None:
        line, earlier = tagged.line, self._entry
        works = with_mentions(self._works(tagged), tagged, self._find_titles)
        for work in works:
            self._close()
            entry = self._entry = OpenEntry(line.start, line.end, line.number, line=line)
            entry.add_line(work)
            entry.is_known = bool(work.known_end)
            if work is not works[0]:
                entry.start, entry.label = work.spans[0][1].start, None
            if work is not works[-1]:
                entry.end = max(work.known_end, *(written.end for _, written in work.spans))
            entry.setting = self._surroundings.setting(line, work.spans)
            entry.title_alone = len(tagged.spans) == 1 and "title" in tagged.fields
            entry.heading = None if tagged.spans else heading_title(line)
            if not (entry.setting.is_announced or entry.setting.is_expected):
                entry.is_doubtful = "title" in work.fields and tagged.certainty < LEAST_CERTAINTY
            elif line.listed and len(works) == 1:
                entry.bare_title = bare_title(line)
                entry.follows_bare_title = bool(earlier and earlier.bare_title and not earlier.has("authors"))
            self._remember(entry, line)
            if entry.has(*FIELDS):
                self._close()

    def _works(self, tagged: TaggedLine) -> list[TaggedLine]:
        """The tagger can find a second title inside one entry, but seldom its authors and another field too."""
        works = list(tagged.by_work())
        is_entry = tagged.opens_with_authors or self._surroundings.expects_entry(tagged.line)
        return [tagged] if is_entry and sum(len(work.fields) > 2 and work.has_byline for work in works) < 2 else works

    def _remember(self, entry: OpenEntry, line: Line) -> None:
        if entry.has("authors"):
            self._earlier_authors = entry.collector.primary["authors"].value
        if entry.bare_title or entry.has_byline or (entry.marked and len(entry.collector.primary) > 1):
            self._surroundings.note_work(line)
        else:
            self._surroundings.note_introduction(line)

    def _close(self) -> None:
        entry, self._entry = self._entry, None
        if entry is None:
            return
        keyed_lines.split_byline(entry, self._tagger)
        is_expected = entry.setting.is_expected
        if reference := entry.reference():
            self._found.append(reference)
        elif (is_expected or entry.label) and not entry.is_topic and (not entry.line or may_be_entry(entry.line)):
            self.leftovers.append(
                Reference(entry.start, entry.end, {}, label=entry.label, is_in_bibliography=is_expected)
            )
