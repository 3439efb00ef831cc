"""How well a title fits a subject."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from guard.evidence.matching.titles import main_title
from guard.evidence.topics.terms import SURVEY, content_words, is_same_noun, stem, terms, without_stock_phrases

MOST_TERMS = 16
# The share of a subject's weight that a title must have, by the subject's number of words. A long one needs the last.
NEEDED_SHARES = (0.7, 0.75, 0.72, 0.62, 0.58, 0.54, 0.5)
# What a word counts for when only its stem is the same.
OTHER_FORM = 0.7
# How much of the fit depends on the subject's words standing together, and on the title's having few others.
PHRASE_SHARE, FOCUS_POWER = 0.45, 0.25
# What a work counts for when a survey is wanted, and it is none.
OTHER_GENRE = 0.75
_CONJUNCTION = re.compile(r"(?i)[,;]| (?:and|or|&) ")


class Subject:
    def __init__(self, text: str, rarity: Callable[[str], float]) -> None:
        """`rarity` gives a word's weight."""
        self._wants_survey, text = bool(SURVEY.search(text)), without_stock_phrases(text)
        wanted = terms(text)[:MOST_TERMS]
        self.words = [word for term in wanted for word in term]
        self._written = {stem(word): word for word in self.words}
        # An acronym weighs as one word.
        self._weights = {stem(word): rarity(word) / len(term) for term in wanted for word in term}
        self._whole = list(self._written)
        clauses = {clause: self._roots(clause) for clause in _CONJUNCTION.split(text)}
        # "Object detection and instance segmentation" is two subjects. A single word is too vague to be one.
        self._parts = [
            roots for clause, roots in clauses.items() if len(terms(clause)) > 1 and 1 < len(roots) < len(self._whole)
        ]
        self._pairs = {pair for roots in clauses.values() for pair in pairwise(roots)}

    @property
    def parts(self) -> list[list[str]]:
        """The words of each subject that it joins."""
        return [[self._written[root] for root in part] for part in self._parts]

    def fit(self, title: str) -> float:
        """From 0, for a title that is not about it, to 1."""
        title_words = content_words(title)
        roots = list(map(stem, title_words))
        found: dict[str, float] = {}
        for word, root in zip(title_words, roots, strict=True):
            if root in self._written and found.get(root) != 1:
                found[root] = 1 if is_same_noun(word, self._written[root]) else OTHER_FORM
        if not found:
            return 0
        pairs = self._pairs.intersection(pairwise(roots))
        fits = [self._part_fit(part, found, pairs) for part in (self._whole, *self._parts)]
        if not any(fits):
            return 0
        # A title such as "BERT: Pre-training of…" names its subject before its subtitle.
        is_named = list(map(stem, content_words(main_title(title)))) == self._whole
        focus = 1 if is_named else len(found) / len(set(roots))
        fit = max(fits) * math.sqrt(self._share(self._whole, found)) * math.pow(focus, FOCUS_POWER)
        return fit * OTHER_GENRE if self._wants_survey and not SURVEY.search(title) else fit

    def _roots(self, clause: str) -> list[str]:
        return [root for root in dict.fromkeys(map(stem, content_words(clause))) if root in self._written]

    def _part_fit(self, part: Sequence[str], found: dict[str, float], pairs: set[tuple[str, str]]) -> float:
        share = self._share(part, found)
        if share < NEEDED_SHARES[min(len(part), len(NEEDED_SHARES)) - 1]:
            return 0
        wanted = self._pairs.intersection(pairwise(part))
        together = len(wanted & pairs) / len(wanted) if wanted else 1
        return share * (1 - PHRASE_SHARE + PHRASE_SHARE * together)

    def _share(self, part: Sequence[str], found: dict[str, float]) -> float:
        return sum(self._weights[root] * found.get(root, 0) for root in part) / sum(
            map(self._weights.__getitem__, part)
        )
