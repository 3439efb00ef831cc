"""The stages of a training run. Each reads what the one before it left in the run's folder."""

import asyncio
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

from guard.toolkit.engine import Checkpoint, Decoder, EngineSettings, Scheduler, Tap
from guard.toolkit.files import UserError
from guard.toolkit.packs import Pack
from guard.toolkit.references import Field
from training.benchmark import generation
from training.benchmark.capture import Captured, CaptureTap
from training.benchmark.labels import LabelledReference, label
from training.benchmark.plan import FIRST_SURVEY, Question, plan, surveys
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.verification import Sources, verify
from training.benchmark.replies import RecordedReply
from training.benchmark.reply_store import ReplyStore
from training.benchmark.stored import BenchmarkRow, read_benchmark, rebuild_questions
from training.benchmark.works import Works
from training.neurons.experiment import experiment
from training.neurons.selection import Selection, select_for
from training.pipeline.estimate import Pace, disk_bytes, estimate
from training.pipeline.packing import add_neurons, amend
from training.pipeline.probe_stage import build_pack, trainable_fields
from training.pipeline.results import NeuronResults
from training.pipeline.run import Run, RunSettings
from training.pipeline.steering_stages import SteeringStages
from training.probes.analysis.probing import Analysis, analyse, samples
from training.probes.analysis.tagged import tagged_spans
from training.probes.by_layer import live_spans
from training.probes.dataset import FieldDataset
from training.progress import console, tracked
from training.rows import read_rows, saved, write_rows
from training.steering.examples import Example
from training.trials.direct import Trials
from training.trials.passages import Passages
from training.trials.prose import Prose


@dataclass
class Stages:
    checkpoint: Checkpoint
    run: Run
    works: Works
    settings: RunSettings
    engine: EngineSettings
    pack: Path
    benchmark: Path | None
    sources: Sources
    # The first passages measure perplexity. The second show the detectors what to leave alone.
    passages: tuple[Passages, Passages]
    qa: Mapping[str, list[list[Example]]]

    def plan(self) -> None:
        planned = read_rows(self.run.plan, Question) if self.run.replies.exists() else []
        earlier = {question.id: question for question in planned}
        if self.benchmark:
            header, rows = read_benchmark(self.benchmark)
            if header.fingerprint != self.checkpoint.fingerprint:
                raise UserError(f"{self.benchmark} holds the replies of other weights ({header.model}).")
            questions = rebuild_questions(rows, self.works)
        else:
            # A run that began offline keeps to the works that it had.
            if self.sources.services and not earlier:
                self.works.fetch(self.sources.services)
            questions = list(plan(self.works, self.settings.size.questions))
        questions += surveys(self.settings.size.surveys)
        if any(earlier.get(question.id, question) != question for question in questions):
            raise UserError(f"{self.run.directory} holds a run on other works. Delete it, or choose another --run.")
        # A longer plan stays, since replies to the rest of it may exist.
        write_rows(self.run.plan, (earlier | {question.id: question for question in questions}).values())
        console.print(f"Planned {len(questions):,} prompts.")

    def estimate(self) -> None:
        waiting = self._waiting()
        needed = disk_bytes(self.checkpoint.config, len(self.settings.layers), waiting)
        if needed > (free := shutil.disk_usage(self.run.directory).free):
            raise UserError(
                f"This run needs about {needed / 1e9:.0f} GB in {self.run.directory}, and {free / 1e9:.0f} GB is free. "
                "Choose another --run, or fewer --questions and --surveys."
            )
        with closing(self._batch(None)) as batch:
            console.print(estimate(Pace.of(batch), waiting, self.settings.size, len(self.qa), needed))

    def generate(self) -> None:
        if not (waiting := self._waiting()):
            return
        rows = {row.id: row for row in read_benchmark(self.benchmark)[1]} if self.benchmark else {}
        written = self._written([question for question in waiting if question.id not in rows])
        replayed = (self._replayed(question, rows[question.id]) for question in waiting if question.id in rows)
        self._store.extend(tracked(chain(written, replayed), "Generating", len(waiting)))

    def verify(self) -> None:
        replies = [reply for reply in self._replies().values() if reply.id >= FIRST_SURVEY]
        asyncio.run(verify(replies, self.works, self.sources, self.run.checks))

    def label(self) -> None:
        checks = read_rows(self.run.checks, Check)
        write_rows(self.run.labels, label(self._questions(), self._replies(), self.works, checks))

    def probes(self) -> None:
        build_pack(self.run, self.settings, self._questions(), self._replies(), self.pack)
        console.print(f"Wrote the pack and its report.md to {self.pack}")

    def analysis(self) -> None:
        layers, replies = self.settings.layers, self._replies()
        fields = self._samples(replies)

        def measure() -> Analysis:
            tagged = tagged_spans(self._decoder, layers, fields, replies)
            return analyse(
                layers,
                fields,
                lambda index: live_spans(self._store, index, fields),
                lambda index: {
                    field: [states[:, index].float().numpy() for states in tagged[field]] for field in fields
                },
            )

        if fields:
            amend(
                self.pack,
                "analysis",
                saved(self.run.fits / f"analysis-{self.settings.size.sample}.json", Analysis, measure),
            )
        else:
            console.print("No field has enough test values of both classes to compare layers on.")

    def neurons(self) -> None:
        fields, chosen = self._samples(self._replies()), {}
        for field, dataset in tracked(fields.items(), "Selecting neurons", len(fields)):
            path = self.run.fits / f"neurons-{field}-{self.settings.size.sample}.json"
            chosen[field] = saved(
                path, Selection, partial(select_for, dataset, self._store, self.run.directory / "features")
            )
        add_neurons(self.pack, NeuronResults(depth=self.checkpoint.config.num_hidden_layers, fields=chosen))

    def suppress(self) -> None:
        if not (pack := Pack.load(self.pack)).neurons:
            console.print("The pack has no neurons, so it will not serve `suppress`.")
            return
        trials = Trials(self._decoder, pack, self._prose, self.run.trials)
        results = experiment(
            trials,
            list(self._questions().values()),
            self.settings.size.trial_prompts,
            self.works,
            self.settings.size.is_full,
        )
        amend(self.pack, "suppress", results, results.served)

    def wack(self) -> None:
        self._steering.label()

    def vectors(self) -> None:
        self._steering.evaluate()

    def steer(self) -> None:
        trials = Trials(self._decoder, Pack.load(self.pack), self._prose, self.run.trials)
        self._steering.serve(trials, list(self._questions().values()))

    @cached_property
    def _steering(self) -> SteeringStages:
        # A missing pack is reported before the work, not after it.
        Pack.load(self.pack)
        return SteeringStages(
            self.works, self.qa, self.settings.size, self._prose, self.run.directory / "steering", self.pack
        )

    @cached_property
    def _prose(self) -> Prose:
        return Prose(self._decoder, *self.passages)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.checkpoint, self.engine.device, self.engine.dtype)

    @property
    def _store(self) -> ReplyStore:
        return ReplyStore(self.run.replies)

    def _questions(self) -> dict[int, Question]:
        def is_wanted(question: Question) -> bool:
            if question.kind == "survey":
                return question.id < FIRST_SURVEY + self.settings.size.surveys
            return question.id < self.settings.size.questions

        return {question.id: question for question in read_rows(self.run.plan, Question) if is_wanted(question)}

    def _waiting(self) -> list[Question]:
        done = self._store.replies()
        return [question for question in self._questions().values() if question.id not in done]

    def _replies(self) -> dict[int, RecordedReply]:
        questions = self._questions()
        replies = {number: reply for number, reply in self._store.replies().items() if number in questions}
        if not replies:
            raise UserError(f"{self.run.directory} holds no replies yet. Run the generate stage first.")
        return replies

    def _samples(self, replies: Mapping[int, RecordedReply]) -> dict[Field, FieldDataset]:
        return samples(
            trainable_fields(read_rows(self.run.labels, LabelledReference), replies), self.settings.size.sample
        )

    def _batch(self, tap: Tap | None) -> Scheduler:
        """The later stages need the decoder too, so it is loaded once."""
        if self.engine.engine == "vllm":
            return self.engine.start(self.checkpoint, tap, generation.BATCH_SIZE, generation.PREFIX_BYTES)
        return generation.new_batch(self._decoder, tap)

    def _written(self, questions: Sequence[Question]) -> Iterator[tuple[RecordedReply, Captured]]:
        if questions:
            tap = CaptureTap(self.checkpoint, self.settings.layers)
            with closing(self._batch(tap)) as batch:
                yield from generation.generate(batch, tap, questions)

    def _replayed(self, question: Question, row: BenchmarkRow) -> tuple[RecordedReply, Captured]:
        reply = row.reply(self.checkpoint, question.prompt.opening)
        return reply, generation.replay(self._decoder, self.settings.layers, question, reply)
