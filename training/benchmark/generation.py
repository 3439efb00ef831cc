"""Asking the model the planned questions, through the engine that serves it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import torch

from guard.toolkit.engine import (
    Batch,
    Checkpoint,
    Decoder,
    Generation,
    Request,
    Sampling,
    Scheduler,
    Tap,
    Update,
    read_states,
)
from guard.toolkit.packs import FinishReason, Token, token_range
from guard.toolkit.references import ReferenceParser
from training.benchmark.capture import Captured, CaptureTap, Recorder
from training.benchmark.plan import Question
from training.benchmark.replies import RecordedReply

BATCH_SIZE = 64
# The prefix cache is large enough for the system prompts, which most questions share.
PREFIX_BYTES = 2**28


class Transcript:
    """Collects the updates to one question."""

    def __init__(self, question: Question) -> None:
        self.question, self.text = question, question.prompt.opening
        self.tokens: list[Token] = []
        self.finish_reason: FinishReason | None = None
        self.error: Exception | None = None
        self._shift = len(self.text)

    @property
    def reply(self) -> RecordedReply:
        assert self.finish_reason
        return RecordedReply(id=self.question.id, text=self.text, tokens=self.tokens, finish_reason=self.finish_reason)

    def request(self, checkpoint: Checkpoint) -> Request:
        prompt = self.question.prompt
        sampling = Sampling(temperature=prompt.temperature, top_p=0.9, seed=self.question.id)
        grammar = checkpoint.json_grammar(prompt.schema, one_line=True) if prompt.schema else None
        tokens = checkpoint.encode_chat(prompt.messages, prompt.opening)
        limit = min(prompt.max_tokens, checkpoint.context_length - len(tokens))
        # No question is a secret from another, so they may share any start.
        return Request(tokens, limit, sampling, grammar=grammar, boundaries=range(len(tokens)))

    def deliver(self, update: Update | Exception) -> None:
        if isinstance(update, Exception):
            self.error = update
        else:
            self.add(update)

    def add(self, update: Update) -> None:
        self.text += update.text
        self.finish_reason = update.finish_reason
        if token := update.token:
            self.tokens.append(replace(token, start=token.start + self._shift, end=token.end + self._shift))


class Recording(Transcript):
    def __init__(self, question: Question, tap: CaptureTap) -> None:
        super().__init__(question)
        self.recorder = Recorder(tap, self.tokens)
        self.recorder.add(self.text, [])

    def add(self, update: Update) -> None:
        super().add(update)
        self.recorder.add(update.text, [] if update.reading is None else [torch.from_numpy(update.reading)])


Kept = TypeVar("Kept", bound=Transcript)


def new_batch(decoder: Decoder, tap: Tap | None) -> Batch:
    return Batch(decoder, tap, BATCH_SIZE, PREFIX_BYTES)


def ask(batch: Scheduler, questions: Sequence[Question], start: Callable[[Question], Kept]) -> Iterator[Kept]:
    """Yields transcripts as they finish. A transcript ends its reply early by giving itself a finish reason."""
    waiting, running = list(reversed(questions)), dict[Kept, Generation]()
    room = batch.room
    while waiting or running:
        while waiting and len(running) < BATCH_SIZE and _limits(running.values()) < room:
            transcript = start(waiting.pop())
            running[transcript] = batch.add(transcript.request(batch.checkpoint), transcript.deliver)
        batch.step()
        for transcript in list(running):
            if transcript.error:
                raise transcript.error
            if transcript.finish_reason:
                running.pop(transcript).cancel()
                yield transcript


def _limits(generations: Iterable[Generation]) -> int:
    return sum(len(generation.request.prompt) + generation.request.max_tokens for generation in generations)


def generate(
    batch: Scheduler, tap: CaptureTap, questions: Sequence[Question]
) -> Iterator[tuple[RecordedReply, Captured]]:
    """Yields each reply with what was captured. `tap` must be the one that the batch was made with."""
    # Long replies go first, so that the batch does not end on a few of them.
    ordered = sorted(questions, key=lambda question: -(question.count or 0))
    for recording in ask(batch, ordered, lambda question: Recording(question, tap)):
        yield recording.reply, recording.recorder.finish()


@torch.inference_mode()
def replay(decoder: Decoder, layers: Sequence[int], question: Question, reply: RecordedReply) -> Captured:
    """Captures a reply that was written earlier, in one forward pass as far as its last field."""
    tap, parser = CaptureTap(decoder.checkpoint, layers), ReferenceParser()
    fields = [written for reference in parser.read(reply.text) for written in reference.fields.values()]
    tokens = reply.tokens[: max((token_range(reply.tokens, written).stop for written in fields), default=0)]
    recorder = Recorder(tap, reply.tokens)
    if tokens:
        prompt = decoder.checkpoint.encode_chat(question.prompt.messages, question.prompt.opening)
        text = prompt + [token.id for token in tokens]
        states = read_states(decoder, [text], tap.points, slice(len(prompt), None))
        recorder.add(reply.text, tap.read(states).cpu().unbind())
    return recorder.finish()
