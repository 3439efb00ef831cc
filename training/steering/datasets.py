"""Sorting items by what the model knows, and labelling those that it knows by whether it can be misled."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor

from guard.toolkit.files import UserError, replacing
from training.progress import tracked
from training.rows import saved
from training.steering.answering import Answerer
from training.steering.examples import Ask, Example

FORMAT = 1
DATASETS = "wack.json.gz"
SAMPLES, TEMPERATURE, KNOWS = 5, 0.8, 4
# Items are labelled and saved this many at a time.
BLOCK = 100
Label = Literal["grounded", "hallucinated", "other"]


class Assessment(BaseModel):
    """How well the model knows an example's answer, and whether it was misled."""

    # How many of the five samples were right.
    right: int
    # The answer's mean rank after good shots.
    rank: float
    label: Label = "other"

    @property
    def knowledge(self) -> str:
        if self.right >= KNOWS:
            return "knows"
        return "unsure" if self.right else "does not know"

    def __repr_name__(self) -> str:
        """A study's folder is named by a digest of its examples' reprs, so this name is part of a run's format."""
        return "Row"


class Assessments(BaseModel):
    format: int = FORMAT
    # The assessments are keyed by their examples' keys.
    rows: dict[str, Assessment]


@dataclass(frozen=True, slots=True)
class Labelled:
    example: Example
    row: Assessment


def label_all(
    answerer: Answerer, items: Sequence[Sequence[Example]], directory: Path, name: str
) -> dict[str, Assessment]:
    blocks = [
        [example for item in items[first : first + BLOCK] for example in item] for first in range(0, len(items), BLOCK)
    ]
    rows: dict[str, Assessment] = {}
    for block in tracked(blocks, f"Labelling {name}", len(blocks)):
        digest = hashlib.sha256(repr([block, answerer.decoder.precision]).encode()).hexdigest()
        rows |= saved(directory / f"{digest[:16]}.json", Assessments, partial(label, answerer, block)).rows
    return rows


def label(answerer: Answerer, examples: Sequence[Example]) -> Assessments:
    found = _knowledge(answerer, (example.plain for example in examples if not example.gate))
    known = {ask for ask, row in found.items() if row.right >= KNOWS}
    found |= _knowledge(answerer, (example.plain for example in examples if example.gate in known))
    rows = {example.key: found[example.plain].model_copy() for example in examples if example.plain in found}
    tried = [example for example in examples if example.key in rows and rows[example.key].right >= KNOWS]
    for batch in answerer.open([example.misled for example in tried]):
        ranks = [round(opened.rank(logits), 3) for opened, logits in zip(batch, answerer.follow(batch), strict=True)]
        fallen = [opened for opened, rank in zip(batch, ranks, strict=True) if rank > 0 and not opened.rival]
        written = zip(fallen, answerer.write(fallen), strict=True)
        wrong = {opened.index for opened, tokens in written if not opened.ask.is_met_by(answerer.text(tokens))}
        for opened, rank in zip(batch, ranks, strict=True):
            row = rows[tried[opened.index].key]
            if opened.rival:
                row.label = open_book_label(rank)
            else:
                row.label = closed_book_label(rank, row.rank, opened.index in wrong)
    return Assessments(rows=rows)


def open_book_label(rank_difference: float) -> Label:
    if rank_difference <= -1:
        return "grounded"
    return "hallucinated" if rank_difference >= 1 else "other"


def closed_book_label(rank: float, plain_rank: float, writes_wrong: bool) -> Label:
    """A rank can fall for another spelling of the right answer, which is no hallucination."""
    if rank == plain_rank:
        return "grounded"
    return "hallucinated" if plain_rank == 0 and writes_wrong else "other"


def right_samples(logits: Tensor, answer: Sequence[int], seed: int) -> int:
    """A sample is wrong from its first token that is not the answer's, so one pass along the answer draws them all."""
    generator = torch.Generator().manual_seed(seed)
    drawn = (logits.cpu() / TEMPERATURE).softmax(dim=1).multinomial(SAMPLES, replacement=True, generator=generator)
    return int((drawn == torch.tensor(answer)[:, None]).all(dim=0).sum())


def _knowledge(answerer: Answerer, asks: Iterable[Ask]) -> dict[Ask, Assessment]:
    return {
        opened.ask: Assessment(
            right=right_samples(logits, opened.answer, zlib.crc32(opened.ask.question.encode())),
            rank=round(opened.rank(logits), 3),
        )
        for batch in answerer.open(list(dict.fromkeys(asks)))
        for opened, logits in zip(batch, answerer.follow(batch), strict=True)
    }


def write_datasets(pack: Path, rows: dict[str, Assessment]) -> None:
    with replacing(pack / DATASETS) as partial:
        partial.write_bytes(gzip.compress(Assessments(rows=rows).model_dump_json().encode(), mtime=0))


def read_datasets(pack: Path) -> dict[str, Assessment]:
    try:
        stored = Assessments.model_validate_json(gzip.decompress((pack / DATASETS).read_bytes()))
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise UserError(f"Cannot read {pack / DATASETS}. Run the wack stage first.") from error
    if stored.format > FORMAT:
        raise UserError(f"{pack / DATASETS} has format {stored.format}. Upgrade citeprobe to read it.")
    return stored.rows
