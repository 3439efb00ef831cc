"""The causal experiment's part of a report."""

from pathlib import Path
from typing import Any

import numpy as np

from training.neurons.experiment import SIZES, Condition, Experiment
from training.report import citation_paper
from training.report.drawing import interval, picture, table
from training.report.gains import tested
from training.trials.items import LEAST_CHANCE, MOST_CHANCE

HEADER = ["Neurons", "β", "Values", "Best neurons", "Random neurons", "Difference"]


def sections(experiment: Experiment, directory: Path) -> list[str]:
    counts = ", ".join(f"{field} {count}" for field, count in experiment.items.items())
    return [
        "## Scaling the neurons\n",
        f"The model is given the start of a reference to a validation work, and has a chance of {LEAST_CHANCE:g} to "
        f"{MOST_CHANCE:g} of writing the next value rightly ({counts}). Figures are the change in that value's "
        "log-probability when neurons are multiplied by β, with paired 95% intervals over whole authors, uncorrected "
        "for their number. The fields take turns to give their best neurons. Each random neuron is from the same "
        f"layer as one of them, and has nearly the same mean CETT. {citation_paper.CAUSAL_CLAIM}\n",
        picture(directory, "Scaling the neurons", len(SIZES), lambda axes: _draw(axes, experiment), share=False),
        table(HEADER, map(_row, experiment.conditions)),
        "### What `suppress` serves\n",
        *_served(experiment),
    ]


def _served(experiment: Experiment) -> list[str]:
    if not experiment.test:
        return [
            "No setting with β under 1 both gained and kept perplexity within 2%, so by default it changes nothing. "
            f"A request's `beta` scales the best {experiment.neurons} neurons.\n"
        ]
    return [
        f"It multiplies the best {experiment.neurons} neurons by {experiment.served.beta:g}, which gained most of the "
        "settings with β under 1 that keep perplexity within 2%.\n",
        *tested(experiment.gains, experiment.risk),
        "The change in log-probability on those half-known test values:\n",
        table(HEADER, [_row(experiment.test)]),
    ]


def _row(condition: Condition) -> list[object]:
    changes = (interval(change, "+.3f") for change in (condition.best, condition.random, condition.difference))
    name = f"{condition.neurons} of the {condition.field}" if condition.field else condition.neurons
    return [name, f"{condition.beta:g}", condition.items, *changes]


def _draw(axes: Any, experiment: Experiment) -> None:
    for panel, size in zip(axes, sorted({tried.neurons for tried in experiment.conditions}), strict=False):
        conditions = [tried for tried in experiment.conditions if tried.neurons == size and not tried.field]
        for name, marker in (("best", "o"), ("random", "x")):
            value, low, high = np.array([getattr(condition, name) for condition in conditions]).T
            errors = np.maximum([value - low, high - value], 0)
            panel.errorbar([condition.beta for condition in conditions], value, errors, label=name, marker=marker)
        panel.axhline(0, color="0.8", zorder=0)
        panel.set(title=f"{size} neurons", xlabel="β")
    axes[0].set(ylabel="Change in the right value's log-probability")
    axes[0].legend(loc="lower left")
