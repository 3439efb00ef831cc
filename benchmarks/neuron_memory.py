"""Measures the time and memory of selecting neurons at Qwen2.5-32B's size. Needs 7 GB of disk.

The features are random, with ten planted neurons that the selection should find. It should find none when the labels
are shuffled.
"""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from training.neurons.features import Features
from training.neurons.selection import select

ROWS, WIDTH = 2_000, 64 * 27_648
PLANTED = list(range(1_000, WIDTH, WIDTH // 10))


def main() -> None:
    generator, wrong = np.random.default_rng(0), np.arange(ROWS) % 2 == 0
    split = np.repeat(["train", "validation", "test"], [ROWS * 7 // 10, ROWS // 10, ROWS // 5])
    with tempfile.NamedTemporaryFile() as file:
        for is_wrong in wrong:
            row = generator.random(WIDTH, dtype=np.float32)
            row[PLANTED] += 0.2 * is_wrong
            row.astype(np.float16).tofile(file)
        file.flush()
        start = time.perf_counter()
        found = select(Features(Path(file.name), WIDTH), wrong, split, 64)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{WIDTH:,} features by {ROWS:,} rows: {time.perf_counter() - start:.0f} s, {peak:.1f} GB at the peak")
    right = len(set(found.neurons) & set(PLANTED))
    print(
        f"Found {right} of {len(PLANTED)} planted, {len(found.neurons) - right} others, {found.permuted} when shuffled"
    )


if __name__ == "__main__":
    main()
