"""What a run says while it works, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Step = TypeVar("Step")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def tracked(steps: Iterable[Step], description: str, total: int) -> Iterator[Step]:
    """A progress bar, or in a log a line for each twentieth of the work."""
    if console.is_terminal:
        yield from track(steps, description, total, console=console)
        return
    for done, step in enumerate(steps, start=1):
        yield step
        if done * 20 // total > (done - 1) * 20 // total:
            console.print(f"{description}: {done} of {total}")
