"""Fitting every field's probe at every stored layer."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
from safetensors.numpy import load_file, save_file

from guard.files import replacing
from guard.references import Field
from training.dataset import FieldData, Floats
from training.probes import Probe, fit_probe
from training.replies import ReplyStore
from training.run import Run, tracked


def probes_by_layer(
    run: Run, layers: Sequence[int], fields: Mapping[Field, FieldData]
) -> dict[Field, dict[int, Probe]]:
    """Each layer's fits are saved as they finish, and stand for as long as the labels do."""
    saved = run.probes / hashlib.sha256(run.labels.read_bytes()).hexdigest()[:16]
    probes: dict[Field, dict[int, Probe]] = {field: {} for field in fields}
    for index, layer in enumerate(tracked(layers, "Fitting probes", len(layers))):
        path = saved / f"layer-{layer}.safetensors"
        if not path.exists():
            fitted = _fit_layer(ReplyStore(run.replies), index, fields)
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


def _fit_layer(store: ReplyStore, layer_index: int, fields: Mapping[Field, FieldData]) -> dict[Field, Probe]:
    spans: dict[Field, dict[int, Floats]] = {field: {} for field in fields}
    wanted: dict[int, list[tuple[Field, int, range]]] = {}
    for field, data in fields.items():
        for row, (reply, tokens) in enumerate(zip(data.reply, data.tokens, strict=True)):
            wanted.setdefault(reply, []).append((field, row, tokens))
    for reply, states in store.states(layer_index):
        for field, row, tokens in wanted.get(reply, ()):
            # A copy, so that the rest of the reply's states can be freed.
            spans[field][row] = states[tokens.start : tokens.stop].copy()
    return {
        field: fit_probe(data, [span for _, span in sorted(spans[field].items())]) for field, data in fields.items()
    }
