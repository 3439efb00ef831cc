"""What has been trained for one model's weights, and where it is kept."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file

from guard.engine.messages import Component, Suppression, Vectors
from guard.errors import UserError
from guard.packs.risk import FieldProbe
from guard.paths import shipped_models, user_data
from guard.references import FIELDS, Field

FORMAT = 1
MANIFEST, PROBES, NEURONS = "manifest.json", "probes.safetensors", "neurons.safetensors"
STEERING = "steering.safetensors"


class Recalibration(BaseModel, frozen=True):
    """What is done to the risk's log-odds under a mitigation."""

    slope: float = 1.0
    shift: float = 0.0


class SuppressDefaults(Recalibration, frozen=True):
    fields: list[Field]
    beta: float


class SteerDefaults(Recalibration, frozen=True):
    component: Component
    alpha: float
    with_suppress: Recalibration | None = None


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    model: str
    fingerprint: str
    # A field that had too few examples to train on is absent, and keeps log-probability risk.
    probes: dict[Field, FieldProbe]
    # Without these, the pack's neurons have not been tried, and are not served.
    suppress: SuppressDefaults | None = None
    steer: SteerDefaults | None = None
    results: dict[str, Any] = {}


@dataclass(frozen=True)
class Pack:
    directory: Path
    manifest: Manifest
    # These have one row a field, in the order of FIELDS. A field without a probe has zeros.
    weights: NDArray[np.float32]
    biases: NDArray[np.float32]
    # A neuron is a layer and an index in it. A field that has no neurons is absent.
    neurons: Mapping[Field, frozenset[tuple[int, int]]]
    vectors: Vectors | None = None

    @property
    def layers(self) -> list[int]:
        return [probe.layer if (probe := self.manifest.probes.get(field)) else 0 for field in FIELDS]

    def suppression(self, fields: Iterable[Field], beta: float) -> Suppression:
        return Suppression(frozenset(neuron for field in fields for neuron in self.neurons[field]), beta)

    @classmethod
    def load(cls, directory: Path) -> Self:
        manifest = _read_manifest(directory)
        # `path` is the file that is being read, for the message.
        path, neurons, vectors = directory / PROBES, {}, None
        try:
            probes = load_file(path)
            weights, biases = probes["weights"], probes["biases"]
            path = directory / NEURONS
            if path.exists() or manifest.suppress:
                sets = load_file(path)
                neurons = {field: frozenset(map(tuple, sets[field].tolist())) for field in FIELDS if field in sets}
            if manifest.steer:
                path = directory / STEERING
                arrays: dict[str, Any] = load_file(path)
                vectors = Vectors(manifest.steer.component, **arrays)
            return cls(directory, manifest, weights, biases, neurons, vectors)
        except (OSError, SafetensorError, KeyError, TypeError) as error:
            raise UserError(f"Cannot read {path}: {error}") from error


def user_packs() -> Path:
    return user_data() / "packs"


def known_packs() -> list[Path]:
    return [path.parent for root in (user_packs(), shipped_models()) for path in sorted(root.glob(f"*/{MANIFEST}"))]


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
    # A manifest is not parsed until it matches, so that a damaged pack for another model does no harm.
    matching = (folder for folder in known_packs() if fingerprint.encode() in (folder / MANIFEST).read_bytes())
    return next(map(Pack.load, matching), None)


def _read_manifest(directory: Path) -> Manifest:
    try:
        content = json.loads((directory / MANIFEST).read_text(encoding="utf-8-sig"))
        if content["format"] > FORMAT:
            raise UserError(f"The pack in {directory} has format {content['format']}. Upgrade citeprobe to read it.")
        return Manifest.model_validate(content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = " ".join(str(error).splitlines()[:2])
        raise UserError(
            f"{directory} does not hold a readable pack. Name another, or build one with citeprobe-train. "
            f"({MANIFEST}: {reason})"
        ) from error
