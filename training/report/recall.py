"""The recall benchmark's part of a report, and the table that compares models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from guard.toolkit.references import FIELDS
from training.benchmark.recall.accuracy import Accuracy, RecallResults
from training.report import citation_paper
from training.report.drawing import STYLES, picture, table

COLUMNS = (*FIELDS, "all")


def sections(results: RecallResults, directory: Path) -> list[str]:
    support = ", ".join(f"{results.support.get(name, 0):,} {name}" for name in ("supported", "partial", "unsupported"))
    tests = [results.style_tests.get(field) for field in FIELDS]
    by_topic = _table("Topic", results.by["topic"])
    return [
        "## Recall from memory\n",
        f"{results.overall.references:,} references on {len(results.by['topic'])} topics, decoded under a JSON schema: "
        f"{support}. For {results.weak:,} of the unsupported, no source was bound to hold the work, and they count as "
        f"wrong all the same. A web-search model was asked about {results.searched:,}. Figures are per cent right, "
        "with repeats counted, and without the values that a record could not judge.\n",
        comparison({"This model": results}),
        picture(directory, "Accuracy by field", 2, lambda axes: _draw(axes, results), share=False),
        _table("Style", results.by["style"]),
        table(
            ["Kruskal-Wallis across styles", *FIELDS],
            [
                ["H", *(f"{test[0]:.1f}" if test else "no variation" for test in tests)],
                ["p", *(f"{test[1]:.2g}" if test else "" for test in tests)],
                ["The paper's p", *citation_paper.STYLE_P],
            ],
        ),
        "The test takes references as independent, as the paper does. Those of one reply are not, so p is too small.\n",
        f"<details><summary>By position and topic</summary>\n\n{_table('Position', results.by['position'])}",
        f"{by_topic}\n</details>\n",
    ]


def comparison(models: Mapping[str, RecallResults]) -> str:
    rows = [[name, count, *_cells(accuracy)] for name in models for count, accuracy in models[name].by["count"].items()]
    rows += [["The paper", count, 400 * int(count), *figures] for count, figures in citation_paper.ACCURACY.items()]
    return table(["Model", "Asked for", "References", *COLUMNS], rows)


def _table(factor: str, levels: Mapping[str, Accuracy]) -> str:
    return table([factor, "References", *COLUMNS], ([name, *_cells(accuracy)] for name, accuracy in levels.items()))


def _cells(accuracy: Accuracy) -> list[object]:
    return [accuracy.references, *(f"{100 * accuracy.share(name):.1f}".replace("nan", "") for name in COLUMNS)]


def _draw(axes: Any, results: RecallResults) -> None:
    places = np.arange(len(COLUMNS))
    ours = [100 * results.overall.share(name) for name in COLUMNS]
    theirs = np.average(list(citation_paper.ACCURACY.values()), axis=0, weights=list(map(int, citation_paper.ACCURACY)))
    axes[0].bar_label(axes[0].bar(places - 0.2, ours, 0.4, label="This model"), fmt="%.1f")
    axes[0].bar_label(axes[0].bar(places + 0.2, theirs, 0.4, label="The paper", color="0.8", hatch="//"), fmt="%.1f")
    axes[0].set(xticks=places, xticklabels=COLUMNS, ylabel="Per cent right")
    positions = results.by["position"]
    for field in FIELDS:
        shares = [100 * accuracy.share(field) for accuracy in positions.values()]
        axes[1].plot(list(map(int, positions)), shares, label=field, **STYLES[field])
    axes[1].set(xlabel="Position in the list", ylabel="Per cent right", title="This model")
    for panel in axes:
        panel.margins(y=0.1)
        panel.legend()
