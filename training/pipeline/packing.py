"""Writing each stage's part of a pack."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from safetensors.numpy import save

from guard.toolkit.engine import Vectors
from guard.toolkit.files import replacing
from guard.toolkit.packs import MANIFEST, NEURONS, PROBES, STEERING, Book, Manifest, Pack
from training.neurons.experiment import Experiment, Sets
from training.pipeline.results import NeuronResults, SteeringResults, current_pack
from training.report import write_report


def add_probes(directory: Path, manifest: Manifest, tensors: bytes) -> None:
    """What the later stages added stays, unless the probes have changed. The steering datasets never depend on them."""
    path = directory / PROBES
    if path.exists() and (directory / MANIFEST).exists():
        earlier = Pack.load(directory).manifest
        if path.read_bytes() == tensors:
            update = {"probes": manifest.probes, "results": earlier.results | manifest.results}
            manifest = earlier.model_copy(update=update)
        elif steering := earlier.results.get("steering"):
            manifest = _with_results(manifest, "steering", SteeringResults(datasets=steering["datasets"]))
    with replacing(path) as partial:
        partial.write_bytes(tensors)
        _write_manifest(directory, manifest)


def amend(directory: Path, part: str, results: BaseModel, **settings: Any) -> None:
    manifest = _with_results(current_pack(directory).manifest, part, results)
    _write_manifest(directory, manifest.model_copy(update=settings))


def add_neurons(directory: Path, results: NeuronResults) -> None:
    """Whatever was measured with earlier neurons goes."""
    manifest = current_pack(directory).manifest
    if manifest.results.get("neurons") != results.model_dump(mode="json", exclude_none=True):
        kept = {part: figures for part, figures in manifest.results.items() if part != "suppress"}
        manifest = manifest.model_copy(update={"results": kept, "suppress": None})
        _write_manifest(directory, _with_results(manifest, "neurons", results))


def add_suppression(directory: Path, results: Experiment, sets: Sets) -> None:
    with replacing(directory / NEURONS) as partial:
        partial.write_bytes(save({field: np.array(sorted(neurons), np.int32) for field, neurons in sets.items()}))
    amend(directory, "suppress", results, suppress=results.served)


def add_steering(directory: Path, results: SteeringResults, vectors: Mapping[Book, Vectors]) -> None:
    for book, of_book in vectors.items():
        with replacing(directory / STEERING[book]) as partial:
            partial.write_bytes(save(of_book.arrays))
    amend(directory, "steering", results, steer={book: choice.served for book, choice in results.served.items()})


def _with_results(manifest: Manifest, part: str, results: BaseModel) -> Manifest:
    return manifest.model_copy(update={"results": manifest.results | {part: results.model_dump(exclude_none=True)}})


def _write_manifest(directory: Path, manifest: Manifest) -> None:
    write_report(directory, manifest)
    with replacing(directory / MANIFEST) as partial:
        partial.write_text(manifest.model_dump_json() + "\n", encoding="utf-8")
