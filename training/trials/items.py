"""Values that the model gets right only sometimes. Their probability shows an effect that no count of replies would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import exp

import numpy as np

from guard.toolkit.engine import Continuer, Decoder, Mitigation
from guard.toolkit.evidence import Record
from guard.toolkit.packs import Gain
from guard.toolkit.references import Field
from training.benchmark.plan import leak_keys
from training.probes.dataset import Floats
from training.trials.gains import gain

REQUEST = [{"role": "user", "content": "Cite a well-known work, with its author and its year."}]
# The reply as far as each field, whose value the model then has to write.
OPENINGS: dict[Field, tuple[str, str]] = {
    "authors": ('"{title}" by', " {author}"),
    "year": ('"{title}" by {author} (', "{year}"),
    "title": ('{author} ({year}). "', "{title}"),
}
LEAST_CHANCE, MOST_CHANCE = 0.1, 0.9
# This many values are tried for each that is wanted, from the best-known works down.
TRIED_PER_ITEM = 8
AT_ONCE = 32
MEASURE = "the chance of writing a value that the model half knows"


@dataclass(frozen=True)
class Item:
    field: Field
    # Items of one group are about the same author.
    group: str
    prompt: list[int]
    answer: list[int]


@dataclass(frozen=True)
class Items:
    decoder: Decoder
    # The works of one split, the best known first.
    works: Sequence[Record]
    most: int

    @property
    def chosen(self) -> list[Item]:
        return [item for item, _ in self._screened]

    @property
    def plain(self) -> Floats:
        """Each chosen item's log-probability without any mitigation."""
        return np.array([logprob for _, logprob in self._screened])

    @property
    def groups(self) -> list[str]:
        return [item.group for item in self.chosen]

    def logprobs(self, items: Sequence[Item], mitigations: Sequence[Mitigation]) -> Floats:
        """The mitigations take turns, a batch of items each."""
        found: list[float] = []
        for turn, first in enumerate(range(0, len(items), AT_ONCE)):
            prompts, answers = zip(
                *((item.prompt, item.answer) for item in items[first : first + AT_ONCE]), strict=True
            )
            found += Continuer(self.decoder).answer_logprobs(
                self._lead, prompts, answers, mitigations[turn % len(mitigations)]
            )
        return np.array(found)

    def gain(self, mitigation: Mitigation) -> Gain:
        return gain(MEASURE, np.exp(self.plain), np.exp(self.logprobs(self.chosen, [mitigation])), self.groups)

    @cached_property
    def _screened(self) -> list[tuple[Item, float]]:
        kept, candidates = list[tuple[Item, float]](), islice(self._candidates(), TRIED_PER_ITEM * self.most)
        while len(kept) < self.most and (batch := list(islice(candidates, AT_ONCE))):
            scored = zip(batch, self.logprobs(batch, [Mitigation()]).tolist(), strict=True)
            kept += (pair for pair in scored if LEAST_CHANCE <= exp(pair[1]) <= MOST_CHANCE)
        return kept[: self.most]

    @cached_property
    def _lead(self) -> list[int]:
        """Its last token may merge with what follows it."""
        return self.decoder.checkpoint.encode_chat(REQUEST)[:-1]

    def _candidates(self) -> Iterator[Item]:
        checkpoint = self.decoder.checkpoint
        for work in self.works:
            values = {"title": work.title, "author": work.authors[0], "year": work.year}
            for field, (opening, answer) in OPENINGS.items():
                prompt = checkpoint.encode_chat(REQUEST, opening.format(**values))
                whole = checkpoint.encode_chat(REQUEST, (opening + answer).format(**values))
                if whole[: len(prompt)] == prompt:
                    yield Item(field, leak_keys(work.title, work.authors[:1])[-1], prompt, whole[len(prompt) :])
