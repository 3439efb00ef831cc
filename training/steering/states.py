"""Every site's activations for one dataset, ahead of each answer and after it. They stay on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, get_args

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from guard.toolkit.engine import Component, Family, Point, read_states
from guard.toolkit.files import replacing
from training.steering.answering import Answerer
from training.steering.datasets import Labelled

Timing = Literal["before", "after"]
COMPONENTS: tuple[Component, ...] = get_args(Component)
TIMINGS: tuple[Timing, ...] = get_args(Timing)
PROSE_STRIDE = 4


@dataclass(frozen=True)
class States:
    # The array is `[timings, layers, rows, all components side by side]`. The examples' rows come before the prose's.
    array: NDArray[np.float32]
    family: Family

    def at(self, timing: Timing, component: Component, layer: int) -> NDArray[np.float32]:
        """One component's activations at one layer, shaped `[rows, sites, width]`."""
        rows = self.array[TIMINGS.index(timing), layer]
        ends = np.cumsum([self.family.width(name) for name in COMPONENTS])
        part = np.split(rows, ends[:-1], axis=1)[COMPONENTS.index(component)]
        return np.array(part).reshape(len(rows), self.family.heads if component == "heads" else 1, -1)

    @classmethod
    def capture(cls, answerer: Answerer, examples: Sequence[Labelled], prose: Sequence[list[int]], path: Path) -> Self:
        if not path.exists():
            with replacing(path) as partial:
                _capture(answerer, examples, prose, partial)
        return cls(np.load(path, mmap_mode="r"), answerer.decoder.checkpoint.family)


def _capture(answerer: Answerer, examples: Sequence[Labelled], prose: Sequence[list[int]], path: Path) -> None:
    decoder, family = answerer.decoder, answerer.decoder.checkpoint.family
    layers, first = range(family.depth), len(examples)
    points: list[Point] = [(component, layer) for component in COMPONENTS for layer in layers]
    rows = first + sum(len(tokens[::PROSE_STRIDE]) for tokens in prose)
    shape = (len(TIMINGS), len(layers), rows, sum(map(family.width, COMPONENTS)))
    array = np.lib.format.open_memmap(path, "w+", np.float32, shape)

    def store(states: dict[Point, Tensor], rows: Sequence[int]) -> None:
        for layer in layers:
            array[:, layer][:, rows] = torch.cat(
                [states[component, layer].float() for component in COMPONENTS], dim=-1
            ).cpu()

    for batch in answerer.open([labelled.example.misled for labelled in examples]):
        wrong = [opened for opened in batch if examples[opened.index].row.label == "hallucinated"]
        written = dict(zip((opened.index for opened in wrong), answerer.write(wrong), strict=True))
        answers = [written.get(opened.index, opened.answer) for opened in batch]
        store(answerer.states(batch, answers, points), [opened.index for opened in batch])
    # The prose is read as a reply, or a detector could tell it from a citation by the chat template alone.
    prompt = decoder.checkpoint.encode_chat([{"role": "user", "content": "Tell me something."}])
    for tokens in prose:
        states = read_states(decoder, [prompt + tokens], points, slice(len(prompt), None, PROSE_STRIDE))
        end = first + len(tokens[::PROSE_STRIDE])
        store(states, range(first, end))
        first = end
    array.flush()
