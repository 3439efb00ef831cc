"""A conditional random field that marks titles, authors, venues and years in one line of free text."""

import gzip
import json
import re
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from statistics import fmean
from threading import Lock

import pycrfsuite

from guard.paths import shipped_models
from guard.references.features import features, token_windows
from guard.references.model import FIELDS, Field, Written
from guard.references.values import DOI, trim

SHIPPED = shipped_models() / "references"
WEIGHTS, LEXICON = "tagger.crfsuite", "lexicon.json.gz"
# A line is tagged in windows of this many tokens, which bounds the memory that one line can take.
WINDOW = 2_000
# A title can open with a quotation: "Why Should I Trust You?": Explaining the Predictions of Any Classifier.
_OPENING_QUOTATION = re.compile(r'(?<=[.,)] )["“”]{1,2}[^"“”]+["”]: $')
# No field starts with "&", so what does so after the authors is the last of them.
_LAST_AUTHOR = re.compile(r"(& [A-Z]\w+,?(?: ?[A-Z]\.)+) ")

# Emphasis with a word on each side, as in "The genome of *Homo sapiens* revisited".
_INNER_EMPHASIS = re.compile(r"(?<=[^\W_] )([*_])[^\W_][^*_]{0,80}(?<=[^\W_])\1(?= [^\W\d_])")
MOST_EMPHASES = 4


class Tagger:
    def __init__(self, directory: Path) -> None:
        self._crf = pycrfsuite.Tagger()
        self._crf.open(str(directory / WEIGHTS))
        # The model remembers the last line, and a server's replies are read in several threads.
        self._lock = Lock()
        kinds = json.loads(gzip.decompress((directory / LEXICON).read_bytes()))
        self.lexicon = {word: kind for kind, words in kinds.items() for word in words}

    @staticmethod
    @cache
    def shipped() -> "Tagger":
        return Tagger(SHIPPED)

    def tag(self, line: str, offset: int) -> list[tuple[Field, Written]]:
        """The fields of a line that starts at `offset`, in order. DOIs are found by rule."""
        fields, hidden = self._fields(line, offset, set()), set[int]()
        # The model takes any emphasis for a field's border. Without it, a title may turn out to go on.
        for found in islice(_INNER_EMPHASIS.finditer(line), MOST_EMPHASES):
            start, end = offset + found.start(), offset + found.end()
            if not any(one.start < start <= one.end + 1 <= end or one.start == end + 1 for one in _titles(fields)):
                continue
            marks = {found.start(), found.end() - 1}
            again = self._fields(line, offset, hidden | marks)
            if any(title.start < start and end < title.end for title in _titles(again)):
                fields, hidden = again, hidden | marks
        return fields

    def _fields(self, line: str, offset: int, hidden: set[int]) -> list[tuple[Field, Written]]:
        """The model does not see the marks at the `hidden` places."""
        shown = ([token for token in window if token.start() not in hidden] for window in token_windows(line, WINDOW))
        windows = filter(None, shown)
        tagged = (pair for window in windows for pair in zip(self._tags(window), window, strict=True))
        spans: list[tuple[Field, int, int]] = [("doi", *match.span()) for match in DOI.finditer(line)]
        for tag, run in groupby(tagged, key=lambda pair: pair[0].removesuffix("+")):
            if tag not in FIELDS:
                continue
            tokens = (token for _, token in run)
            first = next(tokens)
            end = max((token.end() for token in tokens), default=first.end())
            start = _after_unclosed_quote(line, first.start(), end)
            if spans and spans[-1][0] == "authors" and (name := _LAST_AUTHOR.match(line, start, end)):
                spans[-1], start = ("authors", spans[-1][1], name.end(1)), name.end()
            if tag == "title" and (quotation := _OPENING_QUOTATION.search(line, max(start - 100, 0), start)):
                start = quotation.start()
            # The span takes in a mark after it, which may close an initial or a quotation.
            spans.append((tag, start, end + line.startswith((".", "»"), end)))
        return [
            (field, written)
            for field, start, end in sorted(spans, key=lambda span: span[1])
            if (written := trim(field, Written(line[start:end], offset + start, offset + end)))
        ]

    def certainty(self, line: str) -> float:
        """How probable its tags are for the words that it takes for a title or for names."""
        described = features(next(iter(token_windows(line, WINDOW)), []), self.lexicon)
        with self._lock:
            tags = enumerate(self._crf.tag(described))
            chances = [self._crf.marginal(tag, place) for place, tag in tags if tag.startswith(("title", "authors"))]
        return fmean(chances or [1])

    def _tags(self, tokens: list[re.Match[str]]) -> list[str]:
        described = features(tokens, self.lexicon)
        with self._lock:
            return list(self._crf.tag(described))


def _titles(fields: list[tuple[Field, Written]]) -> list[Written]:
    return [written for field, written in fields if field == "title"]


def _after_unclosed_quote(line: str, start: int, end: int) -> int:
    """A span that ends where a quotation does, and began ahead of it, took in the words that introduce it."""
    inner = line[start:end]
    opened = inner.count('"') == 1 and ' "' in inner and line[end : end + 2].lstrip(".,").startswith('"')
    return start + inner.index('"') if opened and line[start - 1 : start] not in ('"', "*", "“") else start
