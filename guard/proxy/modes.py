"""Which modes a request asks for: by its body, else a header, else a suffix on the model's name."""

from collections.abc import Mapping

from guard.proxy.errors import ApiError
from guard.proxy.schema import ChatRequest

AVAILABLE = ("flag", "off")
UNAVAILABLE = {
    "suppress": "this version of citeprobe cannot suppress neurons",
    "steer": "this version of citeprobe cannot steer",
    "repair": "this version of citeprobe cannot repair references",
}


def model_variants(model: str) -> list[str]:
    return [model, f"{model}+off"]


def suffix_modes(requested: str, model: str) -> list[str]:
    """The modes in `MODEL+a+b`."""
    if requested != model and not requested.startswith(f"{model}+"):
        message = f"The model {requested!r} is not served here. This server has {model!r}."
        raise ApiError(message, "model", status=404, code="model_not_found")
    return requested.removeprefix(model).split("+")[1:]


def choose_modes(request: ChatRequest, headers: Mapping[str, str], model: str) -> list[str]:
    by_suffix = suffix_modes(request.model, model)
    if headers.get("x-guard-task", "").strip():
        return ["off"]
    by_header = [name for name in headers.get("x-guard-mode", "").split(",") if name.strip()]
    modes = list(
        dict.fromkeys(name.strip().lower() for name in request.guard.mode or by_header or by_suffix or ["flag"])
    )
    for mode in [*modes, *map(str.lower, by_suffix)]:
        if mode not in AVAILABLE:
            reason = UNAVAILABLE.get(mode, "there is no such mode")
            raise ApiError(f"Cannot use the mode {mode!r}: {reason}. Use one of: {', '.join(AVAILABLE)}.", "guard.mode")
    if "off" in modes and len(modes) > 1:
        raise ApiError("The mode 'off' cannot be combined with another.", "guard.mode")
    return modes
