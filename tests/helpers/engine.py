"""Running requests through a batch, reading their updates, and random probes and vectors for the tiny models."""

import numpy as np

from guard.engine.messages import Sampling, Vectors

LAYERS = [0, 2]
BIASES = np.arange(5, dtype=np.float32)
# The end token is never drawn.
ENDLESS = Sampling(logit_bias={2: -100})


def probe_weights(width):
    return np.random.default_rng(0).normal(size=(len(BIASES), len(LAYERS), width)).astype(np.float32) / 2


def complete(batch, *requests):
    updates = [[] for _ in requests]
    for request, received in zip(requests, updates, strict=True):
        batch.add(request, received.append)
    while batch:
        batch.step()
    return updates


def tokens(updates):
    return [update.token for update in updates if update.token]


def ids(updates):
    return [token.id for token in tokens(updates)]


def readings(updates):
    return np.array([update.reading for update in updates if update.reading is not None])


def random_vectors(component, bias=None, width=128):
    generator, shape = np.random.default_rng(1), (3, 4, width // 4) if component == "heads" else (3, 1, width)
    directions, weights = generator.normal(size=(2, *shape)).astype(np.float32)
    biases = np.full(shape[:2], -0.5 if bias is None else bias, np.float32)
    trusted, best = np.zeros((2, *shape[:2]), bool)
    trusted[0, 0] = trusted[1, -1] = best[1, 0] = best[2, -1] = True
    return Vectors(component, directions, weights, biases, trusted, best)
