"""Whether the risk still holds under a mitigation, which could quieten the probes and leave the field wrong."""

import numpy as np
from pydantic import BaseModel
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from guard.toolkit.packs import Recalibration
from guard.toolkit.references import FIELDS, Field
from training.probes.metrics import ENOUGH, auc, calibration_error
from training.trials.outcomes import Scored

# The risk is recalibrated when a mitigation adds this much to its calibration error on validation data.
CALIBRATION_ALLOWANCE = 0.02


class RiskQuality(BaseModel):
    values: int
    calibration_error: float
    auc: dict[Field, float]


def recalibration(baseline: Scored, mitigated: Scored) -> Recalibration:
    excess, risks = quality(mitigated).calibration_error - quality(baseline).calibration_error, mitigated.risks
    if excess <= CALIBRATION_ALLOWANCE or len({wrong for _, wrong, _ in risks}) < 2:
        return Recalibration()
    odds = logit(np.clip([[risk] for _, _, risk in risks], 1e-6, 1 - 1e-6))
    regression = LogisticRegression().fit(odds, [wrong for _, wrong, _ in risks])
    return Recalibration(slope=regression.coef_[0, 0], shift=regression.intercept_[0])


def quality(scored: Scored) -> RiskQuality:
    rows = scored.risks
    fields, wrong = np.array([row[0] for row in rows]), np.array([row[1] for row in rows], dtype=bool)
    risks = np.array([row[2] for row in rows])
    enough = [field for field in FIELDS if min(sum(wrong[fields == field]), sum(~wrong[fields == field])) >= ENOUGH]
    return RiskQuality(
        values=len(rows),
        calibration_error=calibration_error(wrong, risks) if rows else 0,
        auc={field: auc(wrong[fields == field], risks[fields == field]) for field in enough},
    )
