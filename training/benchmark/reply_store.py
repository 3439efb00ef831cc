"""The model's replies, each stored with what was captured while it wrote."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from guard.toolkit.files import replacing
from training.benchmark.capture import Captured
from training.benchmark.replies import RecordedReply

REPLIES = TypeAdapter(list[RecordedReply])
# A shard is saved when it reaches either size, so an interruption loses no more than that.
SHARD_REPLIES, SHARD_BYTES = 100, 2**29


@dataclass(frozen=True)
class ReplyStore:
    """Shards of replies. Each has a `[tokens, layers, width]` tensor of states, named by its id.

    Its fields' CETT is named by the id, the field's start and its end.
    """

    directory: Path

    def extend(self, finished: Iterable[tuple[RecordedReply, Captured]]) -> None:
        shard, size = [], 0
        for reply, captured in finished:
            shard.append((reply, captured))
            size += sum(tensor.nbytes for tensor in (captured.states, *captured.cett.values()))
            if len(shard) == SHARD_REPLIES or size >= SHARD_BYTES:
                self.add(shard)
                shard, size = [], 0
        if shard:
            self.add(shard)

    def add(self, finished: Sequence[tuple[RecordedReply, Captured]]) -> None:
        tensors = {str(reply.id): captured.states for reply, captured in finished}
        for reply, captured in finished:
            tensors |= {f"{reply.id} {start} {end}": cett for (start, end), cett in captured.cett.items()}
        replies = REPLIES.dump_json([reply for reply, _ in finished]).decode()
        with replacing(self.directory / f"{finished[0][0].id:06}.safetensors") as partial:
            partial.write_bytes(save(tensors, metadata={"replies": replies}))

    def replies(self) -> dict[int, RecordedReply]:
        found = {}
        for path in self._shards():
            with safe_open(path, framework="pt") as shard:
                found.update({reply.id: reply for reply in REPLIES.validate_json(shard.metadata()["replies"])})
        return dict(sorted(found.items()))

    def states(self, ids: Container[int]) -> Iterator[tuple[int, Tensor]]:
        """Each of those replies' id, and its `[tokens, layers, width]` states."""
        for path in self._shards():
            with safe_open(path, framework="pt") as shard:
                numbers = map(int, filter(str.isdigit, shard.keys()))
                yield from ((number, shard.get_tensor(str(number))) for number in numbers if number in ids)

    def cett(self, spans: Container[tuple[int, ...]]) -> Iterator[tuple[tuple[int, ...], NDArray[np.float16]]]:
        """Yields each of the spans that is stored, with its CETT. A span is a reply's id, a start and an end."""
        for path in self._shards():
            with safe_open(path, framework="np") as shard:
                for name in shard.keys():  # noqa: SIM118
                    if (span := tuple(map(int, name.split()))) in spans:
                        yield span, shard.get_tensor(name)

    def _shards(self) -> list[Path]:
        return sorted(self.directory.glob("[0-9]*.safetensors"))
