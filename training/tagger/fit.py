"""Fitting the conditional random field."""

import gzip
import heapq
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import pycrfsuite

from guard.toolkit.evidence import Record
from guard.toolkit.files import replacing
from guard.toolkit.references import LEXICON, WEIGHTS, Field, Line, Written, features, tokenize, trim
from training.tagger.examples import DATA, MarkedText, read_anystyle, read_examples, read_wikitext
from training.tagger.styles import render

RENDERED = 7_000
SAMPLED = 150_000
# Real text is scarcer than rendered text, and counts this many times.
REAL_WEIGHT = 2
SETTINGS = {"c1": 0.15, "c2": 0.05, "max_iterations": 110, "feature.possible_transitions": True}


def train_tagger(works: Iterable[Record], anystyle: Path | None, wikitext: Path | None, destination: Path) -> None:
    replies = read_examples(DATA / "replies-train.jsonl.gz") + read_examples(DATA / "written-train.jsonl.gz")
    strings = list(read_anystyle(anystyle, held_out=False)) if anystyle else []
    books, papers = sample_works(works)
    rendered = books[: RENDERED // 4] + papers[: RENDERED - RENDERED // 4]
    prose = list(read_wikitext(wikitext, held_out=False)) if wikitext else []
    fit(replies + strings, sentences(prose), rendered, build_lexicon(books + papers), destination)


def sentences(prose: list[MarkedText]) -> list[MarkedText]:
    """One or two sentences of each paragraph, which is about a reference's length."""
    random, found = Random(0), []
    for paragraph in prose:
        parts = re.split(r"(?<=[a-z]{2}\.) (?=[A-Z])", paragraph.text)
        start = random.randrange(len(parts))
        found.append(MarkedText(text=" ".join(parts[start : start + random.choice((1, 2))]), references=[]))
    return found


def fit(
    real: list[MarkedText], prose: list[MarkedText], works: list[Record], lexicon: dict[str, str], destination: Path
) -> None:
    lines = {line: spans for example in real for line, spans in _free_lines(example)}
    remarks = [line for line, spans in lines.items() if not spans and line.startswith(("This ", "It ", "A ", "The "))]
    random = Random(0)
    rendered = [line for work in works for line in _free_lines(render(work, remarks, random))]
    rendered += [line for example in prose for line in _free_lines(example)]
    trainer = pycrfsuite.Trainer(params=SETTINGS, verbose=False)
    for line, spans in [*lines.items()] * REAL_WEIGHT + rendered:
        tokens = tokenize(line)
        # Users cite fields that the lexicon has not met, so some of it is hidden from each line.
        known = {
            word: lexicon[word] for token in tokens if (word := token[0].lower()) in lexicon and random.random() > 0.1
        }
        trainer.append(features(tokens, known), list(_tags([token.start() for token in tokens], spans)))
    with replacing(destination / WEIGHTS) as weights, replacing(destination / LEXICON) as words:
        trainer.train(str(weights))
        by_kind = {
            kind: sorted(word for word in lexicon if lexicon[word] == kind) for kind in sorted({*lexicon.values()})
        }
        words.write_bytes(gzip.compress(json.dumps(by_kind, ensure_ascii=False).encode(), mtime=0))


def sample_works(works: Iterable[Record]) -> tuple[list[Record], list[Record]]:
    """Books and papers, each a uniform sample in random order."""
    random = Random(0)
    heaps: dict[bool, list[tuple[float, Record]]] = {True: [], False: []}
    for work in works:
        if work.year and work.authors and work.title and all(map(str.strip, work.authors)):
            heap = heaps[work.is_book]
            heapq.heappush(heap, (random.random(), work))
            if len(heap) > SAMPLED:
                heapq.heappop(heap)
    return [work for _, work in sorted(heaps[True])], [work for _, work in sorted(heaps[False])]


def build_lexicon(works: Iterable[Record]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for work in works:
        for kind, text in (("name", " ".join(work.authors)), ("title", work.title), ("venue", work.venue or "")):
            for token in tokenize(text):
                if len(token[0]) > 1 and token[0][0].isalpha():
                    counts[token[0].lower()][kind] += 1
    commonest = {word: (*count.most_common(1)[0], count.total()) for word, count in counts.items()}
    return {
        word: kind if top > 0.8 * total else "mixed" for word, (kind, top, total) in commonest.items() if total >= 4
    }


def _free_lines(example: MarkedText) -> Iterator[tuple[str, list[tuple[Field, int, int]]]]:
    """The lines that the parser would give the tagger, each with the fields in it."""
    spans = [(field, *span) for reference in example.references for field, span in reference.items() if field != "doi"]
    offset, in_program = 0, False
    for raw in example.text.split("\n"):
        line = Line.split(raw, offset)
        offset += len(raw) + 1
        if raw.startswith("```"):
            in_program = raw.strip() != "```"
        clipped = [(field, max(start, line.offset), min(end, line.end)) for field, start, end in spans]
        trimmed = [(field, trim(field, Written(example.text[a:b], a, b))) for field, a, b in clipped if a < b]
        found: list[tuple[Field, int, int]] = [
            (field, value.start - line.offset, value.end - line.offset) for field, value in trimmed if value
        ]
        structured = in_program or line.text.startswith(("|", "{", "}", "@")) or '":' in raw[:20] or "=" in raw[:14]
        if line.text and not structured and (not line.is_keyed or any(field == "venue" for field, _, _ in found)):
            yield line.text, found


def _tags(starts: list[int], spans: list[tuple[Field, int, int]]) -> Iterator[str]:
    """Tokens between fields are tagged with the field before them, which lets a first-order chain learn the order."""
    previous = "start"
    for position in starts:
        field = next((field for field, start, end in spans if start <= position < end), None)
        previous = field or previous
        yield field or f"after-{previous}"
