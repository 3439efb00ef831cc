"""Fitting the segmenter's classifier, which is a logistic regression on each gap's features."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

import pycrfsuite

from guard.toolkit.evidence import STARTER, read_records
from guard.toolkit.files import replacing
from guard.toolkit.references import BREAK, JOIN, SEGMENTER_WEIGHTS, Segmenter, Tagger
from training.segmenter.lists import (
    HEADING,
    Bibliography,
    entry_texts,
    from_reply,
    in_chat_layout,
    in_style,
    laid_out,
    read_bibliographies,
    runs,
    without_labels,
)
from training.tagger.examples import DATA, MarkedText, read_anystyle, read_examples

# Each list is also trained on in this many other layouts.
LAYOUTS = 5
# A longer list would outweigh the others.
MOST_ENTRIES = 80
SETTINGS = {"c1": 0.3, "c2": 1.0, "max_iterations": 200}


def train_segmenter(segmented: Path, anystyle: Path | None, destination: Path) -> None:
    """It is trained after the tagger, whose lexicon it uses."""
    real, lexicon = read_bibliographies(segmented, held_out=False), Tagger.shipped().lexicon
    strings = [example.text for example in read_anystyle(anystyle, held_out=False)] if anystyle else []
    replies = read_examples(DATA / "replies-train.jsonl.gz") + read_examples(DATA / "written-train.jsonl.gz")
    trainer = pycrfsuite.Trainer(params=SETTINGS, verbose=False)
    for bibliography in _examples(real, strings, replies, Random(0)):
        for features, is_break in _gaps(bibliography, lexicon):
            trainer.append([features], [BREAK if is_break else JOIN])
    with replacing(destination / SEGMENTER_WEIGHTS) as weights:
        trainer.train(str(weights))


def _examples(
    real: Sequence[Bibliography], strings: Sequence[str], replies: Sequence[MarkedText], random: Random
) -> Iterator[Bibliography]:
    yield from [*real, *map(without_labels, real)] * 2
    for texts in [*(entry_texts(bibliography)[:MOST_ENTRIES] for bibliography in real)] * LAYOUTS + [strings] * 2:
        for run in runs(texts, 30, random):
            yield laid_out(run, random)
    works = list(read_records(STARTER))
    for _ in range(LAYOUTS):
        for listed in runs(random.sample(works, len(works)), 12, random):
            yield laid_out(in_style(listed, random), random)
    for reply in [*replies, *(in_chat_layout(listed, random) for listed in runs(works * 2, 6, random))]:
        yield from_reply(reply, "")
        if random.random() < 0.3:
            yield from_reply(reply, HEADING)


def _gaps(bibliography: Bibliography, lexicon: Mapping[str, str]) -> list[tuple[list[str], bool]]:
    """The real segmenter walks the text, and is told the right answer at each gap."""
    starts, gaps = {start for start, _ in bibliography.entries}, []

    def is_break(features: list[str], offset: int) -> bool:
        gaps.append((features, offset in starts))
        return offset in starts

    segmenter = Segmenter(is_break, lexicon)
    for line in re.finditer(r".*\n?", bibliography.text):
        list(segmenter.read(line[0], line.start()))
    return gaps
