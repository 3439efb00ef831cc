"""The stages of a training run. Each reads what the one before it left in the run's folder."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.opening import EngineSettings
from guard.engine.pack import Pack
from guard.errors import UserError
from guard.evidence.records import Record, read_records
from guard.references import Field
from training import generation
from training.analysis.probing import Analysis, analyse, samples
from training.analysis.tagged import tagged_spans
from training.benchmark import Row, read_benchmark, rebuild_questions
from training.capture import Captured, CaptureTap
from training.dataset import FieldData
from training.labels import LabelledReference, label
from training.neurons.experiment import experiment
from training.neurons.selection import Selection, select_for
from training.packing import add_neurons, amend, build_pack, trainable_fields
from training.plan import FIRST_SURVEY, Question, plan, surveys
from training.prose import Prose
from training.recall.checks import Check
from training.recall.verification import Sources, verify
from training.replies import Reply, ReplyStore
from training.results import NeuronResults
from training.run import FORMAT, Run, Settings, console, read_rows, saved, tracked, write_rows
from training.search import live_spans
from training.steering.stages import SteeringStages
from training.trials.direct import Trials

DEFAULT_SIZE, DEFAULT_SURVEYS = 6_000, 200
DEFAULT_LAYERS = 10


@dataclass
class Stages:
    checkpoint: Checkpoint
    run: Run
    works: Sequence[Path]
    # None is as many questions as are planned already, or the default.
    size: int | None
    surveys: int | None
    layers: Sequence[int] | None
    engine: EngineSettings
    pack: Path
    benchmark: Path | None
    sources: Sources
    # Plain text, for perplexity.
    wikitext: Path | None
    # The most right, and the most wrong, values of a field that the analysis and the neurons take from a split.
    sample: int
    trial_prompts: int
    qa: Sequence[Path]
    items: int
    qa_items: int

    def plan(self) -> None:
        earlier = {own.id: own for own in read_rows(self.run.plan, Question)} if self.run.replies.exists() else {}
        if self.benchmark:
            header, rows = read_benchmark(self.benchmark)
            if header.fingerprint != self.checkpoint.fingerprint:
                raise UserError(f"{self.benchmark} holds the replies of other weights ({header.model}).")
            questions = rebuild_questions(rows, self._read_works())
        else:
            size = self.size or sum(own.kind != "survey" for own in earlier.values()) or DEFAULT_SIZE
            questions = list(plan(self._read_works(), size))
        known = sum(own.kind == "survey" for own in questions) or sum(own.kind == "survey" for own in earlier.values())
        self.size = sum(own.kind != "survey" for own in questions)
        if self.surveys is None:
            self.surveys = known if earlier or self.benchmark else DEFAULT_SURVEYS
        questions += surveys(self.surveys)
        if any(earlier.get(own.id, own) != own for own in questions):
            raise UserError(f"{self.run.directory} holds a run on other works. Delete it, or choose another --run.")
        # A longer plan stays, since replies to the rest of it may exist.
        write_rows(self.run.plan, (earlier | {own.id: own for own in questions}).values())

    def generate(self) -> None:
        done = self._store.replies()
        waiting = [question for question in self._questions().values() if question.id not in done]
        if not waiting:
            return
        rows = {row.id: row for row in read_benchmark(self.benchmark)[1]} if self.benchmark else {}
        written = self._written([own for own in waiting if own.id not in rows])
        replayed = (self._replayed(own, rows[own.id]) for own in waiting if own.id in rows)
        self._store.extend(tracked(chain(written, replayed), "Generating", len(waiting)))

    def verify(self) -> None:
        replies = [reply for reply in self._replies().values() if reply.id >= FIRST_SURVEY]
        asyncio.run(verify(replies, self.sources, self.run.checks))

    def label(self) -> None:
        checks = read_rows(self.run.checks, Check)
        write_rows(self.run.labels, label(self._questions(), self._replies(), self._read_works(), checks))

    def probes(self) -> None:
        build_pack(self.run, self._settings, self._questions(), self._replies(), self.pack)
        console.print(f"Wrote the pack and its report.md to {self.pack}")

    def analysis(self) -> None:
        layers, replies = self._settings.layers, self._replies()
        fields = samples(self._fields(replies), self.sample)

        def measure() -> Analysis:
            tagged = tagged_spans(self._decoder, layers, fields, replies)
            return analyse(
                layers,
                fields,
                lambda index: live_spans(self._store, index, fields),
                lambda index: {field: [own[:, index].float().numpy() for own in tagged[field]] for field in fields},
            )

        if fields:
            amend(self.pack, "analysis", saved(self.run.fits / f"analysis-{self.sample}.json", Analysis, measure))

    def neurons(self) -> None:
        fields, scratch, chosen = (
            samples(self._fields(self._replies()), self.sample),
            self.run.directory / "features",
            {},
        )
        for field, data in tracked(fields.items(), "Selecting neurons", len(fields)):
            path = self.run.fits / f"neurons-{field}-{self.sample}.json"
            chosen[field] = saved(path, Selection, partial(select_for, data, self._store, scratch))
        add_neurons(self.pack, NeuronResults(depth=self.checkpoint.config.num_hidden_layers, fields=chosen))

    def suppress(self) -> None:
        if not (pack := Pack.load(self.pack)).neurons:
            console.print("The pack has no neurons, so it will not serve `suppress`.")
            return
        trials = Trials(self._decoder, pack, self._prose, self.run.trials)
        results = experiment(trials, list(self._questions().values()), self.trial_prompts, self._read_works)
        amend(self.pack, "suppress", results, results.served)

    def wack(self) -> None:
        self._steering.label()

    def vectors(self) -> None:
        self._steering.evaluate()

    def steer(self) -> None:
        trials = Trials(self._decoder, Pack.load(self.pack), self._prose, self.run.trials)
        self._steering.serve(trials, list(self._questions().values()), self.trial_prompts)

    @cached_property
    def _steering(self) -> SteeringStages:
        # A missing pack is reported before the work, not after it.
        Pack.load(self.pack)
        directory = self.run.directory / "steering"
        return SteeringStages(
            self._decoder, self._read_works, self.qa, self.items, self.qa_items, self._prose, directory, self.pack
        )

    @cached_property
    def _prose(self) -> Prose:
        return Prose.from_wikitext(self._decoder, self.wikitext)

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

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.checkpoint, self.engine.device, self.engine.dtype)

    @property
    def _store(self) -> ReplyStore:
        return ReplyStore(self.run.replies)

    def _questions(self) -> dict[int, Question]:
        def is_wanted(question: Question) -> bool:
            first, limit = (FIRST_SURVEY, self.surveys) if question.kind == "survey" else (0, self.size)
            return limit is None or question.id < first + limit

        return {question.id: question for question in read_rows(self.run.plan, Question) if is_wanted(question)}

    def _replies(self) -> dict[int, Reply]:
        questions = self._questions()
        replies = {number: reply for number, reply in self._store.replies().items() if number in questions}
        if not replies:
            raise UserError(f"{self.run.directory} holds no replies yet. Run the generate stage first.")
        return replies

    def _fields(self, replies: Mapping[int, Reply]) -> dict[Field, FieldData]:
        return trainable_fields(read_rows(self.run.labels, LabelledReference), replies)

    def _read_works(self) -> Iterator[Record]:
        for path in tracked(self.works, "Reading works", len(self.works)):
            yield from read_records(path)

    def _written(self, questions: Sequence[Question]) -> Iterator[tuple[Reply, Captured]]:
        if not questions:
            return
        tap = CaptureTap(self.checkpoint, self._settings.layers)
        if self.engine.engine == "vllm":
            batch = self.engine.start(self.checkpoint, tap, generation.BATCH_SIZE, generation.PREFIX_BYTES)
        else:
            batch = generation.own_batch(self._decoder, tap)
        with closing(batch):
            yield from generation.generate(batch, tap, questions)

    def _replayed(self, question: Question, row: Row) -> tuple[Reply, Captured]:
        reply = row.reply(self.checkpoint, question.prompt.opening)
        return reply, generation.replay(self._decoder, self._settings.layers, question, reply)
