"""Which modes a request asks for: by its body, else a header, else a suffix on the model's name."""

from collections.abc import Mapping, Sequence

from guard.proxy.errors import ApiError

MODES = ("flag", "suppress", "steer", "repair", "off")


def model_variants(model: str, refusals: Mapping[str, str]) -> list[str]:
    return [model, *(f"{model}+{mode}" for mode in MODES[1:] if mode not in refusals)]


def split_model(requested: str) -> tuple[str, list[str]]:
    """The model and the modes in `MODEL+a+b`. A plus can also be part of a model's own name."""
    parts = requested.split("+")
    cut = len(parts)
    while cut > 1 and parts[cut - 1].lower() in MODES:
        cut -= 1
    return "+".join(parts[:cut]), parts[cut:]


def choose_modes(
    by_body: Sequence[str] | None, headers: Mapping[str, str], model: str, refusals: Mapping[str, str]
) -> list[str]:
    if headers.get("x-guard-task", "").strip():
        return ["off"]
    by_header = [name for name in headers.get("x-guard-mode", "").split(",") if name.strip()]
    names = by_body or by_header or split_model(model)[1] or ["flag"]
    modes = list(dict.fromkeys(name.strip().lower() for name in names))
    available = [mode for mode in MODES if mode not in refusals]
    for mode in modes:
        if mode not in available:
            reason = refusals.get(mode, "there is no such mode")
            raise ApiError(f"Cannot use the mode {mode!r}: {reason}. Use one of: {', '.join(available)}.", "guard.mode")
    if "off" in modes and len(modes) > 1:
        raise ApiError("The mode 'off' cannot be combined with another.", "guard.mode")
    return modes
