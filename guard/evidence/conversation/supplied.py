"""All that the system, the user and the tools have said. It is read only once a reply seems to cite something."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise

from guard.evidence.citation import Citation
from guard.evidence.conversation.reading import MessageReader
from guard.evidence.conversation.works import SuppliedWork, title_pattern
from guard.evidence.matching.authors import share_an_author, written_words
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.titles import (
    compare_title,
    is_same_title,
    main_title,
    resembles,
    similarity,
    telling_words,
)
from guard.evidence.records import CONVERSATION, Record
from guard.evidence.spans import Span
from guard.references import Field
from guard.references.links import link_key, links_in
from guard.references.prose.requests import doubts_references, invites_namesakes
from guard.references.values import DOI
from guard.text import squashed, valid_unicode, words

# Only this much of the latest messages is read for works. All of the text is kept private.
LONGEST_READ = 400_000
MOST_WORKS, MOST_PASSAGES, MOST_REQUESTS = 2_000, 20, 10
# This much on each side of a title is taken to describe it, where no work was read.
REACH = 300
# Titles with no word in common can still be one, by a typo or a space.
ALIKE = 60
# A message of the user's that is no longer is a request, and no pasted material.
LONGEST_REQUEST = 300
_WORD = re.compile(r"[^\W_]+")
# "Name a book by Ann Roe" reads like a reference, and supplies none.
_REQUESTED = re.compile(r"\b(?:book|novel|paper|work|something|anything)s?$")
_ARTICLE = re.compile(r"(?i)^(?:the|an?) ")
_WORDS = r"([^\W_a-z][^\"“”*\[\]\n]{3,250}?[^\W_])[.,?!]?"
_MARKED = re.compile(rf"[\"“„]{_WORDS}[\"”“]|\*{_WORDS}\*|\[{_WORDS}\]\(")


class Supplied:
    def __init__(self, messages: Sequence[Mapping[str, str]] = (), has_unread_parts: bool = False) -> None:
        self.has_unread_parts = has_unread_parts
        # The model's own turns are no source: repeating an invention does not make it true.
        self._messages = [message for message in messages if message["role"] != "assistant"]
        self._described_works: dict[str, list[SuppliedWork]] = {}
        self._said: dict[str, bool] = {}
        self.has_grown = False

    def add(self, text: str) -> None:
        """A source that came with the reply. All is worked out anew, except the reading of the earlier messages."""
        self._messages.append({"role": "tool", "content": text})
        self._described_works, self._said, self.has_grown = {}, {}, True
        for name, member in vars(Supplied).items():
            if isinstance(member, cached_property) and name != "_reader":
                vars(self).pop(name, None)
        if "_reader" in vars(self):
            self._reader.read(valid_unicode(text[:LONGEST_READ]))

    @cached_property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self._messages)

    @cached_property
    def works(self) -> list[SuppliedWork]:
        return list(dict.fromkeys(self._reader.works[:MOST_WORKS]))

    @property
    def has_sources(self) -> bool:
        """Whether there is anything to cite from: a tool's result, a DOI, or a work with more than its title."""
        if any(message["role"] == "tool" for message in self._messages) or DOI.search(self.text):
            return True
        works = (work for work in self.works if not _REQUESTED.search(work.record.title))
        return any(work.is_trusted and _has_details(work.record) for work in works)

    @cached_property
    def labels(self) -> set[str]:
        """What a reply's markers can point to."""
        numbered = {label for label in self._reader.labels if label.isdecimal() and len(label) < 4}
        return self._reader.labels | set(() if numbered else map(str, range(1, self._reader.count + 1)))

    @cached_property
    def link_keys(self) -> set[str]:
        return set(map(link_key, links_in(self.text.replace("\\/", "/"))))

    def says(self, phrase: str) -> bool:
        wanted = " ".join(words(phrase))
        if wanted not in self._said:
            self._said[wanted] = bool(wanted) and f" {wanted} " in self._phrases
        # Some scripts have no spaces to show where a phrase ends.
        return self._said[wanted] or (not phrase.isascii() and phrase in self.text)

    def titles_in(self, line: str) -> list[Span]:
        """Where the line has a supplied work's title, or marks as a title some words that a passage describes."""
        marked = (Span(*found.span(found.lastindex or 0)) for found in _MARKED.finditer(line))
        known = list(self._known_titles(line))
        spans = known + [span for span in marked if span not in known and self._described(line[span.start : span.end])]
        spans.sort(key=lambda span: (span.start, -span.end))
        return [span for before, span in pairwise([Span(0, 0), *spans]) if span.start >= before.end]

    def private_fields(self, citation: Citation) -> frozenset[Field]:
        """Those that may have come from the conversation, even misread or miscopied."""
        if self.has_unread_parts:
            return frozenset(("title", "authors"))
        title, private = citation.values.get("title", ""), set[Field]()
        if any(map(self.says, written_words(citation.values.get("authors", "")))):
            private.add("authors")
        if (title and self._holds_title(title)) or any(self._known_titles(citation.text)) or self._originals(citation):
            private.add("title")
        # A title that was not read may have been taken for the venue.
        if not title and self.says(citation.values.get("venue", "")):
            private.add("title")
        return frozenset(private)

    def _holds_title(self, title: str) -> bool:
        """Even with an article or a subtitle added. Two words are more often a topic, unless they have its capitals."""
        core = _ARTICLE.sub("", main_title(title))
        if self.says(title) or (self.says(core) and (core.count(" ") > 1 or (" " in core and core in self.text))):
            return True
        return any(_echoes(title, work.record.title) for work in self._works_like(title))

    def originals(self, citation: Citation) -> list[SuppliedWork]:
        """What the citation is a copy of. A work that is supplied several times has several."""
        works = self._originals(citation)
        if works and self._is_doubted:
            return [replace(work, is_trusted=False) for work in works]
        return [replace(work, open_fields=self._open_fields(citation, work)) for work in works]

    def _open_fields(self, citation: Citation, work: SuppliedWork) -> frozenset[Field]:
        """The user can give a new value, or name a work only to ask for others. A task can change hands and dates."""
        fields, title = set(work.open_fields), title_pattern(work.record.title)
        if work.may_be_task:
            fields.update(("authors", "year"))
        for request in self._requests:
            if title.search(request) and invites_namesakes(request):
                fields.update(("authors", "year", "venue", "doi"))
            if not any(self._known_titles(title.sub("", request))):
                said = replace(work, description=request)
                fields.update(field for field, value in citation.values.items() if said.states(field, value))
        return frozenset(fields)

    @cached_property
    def _requests(self) -> list[str]:
        said = (message["content"] for message in self._messages if message["role"] == "user")
        return [valid_unicode(text) for text in said if len(text) <= LONGEST_REQUEST][-MOST_REQUESTS:]

    def _originals(self, citation: Citation) -> list[SuppliedWork]:
        if not (title := citation.values.get("title")):
            return [work for work in self.works if _shares_identifier(citation, work.record)]
        alike = self._works_like(title)
        named = [work for work in alike if _is_named(title, work.record)]
        found = named or [work for work in alike if _is_misquoted(citation, work.record)]
        works = [self._completed(work) for work in found] or self._described(title) or list(self._mentions(title))
        return [work for work in works if work.is_trusted] or works

    def _works_like(self, title: str) -> list[SuppliedWork]:
        """Those worth comparing with it, which is too slow to do for thousands."""
        telling, letters = set(telling_words(title)), squashed(title)
        return [
            work
            for work, (their_words, their_letters) in zip(self.works, self._title_keys, strict=True)
            if not (telling and their_words) or telling & their_words or similarity(letters, their_letters) >= ALIKE
        ]

    @cached_property
    def _title_keys(self) -> list[tuple[set[str], str]]:
        return [(set(telling_words(work.record.title)), squashed(work.record.title)) for work in self.works]

    def _completed(self, work: SuppliedWork) -> SuppliedWork:
        described = self._described(work.record.title) if work.is_cited else []
        return work.completed_by(described[0]) if len(described) == 1 else work

    def _described(self, title: str) -> list[SuppliedWork]:
        """The work as each passage has it that sets its title apart, and says something of it."""
        if title not in self._described_works:
            pattern = title_pattern(title)
            places = filter(None, map(pattern.search, self._reader.passages if self.says(title) else ()))
            apart = (place for place in islice(places, MOST_PASSAGES) if self._stands_alone(place))
            works = (SuppliedWork.from_passage(place[0], place.string) for place in apart)
            self._described_works[title] = [work for work in works if work.is_trusted]
        return self._described_works[title]

    def _stands_alone(self, title: re.Match[str]) -> bool:
        """Whether it is no part of a longer phrase, and no other work shares its passage."""
        before, after = title.string[max(title.start() - 2, 0) : title.start()], title.string[title.end() :][:4]
        if re.fullmatch(r"\w ", before) or re.match(r"(?! by ) \w", after) or not re.search(r"[^\W\d_a-z]", title[0]):
            return False
        return not any(self._known_titles(f"{title.string[: title.start()]}\n{title.string[title.end() :]}"))

    def _known_titles(self, text: str) -> Iterator[Span]:
        """The longest one at each place."""
        tokens = list(_WORD.finditer(text)) if self._titles_by_opening else []
        said, place = tuple(token[0].lower() for token in tokens), 0
        while place < len(tokens):
            titles = self._titles_by_opening.get(said[place : place + 2], ())
            length = max((len(title) for title in titles if said[place : place + len(title)] == title), default=0)
            if length:
                yield Span(tokens[place].start(), tokens[place + length - 1].end())
            place += length or 1

    @cached_property
    def _is_doubted(self) -> bool:
        return any(doubts_references(message["content"]) for message in self._messages if message["role"] == "user")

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
        # A title alone may be a feed's or a collection's.
        for work in (work for work in self.works if _has_details(work.record)):
            for form in (work.record.title, main_title(work.record.title)):
                if len(title := tuple(_WORD.findall(form.lower()))) > 1:
                    titles.setdefault(title[:2], set()).add(title)
        return titles

    def _mentions(self, title: str) -> Iterator[SuppliedWork]:
        """The title may stand in a text that was not read as a reference. In "a paper on X", X is only a topic."""
        phrase = " ".join(words(title))
        # A pattern that starts with its plain words is found much faster.
        if self.says(title) and (
            found := re.search(f" {phrase} (?<! on {phrase} )(?<! about {phrase} )", self._phrases)
        ):
            around = self._phrases[max(found.start() - REACH, 0) : found.end() + REACH]
            yield SuppliedWork(Record(title=title, source=CONVERSATION), around, is_trusted=False)


def _has_details(record: Record) -> bool:
    return record != Record(title=record.title, source=CONVERSATION)


def _echoes(title: str, supplied: str) -> bool:
    theirs = set(telling_words(supplied))
    shared = theirs.intersection(telling_words(title))
    return 2 * len(shared) > max(len(theirs), 2) or resembles(title, supplied)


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
