"""What has been trained for one model's weights, and where it is kept."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file

from guard.errors import UserError
from guard.paths import shipped_models, user_data
from guard.references import FIELDS, Field
from guard.risk import FieldProbe

FORMAT = 1
MANIFEST, PROBES = "manifest.json", "probes.safetensors"


class Manifest(BaseModel):
    format: int = FORMAT
    model: str
    fingerprint: str
    # A field that had too few examples to train on is absent, and keeps log-probability risk.
    probes: dict[Field, FieldProbe]
    results: dict[str, Any] = {}


@dataclass(frozen=True)
class Pack:
    directory: Path
    manifest: Manifest
    # One row a field, in the order of FIELDS. A field without a probe has zeros.
    weights: NDArray[np.float32]
    biases: NDArray[np.float32]

    @property
    def layers(self) -> list[int]:
        return [probe.layer if (probe := self.manifest.probes.get(field)) else 0 for field in FIELDS]

    @classmethod
    def load(cls, directory: Path) -> Self:
        manifest = _read_manifest(directory)
        try:
            tensors = load_file(directory / PROBES)
            return cls(directory, manifest, tensors["weights"], tensors["biases"])
        except (OSError, SafetensorError, KeyError) as error:
            raise UserError(f"Cannot read {directory / PROBES}: {error}") from error


def user_packs() -> Path:
    return user_data() / "packs"


def find_pack(fingerprint: str, directory: Path | None = None) -> Pack | None:
    """The pack in `directory`, which must be for these weights. By default the user's own, then a shipped one."""
    if directory:
        pack = Pack.load(directory)
        if pack.manifest.fingerprint != fingerprint:
            raise UserError(
                f"The pack in {directory} was trained on other weights ({pack.manifest.model}). "
                "Leave out --pack, or build one for this model with citeprobe-train."
            )
        return pack
    for root in (user_packs(), shipped_models()):
        for manifest in sorted(root.glob(f"*/{MANIFEST}")):
            # Not parsed until it matches, so that a damaged pack for another model does no harm.
            if fingerprint.encode() in manifest.read_bytes():
                return Pack.load(manifest.parent)
    return None


def _read_manifest(directory: Path) -> Manifest:
    try:
        content = json.loads((directory / MANIFEST).read_text(encoding="utf-8-sig"))
        if content["format"] > FORMAT:
            raise UserError(f"The pack in {directory} has format {content['format']}. Upgrade citeprobe to read it.")
        return Manifest.model_validate(content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = " ".join(str(error).splitlines()[:2])
        raise UserError(f"{directory} does not hold a readable pack ({MANIFEST}: {reason}).") from error
