"""What guarding needs from a model, whether it runs here or upstream."""

from collections import Counter
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from guard.guarding.events import Event
from guard.guarding.grounding.shelf import Shelf
from guard.guarding.report import RiskSource
from guard.packs.mitigation import Effect, Tuning
from guard.packs.risk import FieldRisk
from guard.references import Field

# True gives every reference's standing, and "flagged" only what is wrong or risky.
Notes = bool | Literal["flagged"]


@dataclass(frozen=True, kw_only=True)
class ReplyRequest:
    """What a client asked for, whichever protocol it spoke."""

    # The name as the client wrote it, with any suffix for a mode.
    model: str = ""
    # What the model is sent, as the body of a chat completion. Guarding never reads this.
    body: Mapping[str, Any] = field(default_factory=dict)
    # Each message's "role" and its text as "content", with the notes that the model is not shown.
    messages: Sequence[Mapping[str, str]] = ()
    # The model is shown more than those, such as a file, a picture or turns that an upstream has stored.
    has_unread_parts: bool = False
    modes: Sequence[str] = ("flag",)
    tuning: Tuning = field(default_factory=Tuning)
    threshold: float | None = None
    notes: Notes = True
    wants_json: bool = False
    schema: Mapping[str, Any] | None = None
    # The schema of each tool's arguments, by the tool's name.
    tool_schemas: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # The client's ids for tracing, which an upstream is sent.
    trace: Mapping[str, str] = field(default_factory=dict)
    # The start of the answer. The model goes on from it, and the reply's events hold only what follows it.
    prefix: str = ""
    # What may follow the prefix, in llguidance's Lark, for a backend that takes a grammar. A JSON schema overrides it.
    grammar: str | None = None
    choices: int = 1
    # `ground` adds its offer of real works to the last message. An aside is asked in place of all the messages.
    offer: str = ""
    aside: str = ""
    # The reply will be made of several, so no usage may pass through but their sum.
    is_rewritten: bool = False

    @property
    def is_guarded(self) -> bool:
        return "off" not in self.modes

    @property
    def is_repaired(self) -> bool:
        return "repair" in self.modes or "ground" in self.modes


@dataclass(frozen=True)
class ModelReply:
    """The model's own output. Closing its events cancels it."""

    events: AsyncGenerator[Event]
    # With a source of risk, every token has a `ScoredToken` among the events.
    risk_source: RiskSource = None
    probes: Mapping[Field, FieldRisk] | None = None
    # How many "prompt", "completion" and "cached" tokens it has cost so far. A cancelled reply has no usage event.
    spent: Counter[str] = field(default_factory=Counter)
    # The works that a grounded reply may cite.
    shelf: Shelf | None = None
    # What is known of each mitigation that was asked for, by its mode.
    effects: Mapping[str, Effect] = field(default_factory=dict)


class Backend(Protocol):
    @property
    def refusals(self) -> Mapping[str, str]:
        """The modes and the options that can have no effect on it, each with the reason."""

    @property
    def takes_grammar(self) -> bool:
        """Whether it goes on exactly from a prefix, under a grammar."""

    @property
    def load(self) -> int:
        """How many requests are running or waiting."""

    @property
    def tokens(self) -> Counter[str]:
        """How many "prompt" and "completion" tokens it has handled since it started."""

    @property
    def is_healthy(self) -> bool: ...

    async def models(self) -> list[dict[str, Any]]: ...

    async def start(self, request: ReplyRequest) -> ModelReply:
        """A refusal is raised here, before any event."""
