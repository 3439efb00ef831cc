"""Having an upstream go on from a prefix. Chat completions have no field for that, so the model is asked in words."""

from collections.abc import Mapping
from typing import Any

from guard.proxy.protocols.wire import Json

GO_ON = "Your answer was cut off. Go on from exactly where it stopped, and repeat none of it."


class Continuation:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        # Each choice's text while it could still be a repeat of the prefix, and None after that.
        self._openings: dict[int, str | None] = {}

    def asked_in(self, body: Mapping[str, Any]) -> Json:
        turns = [{"role": "assistant", "content": self._prefix}, {"role": "user", "content": GO_ON}]
        return {**body, "messages": [*body["messages"], *turns]}

    def without_repeat(self, chunk: Json) -> Json:
        """Some models start again from the beginning, whatever they are told."""
        return chunk | {"choices": list(map(self._without_repeat, chunk["choices"]))}

    def _without_repeat(self, part: Json) -> Json:
        opening, text = self._openings.get(part["index"], ""), part["delta"].get("content") or ""
        if opening is None or not isinstance(text, str):
            return part
        opening += text
        is_undecided = self._prefix.startswith(opening) and not part["finish_reason"]
        self._openings[part["index"]] = opening if is_undecided else None
        return part | {"delta": part["delta"] | {"content": "" if is_undecided else opening.removeprefix(self._prefix)}}
