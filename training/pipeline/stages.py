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
from guard.toolkit.evidence import Record
from guard.toolkit.files import UserError
from guard.toolkit.packs import Pack
from guard.toolkit.references import Field
from training.benchmark import generation
from training.benchmark.capture import Captured, CaptureTap
from training.benchmark.labels import LabelledReference, label
from training.benchmark.plan import FIRST_CHAT, FIRST_SURVEY, Question, Split, chats, plan, pools, surveys
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.verification import Sources, verify
from training.benchmark.replies import RecordedReply
from training.benchmark.reply_store import ReplyStore
from training.benchmark.stored import read_benchmark, rebuild_questions
from training.benchmark.works import Works
from training.neurons.experiment import experiment
from training.neurons.selection import Selection, select_for
from training.pipeline.estimate import Needs, Pace, estimate
from training.pipeline.packing import add_neurons, add_suppression, amend
from training.pipeline.probe_stage import build_pack, field_datasets, usable
from training.pipeline.results import NeuronResults, current_pack, read_results
from training.pipeline.run import Run, RunSettings
from training.pipeline.steering_stages import SteeringStages
from training.probes.analysis.probing import Analysis, analyse, samples
from training.probes.analysis.tagged import tagged_spans
from training.probes.dataset import FieldDataset
from training.probes.spans import live_spans
from training.progress import console, tracked
from training.rows import read_rows, saved, write_rows
from training.steering.examples import Example
from training.trials.bench import Bench
from training.trials.passages import Passages
from training.trials.prose import Prose
from training.trials.proxy import Trials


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
        earlier, size = {question.id: question for question in planned}, self.settings.size
        if self.benchmark:
            questions = self._reuse(self.benchmark)
        elif self.run.reused.exists():
            questions = planned
        else:
            # A run that began offline keeps to the works that it had.
            if self.sources.services and not earlier:
                self.works.fetch(self.sources.services)
            questions = list(plan(self.works, size.questions))
        by_id = {question.id: question for question in (*questions, *surveys(size.surveys), *chats(size.chats))}
        if any(earlier.get(number, question) != question for number, question in by_id.items()):
            raise UserError(f"{self.run.directory} holds a run on other works. Delete it, or choose another --run.")
        # A longer plan stays, since replies to the rest of it may exist.
        write_rows(self.run.plan, (earlier | by_id).values())
        console.print(f"Planned {len(by_id):,} prompts.")

    def estimate(self) -> None:
        waiting, family = self._waiting(), self.checkpoint.family
        needs = Needs.of(family, self.settings, waiting, self.engine.weight_bytes(family))
        if needs.disk > (free := shutil.disk_usage(self.run.directory).free):
            raise UserError(
                f"This run needs about {needs.disk / 1e9:.0f} GB in {self.run.directory}, and {free / 1e9:.0f} GB is "
                "free. Choose another --run, or fewer --questions and --surveys."
            )
        with closing(self._batch(None)) as batch:
            pace = Pace.of(batch)
        console.print(estimate(pace, waiting, self.settings.size, len(self.qa), self.checkpoint.thinks), needs)

    def generate(self) -> None:
        if not (waiting := self._waiting()):
            return
        written = self._written([question for question in waiting if question.id not in self._reused])
        replayed = self._replayed([question for question in waiting if question.id in self._reused])
        self._store.extend(tracked(chain(written, replayed), "Generating", len(waiting)))

    def verify(self) -> None:
        asyncio.run(verify(self._questions(), self._replies(), self.works, self.sources, self.run.checks))

    def label(self) -> None:
        write_rows(self.run.labels, label(self._questions(), self._replies(), read_rows(self.run.checks, Check)))

    def probes(self) -> None:
        build_pack(self.run, self.settings, self._questions(), self._replies(), self.pack)
        console.print(f"Wrote the pack and its report.md to {self.pack}")

    def analysis(self) -> None:
        layers, replies = self.settings.layers, self._store.replies()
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
            amend(self.pack, "analysis", saved(self._fits / "analysis.json", Analysis, measure))
        else:
            console.print("No field has enough test values of both classes to compare layers on.")

    def neurons(self) -> None:
        fields, depth = self._samples(self._store.replies()), self.checkpoint.family.depth
        select = partial(select_for, store=self._store, scratch=self.run.directory / "features", depth=depth)
        chosen = {
            field: saved(self._fits / f"neurons-{field}.json", Selection, partial(select, dataset))
            for field, dataset in tracked(fields.items(), "Selecting neurons", len(fields))
        }
        add_neurons(self.pack, NeuronResults(depth=depth, fields=chosen))

    def suppress(self) -> None:
        neurons = read_results(self.pack).neurons
        if neurons and neurons.fields and (tried := experiment(self._bench, Pack.load(self.pack), neurons.fields)):
            add_suppression(self.pack, *tried)
        else:
            console.print("With no neurons, or too few values that the model half knows, `suppress` is not served.")

    def wack(self) -> None:
        self._steering.label()

    def vectors(self) -> None:
        self._steering.evaluate()

    def steer(self) -> None:
        self._steering.serve(self._bench)

    @cached_property
    def _steering(self) -> SteeringStages:
        # A missing pack is reported before the work, not after it.
        current_pack(self.pack)
        directory = self.run.directory / "steering"
        return SteeringStages(self._pools, self.qa, self.settings.size, self._prose, directory, self.pack)

    @cached_property
    def _bench(self) -> Bench:
        trials, questions = Trials(self._decoder, self.run.trials), list(self._questions().values())
        return Bench(trials, self._prose, questions, self._pools, self.settings.size)

    @cached_property
    def _pools(self) -> list[list[tuple[Record, Split]]]:
        return pools(self.works)

    @cached_property
    def _prose(self) -> Prose:
        return Prose(self._decoder, *self.passages)

    @cached_property
    def _decoder(self) -> Decoder:
        return self.engine.decoder(self.checkpoint)

    @property
    def _store(self) -> ReplyStore:
        return ReplyStore(self.run.replies)

    @property
    def _fits(self) -> Path:
        return self.run.fits((self.settings.size.sample, self.settings.absence_weight > 0, self.settings.replays))

    @cached_property
    def _reused(self) -> dict[int, RecordedReply]:
        replies = read_rows(self.run.reused, RecordedReply) if self.run.reused.exists() else []
        return {reply.id: reply for reply in replies}

    def _reuse(self, benchmark: Path) -> list[Question]:
        header, rows = read_benchmark(benchmark)
        if header.fingerprint != self.checkpoint.fingerprint:
            raise UserError(f"{benchmark} holds the replies of other weights ({header.model}).")
        questions = rebuild_questions(rows, self.works)
        # Chats and right values are what probes lack, so they come first where only some replies are read again.
        pairs = sorted(zip(rows, questions, strict=True), key=lambda pair: not pair[0].is_scarce)
        write_rows(self.run.reused, (row.reply(self.checkpoint, question.prompt.opening) for row, question in pairs))
        return questions

    def _questions(self) -> dict[int, Question]:
        size = self.settings.size
        ends = {"survey": FIRST_SURVEY + size.surveys, "chat": FIRST_CHAT + size.chats}
        planned = read_rows(self.run.plan, Question)
        return {question.id: question for question in planned if question.id < ends.get(question.kind, size.questions)}

    def _waiting(self) -> list[Question]:
        unread = list(self._reused)[self.settings.replays :] if self.settings.replays else []
        done = {*self._store.replies(), *unread}
        return [question for question in self._questions().values() if question.id not in done]

    def _replies(self) -> dict[int, RecordedReply]:
        """Some of a benchmark's may have no states."""
        questions, held = self._questions(), self._reused | self._store.replies()
        replies = {number: held[number] for number in sorted(held) if number in questions}
        if not replies:
            raise UserError(f"{self.run.directory} holds no replies yet. Run the generate stage first.")
        return replies

    def _samples(self, captured: Mapping[int, RecordedReply]) -> dict[Field, FieldDataset]:
        labels = usable(read_rows(self.run.labels, LabelledReference), captured, self.settings.absence_weight)
        return samples(field_datasets(labels, captured), self.settings.size.sample)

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

    def _replayed(self, questions: Sequence[Question]) -> Iterator[tuple[RecordedReply, Captured]]:
        if questions:
            replayer = generation.Replayer(self._decoder, self.settings.layers)
            for question in questions:
                yield self._reused[question.id], replayer.capture(question.prompt, self._reused[question.id])
