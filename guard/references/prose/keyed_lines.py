"""Adding a `Key: value` line to an entry, and the lines that a key without a value awaits."""

import re
from dataclasses import replace

from guard.references.keys import KEYS, fields_of
from guard.references.lines import Line
from guard.references.model import Written
from guard.references.prose.entry import OpenEntry
from guard.references.tagger import Tagger
from guard.references.values import trim

_QUOTED_THEN_MORE = re.compile(r"(?:[\"“][^\"“”]+[\"”]|\*++[^*]++\*++)[*\s,]*+(?:by\b|\(\d)")
_LAST_WORDS = re.compile(r"(?i)[a-z() ]+:[*_]*")
_FINAL_YEAR = re.compile(r", (?:19|20)\d\d\W{0,4}$")
LONGEST_VENUE_LINE = 500


def introduces_list(words: Line, key: Line, tagger: Tagger) -> bool:
    """In "Here are some books and their authors:", there is no key."""
    if not (words.text[-1:].isalpha() and _LAST_WORDS.fullmatch(key.text)):
        return False
    return words.text.endswith((" and", " their")) or "title" not in dict(tagger.tag(words.text, 0))


def starts_another(entry: OpenEntry, key: str, raw: Written) -> bool:
    """A key can also just repeat the title, as when `Title: Dune` follows `1. "Dune" by Frank Herbert`."""
    name, title = KEYS.get(key), entry.collector.primary.get("title")
    is_restated = not entry.title_keyed and title is not None and title.value.lower() in raw.value.lower()
    return name is not None and name in ("title", entry.leading) and entry.has(name) and not is_restated


def add_value(entry: OpenEntry, line: Line, key: str, raw: Written, tagger: Tagger) -> None:
    name = KEYS.get(key)
    entry.settle_names()
    entry.end, entry.keyed, entry.awaited = raw.end, True, None if raw.value.strip(" *_") else key
    entry.is_doubtful &= name != "authors"
    entry.title_keyed |= name == "title"
    entry.marked |= name == "title" or entry.heading is not None
    if name == "title" and _QUOTED_THEN_MORE.match(raw.value.lstrip()):
        entry.add(tagger.tag(raw.value, raw.start))
    entry.collector.add(key, _without_details(line, raw, tagger) if "venue" in fields_of(key) else raw)
    entry.collector.add("date" if "venue" in fields_of(key) else "url", raw)


def add_awaited(entry: OpenEntry, key: str, line: Line) -> bool:
    """Gives False if the line is no value for the key, and so ends the entry."""
    if not (entry.has("title") or entry.heading) and _QUOTED_THEN_MORE.match(line.text):
        return False
    if KEYS.get(key) == "authors" and line.listed and not line.text.startswith(('"', "“")):
        entry.names += filter(None, [trim("authors", line.whole)])
    elif not entry.names and line.number in (None, "1") and not line.text.endswith(":"):
        entry.collector.add(key, line.whole)
        entry.awaited = None
    else:
        return False
    entry.end = line.end
    return True


def split_byline(entry: OpenEntry, tagger: Tagger) -> None:
    """Splits `Title: Dune by Frank Herbert`, when no other line names the author."""
    title = entry.collector.primary.get("title")
    if not (entry.keyed and title and " by " in title.value) or entry.has("authors") or entry.names:
        return
    parts = dict(tagger.tag(title.value, title.start))
    if len(title.value) == title.end - title.start and parts.keys() >= {"title", "authors"}:
        entry.collector.primary = parts | entry.collector.primary | {"title": parts["title"]}


def _without_details(line: Line, raw: Written, tagger: Tagger) -> Written:
    """A venue's value often runs on into its volume, date or place. The tagger knows where the name ends."""
    if re.search(r"[,(\d]", raw.value) and len(line.text) <= LONGEST_VENUE_LINE:
        for name, written in tagger.tag(line.text, line.offset):
            if name == "venue" and raw.start <= written.start < written.end <= raw.end:
                return replace(raw, value=raw.value[: written.end - raw.start], end=written.end)
    if date := _FINAL_YEAR.search(raw.value):
        return replace(raw, value=raw.value[: date.start()], end=raw.start + date.start())
    return raw
