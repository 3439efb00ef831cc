"""The probe analysis's part of a report."""

from pathlib import Path
from typing import Any

from guard.toolkit.references import FIELDS, Field
from training.probes.analysis.probing import Analysis, Profile
from training.report import citation_paper
from training.report.drawing import STYLES, interval, picture, table


def sections(analysis: Analysis, directory: Path) -> list[str]:
    return [
        "## Probes by layer and field\n",
        "**Live** states are those that the model had while writing. **Tagged** ones, the paper's, come from reading "
        "the reference again with a tag around each field, and without its prompt. Both use the same rows from all "
        "tasks, with as many right as wrong in each, and among its copied and recalled values where it has enough. "
        "A field with too few of either is left out, here and below. "
        "Figures are AUC on the test split, at the layer that was best on validation data.\n",
        table(
            ["Field", "Training values", "Test values", "Live", "Tagged", "Live − tagged", "The paper's level"],
            (
                [
                    field,
                    *analysis.sizes[field],
                    *map(interval, intervals.values()),
                    citation_paper.PEAK_AUC[FIELDS.index(field)],
                ]
                for field, intervals in analysis.compared.items()
            ),
        ),
        picture(directory, "AUC by layer", 2, lambda axes: _draw_layers(axes, analysis)),
        picture(directory, "Cross-field AUC", 2, lambda axes: _draw_cross(axes, analysis)),
        f"The paper has {citation_paper.CROSS_FIELD}.\n",
        *(part for name, profile in analysis.profiles.items() for part in _trends(name, profile)),
    ]


def _trends(name: str, profile: Profile) -> list[str]:
    def row(field: Field) -> list[object]:
        rho, index = profile.trends.spearman.get(field), FIELDS.index(field)
        trend = f"{rho[0]:+.2f} (p = {rho[1]:.2g})" if rho else "none"
        return [
            field,
            trend,
            citation_paper.SPEARMAN[index],
            interval(profile.peak[field], "d"),
            citation_paper.PEAK_LAYER[index],
        ]

    parts = [
        f"### Trends with depth: {name}\n",
        table(["Field", "Spearman's ρ", "The paper's", "Peak layer", "The paper's"], map(row, profile.auc)),
    ]
    if permutation := profile.trends.permutation:
        pairs = "; ".join(f"{one} and {other} {p:.2g}" for one, other, p in profile.trends.pairs)
        parts.append(
            f"The variance of ρ over the fields is {permutation[0]:.3f}, with a permutation p of {permutation[1]:.2g} "
            f"(the paper: 0.205, below 0.0001). Fisher's z gives p for each pair: {pairs}.\n"
        )
    return parts


def _draw_layers(axes: Any, analysis: Analysis) -> None:
    for panel, (name, profile) in zip(axes, analysis.profiles.items(), strict=True):
        for field, aucs in profile.auc.items():
            panel.plot(analysis.layers, aucs, label=field, **STYLES[field])
        panel.set(title=f"{name.capitalize()} states", xlabel="Layer")
    axes[0].set(ylabel="Test AUC")
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")


def _draw_cross(axes: Any, analysis: Analysis) -> None:
    for panel, (name, profile) in zip(axes, analysis.profiles.items(), strict=True):
        fields, matrix = list(profile.cross), [list(aucs.values()) for aucs in profile.cross.values()]
        panel.imshow(matrix, cmap="Blues", vmin=0.5, vmax=1, aspect="auto")
        for row, values in enumerate(matrix):
            for column, value in enumerate(values):
                panel.text(column, row, f"{value:.2f}", ha="center", va="center", color="w" if value > 0.8 else "k")
        panel.set_xticks(range(len(fields)), fields)
        panel.set_yticks(range(len(fields)), fields)
        panel.set(title=f"{name.capitalize()} states", xlabel="Reading")
    axes[0].set(ylabel="Trained on")
