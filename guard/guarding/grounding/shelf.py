"""The real works that one reply may cite: those that the model was shown, and more in reserve."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Self

from rapidfuzz import fuzz

from guard.evidence.matching.titles import compare_title, telling_words
from guard.evidence.records import Record
from guard.evidence.spans import Span
from guard.evidence.topics.bibtex import bibtex_entry
from guard.evidence.topics.finder import WorkFinder
from guard.evidence.topics.query import readings
from guard.guarding.grounding.wishes import Wish
from guard.references.editing.names import MOST_NAMES, names_like
from guard.text import squashed

USUAL_COUNT, SPARE_SHOWN, RESERVE, MOST_SHOWN, MOST_FOUND = 5, 1, 8, 30, 50
# How alike two titles are, out of 100, when one is the other misremembered.
MISQUOTED = 78
# A title with fewer telling words finds works that only share a word with it.
SHORTEST_QUERY = 3
# A longer list is cut with "et al.", since each name costs tokens twice: in the prompt, and in the reply.
MOST_AUTHORS_SHOWN, MOST_AUTHORS_IN_APA = 3, 6
# A small model copies the layout of whatever it read last, so the request comes again after the works.
OFFER = (
    "\n\nReal works that you can cite, each once, with no details but these:\n\n{works}\n\n"
    "Now answer my request. {request}"
)
LONGEST_REPEATED = 500
_JSON = re.compile(r"(?i)\bjson\b")


class Shelf:
    def __init__(self, wish: Wish, found: Sequence[Record], finder: WorkFinder) -> None:
        self.wish, self._finder, self.places = wish, finder, _places(wish)
        # A work from the reserve joins these when it is given to the model.
        self.offered, self._reserve = list(found[: self.places]), list(found[self.places :])
        # The titles that no record confirmed, and in whose place a real work now stands.
        self.replaced: list[str] = []
        self._cited: set[str] = set()
        self._set_apart: set[str] = set()
        # Each work that was given in place of another, with that one's title.
        self._given_for: dict[Record, str] = {}

    @classmethod
    async def for_wish(cls, wish: Wish, finder: WorkFinder, online: bool = True) -> Self:
        limit = MOST_FOUND if wish.already_given else _places(wish) + RESERVE
        found = await finder.search(wish.query, limit, online) if wish.query else []
        return cls(wish, [record for record in found if not wish.has_had(record.title)], finder)

    @property
    def offer(self) -> str:
        """What is added to the user's message."""
        works, sentence = "\n".join(map(self.described, self.offered)), self.wish.sentence
        if _JSON.search(sentence):
            works = "[\n{}\n]".format(",\n".join(map(self.described, self.offered)))
        request = sentence if len(sentence) <= LONGEST_REPEATED else ""
        return OFFER.format(works=works, request=request) if self.offered else ""

    @property
    def uncited(self) -> list[Record]:
        return [record for record in (*self.offered, *self._reserve) if squashed(record.title) not in self._cited]

    def described(self, record: Record) -> str:
        """Small models copy the layout that they are shown. A DOI takes many tokens, so it must be asked for."""
        sentence = self.wish.sentence
        if re.search(r"(?i)bibtex|\.bib\b", sentence):
            return bibtex_entry(record).strip()
        if _JSON.search(sentence):
            return json.dumps(
                {"title": record.title, "authors": record.authors[:MOST_NAMES], "year": record.year}, ensure_ascii=False
            )
        is_apa = bool(re.search(r"\b(?:APA|Harvard)\b", sentence))
        is_cut = len(record.authors) > (MOST_AUTHORS_IN_APA if is_apa else MOST_AUTHORS_SHOWN)
        like = "Roe, A., & Doe, B." if is_apa else "Ann Roe and Bob Doe"
        names = names_like(f"{like} et al." if is_cut else like, record.authors)
        venue = f" {record.venue}." if record.venue else ""
        wants_link = re.search(r"(?i)\b(?:dois?|links?|urls?)\b", sentence)
        link = f" https://doi.org/{record.doi}" if record.doi and wants_link else ""
        if is_apa:
            return f"{names} ({record.year}). {record.title}.{venue}{link}"
        return f'"{record.title}" by {names} ({record.year}).{venue}{link}'

    @staticmethod
    def is_title_of(title: str, record: Record) -> bool:
        return not compare_title(title, record)

    def titled(self, title: str) -> Record | None:
        records = () if squashed(title) in self._set_apart else (*self.offered, *self._reserve)
        return next((record for record in records if self.is_title_of(title, record)), None)

    def set_apart(self, title: str) -> None:
        """The reply means a namesake by this title, or another version than the one that was found."""
        self._set_apart.add(squashed(title))

    def titles_in(self, line: str) -> Iterator[Span]:
        lowered = line.lower()
        for record in self.offered if len(lowered) == len(line) else ():
            title = record.title.rstrip(".?!").lower()
            if " " in title and (start := lowered.find(title)) >= 0:
                yield Span(start, start + len(title))

    def cite(self, title: str) -> None:
        self._cited.add(squashed(title))

    def forget_citations(self) -> None:
        self._cited.clear()

    def take_next(self) -> Record | None:
        """The best work that is neither cited nor tried."""
        return next((self._give(record, "") for record in self.uncited if record not in self._given_for), None)

    async def take_like(self, title: str, alike: Sequence[Record], is_listed: Callable[[str], bool]) -> Record | None:
        """The work to cite in place of this title. `alike` may have the very work that it misquotes."""
        for record, replaced in self._given_for.items():
            if replaced == title and squashed(record.title) in self._cited and not is_listed(record.title):
                return record
        close = [record for record in alike if self._is_misquoted_as(title, record)]
        choices = self._usable(close)[:1] or self._untried(self.uncited, title)
        if not choices and self.wish.query and len(telling_words(title)) >= SHORTEST_QUERY:
            # An invented title has the field's words, which a question in everyday words lacks.
            choices = self._untried(self._usable(await self._finder.search(title, RESERVE, online=False)), title)
        # The search's own order counts too, so that a chance word does not bring in the least relevant work.
        scores = [_likeness(title, record, fuzz.token_set_ratio) - 3 * rank for rank, record in enumerate(choices)]
        return self._give(choices[scores.index(max(scores))], title) if choices else None

    def _is_misquoted_as(self, title: str, record: Record) -> bool:
        """A title that differs in the topic's own words is another work's."""
        on_topic = set(telling_words(title)) & set(telling_words(self.wish.query))
        return _likeness(title, record, fuzz.ratio) >= MISQUOTED and on_topic <= set(telling_words(record.title))

    def _untried(self, records: Sequence[Record], title: str) -> list[Record]:
        """Asked the same again, a model is likely to fail again. So a work is tried twice only if no other is left."""
        return [record for record in records if self._given_for.get(record) != title] or list(records)

    def _usable(self, records: Sequence[Record]) -> list[Record]:
        """Those that are new to the user, and have the authors, the years and the kind that were asked for."""
        query = readings(self.wish.query)[0]
        new = (record for record in records if squashed(record.title) not in self._cited)
        return [
            record for record in new if query.admits(record) and not (record.notice or self.wish.has_had(record.title))
        ]

    def _give(self, record: Record, title: str) -> Record:
        if record not in self.offered:
            self._reserve = [spare for spare in self._reserve if spare != record]
            self.offered.append(record)
        self._given_for[record] = title
        return record


def _places(wish: Wish) -> int:
    return min(wish.most or max(wish.least or 0, USUAL_COUNT), MOST_SHOWN) + SPARE_SHOWN


def _likeness(title: str, record: Record, ratio: Callable[[str, str], float]) -> float:
    return ratio(" ".join(telling_words(title)), " ".join(telling_words(record.title)))
