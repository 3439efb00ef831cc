"""Choosing one request's next token. In NumPy, whose calls on one row cost a fraction of torch's."""

import random
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from guard.engine.grammar import Grammar
from guard.engine.messages import Sampling

Logits = NDArray[np.float32]
# Dividing logits by less than this can overflow, and chooses the likeliest token anyway.
GREEDY_BELOW = 1e-4


class Sampler:
    def __init__(self, settings: Sampling, prompt: list[int], grammar: Grammar | None = None) -> None:
        self._settings, self._grammar = settings, grammar.matcher() if grammar else None
        self._may_drop_grammar = bool(grammar and grammar.skips_forced)
        # Each request has its own generator, so that a seed gives the same reply whatever else is in the batch.
        self._random = random.Random(settings.seed)
        self._prompt = np.unique(prompt).astype(int)
        self._generated: Counter[int] = Counter()

    def choose(self, logits: Logits) -> int:
        logits = self._penalised(logits.copy())
        if self._grammar:
            allowed = np.frombuffer(self._grammar.compute_logit_bias(), np.uint8)[: len(logits)]
            if self._may_drop_grammar and self._grammar.is_error():
                # Past its limits it allows only the end of the reply. The entry is checked afterwards in any case.
                self._grammar = None
            else:
                logits[allowed == 0] = -np.inf
        token = int(logits.argmax()) if self._settings.temperature < GREEDY_BELOW else self._draw(logits)
        if self._grammar and not self._grammar.consume_token(token):
            raise RuntimeError(f"The grammar failed: {self._grammar.get_error().splitlines()[0]}")
        self._generated[token] += 1
        return token

    def forced(self) -> list[int]:
        """The next tokens that the grammar allows no others in place of. They count as chosen."""
        tokens = self._grammar.compute_ff_tokens() if self._grammar else []
        if self._grammar and tokens:
            self._grammar.consume_tokens(tokens)
            self._generated.update(tokens)
        return tokens

    def _penalised(self, logits: Logits) -> Logits:
        settings = self._settings
        if settings.repetition_penalty != 1:
            seen = np.concatenate([self._prompt, np.fromiter(self._generated, int)])
            logits[seen] *= np.where(logits[seen] > 0, 1 / settings.repetition_penalty, settings.repetition_penalty)
        if settings.logit_bias:
            logits[list(settings.logit_bias)] += list(settings.logit_bias.values())
        if settings.presence_penalty or settings.frequency_penalty:
            counts = np.fromiter(self._generated.values(), int)
            logits[np.fromiter(self._generated, int)] -= settings.presence_penalty + counts * settings.frequency_penalty
        return logits

    def _draw(self, logits: Logits) -> int:
        settings = self._settings
        weights = np.exp((logits - logits.max()) / settings.temperature)
        if 0 < settings.top_k < len(logits):
            tokens = likeliest(logits, settings.top_k)
            total = weights[tokens].sum()
        else:
            total = weights.sum()
            # Tokens this unlikely hold less than 1 - top_p between them, so the sort can leave them out.
            tokens = np.flatnonzero(weights > total * (1 - settings.top_p) / (2 * len(weights)))
        if settings.top_p < 1:
            tokens = tokens[np.argsort(-weights[tokens], kind="stable")]
            tokens = tokens[: np.searchsorted(weights[tokens].cumsum(), total * settings.top_p) + 1]
        cumulative = weights[tokens].cumsum(dtype=np.float64)
        return int(tokens[np.searchsorted(cumulative, cumulative[-1] * (1 - self._random.random()))])


def likeliest(logits: Logits, count: int) -> NDArray[np.intp]:
    """Ties, which are common in bfloat16, go to the lower id, as they do in greedy decoding."""
    tokens = np.flatnonzero(logits >= np.partition(logits, -count)[-count]) if count else np.arange(0)
    return tokens[np.argsort(-logits[tokens], kind="stable")[:count]]
