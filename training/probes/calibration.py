"""Turning a value's features into a risk, and setting the thresholds by how many right values they would cost."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from guard.toolkit.packs import Calibration, FieldRisk
from guard.toolkit.references import Field
from training.probes.dataset import FEWEST, Floats, Mask
from training.probes.metrics import ENOUGH
from training.probes.values import Values

# These are the shares of right values that may be flagged, and of right references that `abstain` may leave out.
FALSE_ALARMS, RIGHT_LEFT_OUT = 0.03, 0.1
# Records confirm mostly famous works, of which a model is surer, so those shares alone set the thresholds too low.
# In model-labelled chats, a tenth of all right values lay above the first of these.
LOWEST_TO_FLAG, LOWEST_TO_ABSTAIN = 0.6, 0.5
Features = Sequence[Mapping[str, float]]


def calibrate(values: Values, features: Features, fields: Sequence[Field]) -> dict[Field, FieldRisk]:
    fitted = {
        field: FieldRisk(copied=_fit(values, features, field, True), recalled=_fit(values, features, field, False))
        for field in fields
    }
    risks, right = risks_of(values, features, fitted)[0], values.is_fitted & ~values.wrong
    # People read the risk in lists and chats, where the model chooses what it cites.
    chosen = right & ~values.copied & np.isin(values.task, ["recall", "chat"])
    references = (list(values.siblings[row].values()) for row in np.flatnonzero(chosen & (values.field == "title")))
    highest = np.array([risks[entries].max() for entries in references if not values.wrong[entries].any()])
    copied = {"threshold": _threshold(risks[right & values.copied], FALSE_ALARMS, LOWEST_TO_FLAG)}
    recalled = {"threshold": _threshold(risks[chosen], FALSE_ALARMS, LOWEST_TO_FLAG)}
    return {
        field: FieldRisk(
            copied=risk.copied.model_copy(update=copied), recalled=risk.recalled.model_copy(update=recalled)
        ).with_both(abstain_threshold=_threshold(highest, RIGHT_LEFT_OUT, LOWEST_TO_ABSTAIN))
        for field, risk in fitted.items()
    }


def risks_of(values: Values, features: Features, fitted: Mapping[Field, FieldRisk]) -> tuple[Floats, Mask]:
    """Each value's risk, and whether it is flagged. A field that was not fitted has no risk."""
    risks, flagged = np.zeros(len(features)), np.zeros(len(features), bool)
    for row, (field, copied) in enumerate(zip(values.field.tolist(), values.copied.tolist(), strict=True)):
        if field in fitted:
            calibration = fitted[field].calibration(copied)
            risks[row] = calibration.risk(features[row])
            flagged[row] = risks[row] > calibration.threshold
    return risks, flagged


def _fit(values: Values, features: Features, field: Field, copied: bool) -> Calibration:
    # A label that rests on absence alone may teach a probe, but says nothing of how often a value is wrong.
    of_field = values.is_fitted & ~values.weak & (values.field == field)
    regime = of_field & (values.copied == copied)
    has_both = values.smaller_class(regime) >= FEWEST
    # With too few of one class, the other regime lends its rows, and a term of its own for the difference.
    rows = np.flatnonzero(regime if has_both else of_field).tolist()
    names = sorted({name for row in rows for name in features[row]})
    matrix = np.array([[features[row].get(name, 0) for name in names] for row in rows])
    scaler = StandardScaler().fit(matrix)
    # The term is scaled up so that the L2 penalty hardly holds it back.
    inputs = np.column_stack([scaler.transform(matrix), 4 * (values.copied[rows] != copied)])
    # How often recall fails here follows from what was asked, so right and wrong values weigh the same.
    importance = values.balancing_weights([regime])[rows] if has_both and not copied else None
    regression = LogisticRegression(max_iter=1000).fit(inputs, values.wrong[rows], importance)
    weights = regression.coef_[0, :-1] / scaler.scale_
    return Calibration(
        weights=dict(zip(names, weights.round(5).tolist(), strict=True)),
        bias=round(float(regression.intercept_[0] - weights @ scaler.mean_), 5),
        threshold=LOWEST_TO_FLAG,
        calibrated=values.smaller_class(regime) >= ENOUGH,
    )


def _threshold(right_risks: Floats, allowed_share: float, lowest: float) -> float:
    level = float(np.quantile(right_risks, 1 - allowed_share)) if len(right_risks) >= ENOUGH else 0
    return round(min(max(level, lowest), 0.99), 2)
