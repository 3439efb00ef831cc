"""What a request's modes change inside the model, and what that does to the risk."""

from collections.abc import Mapping, Sequence

from guard.engine.messages import Mitigation
from guard.engine.pack import Pack, SuppressDefaults
from guard.proxy.errors import ApiError
from guard.proxy.schema import GuardOptions
from guard.references import Field
from guard.risk import Calibration, FieldProbe


def mitigated(
    pack: Pack | None, modes: Sequence[str], options: GuardOptions
) -> tuple[Mitigation, Mapping[Field, FieldProbe] | None]:
    if not (pack and pack.manifest.suppress and "suppress" in modes):
        return Mitigation(), pack.manifest.probes if pack else None
    defaults = pack.manifest.suppress
    fields = defaults.fields if options.fields is None else options.fields
    if missing := [field for field in fields if field not in pack.neurons]:
        message = f"This model has no neurons for {missing[0]}. Choose from: {', '.join(pack.neurons)}."
        raise ApiError(message, "guard.fields")
    suppression = pack.suppression(fields, defaults.beta if options.beta is None else options.beta)
    if suppression.beta == 1 or not fields:
        return Mitigation(), pack.manifest.probes
    # The risk was measured at the pack's own setting, and at no other.
    measured = defaults if suppression == pack.suppression(defaults.fields, defaults.beta) else None
    probes = {
        field: FieldProbe(
            layer=own.layer, copied=_adjusted(own.copied, measured), recalled=_adjusted(own.recalled, measured)
        )
        for field, own in pack.manifest.probes.items()
    }
    return Mitigation(suppression), probes


def _adjusted(calibration: Calibration, measured: SuppressDefaults | None) -> Calibration:
    if measured is None:
        return calibration.model_copy(update={"calibrated": False})
    weights = {name: measured.slope * weight for name, weight in calibration.weights.items()}
    return calibration.model_copy(
        update={"weights": weights, "bias": measured.slope * calibration.bias + measured.shift}
    )
