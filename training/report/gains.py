"""What both mitigations' parts of a report say of a test."""

from collections.abc import Sequence

from guard.toolkit.packs import Gain
from training.report.drawing import interval, table
from training.trials.risk import RiskCheck


def change(gain: Gain) -> str:
    return interval((gain.points, gain.low, gain.high), "+.1f")


def tested(gains: Sequence[Gain], risk: RiskCheck | None) -> list[str]:
    rows = ([gain.measure, gain.examples, f"{gain.before:.1f}", change(gain)] for gain in gains)
    checked = "Too few right or wrong values were written to check the risk under it, so that is marked uncalibrated.\n"
    if risk:
        checked = (
            f"On the {risk.values} values of the last replies, the risk's AUC was {risk.auc[1]:.3f} under it, and "
            f"{risk.auc[0]:.3f} without. Its log-odds are multiplied by {risk.recalibration.slope:g} and shifted by "
            f"{risk.recalibration.shift:g}, which gives right and wrong values the same means as without.\n"
        )
    return [
        "It was tested once, on the test split. Whole replies are greedy, and go through the proxy.\n",
        table(["Measure", "Examples", "Per cent without it", "Change in points"], rows),
        checked,
    ]
