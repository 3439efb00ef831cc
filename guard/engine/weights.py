"""The tensors of a checkpoint's text part, under the same names however they were saved."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from guard.engine.download import shards
from guard.errors import UserError

EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
_TEXT_PART = re.compile(r"^(model\.language_model|language_model\.model)\.|^language_model\.(?=lm_head)")
# These are the vision tower, and the layers that guess several tokens ahead.
_UNUSED = re.compile(r"(model\.)?(visual|vision_tower|mtp)\.")


class Weights:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._files: dict[Path, Any] = {}
        self._places: dict[str, tuple[Path, str]] = {}
        for path in {*directory.glob("model*.safetensors"), *map(directory.joinpath, shards(directory))}:
            with _reading(path):
                # The pages of a file that stayed mapped would count as the process's own memory.
                self._files[path] = safe_open(path, framework="pt", backend="pread")
            for stored in self._files[path].keys():  # noqa: SIM118
                if not _UNUSED.match(stored):
                    self._places[_TEXT_PART.sub(lambda found: "model." if found[1] else "", stored)] = path, stored

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def read(self, name: str) -> Tensor:
        path, stored = self._place(name)
        with _reading(path):
            tensor: Tensor = self._files[path].get_tensor(stored)
        return tensor

    def mapped(self, name: str) -> Tensor:
        """Only the parts that are used take memory, and only while the tensor lives."""
        path, stored = self._place(name)
        with _reading(path), safe_open(path, framework="pt") as file:
            tensor: Tensor = file.get_tensor(stored)
        return tensor

    def experts(self, mlp: str, indices: Iterable[int], *projections: str) -> Iterator[Tensor]:
        """Each one's projections, one below another. A checkpoint has a tensor for each, or one for all experts."""
        if (stacked := f"{mlp}.experts.{'_'.join(projections)}_proj") in self:
            # A mapping spans its whole file, so one for each expert would use up the address space.
            return map(self.mapped(stacked).__getitem__, indices)
        return (
            torch.cat([self.read(f"{mlp}.experts.{index}.{name}_proj.weight") for name in projections])
            for index in indices
        )

    def fingerprint(self) -> str:
        """A digest of the start of every tensor, the same however the weights are sharded or widened."""
        # A tied output layer is saved by some tools and not by others.
        samples = {name: _start(self.mapped(name)) for name in self._places if name != HEAD and ".experts." not in name}
        # A layer's first expert stands for them all.
        for mlp in {name.partition(".experts.")[0] for name in self._places if ".experts." in name}:
            samples[f"{mlp}.experts"] = _start(next(self.experts(mlp, [0], "down")))
        return hashlib.sha256(b"".join(name.encode() + samples[name] for name in sorted(samples))).hexdigest()[:32]

    def _place(self, name: str) -> tuple[Path, str]:
        if name not in self._places:
            raise UserError(f"The weights in {self._directory} lack {name}. Download the model again.")
        return self._places[name]


def _start(tensor: Tensor) -> bytes:
    return tensor[:8].to(torch.bfloat16).float().numpy().tobytes()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot read {path}. Delete it, and download it again. ({error})") from error
