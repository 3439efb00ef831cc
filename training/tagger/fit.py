"""Fitting the conditional random field."""

import gzip
import heapq
import json
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import pycrfsuite

from guard.toolkit.evidence import Record
from guard.toolkit.files import UserError, replacing
from guard.toolkit.references import LEXICON, WEIGHTS, Field, Line, Written, describe, features, tokenize, trim
from training.tagger.examples import DATA, FieldSpans, MarkedText, read_anystyle, read_examples, read_wikitext
from training.tagger.styles import Material, Renderer

RENDERED = 14_000
SAMPLED = 150_000
# Real text is scarcer than rendered text, so each real line is shown this many more times, with another title.
REPEATS = 2
# This share of features is hidden in training, so that the chain does not lean on any one of them.
DROPOUT = 0.15
SETTINGS = {"c1": 0.5, "c2": 0.15, "max_iterations": 90, "feature.possible_transitions": True}


def train_tagger(works: Iterable[Record], anystyle: Path | None, wikitext: Path | None, destination: Path) -> None:
    real = read_examples(DATA / "replies-train.jsonl.gz") + read_examples(DATA / "written-train.jsonl.gz")
    real += read_anystyle(anystyle, held_out=False) if anystyle else []
    books, papers = sample_works(works)
    if not books + papers:
        raise UserError("No work in --works has a title, authors and a year.")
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
    lines = {line: works for example in real for line, works in _free_lines(example)}
    lines |= {line: [] for line in (DATA / "ordinary.txt").read_text(encoding="utf-8").splitlines()}
    paragraphs = [re.split(r"(?<=[a-z]{2}\.) (?=[A-Z])", paragraph) for paragraph in prose]
    remarks = [line for line, works in lines.items() if not works and line[0].isupper() and line.endswith(".")]
    # Chat's own remarks are far fewer than the encyclopaedia's sentences.
    sentences = remarks * 3 + [sentence for paragraph in paragraphs for sentence in paragraph]
    material = Material(
        books,
        papers,
        titles=_values(lines, "title"),
        venues=_values(lines, "venue"),
        sentences=[sentence for sentence in sentences if 15 < len(sentence) < 130],
    )
    renderer = Renderer(material, random)
    rendered = [line for _ in range(RENDERED) for line in _free_lines(renderer.line())]
    # Three sentences of each paragraph are about the length of a reference and its description.
    rendered += [(" ".join(paragraph[random.randrange(len(paragraph) // 2 + 1) :][:3]), []) for paragraph in paragraphs]
    rendered += [_retitled(line, works, random.choice(material.titles)) for line, works in [*lines.items()] * REPEATS]
    trainer = pycrfsuite.Trainer(params=SETTINGS, verbose=False)
    for line, works in [*lines.items(), *rendered]:
        tokens = tokenize(line)
        # Users cite fields that the lexicon has not met, so some of it is hidden from each line.
        hidden = random.choice((0, 0.1, 0.3))
        words = (describe(token[0])[0] for token in tokens)
        known = {word: lexicon[word] for word in words if word in lexicon and random.random() > hidden}
        rows = [[feature for feature in row if random.random() > DROPOUT] for row in features(tokens, known)]
        trainer.append(rows, _tags([token.start() for token in tokens], works))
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


def _values(lines: dict[str, list[FieldSpans]], field: Field) -> list[str]:
    return sorted({line[slice(*work[field])] for line, works in lines.items() for work in works if field in work})


def _retitled(line: str, works: list[FieldSpans], title: str) -> tuple[str, list[FieldSpans]]:
    """The line with another title for its first work. A title that ends in a mark of its own is left."""
    if not works or "title" not in works[0]:
        return line, works
    start, end = works[0]["title"]
    if not (line[end - 1].isalnum() and title[-1].isalnum()):
        return line, works

    def moved(position: int) -> int:
        return position if position < end else position - end + start + len(title)

    moved_works = [{field: (moved(a), moved(b)) for field, (a, b) in work.items()} for work in works]
    return line[:start] + title + line[end:], moved_works


def _free_lines(example: MarkedText) -> Iterator[tuple[str, list[FieldSpans]]]:
    """The lines that the parser would give the tagger, each with the fields that its works have in it."""
    offset, in_program = 0, False
    for raw in example.text.split("\n"):
        line = Line.split(raw, offset)
        offset += len(raw) + 1
        if raw.startswith("```"):
            in_program = raw.strip() != "```"
        works = [spans for reference in example.references if (spans := _within(line, reference))]
        structured = in_program or line.text.startswith(("{", "}", "@")) or '":' in raw[:20] or "=" in raw[:14]
        # Only a table of something other than works reaches the tagger.
        structured |= line.text.startswith("|") and bool(works)
        if line.text and not structured and (not line.is_keyed or any("venue" in work for work in works)):
            yield line.text, works


def _within(line: Line, reference: FieldSpans) -> FieldSpans:
    spans = FieldSpans()
    for field, (start, end) in reference.items():
        start, end = max(start - line.offset, 0), min(end - line.offset, len(line.text))
        if field != "doi" and start < end and (value := trim(field, Written(line.text[start:end], start, end))):
            spans[field] = (value.start, value.end)
    return spans


def _tags(starts: list[int], works: list[FieldSpans]) -> list[str]:
    """Tags say where in a work a token stands, which lets a first-order chain learn the order of its fields.

    No field follows "rest", so a description gives none. A line without works is all "rest", so a description's
    words, however many, say nothing about whether a work came before them.
    """
    tags = ["rest"] * len(starts)
    done = 0
    for work in sorted(works, key=lambda spans: min(spans.values())):
        gap, after_title = "lead", False
        for field, (start, end) in sorted(work.items(), key=lambda item: item[1]):
            first, last = bisect_left(starts, start), bisect_left(starts, end)
            # A plus sign marks what comes after the title.
            tag = f"{field}+" if after_title else field
            tags[done:first] = [gap] * (first - done)
            tags[first:last] = [tag] * (last - first)
            gap, done = f"after-{tag}", max(done, last)
            after_title |= field == "title"
    return tags
