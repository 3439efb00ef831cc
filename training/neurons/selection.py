"""Choosing one field's neurons: those that an elastic net keeps taking as signs of error, whichever half it sees."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from sklearn.model_selection import StratifiedShuffleSplit

from training.benchmark.reply_store import ReplyStore
from training.neurons.elastic_net import L1_RATIO, fit
from training.neurons.features import Features
from training.probes.dataset import FieldDataset, Floats, Mask
from training.probes.metrics import auc

# The penalties that are tried are shares of the least penalty that leaves no neuron.
STRENGTHS = (0.7, 0.5, 0.35, 0.25, 0.18, 0.12, 0.08)
# The validation AUC that taking every neuron would have to earn: 0.01 for each thousandth of them.
SPARSITY_PRICE = 10
HALVES, STABLE_ABOVE = 20, 0.6
# This many neurons are ranked. Each has random controls, drawn from those of its layer that are most like it in CETT.
RANKED, CONTROLS, ALIKE = 300, 3, 30


class Selection(BaseModel):
    # Neurons are numbered through all the layers, in order.
    neurons: list[int]
    # These are the stable ones and then those that correlate most with errors, and a list of controls for each draw.
    ranked: list[int]
    controls: list[list[int]]
    candidates: int
    rows: int
    strength: float
    # Both AUCs are of the one fit on all training rows. There may be no test rows.
    validation_auc: float
    test_auc: float | None = None
    # These count the stable neurons of either sign, the most that chance explains, and those of shuffled labels.
    stable: int
    false_discoveries: float
    permuted: int


def select_for(dataset: FieldDataset, store: ReplyStore, scratch: Path, depth: int) -> Selection:
    rows: dict[tuple[int, ...], int] = {
        (reply, *span): row for row, (reply, span) in enumerate(zip(dataset.reply, dataset.span, strict=True))
    }
    order, width = list[int](), 0
    try:
        with scratch.open("wb") as file:
            for span, cett in store.cett(rows):
                cett.tofile(file)
                order.append(rows[span])
                width = len(cett)
        return select(Features(scratch, width), dataset.wrong[order], dataset.split[order], depth)
    finally:
        scratch.unlink(missing_ok=True)


def select(features: Features, wrong: Mask, split: NDArray[np.str_], depth: int) -> Selection:
    train, validation, test = (split == name for name in ("train", "validation", "test"))
    centred = torch.tensor(train * (wrong - wrong[train].mean()) / train.sum(), dtype=torch.float32)
    covariances = features.products(centred[:, None])[:, 0]
    strengths = covariances.abs().max() / L1_RATIO * torch.tensor(STRENGTHS)
    path = fit(features, _repeated(wrong, len(STRENGTHS)), _repeated(train, len(STRENGTHS)), strengths)
    aucs = np.array([auc(wrong[validation], logits[validation]) for logits in path.logits.T.numpy()])
    best = int(np.argmax(aucs - SPARSITY_PRICE * (path.weights != 0).sum(dim=0).numpy() / features.width))

    shuffled = wrong.copy()
    shuffled[train] = np.random.default_rng(0).permutation(wrong[train])
    stable, mean_size = _stable(features, wrong, train, float(strengths[best]))
    positive = sorted((neuron for neuron, weight in stable.items() if weight > 0), key=lambda neuron: -stable[neuron])
    correlated = covariances.argsort(descending=True)[: min(RANKED, features.width // (2 * depth))].tolist()
    ranked = list(dict.fromkeys([*positive, *correlated]))[: len(correlated)]
    return Selection(
        neurons=sorted(positive),
        ranked=ranked,
        controls=[_controls(ranked, features.means.numpy().reshape(depth, -1), draw) for draw in range(CONTROLS)],
        candidates=features.width,
        rows=int(train.sum()),
        strength=float(strengths[best]),
        validation_auc=aucs[best],
        test_auc=auc(wrong[test], path.logits[:, best].numpy()[test]) if len(set(wrong[test])) == 2 else None,
        stable=len(stable),
        # This is Meinshausen and Bühlmann's bound.
        false_discoveries=mean_size**2 / ((2 * STABLE_ABOVE - 1) * features.width),
        permuted=len(_stable(features, shuffled, train, float(strengths[best]))[0]),
    )


def _controls(neurons: Sequence[int], means: Floats, seed: int) -> list[int]:
    """`means` holds each neuron's mean CETT, by layer."""
    generator, taken, width = np.random.default_rng(seed), list(neurons), means.shape[1]
    for layer, index in (divmod(neuron, width) for neuron in neurons):
        nearest = layer * width + np.abs(means[layer] - means[layer, index]).argsort()
        taken.append(int(generator.choice(nearest[~np.isin(nearest, taken)][:ALIKE])))
    return taken[len(neurons) :]


def _stable(features: Features, wrong: Mask, train: Mask, strength: float) -> tuple[dict[int, float], float]:
    """The stable neurons with their mean weights, and the mean number that a fit takes."""
    rows, members = np.flatnonzero(train), torch.zeros(len(wrong), HALVES)
    halves = StratifiedShuffleSplit(HALVES, train_size=0.5, random_state=0).split(rows, wrong[rows])
    for index, (half, _) in enumerate(halves):
        members[rows[half], index] = 1
    fits = fit(features, _repeated(wrong, HALVES), members, torch.full([HALVES], strength))
    counts = (fits.weights != 0).sum(dim=1)
    stable = counts > round(STABLE_ABOVE * HALVES)
    weights = dict(zip(fits.columns[stable].tolist(), fits.weights[stable].mean(dim=1).tolist(), strict=True))
    return weights, int(counts.sum()) / HALVES


def _repeated(mask: Mask, times: int) -> torch.Tensor:
    return torch.tensor(mask, dtype=torch.float32)[:, None].repeat(1, times)
