"""The model's replies, each stored with the hidden states that it had while writing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter
from safetensors import safe_open
from safetensors.torch import save_file

from guard.engine.messages import FinishReason, Token
from guard.files import replacing


class Reply(BaseModel):
    id: int
    # The prompt's opening, then what the model wrote. Tokens' offsets count from the start of both.
    text: str
    tokens: list[Token]
    finish_reason: FinishReason


REPLIES = TypeAdapter(list[Reply])


@dataclass(frozen=True)
class ReplyStore:
    """Shards of replies. Each has a `[tokens, layers, width]` tensor of states, named by its id."""

    directory: Path

    def add(self, finished: Sequence[tuple[Reply, torch.Tensor]]) -> None:
        # bfloat16 halves the size and, unlike float16, holds the residual stream's largest values.
        states = {str(reply.id): own.to(torch.bfloat16) for reply, own in finished}
        replies = REPLIES.dump_json([reply for reply, _ in finished]).decode()
        with replacing(self.directory / f"{finished[0][0].id:06}.safetensors") as partial:
            save_file(states, partial, metadata={"replies": replies})

    def replies(self) -> dict[int, Reply]:
        found = {}
        for path in self._shards():
            with safe_open(path, framework="pt") as shard:
                found.update({reply.id: reply for reply in REPLIES.validate_json(shard.metadata()["replies"])})
        return dict(sorted(found.items()))

    def states(self, layer_index: int) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Each reply's id, and its `[tokens, width]` states at one of the stored layers."""
        for path in self._shards():
            with safe_open(path, framework="pt") as shard:
                for name in shard.keys():  # noqa: SIM118
                    yield int(name), shard.get_tensor(name)[:, layer_index].float().numpy()

    def _shards(self) -> list[Path]:
        return sorted(self.directory.glob("[0-9]*.safetensors"))
