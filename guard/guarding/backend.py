"""What the proxy needs from a model, whether it runs here or upstream."""

from collections import Counter
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from guard.guarding.scorer import Scorer
from guard.proxy.protocols.chat.chunks import Json
from guard.proxy.protocols.chat.schema import Envelope

RiskSource = Literal["probe", "logprob"] | None


@dataclass(frozen=True)
class Reply:
    """The model's own output, as OpenAI's chunks. Closing them cancels it."""

    chunks: AsyncGenerator[Json]
    # One a choice, each kept up to date as the chunks are made.
    scorers: Sequence[Scorer] = ()
    risk_source: RiskSource = None


class Backend(Protocol):
    @property
    def refusals(self) -> Mapping[str, str]:
        """The modes that it cannot perform, each with the reason."""

    @property
    def load(self) -> int:
        """Requests that are running or waiting."""

    @property
    def tokens(self) -> Counter[str]:
        """Of "prompt" and "completion", since it started."""

    @property
    def is_healthy(self) -> bool: ...

    async def models(self) -> list[Json]: ...

    async def start(self, envelope: Envelope, body: Json, modes: Sequence[str]) -> Reply:
        """`body` is the request as the model should see it. A refusal is raised here, before any chunk."""
