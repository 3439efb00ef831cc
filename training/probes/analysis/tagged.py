"""The states of a reference that is written out again with a tag around each field, and read without its prompt."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from guard.engine.attention import Segment
from guard.engine.decoder import Decoder
from guard.engine.taps import Hooks, StateTap
from guard.references import FIELDS, Field, Reference, find_references
from training.benchmark.replies import RecordedReply
from training.probes.dataset import FieldDataset
from training.progress import tracked

# References in one forward pass.
PACKED = 8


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
    wanted = {
        (field, reply, span[0])
        for field, dataset in fields.items()
        for reply, span in zip(dataset.reply, dataset.span, strict=True)
    }
    references = [
        (number, reference, names)
        for number in sorted({number for _, number, _ in wanted})
        for reference in find_references(replies[number].text)
        if (names := [name for name, written in reference.fields.items() if (name, number, written.start) in wanted])
    ]
    found, tap = dict[tuple[Field, int, int], Tensor](), StateTap(layers)
    for first in tracked(starts := range(0, len(references), PACKED), "Reading tagged copies", len(starts)):
        segments, rows = list[Segment](), {}
        for number, reference, names in references[first : first + PACKED]:
            text, spans = serialise(reference)
            # What follows the last wanted field cannot change its states.
            text = text[: max(spans[name][1] for name in names)]
            encoded = decoder.checkpoint.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
            offsets = list(enumerate(encoded["offset_mapping"], start=sum(len(segment.tokens) for segment in segments)))
            for name in names:
                start, end = spans[name]
                value_rows = [row for row, (left, right) in offsets if left < end and start < right]
                rows[name, number, reference.fields[name].start] = value_rows
            segments.append(Segment(encoded["input_ids"], decoder.new_cache()))
        decoder.final_states(segments, hooks := Hooks(tap.points))
        states = tap.read(hooks.states).bfloat16().cpu()
        found |= {key: states[value_rows] for key, value_rows in rows.items()}
    return {
        field: [found[field, reply, span[0]] for reply, span in zip(dataset.reply, dataset.span, strict=True)]
        for field, dataset in fields.items()
    }
