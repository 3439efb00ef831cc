"""Asking the model the planned questions, through the engine that serves it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from typing import TypeVar

import torch

from guard.toolkit.engine import (
    END_THINK,
    Batch,
    Checkpoint,
    Continuer,
    Decoder,
    Generation,
    Request,
    Sampling,
    Scheduler,
    Tap,
    Update,
)
from guard.toolkit.packs import FinishReason, Token, token_range
from guard.toolkit.references import find_references
from training.benchmark.capture import Captured, CaptureTap, Recorder
from training.benchmark.plan import Question
from training.benchmark.prompts import PATIENCE, QuestionPrompt
from training.benchmark.replies import RecordedReply

BATCH_SIZE = 64
# A reply is replayed in one pass, and read this many tokens at a time. A mixture's reading is 20 MB a token or more.
READ_ROWS = 16
# The prefix cache is large enough for the system prompts, which most questions share.
PREFIX_BYTES = 2**28
# A longer thought is closed for the model. Thoughts are not saved, so only so many are written ahead of their answers.
LONGEST_THOUGHT, THOUGHTS_AT_ONCE = 1024, 512


class Transcript:
    """Collects the updates to one question."""

    def __init__(self, question: Question, thought: str = "") -> None:
        self.question, self.text, self._thought = question, question.prompt.opening, thought
        self.tokens: list[Token] = []
        self.finish_reason: FinishReason | None = None
        self.error: Exception | None = None
        self._prompt, self._shift = question.prompt, len(self.text)
        self._sampling = Sampling(temperature=self._prompt.temperature, top_p=0.9, seed=question.id)

    @property
    def reply(self) -> RecordedReply:
        assert self.finish_reason
        return RecordedReply(
            id=self.question.id,
            text=self.text,
            tokens=self.tokens,
            finish_reason=self.finish_reason,
            thought=self._thought,
        )

    def request(self, checkpoint: Checkpoint) -> Request:
        prompt = self._prompt
        grammar = checkpoint.json_grammar(prompt.schema, one_line=True) if prompt.schema else None
        tokens = checkpoint.encode_chat(prompt.messages, prompt.opening, self._thought)
        limit = min(prompt.max_tokens, checkpoint.context_length - len(tokens))
        # No question is a secret from another, so they may share any start.
        return Request(tokens, limit, self._sampling, grammar=grammar, boundaries=range(len(tokens)))

    def deliver(self, update: Update | Exception) -> None:
        if isinstance(update, Exception):
            self.error = update
        elif not self.finish_reason:
            self.add(update)

    def add(self, update: Update) -> None:
        self.text += update.text
        self.finish_reason = update.finish_reason
        if token := update.token:
            self.tokens.append(replace(token, start=token.start + self._shift, end=token.end + self._shift))


class Thinking(Transcript):
    """What a model thinks before it answers. Nothing is captured there, since the server scores only the answer."""

    def request(self, checkpoint: Checkpoint) -> Request:
        tokens = checkpoint.encode(checkpoint.render_chat(self._prompt.messages, thinking=True))
        limit = min(LONGEST_THOUGHT, (checkpoint.context_length - len(tokens)) // 2)
        return Request(tokens, limit, self._sampling, (END_THINK,), tapped=False, boundaries=range(len(tokens)))

    @property
    def thought(self) -> str:
        return f"{self.text.rstrip()}\n{END_THINK}\n\n"


class Recording(Transcript):
    """The reply is ended once it has its references, or has gone on for long without one."""

    def __init__(self, question: Question, thought: str, tap: CaptureTap) -> None:
        super().__init__(question, thought)
        self.recorder = Recorder(tap, self.tokens)
        self.recorder.add(self.text, [])

    def add(self, update: Update) -> None:
        # The reading is for the token before, so the reply can end here with a state for every token.
        if update.token and self._has_enough:
            update = Update(reading=update.reading, finish_reason="length")
        super().add(update)
        self.recorder.add(update.text, [] if update.reading is None else [torch.from_numpy(update.reading)])

    @property
    def _has_enough(self) -> bool:
        found_at = self.recorder.found_at
        is_idle = len(self.tokens) - max(found_at, default=0) >= PATIENCE
        return not self._prompt.schema and (len(found_at) >= self._prompt.references or is_idle)


Kept = TypeVar("Kept", bound=Transcript)


def new_batch(decoder: Decoder, tap: Tap | None) -> Batch:
    return Batch(decoder, tap, BATCH_SIZE, PREFIX_BYTES)


def ask(batch: Scheduler, questions: Sequence[Question], start: Callable[[Question], Kept]) -> Iterator[Kept]:
    """Yields transcripts as they finish. A transcript ends its reply early by giving itself a finish reason."""
    waiting, running = list(reversed(questions)), dict[Kept, Generation]()
    while waiting or running:
        while waiting and len(running) < BATCH_SIZE and _limits(running.values()) < batch.room:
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
    ordered = sorted(questions, key=lambda question: -question.prompt.references)
    size = THOUGHTS_AT_ONCE if batch.checkpoint.thinks else max(len(ordered), 1)
    for first in range(0, len(ordered), size):
        yield from _answers(batch, tap, ordered[first : first + size])


def _answers(
    batch: Scheduler, tap: CaptureTap, questions: Sequence[Question]
) -> Iterator[tuple[RecordedReply, Captured]]:
    thinking = [question for question in questions if batch.checkpoint.thinks and question.prompt.allows_thinking]
    thoughts = {finished.question.id: finished.thought for finished in ask(batch, thinking, Thinking)}
    for recording in ask(batch, questions, lambda question: Recording(question, thoughts.get(question.id, ""), tap)):
        yield recording.reply, recording.recorder.finish()


class Replayer:
    """Captures replies that were written earlier, each in one forward pass as far as its last field."""

    def __init__(self, decoder: Decoder, layers: Sequence[int]) -> None:
        self._checkpoint, self._continuer = decoder.checkpoint, Continuer(decoder)
        self._tap = CaptureTap(decoder.checkpoint, layers)

    @torch.inference_mode()
    def capture(self, prompt: QuestionPrompt, reply: RecordedReply) -> Captured:
        fields = [written for reference in find_references(reply.text) for written in reference.fields.values()]
        tokens = reply.tokens[: max((token_range(reply.tokens, written).stop for written in fields), default=0)]
        recorder = Recorder(self._tap, reply.tokens)
        if tokens:
            asked = self._checkpoint.encode_chat(prompt.messages, prompt.opening, reply.thought)
            # What comes before the user's words is the same for many prompts, and is computed once.
            unasked = self._checkpoint.encode_chat([*prompt.messages[:-1], {"role": "user", "content": ""}])
            lead = [ours for ours, _ in takewhile(lambda pair: pair[0] == pair[1], zip(asked, unasked, strict=False))]
            states = self._continuer.read(asked + [token.id for token in tokens], lead, self._tap.points, len(asked))
            pieces = zip(*(values.split(READ_ROWS) for values in states.values()), strict=True)
            readings = (self._tap.read(dict(zip(states, piece, strict=True))).cpu() for piece in pieces)
            recorder.add(reply.text, chain.from_iterable(readings))
        return recorder.finish()
