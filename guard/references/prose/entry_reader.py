"""References in running text: one line in any style, or several lines that together make one entry."""

import re
from collections.abc import Mapping
from dataclasses import replace

from guard.references.clarity import PROSE, is_year_of_work
from guard.references.keys import KEYS, fields_of
from guard.references.lines import Line
from guard.references.model import FIELDS, Field, Reference, Written
from guard.references.prose.blocks import Block
from guard.references.prose.entry import OpenEntry, by_work
from guard.references.prose.surroundings import Surroundings
from guard.references.prose.tagged_line import Tagged, has_rule_for_authors, tag_entry
from guard.references.prose.titles import LONGEST_LABEL, bare_title, names_people
from guard.references.tagger import Tagger
from guard.references.values import YEAR, join_names, trim

_QUOTED_THEN_MORE = re.compile(r"(?:[\"“][^\"“”]+[\"”]|\*++[^*]++\*++)[*\s,]*+(?:by\b|\(\d)")
_LAST_WORDS = re.compile(r"(?i)[a-z() ]+:[*_]*")
_BACK_REFERENCE = re.compile(r"(?i)\W*(?:ibid|id\.|ebd|ebenda|там же)|.{0,60}\b(?:op|loc)\. cit")
_BY = re.compile(r"(?i)\b(?:by|von|par|por|de|di)\W{1,4}$")
_TITLE_MARKS = ('"', "“", "‘", "'", "*", "_", "[")
LONGEST_HEADING = 250
LONGEST_FRAGMENT = 50
# A block with more runs of lower-case words than this is a remark, if it has no label and nothing was read in it.
MOST_PHRASES = 4


class EntryReader:
    def __init__(self, tagger: Tagger, question: str) -> None:
        self._tagger = tagger
        self._entry: OpenEntry | None = None
        self._found: list[Reference] = []
        self.leftovers: list[Reference] = []
        self._surroundings = Surroundings(question)
        self._earlier_authors = ""

    def open_start(self, after_prose: bool) -> int | None:
        """Where the open entry starts, if anything can come of it. A heading that a paragraph follows is no title."""
        entry = self._entry
        if entry is None:
            return None
        is_work = entry.has("title") or entry.is_untitled_work or entry.bare_title
        return entry.start if is_work or not (after_prose or entry.is_blank) else None

    def glimpse(self, head: Line) -> list[Reference]:
        """Close the open entry early, when the start of a line shows that it cannot go on."""
        return [] if self._may_continue(head) else self.finish()

    def read(self, block: Block) -> list[Reference]:
        line = block.line
        if block.is_in_bibliography != self._surroundings.is_in_bibliography:
            self._close()
        self._surroundings.enter(block, line)
        if line.text:
            if not self._may_continue(line):
                self._close()
            if line.is_keyed:
                self._read_keyed(line)
            elif (halves := line.before_inner_key()) and not self._introduces(*halves):
                self._read_free(halves[0])
                self._read_keyed(halves[1])
            elif not self._read_awaited(line):
                self._read_free(line)
            if self._entry and self._entry.label and line.number is None:
                self._entry.numbers_each_line = False
            if self._entry and self._entry.has("title") and self._entry.start == line.start and self._entry.keyed:
                self._surroundings.note_work(line)
        found, self._found = self._found, []
        return found

    def finish(self) -> list[Reference]:
        self._close()
        found, self._found = self._found, []
        return found

    def _may_continue(self, line: Line) -> bool:
        entry = self._entry
        if entry is None or not line.text or line.is_keyed or entry.awaited:
            return True
        if line.is_identifier:
            return not entry.is_bare_link
        if self._surroundings.expects_entry(line) and (line.number or has_rule_for_authors(line)):
            return False
        if line.number is not None and not entry.numbers_each_line and entry.has("title", "authors"):
            return False
        if entry.title_alone and len(line.text) < 30:
            return True
        if line.number is not None:
            return not entry.has("title", "authors", "year") and not line.text.startswith(('"', "“"))
        return not entry.has("title", "authors", "year", "venue") or (entry.keyed and line.has_some_key)

    def _introduces(self, words: Line, key: Line) -> bool:
        """Whether the line only introduces a list. In "Here are some books and their authors:", there is no key."""
        if not (words.text[-1:].isalpha() and _LAST_WORDS.fullmatch(key.text)):
            return False
        return words.text.endswith((" and", " their")) or "title" not in dict(self._tagger.tag(words.text, 0))

    def _read_keyed(self, line: Line) -> None:
        for position, (key, raw) in enumerate(line.pairs()):
            name = KEYS.get(key)
            if self._entry and self._entry.ends_before(name) and not self._restates_title(self._entry, raw):
                self._close()
            if not self._entry and not fields_of(key):
                return
            start = raw.start if position else line.start
            entry = self._entry = self._entry or OpenEntry(start, raw.end, line.number, leading=name)
            if entry.is_blank:
                entry.start = start
            entry.settle_names()
            entry.end, entry.keyed, entry.awaited = raw.end, True, None if raw.value.strip(" *_") else key
            entry.title_keyed |= name == "title"
            entry.marked |= name == "title" or entry.heading is not None
            if name == "title" and _QUOTED_THEN_MORE.match(raw.value.lstrip()):
                entry.add(self._tagger.tag(raw.value, raw.start))
            entry.collector.add(key, self._without_details(line, raw) if "venue" in fields_of(key) else raw)
            entry.collector.add("date" if name == "venue" else "url", raw)

    @staticmethod
    def _restates_title(entry: OpenEntry, raw: Written) -> bool:
        """Whether a key repeats the title, as when `Title: Dune` follows `1. "Dune" by Frank Herbert`."""
        title = entry.collector.primary.get("title")
        return not entry.title_keyed and title is not None and title.value.lower() in raw.value.lower()

    def _without_details(self, line: Line, raw: Written) -> Written:
        """A venue's value often runs on into its volume, date or place. The tagger knows where the name ends."""
        if re.search(r"[,(\d]", raw.value) and len(line.text) <= 2 * LONGEST_HEADING:
            for name, written in self._tagger.tag(line.text, line.offset):
                if name == "venue" and raw.start <= written.start < written.end <= raw.end:
                    return replace(raw, value=raw.value[: written.end - raw.start], end=written.end)
        return raw

    def _read_awaited(self, line: Line) -> bool:
        entry = self._entry
        if entry is None or entry.awaited is None:
            return False
        if not (entry.has("title") or entry.heading) and _QUOTED_THEN_MORE.match(line.text):
            self._close()
            return False
        if KEYS.get(entry.awaited) == "authors" and line.listed and not line.text.startswith(('"', "“")):
            entry.names += filter(None, [trim("authors", line.whole)])
        elif not entry.names and line.number in (None, "1") and not line.text.endswith(":"):
            entry.collector.add(entry.awaited, line.whole)
            entry.awaited = None
        else:
            self._close()
            return False
        entry.end = line.end
        return True

    def _read_free(self, line: Line) -> None:
        is_expected = self._surroundings.expects_entry(line)
        if is_expected:
            tagged = tag_entry(self._tagger, line, self._earlier_authors)
        else:
            tagged = _without_stray_years(self._tagger.tag(line.text, line.offset), line)
        entry, fields = self._entry, dict(tagged)
        if self._surroundings.is_under_work(line) and not line.is_identifier and not self._is_named_work(line, fields):
            return self._read_detail(line, tagged)
        if entry and self._is_next_title(entry, line, fields):
            return self._start_entries(line, tagged, is_expected)
        is_fragment = len(line.text) <= LONGEST_FRAGMENT and "title" not in fields
        if entry and is_fragment and self._read_fragment(entry, line, tagged):
            return self._note_byline(entry, line, tagged)
        if entry and (line.is_identifier or (tagged and entry.agrees_with(tagged) and not _repeats(tagged))):
            entry.add(tagged)
            entry.end = line.end
            self._note_byline(entry, line, tagged)
        elif not (entry and entry.keyed and line.has_some_key and not line.number and not tagged):
            self._start_entries(line, tagged, is_expected)
        return None

    def _is_named_work(self, line: Line, fields: Mapping[Field, Written]) -> bool:
        """Whether it is a work of its own, though it stands under another item."""
        parent = self._entry
        if self._has_byline(line, fields):
            return "title" in fields or (
                self._surroundings.is_in_bibliography and (not parent or parent.has("authors"))
            )
        is_marked = line.listed and line.text.startswith(("**", '"', "“"))
        return bool(is_marked and parent and parent.bare_title and not parent.has("authors") and bare_title(line))

    def _read_detail(self, line: Line, tagged: Tagged) -> None:
        """A line under an entry can give more of its fields. A description gives none, whatever it names."""
        entry, fields = self._entry, dict(tagged)
        if not entry:
            return None
        if "title" in fields and not entry.has("title") and entry.has("authors"):
            entry.marked = line.text.startswith(_TITLE_MARKS)
        elif "title" in fields or (len(line.text) > LONGEST_FRAGMENT and tagged and _is_description(line, tagged)):
            return None
        elif len(line.text) <= LONGEST_FRAGMENT and self._read_fragment(entry, line, tagged):
            return self._note_byline(entry, line, tagged)
        if tagged:
            entry.add(tagged)
            entry.end = line.end
            self._note_byline(entry, line, tagged)
        return None

    def _is_next_title(self, entry: OpenEntry, line: Line, fields: Mapping[Field, Written]) -> bool:
        """Small models give an entry one bare fact an item, and large ones one bare title."""
        if not (
            entry.bare_title and entry.line and line.listed and line.depth == entry.line.depth and bare_title(line)
        ):
            return False
        is_fact = "year" in fields or (len(entry.collector.primary) > 1 and "title" not in fields)
        return not (is_fact or names_people(line.text, self._tagger.lexicon))

    def _note_byline(self, entry: OpenEntry, line: Line, tagged: Tagged) -> None:
        entry.has_byline = entry.has_byline or self._has_byline(line, dict(tagged))

    def _has_byline(self, line: Line, fields: Mapping[Field, Written]) -> bool:
        if not (authors := fields.get("authors")):
            return False
        before, title = line.text[: authors.start - line.offset], fields.get("title")
        is_marked = title is not None and line.text.endswith(_TITLE_MARKS, 0, title.start - line.offset)
        is_after_by = bool(_BY.search(before[-12:]))
        if is_marked and is_after_by:
            return True
        is_introduced = is_after_by or "year" in fields or (is_marked and line.listed)
        return names_people(authors.value, self._tagger.lexicon, is_introduced)

    @staticmethod
    def _read_fragment(entry: OpenEntry, line: Line, tagged: Tagged) -> bool:
        """Small models give an entry one bare fact a line, which is too little for the tagger to go on."""
        if entry.is_restated_by(line.text) and not line.is_identifier and len(tagged) < 2:
            return True
        if not tagged and len(YEAR.findall(line.text)) == 1 and (year := trim("year", line.whole)):
            tagged = _without_stray_years([("year", year)], line)
        if not entry.agrees_with(tagged) or not tagged:
            if not entry.title_alone or entry.keyed or not line.listed or line.text.startswith(_TITLE_MARKS):
                return False
            authors = entry.collector.primary.get("authors")
            if authors and authors.end >= entry.end - 2 and (name := dict(tagged).get("authors")):
                entry.collector.primary["authors"] = join_names([authors, name])
        entry.add(tagged)
        entry.end = line.end
        return True

    def _start_entries(self, line: Line, tagged: Tagged, is_expected: bool) -> None:
        groups = by_work(tagged, line)
        # The tagger can find a second title inside one entry, but seldom a second year and authors too.
        if is_expected and sum(dict(group).keys() >= {"authors", "year"} for group in groups) < 2:
            groups = [tagged]
        parent = self._entry
        if parent and parent.line and parent.line.listed and (line.depth > parent.line.depth or not line.listed):
            parent.is_topic = len(parent.line.text.split()) <= 2 * LONGEST_LABEL and self._is_named_work(
                line, dict(tagged)
            )
            parent.is_topic &= not parent.line.text.lstrip("*").startswith(('"', "“"))
            if parent.is_topic:
                self._surroundings.forget_work()
        for group in groups:
            self._close()
            start = line.start if group is groups[0] else group[0][1].start
            end = line.end if group is groups[-1] else max(written.end for _, written in group)
            entry = self._entry = OpenEntry(start, end, line.number if group is groups[0] else None, line=line)
            entry.add(group)
            entry.setting = self._surroundings.setting(line, group)
            entry.title_alone = len(tagged) == 1 and tagged[0][0] == "title"
            self._note_byline(entry, line, group)
            if title := entry.collector.primary.get("title"):
                entry.marked = line.text.endswith(_TITLE_MARKS, 0, title.start - line.offset)
            elif not tagged and len(line.text) <= LONGEST_HEADING and _could_be_title(line):
                entry.heading = trim("title", line.whole)
            if line.listed and (entry.setting.is_announced or is_expected) and len(groups) == 1:
                entry.bare_title = bare_title(line)
            self._remember(entry, line)
            if entry.has(*FIELDS):
                self._close()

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
        title = entry.collector.primary.get("title")
        if entry.keyed and title and " by " in title.value and not entry.has("authors") and not entry.names:
            self._split_byline(entry, title)
        if reference := entry.reference():
            self._found.append(reference)
        elif entry.line and _may_be_entry(entry.line) and not entry.is_topic:
            is_expected = entry.setting.is_expected
            if is_expected or entry.label:
                self.leftovers.append(
                    Reference(entry.start, entry.end, {}, "text", entry.label, is_in_bibliography=is_expected)
                )

    def _split_byline(self, entry: OpenEntry, title: Written) -> None:
        """Splits `Title: Dune by Frank Herbert`, when no other line names the author."""
        parts = dict(self._tagger.tag(title.value, title.start))
        if len(title.value) == title.end - title.start and parts.keys() >= {"title", "authors"}:
            entry.collector.primary = parts | entry.collector.primary | {"title": parts["title"]}


def _without_stray_years(tagged: Tagged, line: Line) -> Tagged:
    ends = [line.offset, *(written.end for _, written in tagged)]
    return [
        (name, written)
        for (name, written), previous_end in zip(tagged, ends, strict=False)
        if name != "year" or is_year_of_work(written, line, previous_end)
    ]


def _repeats(tagged: Tagged) -> bool:
    """A line that gives the title again, and more, is a reference of its own."""
    return len(tagged) > 1 and any(name == "title" for name, _ in tagged)


def _is_description(line: Line, tagged: Tagged) -> bool:
    return 3 * sum(written.end - written.start for _, written in tagged) < len(line.text)


def _may_be_entry(line: Line) -> bool:
    """False for "ibid.", for a subheading, and for a remark between entries."""
    is_heading = line.is_heading or (not line.number and bool(re.fullmatch(r"\*\*[^*\d]{1,60}\*\*", line.text)))
    if _BACK_REFERENCE.match(line.text) or is_heading or not any(map(str.isalnum, line.text)):
        return False
    is_prose = len(PROSE.findall(line.text[:1_000])) > MOST_PHRASES
    return bool(line.number) or not (is_prose or line.text.rstrip("*").endswith(":"))


def _could_be_title(line: Line) -> bool:
    """False for a sentence, a bare link, a blank to fill in, or "Here is the citation:"."""
    if line.text.startswith(("*", '"', "“")) and line.text.rstrip(":.").endswith(("*", '"', "”")):
        return True
    is_sentence = line.text.endswith(":" if line.listed else (":", ".", "!"))
    return (
        not is_sentence and not line.is_identifier and not line.text.endswith("]") and (line.listed or " " in line.text)
    )
