"""The stages of a training run. Each reads what the one before it left in the run's folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.errors import UserError
from guard.evidence.records import Record, read_records
from training import generation
from training.benchmark import read_benchmark, rebuild_questions
from training.labels import label
from training.packing import build_pack
from training.plan import Question, plan
from training.replies import Reply, ReplyStore
from training.run import FORMAT, Run, Settings, console, read_rows, tracked, write_rows

DEFAULT_SIZE = 6_000
DEFAULT_LAYERS = 10
# Replies saved at a time, and so the most that an interruption loses.
SHARD = 100


@dataclass
class Stages:
    checkpoint: Checkpoint
    run: Run
    works: Sequence[Path]
    # None is as many questions as are planned already, or the default.
    size: int | None
    layers: Sequence[int] | None
    device: str
    dtype: str
    pack: Path
    benchmark: Path | None

    def plan(self) -> None:
        earlier = read_rows(self.run.plan, Question) if self.run.replies.exists() else []
        if self.benchmark:
            header, rows = read_benchmark(self.benchmark)
            if header.fingerprint != self.checkpoint.fingerprint:
                raise UserError(f"{self.benchmark} holds the replies of other weights ({header.model}).")
            questions = rebuild_questions(rows, self._read_works())
        else:
            questions = list(plan(self._read_works(), self.size or len(earlier) or DEFAULT_SIZE))
        if any(old != new for old, new in zip(earlier, questions, strict=False)):
            raise UserError(f"{self.run.directory} holds a run on other works. Delete it, or choose another --run.")
        # A longer plan stays, since replies to the rest of it may exist.
        write_rows(self.run.plan, questions + earlier[len(questions) :])
        self.size = len(questions)

    def generate(self) -> None:
        layers, done = self._settings.layers, self._store.replies()
        waiting = [question for question in self._questions().values() if question.id not in done]
        if not waiting:
            return
        decoder = Decoder(self.checkpoint, self.device, self.dtype)
        replies = self._replayed(decoder, waiting) if self.benchmark else generation.generate(decoder, layers, waiting)
        finished = tracked(replies, "Generating", len(waiting))
        while shard := list(islice(finished, SHARD)):
            self._store.add(shard)

    def label(self) -> None:
        write_rows(self.run.labels, label(self._questions(), self._replies(), self._read_works()))

    def probes(self) -> None:
        build_pack(self.run, self._settings, self._questions(), self._replies(), self.pack)
        console.print(f"Wrote the pack and its report.md to {self.pack}")

    @cached_property
    def _settings(self) -> Settings:
        """Fixed by the run's first stage, since the stored states depend on them."""
        if not self.run.settings.exists():
            depth = self.checkpoint.config.num_hidden_layers
            layers = sorted({*(self.layers or map(round, np.linspace(depth // 12, depth - 1, DEFAULT_LAYERS)))})
            if not 0 <= layers[0] <= layers[-1] < depth:
                raise UserError(f"This model's layers are numbered from 0 to {depth - 1}.")
            settings = Settings(model=self.checkpoint.name, fingerprint=self.checkpoint.fingerprint, layers=layers)
            write_rows(self.run.settings, [settings])
        [settings] = read_rows(self.run.settings, Settings)
        if settings.format > FORMAT or settings.fingerprint != self.checkpoint.fingerprint:
            raise UserError(
                f"{self.run.directory} holds a run of other weights or a later citeprobe. Choose another --run."
            )
        if self.layers and sorted({*self.layers}) != settings.layers:
            raise UserError(f"{self.run.directory} holds the states of other layers. Choose another --run.")
        return settings

    @property
    def _store(self) -> ReplyStore:
        return ReplyStore(self.run.replies)

    def _questions(self) -> dict[int, Question]:
        return {question.id: question for question in read_rows(self.run.plan, Question)[: self.size]}

    def _replies(self) -> dict[int, Reply]:
        questions = self._questions()
        replies = {number: reply for number, reply in self._store.replies().items() if number in questions}
        if not replies:
            raise UserError(f"{self.run.directory} holds no replies yet. Run the generate stage first.")
        return replies

    def _read_works(self) -> Iterator[Record]:
        for path in tracked(self.works, "Reading works", len(self.works)):
            yield from read_records(path)

    def _replayed(self, decoder: Decoder, questions: Iterable[Question]) -> Iterator[tuple[Reply, torch.Tensor]]:
        assert self.benchmark
        rows = {row.id: row for row in read_benchmark(self.benchmark)[1]}
        for question in questions:
            reply = rows[question.id].reply(self.checkpoint, question.prompt.opening)
            yield reply, generation.replay(decoder, self._settings.layers, question, reply)
