"""Writing each stage's part of a pack."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors.numpy import save

from guard.toolkit.engine import Vectors
from guard.toolkit.files import replacing
from guard.toolkit.packs import MANIFEST, NEURONS, PROBES, STEERING, Manifest, Pack, SuppressDefaults
from training.pipeline.results import NeuronResults, SteeringResults
from training.report import write_report


def add_probes(directory: Path, manifest: Manifest, tensors: bytes) -> None:
    """What the later stages added stays, unless the probes have changed."""
    path = directory / PROBES
    if path.exists() and path.read_bytes() == tensors and (directory / MANIFEST).exists():
        earlier = Pack.load(directory).manifest
        if earlier.probes == manifest.probes:
            manifest = earlier.model_copy(update={"results": earlier.results | manifest.results})
    with replacing(path) as partial:
        partial.write_bytes(tensors)
        _write_manifest(directory, manifest)


def amend(directory: Path, part: str, results: BaseModel, suppress: SuppressDefaults | None = None) -> None:
    manifest = _with_results(Pack.load(directory).manifest, part, results)
    if suppress and suppress != manifest.suppress:
        manifest = _with_suppress(manifest, suppress)
    _write_manifest(directory, manifest)


def add_neurons(directory: Path, results: NeuronResults) -> None:
    """Whatever was measured with earlier neurons goes."""
    manifest = Pack.load(directory).manifest
    if manifest.results.get("neurons") == results.model_dump(mode="json", exclude_none=True):
        return
    kept = {part: figures for part, figures in manifest.results.items() if part != "suppress"}
    manifest = _with_suppress(manifest.model_copy(update={"results": kept}), None)
    sets: dict[str, NDArray[np.int32]] = {}
    for field, selection in results.fields.items():
        if selection.neurons:
            width = selection.candidates // results.depth
            sets[field] = np.array([divmod(neuron, width) for neuron in selection.neurons], np.int32)
    with replacing(directory / NEURONS) as partial:
        partial.write_bytes(save(sets))
        _write_manifest(directory, _with_results(manifest, "neurons", results))


def add_steering(directory: Path, results: SteeringResults, vectors: Vectors | None = None) -> None:
    """Without vectors, the pack does not serve `steer`."""
    manifest = _with_results(Pack.load(directory).manifest, "steering", results)
    if vectors:
        with replacing(directory / STEERING) as partial:
            partial.write_bytes(save(vectors.arrays))
    served = results.choice.served if results.choice else None
    _write_manifest(directory, manifest.model_copy(update={"steer": served}))


def _with_results(manifest: Manifest, part: str, results: BaseModel) -> Manifest:
    return manifest.model_copy(update={"results": manifest.results | {part: results.model_dump(exclude_none=True)}})


def _with_suppress(manifest: Manifest, suppress: SuppressDefaults | None) -> Manifest:
    """The risk under both mitigations was measured with the earlier suppression, so that goes."""
    steer = manifest.steer.model_copy(update={"with_suppress": None}) if manifest.steer else None
    return manifest.model_copy(update={"suppress": suppress, "steer": steer})


def _write_manifest(directory: Path, manifest: Manifest) -> None:
    write_report(directory, manifest)
    with replacing(directory / MANIFEST) as partial:
        partial.write_text(manifest.model_dump_json() + "\n", encoding="utf-8")
