"""Which modes a request asks for: by its body, else a header, else a suffix on the model's name, else the server's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from guard.proxy.errors import ApiError

MODES = ("flag", "suppress", "steer", "repair", "ground", "abstain", "off")


@dataclass(frozen=True)
class Offer:
    """What this server does for a request."""

    default_modes: Sequence[str] = ("flag",)
    # The modes and the options that can have no effect here, each with the reason.
    refusals: Mapping[str, str] = field(default_factory=dict)

    def model_variants(self, model: str) -> list[str]:
        listed = MODES[1:] if list(self.default_modes) == ["flag"] else MODES
        return [model, *(f"{model}+{mode}" for mode in listed if mode not in self.refusals)]

    def choose_modes(self, by_body: Sequence[str] | None, headers: Mapping[str, str], model: str) -> list[str]:
        by_header = [name for name in headers.get("x-guard-mode", "").split(",") if name.strip()]
        names = by_body or by_header or split_model(model)[1] or self.default_modes
        modes = list(dict.fromkeys(name.strip().lower() for name in names))
        if fault := self.fault_of(modes):
            raise ApiError(fault, "guard.mode")
        return modes

    def fault_of(self, modes: Sequence[str]) -> str | None:
        available = [mode for mode in MODES if mode not in self.refusals]
        for mode in modes:
            if mode not in available:
                reason = self.refusals[mode] if mode in MODES else "there is no such mode"
                return f"Cannot use the mode {mode!r}: {reason}. Use one of: {', '.join(available)}."
        return "The mode 'off' cannot be combined with another." if "off" in modes and len(modes) > 1 else None


def split_model(requested: str) -> tuple[str, list[str]]:
    """The model and the modes in `MODEL+a+b`. A plus can also be part of a model's own name."""
    parts = requested.split("+")
    cut = len(parts)
    while cut > 1 and parts[cut - 1].lower() in MODES:
        cut -= 1
    return "+".join(parts[:cut]), parts[cut:]
