"""From labelled replies to a pack's probes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from guard.toolkit.files import UserError
from guard.toolkit.packs import FieldProbe, Manifest, Signals
from guard.toolkit.references import FIELDS, Field
from training.benchmark.labels import LabelledReference
from training.benchmark.plan import Question
from training.benchmark.recall.accuracy import summarise
from training.benchmark.recall.source_checks import Check
from training.benchmark.replies import RecordedReply
from training.benchmark.reply_store import ReplyStore
from training.benchmark.stored import BENCHMARK, Header, write_benchmark
from training.pipeline.packing import add_probes
from training.pipeline.results import Results
from training.pipeline.run import Run, RunSettings
from training.probes.by_layer import probes_by_layer
from training.probes.calibration import calibrate
from training.probes.dataset import FEWEST, FieldDataset
from training.probes.evaluation import Slice, evaluate
from training.probes.regression import Probe, trainable
from training.progress import console
from training.rows import read_rows

NEED = f"{FEWEST} right and {FEWEST} wrong values in both the training and the validation split"


def build_pack(
    run: Run,
    settings: RunSettings,
    questions: Mapping[int, Question],
    replies: Mapping[int, RecordedReply],
    destination: Path,
) -> None:
    labels = read_rows(run.labels, LabelledReference)
    checks = [check for check in read_rows(run.checks, Check) if check.reply in replies] if run.checks.exists() else []
    fields = trainable_fields(labels, replies)
    for field in FIELDS:
        if field not in fields:
            console.print(
                f"The {field} field lacks {NEED}, so it keeps log-probability risk. More --questions may help."
            )
    by_layer = probes_by_layer(ReplyStore(run.replies), settings.layers, fields, run.fits)
    layers = {field: max(fits, key=lambda layer: fits[layer].validation_auc) for field, fits in by_layer.items()}
    chosen = {field: by_layer[field][layer] for field, layer in layers.items()}

    probes, slices = {}, list[Slice]()
    for field, dataset in fields.items():
        signals = _signals(dataset, chosen[field], replies)
        probes[field] = FieldProbe(
            layer=layers[field], copied=calibrate(dataset, signals, True), recalled=calibrate(dataset, signals, False)
        )
        slices += evaluate(field, dataset, signals, probes[field])
    results = Results(
        replies=len(replies),
        references={
            task: dict(Counter(row.split for row in labels if row.task == task))
            for task in sorted({row.task for row in labels})
        },
        validation_auc={
            field: {layer: round(probe.validation_auc, 4) for layer, probe in fits.items()}
            for field, fits in by_layer.items()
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
    add_probes(destination, manifest, _tensors(chosen))


def trainable_fields(
    labels: Sequence[LabelledReference], replies: Mapping[int, RecordedReply]
) -> dict[Field, FieldDataset]:
    if any(label.reply not in replies for label in labels):
        raise UserError("The labels are of more replies than this size has. Run the label stage first.")
    gathered = {field: FieldDataset.gather(field, labels, replies) for field in FIELDS}
    fields = {field: dataset for field, dataset in gathered.items() if trainable(dataset)}
    if not fields:
        raise UserError(f"No field has {NEED}. Run again with more --questions; the replies so far are kept.")
    return fields


def _signals(dataset: FieldDataset, probe: Probe, replies: Mapping[int, RecordedReply]) -> list[Signals]:
    """Each value's signals, as the server would measure them."""
    return [
        Signals(float(score), [replies[reply].tokens[index].logprob for index in tokens], bool(copied))
        for score, reply, tokens, copied in zip(
            probe.scores, dataset.reply, dataset.tokens, dataset.copied, strict=True
        )
    ]


def _tensors(probes: Mapping[Field, Probe]) -> bytes:
    width = len(next(iter(probes.values())).weights)
    weights, biases = np.zeros((len(FIELDS), width), np.float32), np.zeros(len(FIELDS), np.float32)
    for field, probe in probes.items():
        weights[FIELDS.index(field)], biases[FIELDS.index(field)] = probe.weights, probe.bias
    return save({"weights": weights, "biases": biases})
