"""What a request's modes change inside the model, and what that does to the risk."""

from collections.abc import Mapping, Sequence

from guard.engine.messages import Mitigation, Steering, Suppression
from guard.packs.pack import Pack, Recalibration
from guard.packs.risk import Calibration, FieldProbe
from guard.proxy.errors import ApiError
from guard.proxy.protocols.chat.schema import GuardOptions
from guard.references import Field


def mitigated(
    pack: Pack | None, modes: Sequence[str], options: GuardOptions
) -> tuple[Mitigation, Mapping[Field, FieldProbe] | None]:
    if pack is None:
        return Mitigation(), None
    mitigation = Mitigation(
        _suppression(pack, options) if "suppress" in modes else None,
        _steering(pack, options) if "steer" in modes else None,
    )
    if mitigation == Mitigation():
        return mitigation, pack.manifest.probes
    measured = _measured(pack).get(mitigation)
    return mitigation, {
        field: FieldProbe(
            layer=own.layer, copied=_adjusted(own.copied, measured), recalled=_adjusted(own.recalled, measured)
        )
        for field, own in pack.manifest.probes.items()
    }


def _suppression(pack: Pack, options: GuardOptions) -> Suppression | None:
    if not (defaults := pack.manifest.suppress):
        return None
    fields = defaults.fields if options.fields is None else options.fields
    if missing := [field for field in fields if field not in pack.neurons]:
        message = f"This model has no neurons for {missing[0]}. Choose from: {', '.join(pack.neurons)}."
        raise ApiError(message, "guard.fields")
    beta = defaults.beta if options.beta is None else options.beta
    return pack.suppression(fields, beta) if fields and beta != 1 else None


def _steering(pack: Pack, options: GuardOptions) -> Steering | None:
    if not (pack.vectors and pack.manifest.steer):
        return None
    alpha = pack.manifest.steer.alpha if options.alpha is None else options.alpha
    return Steering(pack.vectors, alpha, options.dynamic) if alpha else None


def _measured(pack: Pack) -> dict[Mitigation, Recalibration | None]:
    """The risk was measured at the pack's own settings, and at no others."""
    suppression, steering = _suppression(pack, GuardOptions()), _steering(pack, GuardOptions())
    steer = pack.manifest.steer
    return {
        Mitigation(suppression, steering): steer.with_suppress if steer else None,
        Mitigation(None, steering): steer,
        Mitigation(suppression): pack.manifest.suppress,
    }


def _adjusted(calibration: Calibration, measured: Recalibration | None) -> Calibration:
    if measured is None:
        return calibration.model_copy(update={"calibrated": False})
    weights = {name: measured.slope * weight for name, weight in calibration.weights.items()}
    return calibration.model_copy(
        update={"weights": weights, "bias": measured.slope * calibration.bias + measured.shift}
    )
