"""Asking the model the planned questions, through the engine that serves it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from guard.engine.attention import Segment
from guard.engine.batch import Batch
from guard.engine.decoder import Decoder
from guard.engine.messages import FinishReason, Request, Sampling, Token, Update
from guard.engine.taps import Hooks, StateTap
from training.plan import Question
from training.replies import Reply

BATCH_SIZE = 64


class Transcript:
    """Collects the updates to one question."""

    def __init__(self, question_id: int, opening: str) -> None:
        self._id, self._text, self._shift = question_id, opening, len(opening)
        self._tokens: list[Token] = []
        self._states: list[NDArray[np.float32]] = []
        self.finish_reason: FinishReason | None = None
        self.error: Exception | None = None

    def add(self, update: Update | Exception) -> None:
        if isinstance(update, Exception):
            self.error = update
            return
        self._text += update.text
        self.finish_reason = update.finish_reason
        if token := update.token:
            self._tokens.append(replace(token, start=token.start + self._shift, end=token.end + self._shift))
        if update.reading is not None:
            self._states.append(update.reading)

    def result(self, finish_reason: FinishReason, state_shape: tuple[int, int]) -> tuple[Reply, torch.Tensor]:
        reply = Reply(id=self._id, text=self._text, tokens=self._tokens, finish_reason=finish_reason)
        return reply, torch.from_numpy(np.array(self._states, dtype=np.float32).reshape(-1, *state_shape))


def generate(
    decoder: Decoder, layers: Sequence[int], questions: Sequence[Question]
) -> Iterator[tuple[Reply, torch.Tensor]]:
    """Each reply with its tokens' states, in the order that they finish."""
    batch = Batch(decoder, StateTap(layers), BATCH_SIZE)
    state_shape = (len(layers), decoder.checkpoint.config.hidden_size)
    waiting, running = list(reversed(questions)), set[Transcript]()
    while waiting or running:
        while waiting and len(running) < BATCH_SIZE:
            question = waiting.pop()
            prompt = question.prompt
            sampling = Sampling(temperature=prompt.temperature, top_p=0.9, seed=question.id)
            tokens = decoder.checkpoint.encode_chat(prompt.messages, prompt.opening)
            transcript = Transcript(question.id, prompt.opening)
            batch.add(Request(tokens, prompt.max_tokens, sampling), transcript.add)
            running.add(transcript)
        batch.step()
        for transcript in list(running):
            if transcript.error:
                raise transcript.error
            if transcript.finish_reason:
                running.remove(transcript)
                yield transcript.result(transcript.finish_reason, state_shape)


def replay(decoder: Decoder, layers: Sequence[int], question: Question, reply: Reply) -> torch.Tensor:
    """The states of a reply that was written earlier, from one forward pass."""
    prompt = decoder.checkpoint.encode_chat(question.prompt.messages, question.prompt.opening)
    segment = Segment(prompt + [token.id for token in reply.tokens], decoder.new_cache())
    tap = StateTap(layers)
    decoder.final_states([segment], hooks := Hooks(tap.points, slice(len(prompt), None)))
    return tap.read(hooks.states).cpu()
