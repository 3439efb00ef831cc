"""What a reply is made of, whichever backend writes it and whichever protocol sends it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from guard.engine.messages import Token
from guard.guarding.report import Guard


@dataclass(frozen=True, slots=True)
class Logprob:
    """A token's log-probability, for a client that asked to see it."""

    text: str
    encoded: bytes
    value: float
    alternatives: Sequence["Logprob"] = ()


class Splice(NamedTuple):
    """One of a series of changes to a text. Its offsets count in what the earlier ones left."""

    start: int
    end: int
    new_length: int


@dataclass(frozen=True, slots=True, kw_only=True)
class _Event:
    # Which of the replies to one request it belongs to. None is all of them.
    choice: int | None = 0
    logprob: Logprob | None = None
    # The upstream's message that it came in, so that unknown keys pass through. Guarding never reads this.
    # Where one message gives several events, one has the message and the others have an empty mapping.
    extras: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Start(_Event):
    """A choice begins. A backend may leave this out."""


@dataclass(frozen=True, slots=True)
class Text(_Event):
    """More of the answer. Once guarded, it is empty while its words are held back."""

    text: str
    # Where it starts in all that the model wrote, with thinking and tool calls. Tokens are placed the same way.
    offset: int = 0
    # How many of its first characters are thinking that stays in the answer. If any are, so was all earlier text.
    thinking_length: int = 0
    # Guarding adds the references that this text completes, and earlier ones whose verdicts have now come.
    guard: Guard | None = None
    # All the changes so far: first those of `ground`, and then those of `repair`. Either may be left out of an event.
    revisions: Sequence[Splice] = ()
    repairs: Sequence[Splice] = ()


@dataclass(frozen=True, slots=True)
class ScoredToken(_Event):
    """A token has scores only once it has been fed back into the model, so this event follows its text by a step."""

    token: Token
    # One for each field, or none for a model without probes.
    scores: Sequence[float]
    # Every token that starts before this offset has now been scored.
    scored_until: int


@dataclass(frozen=True, slots=True)
class Thinking(_Event):
    text: str


@dataclass(frozen=True, slots=True)
class ToolUse(_Event):
    """A call of a tool, or more of the arguments of the call with the same index."""

    index: int
    id: str | None
    name: str | None
    arguments: str
    # What a tool is given in place of JSON, such as a patch. It is read, and the extras carry it on unchanged.
    free_text: str = ""


@dataclass(frozen=True, slots=True)
class Source(_Event):
    """What the upstream's provider found or cited for this reply. It is read as a tool's message would be."""

    text: str


@dataclass(frozen=True, slots=True)
class End(_Event):
    reason: str
    # The model did not choose to stop, so the last field may be only half written.
    is_cut_short: bool = False
    # Guarding adds every choice's references, with their verdicts.
    guard: Guard | None = None


@dataclass(frozen=True, slots=True)
class Usage(_Event):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Other(_Event):
    """It has only extras or a log-probability to pass on."""


Event = Start | Text | ScoredToken | Thinking | ToolUse | Source | End | Usage | Other
