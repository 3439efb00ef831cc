"""From labelled replies to a pack."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors.numpy import save

from guard.engine.messages import Vectors
from guard.engine.pack import MANIFEST, NEURONS, PROBES, STEERING, Manifest, Pack, SuppressDefaults
from guard.errors import UserError
from guard.files import replacing
from guard.references import FIELDS, Field
from guard.risk import FieldProbe, Signals
from training.benchmark import BENCHMARK, Header, write_benchmark
from training.calibration import calibrate
from training.dataset import FEWEST, FieldData
from training.evaluation import Slice, evaluate
from training.labels import LabelledReference
from training.plan import Question
from training.probes import Probe, trainable
from training.recall.accuracy import summarise
from training.recall.checks import Check
from training.replies import Reply
from training.report import write_report
from training.results import NeuronResults, Results, SteeringResults
from training.run import Run, Settings, console, read_rows
from training.search import probes_by_layer

NEED = f"{FEWEST} right and {FEWEST} wrong values in both the training and the validation split"


def build_pack(
    run: Run, settings: Settings, questions: Mapping[int, Question], replies: Mapping[int, Reply], destination: Path
) -> None:
    labels = read_rows(run.labels, LabelledReference)
    checks = [own for own in read_rows(run.checks, Check) if own.reply in replies] if run.checks.exists() else []
    fields = trainable_fields(labels, replies)
    for field in (own for own in FIELDS if own not in fields):
        console.print(f"The {field} field lacks {NEED}, so it keeps log-probability risk. More --questions may help.")
    by_layer = probes_by_layer(run, settings.layers, fields)
    layers = {field: max(own, key=lambda layer: own[layer].validation_auc) for field, own in by_layer.items()}
    chosen = {field: by_layer[field][layer] for field, layer in layers.items()}

    probes, slices = {}, list[Slice]()
    for field, data in fields.items():
        signals = _signals(data, chosen[field], replies)
        probes[field] = FieldProbe(
            layer=layers[field], copied=calibrate(data, signals, True), recalled=calibrate(data, signals, False)
        )
        slices += evaluate(field, data, signals, probes[field])
    results = Results(
        replies=len(replies),
        references={
            task: dict(Counter(row.split for row in labels if row.task == task))
            for task in sorted({row.task for row in labels})
        },
        validation_auc={
            field: {layer: round(probe.validation_auc, 4) for layer, probe in own.items()}
            for field, own in by_layer.items()
        },
        test=slices,
        recall=summarise(questions, checks) if checks else None,
    )
    manifest = Manifest(
        model=settings.model,
        fingerprint=settings.fingerprint,
        probes=probes,
        results=results.model_dump(exclude_none=True),
    )

    header = Header(model=settings.model, fingerprint=settings.fingerprint)
    write_benchmark(destination / BENCHMARK, header, questions, replies, labels, checks)
    with replacing(destination / PROBES) as partial:
        partial.write_bytes(_tensors(chosen))
        _write_manifest(destination, manifest)


def amend(directory: Path, part: str, results: BaseModel, suppress: SuppressDefaults | None = None) -> None:
    manifest = Pack.load(directory).manifest
    manifest.results[part] = results.model_dump(exclude_none=True)
    if suppress and suppress != manifest.suppress:
        _set_suppress(manifest, suppress)
    _write_manifest(directory, manifest)


def add_neurons(directory: Path, results: NeuronResults) -> None:
    """Whatever was measured with earlier neurons goes."""
    manifest = Pack.load(directory).manifest
    manifest.results.pop("suppress", None)
    manifest.results["neurons"] = results.model_dump(exclude_none=True)
    _set_suppress(manifest, None)
    sets: dict[str, NDArray[np.int32]] = {
        field: np.array([divmod(neuron, own.candidates // results.depth) for neuron in own.neurons], np.int32)
        for field, own in results.fields.items()
        if own.neurons
    }
    with replacing(directory / NEURONS) as partial:
        partial.write_bytes(save(sets))
        _write_manifest(directory, manifest)


def add_steering(directory: Path, results: SteeringResults, vectors: Vectors | None = None) -> None:
    """Without vectors, the pack does not serve `steer`."""
    manifest = Pack.load(directory).manifest
    manifest.results["steering"] = results.model_dump(exclude_none=True)
    manifest.steer = results.choice.served if results.choice else None
    if vectors:
        with replacing(directory / STEERING) as partial:
            partial.write_bytes(save(vectors.arrays))
    _write_manifest(directory, manifest)


def _set_suppress(manifest: Manifest, suppress: SuppressDefaults | None) -> None:
    manifest.suppress = suppress
    if manifest.steer:
        manifest.steer.with_suppress = None


def _write_manifest(directory: Path, manifest: Manifest) -> None:
    write_report(directory, manifest)
    with replacing(directory / MANIFEST) as partial:
        partial.write_text(manifest.model_dump_json() + "\n", encoding="utf-8")


def trainable_fields(labels: Sequence[LabelledReference], replies: Mapping[int, Reply]) -> dict[Field, FieldData]:
    gathered = {field: FieldData.gather(field, labels, replies) for field in FIELDS}
    fields = {field: data for field, data in gathered.items() if trainable(data)}
    if not fields:
        raise UserError(f"No field has {NEED}. Run again with more --questions; the replies so far are kept.")
    return fields


def _signals(data: FieldData, probe: Probe, replies: Mapping[int, Reply]) -> list[Signals]:
    """As the server would measure them."""
    return [
        Signals(float(score), [replies[reply].tokens[index].logprob for index in tokens], bool(copied))
        for score, reply, tokens, copied in zip(probe.scores, data.reply, data.tokens, data.copied, strict=True)
    ]


def _tensors(probes: Mapping[Field, Probe]) -> bytes:
    width = len(next(iter(probes.values())).weights)
    weights, biases = np.zeros((len(FIELDS), width), np.float32), np.zeros(len(FIELDS), np.float32)
    for field, probe in probes.items():
        weights[FIELDS.index(field)], biases[FIELDS.index(field)] = probe.weights, probe.bias
    return save({"weights": weights, "biases": biases})
