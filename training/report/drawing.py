"""Tables and pictures, as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from guard.toolkit.files import replacing
from guard.toolkit.references import FIELDS

# A line differs by its marker too, so that nothing rests on colour alone.
STYLES = {field: {"color": f"C{index}", "marker": "os^Dv"[index]} for index, field in enumerate(FIELDS)}


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def picture(directory: Path, name: str, panels: int, draw: Callable[[Any], None], share: bool = True) -> str:
    """`draw` is given the panels' axes, which are side by side."""
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    draw(figure.subplots(1, panels, sharey=share, squeeze=False)[0])
    path = f"figures/{name.lower().replace(' ', '-')}.png"
    with replacing(directory / path) as partial:
        figure.savefig(partial, format="png", dpi=90)
    return f"![{name}]({path})\n"


def interval(figures: Sequence[float], pattern: str = ".3f", scale: float = 1) -> str:
    value, low, high = (format(scale * figure, pattern) for figure in figures)
    return f"{value} [{low}, {high}]"
