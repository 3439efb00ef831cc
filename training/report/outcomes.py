"""The tables of trials, which both mitigations have."""

from collections.abc import Mapping

from guard.toolkit.references import FIELDS
from training.report.drawing import interval, table
from training.trials.outcomes import TrialOutcome
from training.trials.risk import RiskQuality

COLUMNS = (*FIELDS, "mean")
HEADER = ["References", *COLUMNS, "Valid JSON", "Perplexity"]


def cells(outcome: TrialOutcome, changes: bool) -> list[object]:
    def cell(name: str) -> str:
        return interval(outcome.change[name], "+.1f", 100) if changes else f"{100 * outcome.accuracy[name]:.1f}"

    return [
        outcome.references,
        *(cell(name) if name in outcome.accuracy else "" for name in COLUMNS),
        "" if outcome.valid_json is None else f"{outcome.valid_json:.0%}",
        f"{outcome.perplexity:.2f}",
    ]


def risk_table(by_mode: Mapping[str, RiskQuality]) -> str:
    return table(
        ["Mode", "Values", "Calibration error", *FIELDS],
        (
            [mode, quality.values, f"{quality.calibration_error:.3f}"]
            + [f"{quality.auc[field]:.3f}" if field in quality.auc else "too few" for field in FIELDS]
            for mode, quality in by_mode.items()
        ),
    )
