"""What a request's modes change inside the model, and what that does to the risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from guard.engine.messages import Mitigation, Steering, Suppression
from guard.errors import UserError
from guard.packs.risk import Calibration, FieldProbe
from guard.references import Field

if TYPE_CHECKING:
    # Reading a pack needs numpy, which a server in front of an upstream may not have.
    from guard.packs.pack import Pack, Recalibration


@dataclass(frozen=True)
class Tuning:
    """A request's changes to the pack's settings. `fields` and `beta` are for `suppress`, and the rest for `steer`."""

    fields: Sequence[Field] | None = None
    beta: float | None = None
    alpha: float | None = None
    dynamic: bool = True


UNTUNED = Tuning()


def mitigated(
    pack: "Pack | None", modes: Sequence[str], tuning: Tuning = UNTUNED
) -> tuple[Mitigation, Mapping[Field, FieldProbe] | None]:
    if pack is None:
        return Mitigation(), None
    mitigation = Mitigation(
        _suppression(pack, tuning) if "suppress" in modes else None,
        _steering(pack, tuning) if "steer" in modes else None,
    )
    if mitigation == Mitigation():
        return mitigation, pack.manifest.probes
    measured = _measured(pack).get(mitigation)
    return mitigation, {
        field: FieldProbe(
            layer=probe.layer, copied=_adjusted(probe.copied, measured), recalled=_adjusted(probe.recalled, measured)
        )
        for field, probe in pack.manifest.probes.items()
    }


def _suppression(pack: "Pack", tuning: Tuning) -> Suppression | None:
    if not (defaults := pack.manifest.suppress):
        return None
    fields = defaults.fields if tuning.fields is None else tuning.fields
    if missing := [field for field in fields if field not in pack.neurons]:
        raise UserError(f"This model has no neurons for {missing[0]}. Choose from: {', '.join(pack.neurons)}.")
    beta = defaults.beta if tuning.beta is None else tuning.beta
    return pack.suppression(fields, beta) if fields and beta != 1 else None


def _steering(pack: "Pack", tuning: Tuning) -> Steering | None:
    if not (pack.vectors and pack.manifest.steer):
        return None
    alpha = pack.manifest.steer.alpha if tuning.alpha is None else tuning.alpha
    return Steering(pack.vectors, alpha, tuning.dynamic) if alpha else None


def _measured(pack: "Pack") -> dict[Mitigation, "Recalibration | None"]:
    """The risk was measured at the pack's own settings, and at no others."""
    suppression, steering = _suppression(pack, UNTUNED), _steering(pack, UNTUNED)
    steer = pack.manifest.steer
    return {
        Mitigation(suppression, steering): steer.with_suppress if steer else None,
        Mitigation(None, steering): steer,
        Mitigation(suppression): pack.manifest.suppress,
    }


def _adjusted(calibration: Calibration, measured: "Recalibration | None") -> Calibration:
    if measured is None:
        return calibration.model_copy(update={"calibrated": False})
    weights = {name: measured.slope * weight for name, weight in calibration.weights.items()}
    return calibration.model_copy(
        update={"weights": weights, "bias": measured.slope * calibration.bias + measured.shift}
    )
