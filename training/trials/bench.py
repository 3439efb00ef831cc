"""All that a mitigation is tried on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from guard.toolkit.evidence import Record
from training.benchmark.plan import Question, Split
from training.pipeline.sizes import Size
from training.trials.items import Items
from training.trials.prose import Prose
from training.trials.proxy import Trials
from training.trials.questions import Quiz, conflicting_notes, from_memory, ordinary_notes

# A served setting is tested on this many times the prompts of a validation trial.
TEST_FACTOR = 2


@dataclass(frozen=True)
class Bench:
    trials: Trials
    prose: Prose
    questions: Sequence[Question]
    pools: Sequence[Sequence[tuple[Record, Split]]]
    size: Size

    @cached_property
    def validation_items(self) -> Items:
        return Items(self.trials.decoder, self._works("validation"), self.size.half_known)

    @cached_property
    def test_items(self) -> Items:
        return Items(self.trials.decoder, self._works("test"), self.size.half_known)

    @property
    def test_from_memory(self) -> Quiz:
        return from_memory(self.questions, "test", self._prompts("test"))

    def with_sources(self, split: Split) -> list[Quiz]:
        size = self._prompts(split)
        return [conflicting_notes(self._works(split), split, size), ordinary_notes(self.questions, split, size)]

    def _prompts(self, split: Split) -> int:
        return self.size.trial_prompts * (TEST_FACTOR if split == "test" else 1)

    def _works(self, split: Split) -> list[Record]:
        return [work for pool in self.pools for work, its_split in pool if its_split == split]
