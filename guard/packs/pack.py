"""What has been trained for one model's weights, and where it is kept."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file

from guard.engine.messages import Component, Neuron, Suppression, Vectors
from guard.errors import UserError
from guard.packs.mitigation import Gain
from guard.packs.risk import FieldRisk
from guard.paths import shipped_models, user_data
from guard.references import FIELDS, Field

FORMAT = 2
MANIFEST, PROBES, NEURONS = "manifest.json", "probes.safetensors", "neurons.safetensors"
# `steer` has one set of vectors for answers from memory, and one for a conversation that holds sources.
Book = Literal["closed", "open"]
STEERING: dict[Book, str] = {"closed": "steering.safetensors", "open": "steering-open-book.safetensors"}


class Recalibration(BaseModel, frozen=True):
    """What is done to the risk's log-odds under a mitigation."""

    slope: float = 1.0
    shift: float = 0.0


class Defaults(BaseModel, frozen=True):
    """What was measured at a mitigation's default setting."""

    gain: Gain | None = None
    # Without this, the risk was not measured there.
    recalibration: Recalibration | None = None


class SuppressDefaults(Defaults, frozen=True):
    fields: list[Field]
    beta: float


class SteerDefaults(Defaults, frozen=True):
    component: Component
    alpha: float
    with_suppress: Recalibration | None = None


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    model: str
    fingerprint: str
    # The layers that the probes read.
    layers: list[int]
    # A field that had too few examples to train on is absent, and keeps the baseline's risk.
    probes: dict[Field, FieldRisk]
    # Without these, the pack's neurons have not been tried, and are not served.
    suppress: SuppressDefaults | None = None
    steer: dict[Book, SteerDefaults] = {}
    results: dict[str, Any] = {}


@dataclass(frozen=True)
class Pack:
    directory: Path
    manifest: Manifest
    # These are shaped `[fields, layers, width]` and `[fields]`, in the order of FIELDS. A missing probe is zeros.
    weights: NDArray[np.float32]
    biases: NDArray[np.float32]
    # A field that has no neurons is absent.
    neurons: Mapping[Field, frozenset[Neuron]] = field(default_factory=dict)
    vectors: Mapping[Book, Vectors] = field(default_factory=dict)

    @property
    def layers(self) -> list[int]:
        return self.manifest.layers

    def suppression(self, fields: Iterable[Field], beta: float) -> Suppression:
        return Suppression(frozenset(neuron for name in fields for neuron in self.neurons[name]), beta)

    @classmethod
    def load(cls, directory: Path) -> Self:
        manifest = read_manifest(directory)
        # `path` is the file that is being read, for the message.
        path, neurons, vectors = directory / PROBES, {}, {}
        try:
            probes = load_file(path)
            weights, biases = probes["weights"], probes["biases"]
            if manifest.format == 1:
                weights = np.eye(len(FIELDS), dtype=np.float32)[:, :, None] * weights
            path = directory / NEURONS
            if path.exists() or manifest.suppress:
                sets = load_file(path)
                neurons = {name: frozenset(map(tuple, sets[name].tolist())) for name in FIELDS if name in sets}
            for book, defaults in manifest.steer.items():
                path = directory / STEERING[book]
                arrays: dict[str, Any] = load_file(path)
                vectors[book] = Vectors(defaults.component, **arrays)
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


def read_manifest(directory: Path) -> Manifest:
    try:
        content = json.loads((directory / MANIFEST).read_text(encoding="utf-8-sig"))
        if content["format"] > FORMAT:
            raise UserError(f"The pack in {directory} has format {content['format']}. Upgrade citeprobe to read it.")
        return Manifest.model_validate(_from_format_1(content) if content["format"] == 1 else content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = " ".join(str(error).splitlines()[:2])
        raise UserError(
            f"{directory} does not hold a readable pack. Name another, or build one with citeprobe-train. "
            f"({MANIFEST}: {reason})"
        ) from error


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """There each probe read one layer, the vectors were for a closed book, and a setting held its own recalibration."""
    probes = content["probes"]
    settings = content.get("suppress"), content.get("steer")
    suppress, steer = (setting and setting | {"recalibration": setting} for setting in settings)
    layers = [probes[name]["layer"] if name in probes else 0 for name in FIELDS]
    return content | {"layers": layers, "suppress": suppress, "steer": {"closed": steer} if steer else {}}
