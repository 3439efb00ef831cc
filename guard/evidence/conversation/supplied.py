"""All that the system, the user and the tools have said. It is read only once a reply seems to cite something."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from guard.evidence.citation import Citation
from guard.evidence.conversation.reading import MessageReader
from guard.evidence.conversation.works import SuppliedWork
from guard.evidence.matching.authors import share_an_author, written_words
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.titles import compare_title, is_same_title, main_title, resembles
from guard.evidence.records import CONVERSATION, Record
from guard.references import Field
from guard.references.links import link_key
from guard.references.prose.requests import doubts_references
from guard.text import squashed, valid_unicode, words

# Only this much of the latest messages is read for works. All of the text is kept private.
LONGEST_READ = 400_000
MOST_WORKS = 2_000
# This much on each side of a title is taken to describe it, where no work was read.
REACH = 300
_WORD = re.compile(r"[^\W_]+")


class Supplied:
    def __init__(self, messages: Sequence[Mapping[str, str]] = ()) -> None:
        # The model's own turns are no source: repeating an invention does not make it true.
        self._messages = [message for message in messages if message["role"] != "assistant"]

    @cached_property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self._messages)

    @cached_property
    def works(self) -> list[SuppliedWork]:
        questions = (message["content"] for message in self._messages if message["role"] == "user")
        is_trusted = not any(map(doubts_references, questions))
        return [replace(work, is_trusted=is_trusted) for work in dict.fromkeys(self._reader.works[:MOST_WORKS])]

    @cached_property
    def labels(self) -> set[str]:
        """What a reply's markers can point to."""
        numbered = {label for label in self._reader.labels if label.isdecimal() and len(label) < 4}
        return self._reader.labels | set(() if numbered else map(str, range(1, self._reader.count + 1)))

    def says(self, phrase: str) -> bool:
        return bool(wanted := " ".join(words(phrase))) and f" {wanted} " in self._phrases

    def titles_in(self, line: str) -> Iterator[tuple[int, int]]:
        """Where the line has the title of a supplied work, the longest one at each place."""
        tokens = list(_WORD.finditer(line)) if self._titles_by_opening else []
        said, place = [token[0].lower() for token in tokens], 0
        while place < len(tokens):
            titles = self._titles_by_opening.get(tuple(said[place : place + 2]), ())
            length = max(
                (len(title) for title in titles if tuple(said[place : place + len(title)]) == title), default=0
            )
            if length:
                yield tokens[place].start(), tokens[place + length - 1].end()
            place += length or 1

    def private_fields(self, citation: Citation) -> frozenset[Field]:
        """Those that may have come from the conversation, even misread or miscopied."""
        title, private = citation.values.get("title", ""), set[Field]()
        if any(map(self.says, written_words(citation.values.get("authors", "")))):
            private.add("authors")
        is_alike = title and any(resembles(title, work.record.title) for work in self.works)
        if self.says(title) or is_alike or any(self.titles_in(citation.text)) or self.originals(citation):
            private.add("title")
        return frozenset(private)

    def originals(self, citation: Citation) -> list[SuppliedWork]:
        """What the citation is a copy of. A work that is supplied several times has several."""
        title = citation.values.get("title")
        if not title:
            return [work for work in self.works if _shares_identifier(citation, work.record)]
        named = [work for work in self.works if _is_named(title, work.record)]
        found = named or [work for work in self.works if _is_misquoted(citation, work.record)]
        return found or list(self._mentions(title))

    @cached_property
    def _reader(self) -> MessageReader:
        reader, room = MessageReader(), LONGEST_READ
        for message in reversed(self._messages):
            reader.read(valid_unicode(message["content"][:room]))
            room = max(room - len(message["content"]), 0)
        return reader

    @cached_property
    def _phrases(self) -> str:
        # A tool's JSON can have its line breaks and its accents as escapes.
        text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), re.sub(r"\\[nt]", " ", self.text))
        return f" {' '.join(words(valid_unicode(text)))} "

    @cached_property
    def _titles_by_opening(self) -> dict[tuple[str, ...], set[tuple[str, ...]]]:
        titles: dict[tuple[str, ...], set[tuple[str, ...]]] = {}
        for work in self.works:
            for form in (work.record.title, main_title(work.record.title)):
                if len(title := tuple(_WORD.findall(form.lower()))) > 1:
                    titles.setdefault(title[:2], set()).add(title)
        return titles

    def _mentions(self, title: str) -> Iterator[SuppliedWork]:
        """The title may stand in a text that was not read as a reference. In "a paper on X", X is only a topic."""
        phrase = " ".join(words(title))
        if phrase and (found := re.search(rf"(?<! on)(?<! about) {phrase} ", self._phrases)):
            around = self._phrases[max(found.start() - REACH, 0) : found.end() + REACH]
            yield SuppliedWork(Record(title=title, source=CONVERSATION), around, is_trusted=False)


def _is_named(title: str, record: Record) -> bool:
    # A web page's title often ends with its site's name.
    return not compare_title(title, record) or is_same_title(title, record.title.partition(" | ")[0])


def _shares_identifier(citation: Citation, record: Record) -> bool:
    has_link = record.url is not None and link_key(record.url) in map(link_key, citation.links)
    return has_link or not set(citation.identifiers).isdisjoint(dois_of(record))


def _is_misquoted(citation: Citation, record: Record) -> bool:
    """The same people can write several reports with much the same title, so only a slip is taken for this one."""
    title = citation.values["title"]
    if not squashed(title) or not resembles(title, record.title):
        return False
    [difference] = compare_title(title, record)
    is_slip = difference.how in ("spelling", "small words", "subtitle", "part")
    is_theirs = share_an_author(citation.values.get("authors", ""), record)
    return _shares_identifier(citation, record) or (is_slip and is_theirs)
