"""The neurons' part of a report."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guard.toolkit.references import FIELDS, Field
from training.neurons.selection import HALVES, STABLE_ABOVE, Selection
from training.pipeline.results import NeuronResults
from training.report import citation_paper
from training.report.drawing import STYLES, picture, table


def sections(results: NeuronResults, directory: Path) -> list[str]:
    def row(field: Field, selection: Selection) -> list[object]:
        bands = np.bincount(3 * _layers(selection, results.depth) // results.depth, minlength=3)
        shares = " / ".join(f"{100 * count / max(len(selection.neurons), 1):.0f}" for count in bands)
        index, test = FIELDS.index(field), f"{selection.test_auc:.3f}" if selection.test_auc else ""
        counts = [
            selection.stable,
            len(selection.neurons),
            citation_paper.NEURONS[index],
            f"{selection.false_discoveries:.2f}",
            selection.permuted,
        ]
        return [
            field,
            selection.rows,
            f"{selection.strength:.3f}",
            test,
            *counts,
            shares,
            " / ".join(map(str, citation_paper.BANDS[index])),
        ]

    fits = ["Field", "Training values", "Strength", "Test AUC"]
    counts = ["Stable", "Positive", "The paper's", "False discoveries, at most", "Stable with shuffled labels"]
    candidates = max((selection.candidates for selection in results.fields.values()), default=0)
    return [
        "## Hallucination neurons\n",
        f"An elastic net on the CETT of {candidates:,} neurons, averaged over each value. A neuron is stable when more "
        f"than {STABLE_ABOVE:.0%} of {HALVES} half-samples take it. Those with positive weights rank first.\n",
        table(
            [*fits, *counts, "Early / middle / late layers, %", "The paper's"],
            (row(*selected) for selected in results.fields.items()),
        ),
        picture(directory, "Neurons by layer", max(len(results.fields), 1), lambda axes: _draw(axes, results)),
    ]


def _layers(selection: Selection, depth: int) -> NDArray[np.int64]:
    return np.array(selection.neurons, dtype=np.int64) * depth // selection.candidates


def _draw(axes: Any, results: NeuronResults) -> None:
    for panel, (field, selection) in zip(axes, results.fields.items(), strict=False):
        counts = np.bincount(_layers(selection, results.depth), minlength=results.depth)
        panel.bar(range(results.depth), counts, 1, color=STYLES[field]["color"])
        panel.set(title=field, xlabel="Layer")
    axes[0].set(ylabel="Neurons")
    axes[0].yaxis.get_major_locator().set_params(integer=True)
