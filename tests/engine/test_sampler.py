"""Choosing the next token."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from guard.engine.messages import Sampling
from guard.engine.sampler import Sampler


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (Sampling(temperature=1), [0.5, 0.3, 0.15, 0.05]),
        (Sampling(temperature=0.5), [0.685, 0.247, 0.062, 0.007]),
        (Sampling(temperature=1, top_p=0.7), [0.625, 0.375, 0, 0]),
        (Sampling(temperature=1, top_p=0), [1, 0, 0, 0]),
        (Sampling(temperature=1, top_k=3), [0.526, 0.316, 0.158, 0]),
    ],
)
def test_tokens_are_drawn_in_the_right_proportions(settings, expected):
    sampler, logits = Sampler(replace(settings, seed=0), []), np.log(np.float32([0.5, 0.3, 0.15, 0.05]))
    counts = Counter(sampler.choose(logits) for _ in range(4000))
    assert [counts[token] / 4000 for token in range(4)] == pytest.approx(expected, abs=0.025)
    assert all(counts[token] == 0 for token in range(4) if expected[token] == 0)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [(Sampling(frequency_penalty=0.4), [0, 0, 0, 1]), (Sampling(presence_penalty=1.1), [0, 1, 0, 0])],
)
def test_penalties_count_generated_tokens_only(settings, expected):
    sampler = Sampler(settings, prompt=[0, 0, 0])
    assert [sampler.choose(np.float32([1.0, 0.0, -math.inf])) for _ in range(4)] == expected


@pytest.mark.parametrize("settings", [Sampling(), Sampling(temperature=1, top_k=1), Sampling(temperature=1, top_p=0)])
def test_a_tie_goes_to_the_lower_id(settings):
    assert Sampler(settings, []).choose(np.minimum(np.arange(5000, dtype=np.float32), 700)) == 700
