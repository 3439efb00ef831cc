"""Logistic regression with an elastic-net penalty, for many fits at once, on features that stay on disk.

Nearly all weights are zero. So proximal gradient steps run on a few columns in memory, and a pass over the disk then
adds the columns whose gradient outweighs the L1 penalty. When there are none, the solution is that of all columns.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from training.neurons.features import Features

L1_RATIO = 0.8
# A gradient within this share of the L1 penalty counts as balanced by it.
TOLERANCE = 0.01
NEW_COLUMNS, MOST_PASSES, MOST_STEPS = 200, 30, 2_000


@dataclass(frozen=True)
class Fits:
    columns: Tensor
    # The weights are shaped `[columns, fits]`, and the logits `[rows, fits]`.
    weights: Tensor
    logits: Tensor


def fit(features: Features, labels: Tensor, members: Tensor, strengths: Tensor) -> Fits:
    """`labels` and `members`, which says which rows each fit has, are `[rows, fits]`. Each fit has its own strength."""
    shares = members / members.sum(dim=0)
    # The first column is the intercept's, and has no penalty.
    columns, inputs = torch.zeros(0, dtype=torch.long), torch.ones(features.height, 1)
    weights = torch.logit((shares * labels).sum(dim=0, keepdim=True), eps=1e-6)
    for _ in range(MOST_PASSES):
        gradients = features.products(shares * ((inputs @ weights).sigmoid() - labels)).abs_()
        gradients[columns] = 0
        largest, indices = gradients.topk(min(NEW_COLUMNS, features.width), dim=0)
        new = indices[largest > (1 + TOLERANCE) * L1_RATIO * strengths].unique()
        if not len(new):
            break
        columns, inputs = torch.cat([columns, new]), torch.cat([inputs, features.columns(new)], dim=1)
        weights = _solve(inputs, labels, shares, strengths, torch.cat([weights, torch.zeros(len(new), len(strengths))]))
        used = weights[1:].any(dim=1)
        kept = torch.cat([torch.tensor([True]), used])
        columns, inputs, weights = columns[used], inputs[:, kept], weights[kept]
    return Fits(columns, weights[1:], inputs @ weights)


def _solve(inputs: Tensor, labels: Tensor, shares: Tensor, strengths: Tensor, weights: Tensor) -> Tensor:
    """Accelerated proximal gradient descent, in which each fit finds its own step size."""
    penalties = (torch.arange(len(weights)) > 0)[:, None] * strengths
    l1, l2 = L1_RATIO * penalties, (1 - L1_RATIO) * penalties

    def smooth_loss(candidate: Tensor, logits: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(logits, labels, shares, reduction="none")
        return losses.sum(dim=0) + (l2 * candidate**2).sum(dim=0) / 2

    ahead, sizes, momenta = weights, torch.ones_like(strengths), torch.zeros_like(strengths)
    for _ in range(MOST_STEPS):
        logits = inputs @ ahead
        gradients = inputs.T @ (shares * (logits.sigmoid() - labels)) + l2 * ahead
        stepped = ahead - sizes * gradients
        stepped = stepped.sign() * (stepped.abs() - sizes * l1).clamp_min(0)
        change = stepped - ahead
        bound = smooth_loss(ahead, logits) + (gradients * change + change**2 / (2 * sizes)).sum(dim=0)
        is_safe = smooth_loss(stepped, inputs @ stepped) <= bound + 1e-6
        if (change.abs().amax(dim=0) / sizes < TOLERANCE * L1_RATIO * strengths).all():
            return stepped
        overshot = (change * (stepped - weights)).sum(dim=0) < 0
        momenta = torch.where(overshot, 0, momenta + is_safe)
        ahead = torch.where(is_safe, stepped + momenta / (momenta + 3) * (stepped - weights), ahead)
        weights, sizes = torch.where(is_safe, stepped, weights), torch.where(is_safe, sizes * 1.02, sizes / 2)
    return weights
