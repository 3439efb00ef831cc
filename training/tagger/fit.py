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
from guard.toolkit.references import LEXICON, WEIGHTS, Field, Line, Written, describe, features, tokenize, trim
from training.tagger.examples import DATA, MarkedText, read_anystyle, read_examples, read_wikitext
from training.tagger.styles import Material, Renderer

RENDERED = 14_000
SAMPLED = 150_000
# Real text is scarcer than rendered text, and counts this many times.
REAL_WEIGHT = 2
SETTINGS = {"c1": 0.25, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
Span = tuple[Field, int, int]


def train_tagger(works: Iterable[Record], anystyle: Path | None, wikitext: Path | None, destination: Path) -> None:
    real = read_examples(DATA / "replies-train.jsonl.gz") + read_examples(DATA / "written-train.jsonl.gz")
    real += read_anystyle(anystyle, held_out=False) if anystyle else []
    books, papers = sample_works(works)
    prose = [paragraph.text for paragraph in read_wikitext(wikitext, held_out=False)] if wikitext else []
    fit(real, prose, books, papers, build_lexicon(books + papers, prose), destination)


def fit(
    real: list[MarkedText],
    prose: list[str],
    books: list[Record],
    papers: list[Record],
    lexicon: dict[str, str],
    destination: Path,
) -> None:
    random = Random(0)
    lines = {line: spans for example in real for line, spans in _free_lines(example)}
    lines |= {line: [] for line in (DATA / "ordinary.txt").read_text(encoding="utf-8").splitlines()}
    paragraphs = [re.split(r"(?<=[a-z]{2}\.) (?=[A-Z])", paragraph) for paragraph in prose]
    remarks = [line for line, spans in lines.items() if not spans and line[0].isupper() and line.endswith(".")]
    sentences = remarks * 3 + [sentence for paragraph in paragraphs for sentence in paragraph]
    material = Material(
        books,
        papers,
        titles=_values(lines, "title"),
        venues=_values(lines, "venue"),
        sentences=[sentence for sentence in sentences if len(sentence) < 130],
    )
    renderer = Renderer(material, random)
    rendered = [line for _ in range(RENDERED) for line in _free_lines(renderer.line())]
    # One or two sentences of each paragraph are about a reference's length.
    rendered += [(" ".join(paragraph[random.randrange(len(paragraph)) :][:2]), []) for paragraph in paragraphs]
    trainer = pycrfsuite.Trainer(params=SETTINGS, verbose=False)
    for line, spans in [*lines.items()] * REAL_WEIGHT + rendered:
        tokens = tokenize(line)
        # Users cite fields that the lexicon has not met, so some of it is hidden from each line.
        hidden = random.choice((0, 0.1, 0.3))
        words = (describe(token[0])[0] for token in tokens)
        known = {word: lexicon[word] for word in words if word in lexicon and random.random() > hidden}
        trainer.append(features(tokens, known), _tags([token.start() for token in tokens], spans))
    with replacing(destination / WEIGHTS) as weights, replacing(destination / LEXICON) as lexicon_file:
        trainer.train(str(weights))
        by_kind = {
            kind: sorted(word for word in lexicon if lexicon[word] == kind) for kind in sorted({*lexicon.values()})
        }
        lexicon_file.write_bytes(gzip.compress(json.dumps(by_kind, ensure_ascii=False).encode(), mtime=0))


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


def build_lexicon(works: Iterable[Record], prose: Iterable[str]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for work in works:
        for kind, text in (("name", " ".join(work.authors)), ("title", work.title), ("venue", work.venue or "")):
            for token in tokenize(text):
                if len(token[0]) > 1 and token[0][0].isalpha():
                    counts[token[0].lower()][kind] += 1
    commonest = {word: (*count.most_common(1)[0], count.total()) for word, count in counts.items()}
    lexicon = {
        word: kind if top > 0.8 * total else "mixed" for word, (kind, top, total) in commonest.items() if total >= 4
    }
    everyday = {word for paragraph in prose for word in re.findall(r"\b[a-z]{3,}\b", paragraph)}
    return lexicon | {word: "prose" for word in everyday if word not in lexicon}


def _values(lines: dict[str, list[Span]], field: Field) -> list[str]:
    return sorted({line[start:end] for line, spans in lines.items() for name, start, end in spans if name == field})


def _free_lines(example: MarkedText) -> Iterator[tuple[str, list[Span]]]:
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
        found: list[Span] = [
            (field, value.start - line.offset, value.end - line.offset) for field, value in trimmed if value
        ]
        structured = in_program or line.text.startswith(("|", "{", "}", "@")) or '":' in raw[:20] or "=" in raw[:14]
        if line.text and not structured and (not line.is_keyed or any(field == "venue" for field, _, _ in found)):
            yield line.text, found


def _tags(starts: list[int], spans: list[Span]) -> list[str]:
    """Tokens outside fields are tagged by where they stand, which lets a first-order chain learn a line's order.

    Nothing follows "none" or "end", so the chain weighs a whole line, or a whole description, against any field in it.
    """
    if not spans:
        return ["none"] * len(starts)
    last_end = max(end for _, _, end in spans)
    tags, previous = [], "start"
    for position in starts:
        field = next((field for field, start, end in spans if start <= position < end), None)
        previous = field or previous
        tags.append(field or ("end" if position >= last_end else f"after-{previous}"))
    return tags
