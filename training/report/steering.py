"""The steering datasets, detectors and experiments, as part of a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from guard.toolkit.packs import Book
from training.pipeline.results import DatasetResults, SteeringResults
from training.report import wack_paper
from training.report.drawing import interval, picture, table
from training.report.gains import change, tested
from training.steering.choice import MOST_TRIALS, Candidate, Choice
from training.steering.datasets import Label
from training.steering.detectors import ACCURACY_THRESHOLD
from training.steering.evaluation import GRID, Effect, Evaluation, Setting
from training.steering.states import COMPONENTS, TIMINGS

KNOWLEDGE, LABELS = ("does not know", "unsure", "knows"), get_args(Label)
MEASURES = ("classification", "generation")
STYLES = {name: {"color": f"C{index}", "marker": "os^D"[index]} for index, name in enumerate(COMPONENTS)}


def sections(results: SteeringResults, directory: Path) -> list[str]:
    parts = ["## Steering\n", f"{wack_paper.INTRODUCTION}\n", *_counts(results.datasets)]
    for name, dataset in results.datasets.items():
        if dataset.evaluation:
            parts += _experiment(name, dataset.evaluation, dataset.is_open_book, directory)
    for book, choice in results.served.items():
        parts += _served(book, choice)
    return parts


def _counts(datasets: Mapping[str, DatasetResults]) -> list[str]:
    def row(counts: Sequence[Mapping[str, int]], names: Sequence[str]) -> list[int]:
        return [sum(tally.get(name, 0) for tally in counts) for name in names]

    knowledge = [
        [name, field, *row([counts], KNOWLEDGE)]
        for name, dataset in datasets.items()
        for field, counts in dataset.knowledge.items()
    ]
    labels: list[list[object]] = []
    for name, dataset in datasets.items():
        if len(dataset.labels) > 1:
            labels += ([name, variant, *row([counts], LABELS), ""] for variant, counts in dataset.labels.items())
        theirs = " / ".join(map(str, wack_paper.LABELS[dataset.is_open_book]))
        labels.append([name, "all", *row(list(dataset.labels.values()), LABELS), theirs])
    return [
        "Items, by how many of five samples were right: none, one to three, or more. A work's other fields were "
        "asked only if the model knew its author.\n",
        table(["Dataset", "Field", *KNOWLEDGE], knowledge),
        "Examples. A closed-book item is tried after several sets of bad shots, so it can give several. Those that "
        'the model does not know are "other".\n',
        table(["Dataset", "Misled by", *LABELS, "The paper's"], labels),
    ]


def _experiment(name: str, evaluation: Evaluation, is_open_book: bool, directory: Path) -> list[str]:
    slug = name.replace(",", "")
    parts = [
        f"### {name[0].upper()}{name[1:]}\n",
        f"{evaluation.size} examples of each label were split three times, for {evaluation.tested} test answers in "
        "all. Accuracy is the mean of the two labels', in per cent. Changes are in points, with paired 95% intervals "
        "over whole authors or questions, uncorrected for their number. Sites are those that can be steered.\n",
        picture(directory, f"Detection on {slug}", len(TIMINGS), lambda axes: _draw_detection(axes, evaluation)),
        _effects(evaluation.effects, wack_paper.EFFECTS[is_open_book]),
    ]
    if set(GRID) <= {effect.setting for effect in evaluation.effects}:
        parts.append(picture(directory, "Steering by strength", 3, lambda axes: _draw(axes, evaluation), share=False))
    return [*parts, "With the other examples too, each label weighted by its count:\n", _effects(evaluation.weighted)]


def _effects(effects: Sequence[Effect], theirs: Mapping[Setting | None, Sequence[float]] = {}) -> str:
    def row(effect: Effect) -> list[object]:
        figures = [
            interval(effect.change[name], "+.1f", 100) if effect.setting else f"{100 * effect.accuracy[name]:.1f}"
            for name in MEASURES
        ]
        ours: list[object] = [_name(effect.setting), f"{effect.sites:g}", *figures, f"{effect.perplexity:.2f}"]
        return [*ours, paper(effect.setting)] if theirs else ours

    def paper(setting: Setting | None) -> str:
        if setting not in theirs:
            return ""
        classification, generation, perplexity = theirs[setting]
        if setting:
            return f"{classification - theirs[None][0]:+.1f} / {generation - theirs[None][1]:+.1f} / {perplexity}"
        return f"{classification:.1f} / {generation:.1f} / {perplexity}"

    header = ["Steering", "Sites", "Classification", "Generation", "Perplexity"]
    if theirs:
        header.append("The paper's")
    return table(header, map(row, effects))


def _name(setting: Setting | None) -> str:
    if setting is None:
        return "none"
    parts = [setting.component, f"α = {setting.alpha:g}"]
    if not setting.dynamic:
        parts.append("static")
    if setting.timing == "after":
        parts.append("after the answer")
    if setting.direction != "mass mean":
        parts.append(f"{setting.direction} direction")
    return ", ".join(parts)


def _served(book: Book, choice: Choice) -> list[str]:
    def row(candidate: Candidate) -> list[object]:
        changes = [change(gain) for gain in candidate.gains]
        perplexity = {True: "kept", False: "harmed", None: ""}[candidate.keeps_perplexity]
        return [_name(candidate.setting), candidate.sites, perplexity, *changes, *[""] * (len(measures) - len(changes))]

    served, measures = choice.served, max((candidate.gains for candidate in choice.candidates), key=len)
    header = [f"{gain.measure.capitalize()} ({gain.examples}, {gain.before:.1f}%)" for gain in measures]
    parts = [
        f"### What `steer` serves {'with' if book == 'open' else 'without'} sources\n",
        f"These vectors were fitted on the {book}-book citations of the pack's training works. The table has changes "
        f"in points on its validation works. The best {MOST_TRIALS} within 2% of the perplexity were tried further.\n",
        table(["Steering", "Sites", "Perplexity", *header], map(row, choice.candidates)),
    ]
    if not served.alpha:
        return [*parts, "Each lost somewhere, so by default nothing changes. A request's `alpha` still steers.\n"]
    chosen = f"The server steers {served.component} at α = {served.alpha:g}, the best that lost nowhere.\n"
    return [*parts, chosen, *tested(choice.gains, choice.risk)]


def _draw_detection(axes: Any, evaluation: Evaluation) -> None:
    for panel, timing in zip(axes, TIMINGS, strict=True):
        for component, accuracy in evaluation.detection[timing].items():
            label = "the best head" if component == "heads" else component
            panel.plot(accuracy, label=label, markersize=3, linewidth=1, **STYLES[component])
        panel.axhline(0.5, color="0.8", zorder=0)
        panel.axhline(ACCURACY_THRESHOLD, color="0.5", linestyle=":", zorder=0, label="threshold")
        panel.set(title=f"{timing.capitalize()} the answer", xlabel="Layer")
    axes[0].set(ylabel="Test accuracy")
    axes[1].legend(fontsize="small")


def _draw(axes: Any, evaluation: Evaluation) -> None:
    unsteered, theirs = evaluation.effects[0], wack_paper.EFFECTS[False]
    for offset, component in enumerate(COMPONENTS):
        grid = {
            effect.setting.alpha + 0.1 * (offset - 1.5): effect
            for effect in evaluation.effects
            if effect.setting and effect.setting in GRID and effect.setting.component == component
        }
        paper, style = np.array([theirs[Setting(component=component)], theirs[None]]), STYLES[component]
        for index, name in enumerate(MEASURES):
            value, low, high = 100 * np.array([effect.change[name] for effect in grid.values()]).T
            errors = np.maximum([value - low, high - value], 0)
            axes[index].errorbar(list(grid), value, errors, label=component, elinewidth=0.7, **style)
            axes[index].plot(5.6, paper[0, index] - paper[1, index], fillstyle="none", **style)
            axes[index].set(title=f"{name.capitalize()} accuracy", ylabel="Change, points")
        axes[2].plot(list(grid), [effect.perplexity / unsteered.perplexity for effect in grid.values()], **style)
        axes[2].plot(5.6, paper[0, 2] / paper[1, 2], fillstyle="none", **style)
    axes[2].set(title="Perplexity", ylabel="Times the unsteered")
    for panel, level in zip(axes, (0, 0, 1), strict=True):
        panel.axhline(level, color="0.8", zorder=0)
        panel.set(xlabel="α (hollow: the paper, at 5)")
    axes[0].legend(fontsize="small")
