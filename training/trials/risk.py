"""Whether the risk still holds under a mitigation, which could quieten the probes and leave the field wrong."""

import numpy as np
from pydantic import BaseModel
from scipy.special import logit

from guard.toolkit.packs import Recalibration
from training.probes.dataset import FEWEST, Floats, Mask
from training.probes.metrics import auc
from training.trials.proxy import Trial
from training.trials.questions import Quiz, statuses


class RiskCheck(BaseModel):
    values: int
    # These are without the mitigation, and with it.
    auc: tuple[float, float]
    recalibration: Recalibration


def check_risk(quiz: Quiz, plain: Trial, mitigated: Trial) -> RiskCheck | None:
    """The recalibration gives right values, and wrong ones, the mean log-odds that they have without the mitigation."""
    scored = [_scored(quiz, trial) for trial in (plain, mitigated)]
    if min(count for wrong, _ in scored for count in (wrong.sum(), (~wrong).sum())) < FEWEST:
        return None
    (right_before, wrong_before), (right_after, wrong_after) = (
        (odds[~wrong].mean(), odds[wrong].mean()) for wrong, odds in scored
    )
    if wrong_after <= right_after or wrong_before <= right_before:
        return None
    slope = (wrong_before - right_before) / (wrong_after - right_after)
    return RiskCheck(
        values=len(scored[1][0]),
        auc=(round(auc(*scored[0]), 4), round(auc(*scored[1]), 4)),
        recalibration=Recalibration(slope=round(slope, 3), shift=round(right_before - slope * right_after, 3)),
    )


def _scored(quiz: Quiz, trial: Trial) -> tuple[Mask, Floats]:
    rows = [
        (status == "wrong", answer.risks[field])
        for question, answer in zip(quiz.questions, trial.answers, strict=True)
        for field, status in statuses(question, answer.values).items()
        if status != "unknown" and field in answer.risks
    ]
    return np.array([wrong for wrong, _ in rows], bool), logit(np.clip([risk for _, risk in rows], 1e-4, 1 - 1e-4))
