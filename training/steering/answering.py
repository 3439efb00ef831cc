"""Short answers to many prompts. A prompt is computed once, and then answered under any number of steerings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from guard.toolkit.engine import Continuer, Decoder, HeldPrompt, Point, Steering
from training.steering.examples import Ask

PROMPTS_AT_ONCE, LONGEST_REPLY = 32, 20


@dataclass(frozen=True)
class Opened:
    """An ask whose prompt has been computed, with the tokens of its answer and of any rival."""

    # The ask's place among those that were opened together.
    index: int
    ask: Ask
    prompt: HeldPrompt
    answer: list[int]
    rival: list[int]

    def rank(self, logits: Tensor) -> float:
        """The answer's mean rank from 0, in the logits of `follow`.

        With a rival, it is the answer's rank less the rival's, at the first token where they differ.
        """
        if not self.rival:
            return float((logits > logits[range(len(logits)), self.answer, None]).sum() / len(logits))
        for scores, ours, theirs in zip(logits, self.answer, self.rival, strict=False):
            if ours != theirs:
                return float((scores > scores[ours]).sum() - (scores > scores[theirs]).sum())
        return 0


class Answerer:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self._checkpoint, self._continuer = decoder, decoder.checkpoint, Continuer(decoder)

    def open(self, asks: Sequence[Ask]) -> Iterator[list[Opened]]:
        """Computes the prompts a batch at a time. Those with the same lead go together, so the order changes."""
        order = sorted(range(len(asks)), key=lambda index: asks[index].lead)
        for first in range(0, len(order), PROMPTS_AT_ONCE):
            indices = order[first : first + PROMPTS_AT_ONCE]
            batch = [asks[index] for index in indices]
            prompts, answers, rivals = zip(*map(self._tokens, batch), strict=True)
            held = self._continuer.hold(prompts, list(map(self._lead, batch, prompts)), LONGEST_REPLY)
            yield list(map(Opened, indices, batch, held, answers, rivals))

    def follow(self, batch: Sequence[Opened], steering: Steering | None = None) -> list[Tensor]:
        """The logits ahead of each of the answer's tokens."""
        prompts = [opened.prompt for opened in batch]
        return self._continuer.logits(prompts, [opened.answer[:-1] for opened in batch], steering)

    def write(self, batch: Sequence[Opened], steering: Steering | None = None) -> list[list[int]]:
        """The greedy answer to each prompt."""
        written: list[list[int]] = [[] for _ in batch]
        for length in range(LONGEST_REPLY):
            # An answer that has ended is shorter than the others.
            rows = [row for row, tokens in enumerate(written) if len(tokens) == length]
            if not rows:
                break
            prompts, answers = [batch[row].prompt for row in rows], [written[row] for row in rows]
            logits = self._continuer.logits(prompts, answers, steering, start=length)
            for row, token in zip(rows, torch.cat(logits).argmax(dim=1).tolist(), strict=True):
                if not self._ends_answer(token, batch[row].ask):
                    written[row].append(token)
        return written

    def states(
        self, batch: Sequence[Opened], answers: Sequence[list[int]], points: Collection[Point]
    ) -> dict[Point, Tensor]:
        """The values at the token ahead of each answer and at its last, shaped `[2, prompts, width]`."""
        return self._continuer.states([opened.prompt for opened in batch], answers, points)

    def text(self, tokens: Sequence[int]) -> str:
        return b"".join(map(self._checkpoint.token_bytes, tokens)).decode(errors="replace")

    def _ends_answer(self, token: int, ask: Ask) -> bool:
        text = self.text([token])
        return token in self._checkpoint.end_tokens or "\n" in text or ask.end in text

    def _tokens(self, ask: Ask) -> tuple[list[int], list[int], list[int]]:
        """The tokens of the prompt, the answer and the rival."""
        tokens, cut = self._encode(ask, ask.answer)
        if not ask.rival:
            return tokens[:cut], tokens[cut:], []
        # A space starts a word's token, and is a token of its own ahead of a digit. The prompt ends before either.
        rival_tokens, rival_cut = self._encode(ask, ask.rival)
        cut = min(cut, rival_cut)
        return tokens[:cut], tokens[cut:], rival_tokens[cut:]

    def _encode(self, ask: Ask, answer: str) -> tuple[list[int], int]:
        """The prompt's tokens and the answer's, and how many are the prompt's alone."""
        prompt = ask.lead + ask.question
        tokens, spans = self._checkpoint.encode_with_spans(prompt + answer)
        return tokens, sum(end <= len(prompt) for _, end in spans)

    def _lead(self, ask: Ask, prompt: list[int]) -> list[int]:
        """The start of the prompt that is the lead, less its last token, which may merge with what follows it."""
        length = min(len(self._checkpoint.encode(ask.lead)), len(prompt) - 1)
        return prompt[: length - 1]
