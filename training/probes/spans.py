"""Reading the states of values back from the store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from torch import Tensor

from guard.toolkit.references import Field
from training.benchmark.reply_store import ReplyStore
from training.probes.dataset import FieldDataset, Floats

# A value's reply, by its id, and its tokens there.
Place = tuple[int, range]


def live_spans(store: ReplyStore, layer_index: int, fields: Mapping[Field, FieldDataset]) -> dict[Field, list[Floats]]:
    """Each value's `[tokens, width]` states."""
    places = {field: list(zip(dataset.reply, dataset.tokens, strict=True)) for field, dataset in fields.items()}
    # A span is copied, so that the rest of the reply's states can be freed.
    wanted = (place for of_field in places.values() for place in of_field)
    found = {place: span[:, layer_index].float().numpy().copy() for place, span in _spans(store, wanted)}
    return {field: [found[place] for place in of_field] for field, of_field in places.items()}


def mean_states(store: ReplyStore, places: Sequence[Place]) -> Floats:
    """They are shaped `[values, layers, width]`."""
    found = {place: span.float().mean(dim=0).numpy() for place, span in _spans(store, places)}
    return np.stack([found[place] for place in places])


def _spans(store: ReplyStore, places: Iterable[Place]) -> Iterator[tuple[Place, Tensor]]:
    wanted: dict[int, list[range]] = {}
    for reply, tokens in places:
        wanted.setdefault(reply, []).append(tokens)
    for reply, states in store.states(wanted):
        yield from (((reply, tokens), states[tokens.start : tokens.stop]) for tokens in wanted[reply])
