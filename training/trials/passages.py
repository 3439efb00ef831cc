"""Cutting plain text into the passages that perplexity is measured on."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from guard.toolkit.engine import Checkpoint
from guard.toolkit.evidence import reading, text_lines
from guard.toolkit.files import UserError
from training.tagger.examples import read_wikitext

Passages = list[list[int]]
BUNDLED = Path(__file__).with_name("passage.txt")
PASSAGES, PASSAGE_TOKENS, MOST_WORDS = 16, 128, 50_000


def read_passages(checkpoint: Checkpoint, text: Path | None, wikitext: Path | None) -> tuple[Passages, Passages]:
    """The passages that measure perplexity, and others that show the detectors what to leave alone."""
    path = text or wikitext or BUNDLED
    if path is wikitext:
        articles = (
            (checkpoint.encode(article.text) for article in read_wikitext(path, half)) for half in (True, False)
        )
        halves = list(map(_spread, articles))
    else:
        with reading(path) as stream:
            words = (word for line in text_lines(stream) for word in line.split())
            tokens = checkpoint.encode(" ".join(islice(words, MOST_WORDS)))
        pieces = [tokens[start : start + PASSAGE_TOKENS] for start in range(0, len(tokens), PASSAGE_TOKENS)]
        middle = len(tokens) // PASSAGE_TOKENS // 2
        halves = [_spread(pieces[:middle]), _spread(pieces[middle:])]
    if not all(halves):
        raise UserError(f"{path} is too short to measure perplexity on. It needs about 300 words of prose.")
    return halves[0], halves[1]


def _spread(pieces: Iterable[list[int]]) -> Passages:
    """The openings of long pieces, from all through the text."""
    long = [tokens[:PASSAGE_TOKENS] for tokens in pieces if len(tokens) >= PASSAGE_TOKENS]
    return long[:: max(len(long) // PASSAGES, 1)][:PASSAGES]
