"""What goes into the engine and what comes out. An install without the engine's libraries imports this too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from guard.engine.grammar import Grammar

THINK, END_THINK = "<think>", "</think>"
FinishReason = Literal["stop", "length"]
Component = Literal["attention", "mlp", "heads", "residual"]
# A neuron is a layer and an index in it. In a mixture it is a layer, an expert and an index.
Neuron = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Sampling:
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    repetition_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int | None = None


@dataclass(frozen=True, slots=True)
class Suppression:
    """Multiplies these neurons by `beta`."""

    neurons: frozenset[Neuron]
    beta: float


@dataclass(frozen=True, eq=False)
class Vectors:
    """One component's vectors and detectors, by layer and site. A layer has one site, or one for each head."""

    component: Component
    # These two are shaped `[layers, sites, width]`.
    directions: NDArray[np.float32]
    weights: NDArray[np.float32]
    # The rest are shaped `[layers, sites]`. A detector expects a hallucination when its output is positive.
    biases: NDArray[np.float32]
    # Dynamic steering uses the `trusted` sites, whose detectors were accurate enough. Static steering uses the `best`.
    trusted: NDArray[np.bool_]
    best: NDArray[np.bool_]

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: array for name, array in vars(self).items() if name != "component"}


@dataclass(frozen=True, slots=True)
class Steering:
    """Adds `alpha` times the vectors while decoding: where a trusted detector fires, or always at the best sites."""

    vectors: Vectors
    alpha: float
    dynamic: bool = True

    @property
    def sites(self) -> NDArray[np.bool_]:
        """Where it may steer, shaped `[layers, sites]`."""
        return self.vectors.trusted if self.dynamic else self.vectors.best


@dataclass(frozen=True, slots=True)
class Mitigation:
    """All that changes a request's states, besides its tokens. Requests share a prefix only when theirs are equal."""

    suppression: Suppression | None = None
    steering: Steering | None = None


@dataclass(frozen=True, slots=True)
class Request:
    prompt: list[int]
    max_tokens: int
    sampling: Sampling = field(default_factory=Sampling)
    stop: tuple[str, ...] = ()
    top_logprobs: int = 0
    tapped: bool = True
    grammar: Grammar | None = None
    mitigation: Mitigation = Mitigation()
    # Lengths of the prompt that end between messages. Two requests share a prefix only as far as a boundary that both
    # have, so that reuse confirms no part of a message. The ends of the prompt and of the reply are always boundaries.
    boundaries: Sequence[int] = ()
    # Its reply may be stopped and started again from any line, so the ends of the reply's lines are boundaries too.
    is_resumable: bool = False
    # A later choice of a prompt names the first choice's request, and reuses the prompt that it computed.
    first_choice: Request | None = None


@dataclass(frozen=True, slots=True)
class Token:
    """A generated token. Its log-probability is raw: before temperature, penalties and grammar."""

    id: int
    logprob: float
    # The characters of the reply that its bytes belong to. Tokens that share a character overlap.
    start: int
    end: int
    alternatives: tuple[tuple[int, float], ...] = ()
    # A vector was added in the step that chose it.
    steered: bool = False


@dataclass(slots=True)
class Update:
    """What one step did for one request.

    A token has a state only once it has been fed back in, so `reading`, the tap's output, is for the token of the
    update before. By the update with a `finish_reason`, every token has had its reading.
    """

    text: str = ""
    token: Token | None = None
    reading: NDArray[np.float32] | None = None
    finish_reason: FinishReason | None = None
    # How many of the prompt's tokens an earlier request had computed.
    reused: int = 0
