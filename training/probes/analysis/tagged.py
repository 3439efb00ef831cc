"""The states of a reference that is written out again with a tag around each field, and read without its prompt."""

from collections.abc import Collection, Mapping, Sequence

import torch
from torch import Tensor

from guard.toolkit.engine import Checkpoint, Decoder, StateTap, read_states
from guard.toolkit.references import FIELDS, Field, Reference, find_references
from training.benchmark.replies import RecordedReply
from training.probes.dataset import FieldDataset
from training.progress import tracked

# This many references share a forward pass.
PACKED = 8
# A value is known by its field, its reply's id and where it starts in the reply.
ValueKey = tuple[Field, int, int]


def serialise(reference: Reference) -> tuple[str, dict[Field, tuple[int, int]]]:
    """The text, and each value's span in it."""
    text, spans = "", {}
    for field in (field for field in FIELDS if field in reference.fields):
        value = reference.fields[field].value
        value = value.replace("; ", " | ") if field == "authors" else value
        text += f"<{field.upper()}> "
        spans[field] = (len(text), len(text) + len(value))
        text += f"{value} </{field.upper()}>\n"
    return text, spans


@torch.inference_mode()
def tagged_spans(
    decoder: Decoder, layers: Sequence[int], fields: Mapping[Field, FieldDataset], replies: Mapping[int, RecordedReply]
) -> dict[Field, list[Tensor]]:
    """Each value's `[tokens, layers, width]` states."""
    places = {
        field: [(reply, start) for reply, (start, _) in zip(dataset.reply, dataset.span, strict=True)]
        for field, dataset in fields.items()
    }
    wanted = {(field, *place) for field in places for place in places[field]}
    copies = [
        _tagged_copy(decoder.checkpoint, reference, keys)
        for number in sorted({number for _, number, _ in wanted})
        for reference in find_references(replies[number].text)
        if (keys := wanted & {(field, number, written.start) for field, written in reference.fields.items()})
    ]
    found, tap = dict[ValueKey, Tensor](), StateTap(layers)
    groups = [copies[first : first + PACKED] for first in range(0, len(copies), PACKED)]
    for packed in tracked(groups, "Reading tagged copies", len(groups)):
        texts = [tokens for tokens, _ in packed]
        states = tap.read(read_states(decoder, texts, tap.points)).bfloat16().cpu()
        for (_, rows), copy_states in zip(packed, states.split(list(map(len, texts))), strict=True):
            found |= {key: copy_states[value_rows] for key, value_rows in rows.items()}
    return {field: [found[field, *place] for place in places[field]] for field in fields}


def _tagged_copy(
    checkpoint: Checkpoint, reference: Reference, keys: Collection[ValueKey]
) -> tuple[list[int], dict[ValueKey, list[int]]]:
    """The copy's tokens, and which of them hold each wanted value."""
    text, spans = serialise(reference)
    # What follows the last wanted field cannot change its states.
    tokens, token_spans = checkpoint.encode_with_spans(text[: max(spans[field][1] for field, _, _ in keys)])
    rows = {}
    for key in keys:
        start, end = spans[key[0]]
        rows[key] = [row for row, (left, right) in enumerate(token_spans) if left < end and start < right]
    return tokens, rows
