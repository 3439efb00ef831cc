"""A matrix that is too large for memory: a row for each value, and a column for each neuron."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

BLOCK_BYTES = 2**28


class Features:
    """Reads a file of float16 rows a block at a time. Its columns come out standardised."""

    def __init__(self, path: Path, width: int) -> None:
        self._path, self.width = path, width
        self.height = path.stat().st_size // (2 * width)

    def products(self, weights: Tensor) -> Tensor:
        """The matrix's transpose times `[rows, k]` weights."""
        total, (mean, scale) = torch.zeros(self.width, weights.shape[1]), self._moments
        for rows, block in self._blocks():
            total.addmm_(block.float().T, weights[rows])
        return total.addr_(mean, weights.sum(dim=0), alpha=-1).mul_(scale[:, None])

    def columns(self, indices: Tensor) -> Tensor:
        mean, scale = self._moments
        return (torch.cat([block[:, indices] for _, block in self._blocks()]) - mean[indices]) * scale[indices]

    @property
    def means(self) -> Tensor:
        return self._moments[0]

    @cached_property
    def _moments(self) -> tuple[Tensor, Tensor]:
        """The mean, and what makes the deviation 1. A constant column is scaled to nothing."""
        mean = sum((block.float().sum(dim=0) for _, block in self._blocks()), torch.zeros(1)) / self.height
        squares = sum((block.float().sub_(mean).square_().sum(dim=0) for _, block in self._blocks()), torch.zeros(1))
        deviation = (squares / self.height).sqrt()
        return mean, torch.where(deviation > 1e-4 * mean.abs() + 1e-12, 1 / deviation, 0)

    def _blocks(self) -> Iterator[tuple[slice, Tensor]]:
        height = max(BLOCK_BYTES // (4 * self.width), 1)
        with self._path.open("rb") as file:
            for start in range(0, self.height, height):
                block = np.fromfile(file, np.float16, height * self.width).reshape(-1, self.width)
                yield slice(start, start + height), torch.from_numpy(block)
