"""Whether a probe's AUC rises with depth, and whether the fields differ in that."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from pydantic import BaseModel
from scipy.stats import norm, pearsonr, rankdata, spearmanr

from guard.toolkit.references import Field

PERMUTATIONS = 10_000
# Fisher's z needs more than three points.
FEWEST_LAYERS = 4


class Trends(BaseModel):
    # Spearman's rho between layer and AUC, and its p.
    spearman: dict[Field, tuple[float, float]] = {}
    # Fisher's z-test's p, for two fields' rho.
    pairs: list[tuple[Field, Field, float]] = []
    # The variance of the fields' rho, and the share of shuffles of the fields that reach it.
    permutation: tuple[float, float] | None = None


def trends(layers: Sequence[int], aucs: Mapping[Field, Sequence[float]]) -> Trends:
    varying = {
        field: by_layer for field, by_layer in aucs.items() if len(set(by_layer)) > 1 and len(layers) >= FEWEST_LAYERS
    }
    spearman = {field: tuple(map(float, spearmanr(layers, by_layer))) for field, by_layer in varying.items()}
    z = {field: np.arctanh(np.clip(rho, -0.999, 0.999)) for field, (rho, _) in spearman.items()}
    pairs = [
        (a, b, float(2 * norm.sf(abs(z[a] - z[b]) / np.sqrt(2 / (len(layers) - 3))))) for a, b in combinations(z, 2)
    ]
    permutation = _permutation_test(layers, list(varying.values())) if pairs else None
    return Trends.model_validate({"spearman": spearman, "pairs": pairs, "permutation": permutation})


def _permutation_test(layers: Sequence[int], aucs: Sequence[Sequence[float]]) -> tuple[float, float]:
    points = np.column_stack([np.tile(layers, len(aucs)), np.concatenate(aucs)])
    orders = np.tile(np.arange(len(points)), (PERMUTATIONS + 1, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    ranks = rankdata(points[orders].reshape(len(orders), len(aucs), len(layers), 2), axis=2)
    variances = np.nan_to_num(pearsonr(ranks[..., 0], ranks[..., 1], axis=2).statistic).var(axis=1)
    return float(variances[0]), float((variances >= variances[0]).mean())
