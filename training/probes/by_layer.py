"""Fitting every field's probe at every stored layer."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from guard.toolkit.files import replacing
from guard.toolkit.references import Field
from training.benchmark.reply_store import ReplyStore
from training.probes.dataset import FieldDataset, Floats
from training.probes.regression import Probe, fit_probe
from training.progress import tracked


def probes_by_layer(
    store: ReplyStore, layers: Sequence[int], fields: Mapping[Field, FieldDataset], directory: Path
) -> dict[Field, dict[int, Probe]]:
    """Each layer's fits are saved in `directory` as they finish, and are not made again."""
    probes: dict[Field, dict[int, Probe]] = {field: {} for field in fields}
    for index, layer in enumerate(tracked(layers, "Fitting probes", len(layers))):
        path = directory / f"layer-{layer}.safetensors"
        if not path.exists():
            spans = live_spans(store, index, fields)
            fitted = {field: fit_probe(dataset, spans[field]) for field, dataset in fields.items()}
            with replacing(path) as partial:
                save_file(
                    {
                        f"{field}.{name}": np.array(value)
                        for field in fields
                        for name, value in vars(fitted[field]).items()
                    },
                    partial,
                )
        tensors = load_file(path)
        for field in fields:
            weights, bias, scores, auc = (
                tensors[f"{field}.{name}"] for name in ("weights", "bias", "scores", "validation_auc")
            )
            probes[field][layer] = Probe(weights, bias.item(), scores, auc.item())
    return probes


def live_spans(store: ReplyStore, layer_index: int, fields: Mapping[Field, FieldDataset]) -> dict[Field, list[Floats]]:
    """Each value's `[tokens, width]` states."""
    spans: dict[Field, dict[int, Floats]] = {field: {} for field in fields}
    wanted: dict[int, list[tuple[Field, int, range]]] = {}
    for field, dataset in fields.items():
        for row, (reply, tokens) in enumerate(zip(dataset.reply, dataset.tokens, strict=True)):
            wanted.setdefault(reply, []).append((field, row, tokens))
    for reply, states in store.states(layer_index):
        for field, row, tokens in wanted.get(reply, ()):
            # The span is copied, so that the rest of the reply's states can be freed.
            spans[field][row] = states[tokens.start : tokens.stop].copy()
    return {field: [span for _, span in sorted(by_row.items())] for field, by_row in spans.items()}
