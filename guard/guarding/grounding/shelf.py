"""The real works that one reply may cite: those that the model was shown, and more in reserve."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Self

from rapidfuzz import fuzz

from guard.evidence.matching.titles import compare_title, telling_words
from guard.evidence.records import Record
from guard.evidence.spans import Span
from guard.evidence.topics.bibtex import bibtex_entry
from guard.evidence.topics.finder import WorkFinder
from guard.guarding.grounding.wishes import Wish
from guard.references.editing.names import MOST_NAMES, names_like
from guard.text import squashed

USUAL_COUNT, SPARE_SHOWN, RESERVE = 5, 1, 8
MOST_AUTHORS_SHOWN = 6
# A small model copies the layout of whatever it read last, so the request comes again after the works.
OFFER = (
    "\n\nReal works that you can cite, each once, with no details but these:\n\n{works}\n\n"
    "Now answer my request. {request}"
)
LONGEST_REPEATED = 500


class Shelf:
    def __init__(self, wish: Wish, found: Sequence[Record], finder: WorkFinder) -> None:
        self.wish, self._finder = wish, finder
        shown = (wish.count or USUAL_COUNT) + SPARE_SHOWN
        # A work from the reserve joins these when it is given to the model.
        self.offered, self._reserve = list(found[:shown]), list(found[shown:])
        self._cited: set[str] = set()
        # These are real works that the model cited of its own accord.
        self.recalled: list[Record] = []

    @classmethod
    async def for_wish(cls, wish: Wish, finder: WorkFinder, online: bool = True) -> Self:
        limit = (wish.count or USUAL_COUNT) + SPARE_SHOWN + RESERVE
        return cls(wish, await finder.search(wish.query, limit, online), finder)

    @property
    def offer(self) -> str:
        """What is added to the user's message."""
        works, sentence = "\n".join(map(self.described, self.offered)), self.wish.sentence
        request = sentence if len(sentence) <= LONGEST_REPEATED else ""
        return OFFER.format(works=works, request=request) if self.offered else ""

    @property
    def cited_count(self) -> int:
        return len(self._cited)

    @property
    def uncited(self) -> list[Record]:
        return [record for record in (*self.offered, *self._reserve) if not self.is_cited(record)]

    def described(self, record: Record) -> str:
        """Small models copy the layout that they are shown. A DOI takes many tokens, so it must be asked for."""
        sentence = self.wish.sentence
        if re.search(r"(?i)bibtex|\.bib\b", sentence):
            return bibtex_entry(record).strip()
        if re.search(r"(?i)\bjson\b", sentence):
            return json.dumps(
                {"title": record.title, "authors": record.authors[:MOST_NAMES], "year": record.year}, ensure_ascii=False
            )
        is_apa, is_cut = bool(re.search(r"\b(?:APA|Harvard)\b", sentence)), len(record.authors) > MOST_AUTHORS_SHOWN
        like = "Roe, A., & Doe, B." if is_apa else "Ann Roe and Bob Doe"
        names = names_like(f"{like} et al." if is_cut else like, record.authors)
        venue = f" {record.venue}." if record.venue else ""
        wants_link = re.search(r"(?i)\b(?:dois?|links?|urls?)\b", sentence)
        link = f" https://doi.org/{record.doi}" if record.doi and wants_link else ""
        if is_apa:
            return f"{names} ({record.year}). {record.title}.{venue}{link}"
        return f'"{record.title}" by {names} ({record.year}).{venue}{link}'

    def titled(self, title: str) -> Record | None:
        records = (*self.offered, *self._reserve, *self.recalled)
        return next((record for record in records if not compare_title(title, record)), None)

    def titles_in(self, line: str) -> Iterator[Span]:
        lowered = line.lower()
        for record in self.offered if len(lowered) == len(line) else ():
            title = record.title.rstrip(".?!").lower()
            if " " in title and (start := lowered.find(title)) >= 0:
                yield Span(start, start + len(title))

    def is_cited(self, record: Record) -> bool:
        return squashed(record.title) in self._cited

    def cite(self, record: Record) -> None:
        self._cited.add(squashed(record.title))

    async def nearest(self, title: str) -> Record | None:
        """The uncited work most like the one meant. An invented title has the field's words, so it is a query too."""
        if not self.uncited and title:
            self._reserve += await self._finder.search(title, RESERVE, online=False)
        meant = " ".join(telling_words(title))
        likeness = [fuzz.token_set_ratio(meant, " ".join(telling_words(record.title))) for record in self.uncited]
        if not likeness:
            return None
        # The search's own order counts too, so that a chance word does not bring in the least relevant work.
        _, record = max(enumerate(self.uncited), key=lambda ranked: likeness[ranked[0]] - 3 * ranked[0])
        if record not in self.offered:
            self._reserve.remove(record)
            self.offered.append(record)
        return record
