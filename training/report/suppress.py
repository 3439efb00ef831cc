"""The causal experiment's part of a report."""

from pathlib import Path
from typing import Any

import numpy as np

from guard.toolkit.references import FIELDS
from training.neurons.experiment import Condition, Experiment
from training.report import citation_paper
from training.report.drawing import STYLES, picture, table
from training.report.outcomes import HEADER, cells, risk_table


def sections(experiment: Experiment, directory: Path) -> list[str]:
    asked = ", ".join(f"{field} {experiment.asked[field]}" for field in FIELDS if field in experiment.asked)
    served = experiment.served
    recalibrated = "was recalibrated" if (served.slope, served.shift) != (1, 0) else "needed no recalibration"
    return [
        "## Scaling the neurons\n",
        f"Greedy replies to the same {experiment.prompts} validation prompts about known works, in all formats. "
        f"Figures are per cent right of the prompts that ask for the field ({asked}), so a missing value is not right. "
        "Values that a prompt's notes give are among them: a small model gets a DOI right only by copying it. "
        "Changes are in points, with paired 95% intervals over whole works, uncorrected for their number. "
        '"References" counts the replies in which one could be read. '
        "The last column is the paper's change in the field whose neurons are scaled.\n",
        table(
            ["Neurons", "β", *HEADER, "The paper"],
            [
                ["Baseline", 1, *cells(experiment.baseline, changes=False), ""],
                *map(_row, experiment.conditions + experiment.controls),
            ],
        ),
        *(_ablation(experiment, directory) if experiment.tests else ()),
        "### What `suppress` serves\n",
        f"The neurons of {', '.join(served.fields)} at β = {served.beta:g}: the most accurate setting above with β "
        "under 1, preferring those within 2% of the baseline's perplexity. It need not beat "
        f"the baseline. It was tested once, on {experiment.test_prompts} test prompts.\n",
        table(
            ["Mode", *HEADER], ([mode, *cells(outcome, mode != "flag")] for mode, outcome in experiment.test.items())
        ),
        f"By validation data, the risk {recalibrated} under it. On those test replies, with AUC for each field:\n",
        risk_table(experiment.risk),
    ]


def _ablation(experiment: Experiment, directory: Path) -> list[str]:
    sets, tests = len({condition.fields[0] for condition in experiment.conditions}), experiment.tests.items()
    return [
        "Each random control is as large as one field's set.\n",
        picture(directory, "Scaling each set", len(FIELDS), lambda axes: _draw(axes, experiment)),
        table(
            [f"Wilcoxon, one-sided, with {sets} fields' sets", "p", "The paper's"],
            ([claim, f"{p:.3f}", theirs] for (claim, p), theirs in zip(tests, citation_paper.WILCOXON_P, strict=True)),
        ),
    ]


def _row(condition: Condition) -> list[object]:
    if not condition.fields:
        name, theirs = "random", f"{np.mean(citation_paper.RANDOM) - np.mean(citation_paper.BASELINE):+.1f} (mean)"
    elif len(condition.fields) == 1:
        [field] = condition.fields
        change = citation_paper.TARGETED[field][condition.beta] - citation_paper.BASELINE[FIELDS.index(field)]
        name, theirs = field, f"{change:+.1f}"
    else:
        name, theirs = "all", ""
    return [f"{name} ({condition.neurons})", f"{condition.beta:g}", *cells(condition.outcome, changes=True), theirs]


def _draw(axes: Any, experiment: Experiment) -> None:
    for panel, field, baseline in zip(axes, FIELDS, citation_paper.BASELINE, strict=True):
        changes = {
            condition.beta: condition.outcome.change[field]
            for condition in experiment.conditions
            if condition.fields == [field] and field in condition.outcome.change
        }
        if changes:
            value, low, high = 100 * np.array(list(changes.values())).T
            errors = np.maximum([value - low, high - value], 0)
            panel.errorbar(list(changes), value, errors, linestyle="", label="This model", **STYLES[field])
        theirs = citation_paper.TARGETED[field]
        panel.plot(list(theirs), np.array(list(theirs.values())) - baseline, "x", color="0.4", label="The paper")
        panel.axhline(0, color="0.8", zorder=0)
        panel.set(title=field, xlabel="β")
    axes[0].set(ylabel="Change in the field's accuracy, points")
    axes[0].legend(loc="lower left")
