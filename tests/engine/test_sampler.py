"""Choosing the next token."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from guard.engine import sampler as sampling
from guard.engine.messages import Request, Sampling
from guard.engine.sampler import Sampler, draws

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def drawn(settings, logits, count=1, prompt=(), **options):
    sampler = Sampler(Request(list(prompt), count, settings, **options))
    rows = torch.tensor(np.float32(logits), device=DEVICE)[None]
    return [draws(rows, [sampler])[0]() for _ in range(count)]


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
    counts = Counter(token.id for token in drawn(replace(settings, seed=0), np.log([0.5, 0.3, 0.15, 0.05]), 3000))
    assert [counts[token] / 3000 for token in range(4)] == pytest.approx(expected, abs=0.025)
    assert all(counts[token] == 0 for token in range(4) if expected[token] == 0)


@pytest.mark.parametrize(
    "settings",
    [Sampling(1), Sampling(0.7, top_p=0.9), Sampling(2, top_k=100), Sampling(1, 0.8, 20, 1.3, 0.5, 0.5, {7: 5})],
)
def test_a_shortlist_gives_the_draws_that_the_whole_vocabulary_would(settings, monkeypatch):
    # Rounding makes many ties, also at a shortlist's end.
    logits, settings = (2 * np.random.default_rng(0).normal(size=5000)).round(1), replace(settings, seed=3)
    shortlisted = drawn(settings, logits, 150, top_logprobs=20)
    monkeypatch.setattr(sampling, "SHORTLIST", len(logits))
    assert shortlisted == drawn(settings, logits, 150, top_logprobs=20)
    assert len({token.id for token in shortlisted}) > 15


@pytest.mark.parametrize(
    ("settings", "expected"),
    [(Sampling(frequency_penalty=0.4), [0, 0, 0, 1]), (Sampling(presence_penalty=1.1), [0, 1, 0, 0])],
)
def test_penalties_count_generated_tokens_only(settings, expected):
    assert [token.id for token in drawn(settings, [1.0, 0.0, -math.inf], 4, prompt=[0, 0, 0])] == expected


@pytest.mark.parametrize("settings", [Sampling(), Sampling(temperature=1, top_k=1), Sampling(temperature=1, top_p=0)])
def test_a_tie_goes_to_the_lower_id(settings):
    [token] = drawn(settings, np.minimum(np.arange(5000), 700), top_logprobs=2)
    assert (token.id, [alternative for alternative, _ in token.alternatives]) == (700, [700, 701])
