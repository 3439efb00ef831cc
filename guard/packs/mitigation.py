"""What a request's modes change inside the model, and what that does to the risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import BaseModel

from guard.engine.messages import Mitigation, Steering, Suppression
from guard.errors import UserError
from guard.packs.risk import Calibration, FieldRisk
from guard.references import Field

if TYPE_CHECKING:
    # Reading a pack needs numpy, which a server in front of an upstream may not have.
    from guard.packs.pack import Book, Defaults, Pack, Recalibration


class Gain(BaseModel, frozen=True):
    """What a setting changed on test data, in percentage points, with the ends of the 95% interval."""

    measure: str
    # This is the per cent without the setting.
    before: float
    points: float
    low: float
    high: float
    examples: int


class Effect(BaseModel, frozen=True):
    """What a client is told of a mitigation that it asked for."""

    applied: bool
    gain: Gain | None
    summary: str

    @classmethod
    def of(cls, is_applied: bool, gain: Gain | None) -> "Effect":
        if not is_applied:
            return cls(applied=False, gain=None, summary="This setting leaves the model as it is.")
        if not gain:
            return cls(applied=True, gain=None, summary="The pack has measured no gain for this setting.")
        verdict = "a gain" if gain.low > 0 else "a loss" if gain.high < 0 else "no clear gain"
        figures = f"{gain.points:+.1f} points [{gain.low:+.1f}, {gain.high:+.1f}] on {gain.examples} examples"
        return cls(applied=True, gain=gain, summary=f"The pack measured {verdict} in {gain.measure}: {figures}.")


@dataclass(frozen=True)
class Tuning:
    """A request's changes to the pack's settings. `fields` and `beta` are for `suppress`, and the rest for `steer`."""

    fields: Sequence[Field] | None = None
    beta: float | None = None
    alpha: float | None = None
    dynamic: bool = True


UNTUNED = Tuning()


@dataclass(frozen=True)
class Mitigated:
    mitigation: Mitigation
    probes: Mapping[Field, FieldRisk] | None
    # These are keyed by the mode.
    effects: Mapping[str, Effect]


def mitigated(
    pack: "Pack | None", modes: Sequence[str], tuning: Tuning = UNTUNED, has_sources: bool = False
) -> Mitigated:
    if pack is None:
        return Mitigated(Mitigation(), None, {})
    book = _book(pack, has_sources)
    suppression = _suppression(pack, tuning) if "suppress" in modes else None
    steering = _steering(pack, book, tuning) if "steer" in modes else None
    # The pack has measurements for its own settings, and for no others.
    suppress = pack.manifest.suppress if suppression and suppression == _suppression(pack, UNTUNED) else None
    steer = pack.manifest.steer.get(book) if steering and steering == _steering(pack, book, UNTUNED) else None
    effects = {"suppress": _effect(suppression, suppress, steering), "steer": _effect(steering, steer, suppression)}
    probes = pack.manifest.probes
    if suppression and steering:
        probes = _adjusted(probes, steer.with_suppress if suppress and steer else None)
    elif suppression or steering:
        defaults = suppress if suppression else steer
        probes = _adjusted(probes, defaults.recalibration if defaults else None)
    return Mitigated(
        Mitigation(suppression, steering), probes, {mode: effects[mode] for mode in modes if mode in effects}
    )


def _book(pack: "Pack", has_sources: bool) -> "Book":
    return "open" if has_sources and "open" in pack.vectors else "closed"


def _effect(edit: object, defaults: "Defaults | None", other_edit: object) -> Effect:
    """Each mitigation was measured alone."""
    return Effect.of(bool(edit), defaults.gain if defaults and not other_edit else None)


def _suppression(pack: "Pack", tuning: Tuning) -> Suppression | None:
    if not (defaults := pack.manifest.suppress):
        return None
    fields = defaults.fields if tuning.fields is None else tuning.fields
    if missing := [field for field in fields if field not in pack.neurons]:
        raise UserError(f"This model has no neurons for {missing[0]}. Choose from: {', '.join(pack.neurons)}.")
    beta = defaults.beta if tuning.beta is None else tuning.beta
    return pack.suppression(fields, beta) if fields and beta != 1 else None


def _steering(pack: "Pack", book: "Book", tuning: Tuning) -> Steering | None:
    if not (defaults := pack.manifest.steer.get(book)):
        return None
    alpha = defaults.alpha if tuning.alpha is None else tuning.alpha
    return Steering(pack.vectors[book], alpha, tuning.dynamic) if alpha else None


def _adjusted(probes: Mapping[Field, FieldRisk], measured: "Recalibration | None") -> dict[Field, FieldRisk]:
    if measured is None:
        return {field: probe.with_both(calibrated=False) for field, probe in probes.items()}

    def adjusted(calibration: Calibration) -> Calibration:
        weights = {name: measured.slope * weight for name, weight in calibration.weights.items()}
        bias = measured.slope * calibration.bias + measured.shift
        return calibration.model_copy(update={"weights": weights, "bias": bias})

    return {
        field: FieldRisk(copied=adjusted(probe.copied), recalled=adjusted(probe.recalled))
        for field, probe in probes.items()
    }
