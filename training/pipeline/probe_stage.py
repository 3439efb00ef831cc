"""From labelled replies to a pack's probes."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from guard.toolkit.files import UserError
from guard.toolkit.packs import Manifest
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
from training.probes.calibration import calibrate, risks_of
from training.probes.dataset import FEWEST, FieldDataset
from training.probes.evaluation import evaluate
from training.probes.fitting import fit_probes
from training.probes.spans import mean_states
from training.probes.values import Values
from training.progress import console
from training.rows import read_rows

NEED = f"{FEWEST} right and {FEWEST} wrong values outside the test split"


def build_pack(
    run: Run,
    settings: RunSettings,
    questions: Mapping[int, Question],
    replies: Mapping[int, RecordedReply],
    destination: Path,
) -> None:
    labels, store = read_rows(run.labels, LabelledReference), ReplyStore(run.replies)
    if any(label.reply not in replies for label in labels):
        raise UserError("The labels are of more replies than this size has. Run the label stage first.")
    used = usable(labels, store.replies(), settings.absence_weight)
    values = Values.gather(used, questions, replies, settings.absence_weight) if used else None
    if not (values and (fields := values.trainable_fields)):
        raise UserError(f"No field has {NEED}. Run again with more --questions; the replies so far are kept.")
    for field in (field for field in FIELDS if field not in fields):
        console.print(f"The {field} field lacks {NEED}, so it keeps the baseline's risk. More --questions may help.")

    probes = fit_probes(values, mean_states(store, values.place), fields)
    features, without_probes = values.features(probes.scores), values.features(None)
    served, baseline = calibrate(values, features, fields), calibrate(values, without_probes, fields)
    risks, flagged = risks_of(values, features, served)
    scores = {
        "probe": probes.scores,
        "logprob": np.array([-min(signals.logprobs) for signals in values.signals]),
        "baseline": risks_of(values, without_probes, baseline)[0],
        "served": risks,
    }
    surveys = {number for number in replies if questions[number].kind == "survey"}
    checks = [check for check in read_rows(run.checks, Check) if check.reply in surveys]
    results = Results(
        replies=len({label.reply for label in used}),
        references={
            task: dict(Counter(row.split for row in used if row.task == task))
            for task in sorted({row.task for row in used})
        },
        validation_auc={
            field: dict(zip(settings.layers, aucs, strict=True)) for field, aucs in probes.auc_by_layer.items()
        },
        test=[row for field in fields for row in evaluate(field, values, scores, flagged)],
        baseline=baseline,
        recall=summarise(questions, checks) if checks else None,
    )
    header = Header(model=settings.model, fingerprint=settings.fingerprint)
    manifest = Manifest(
        model=header.model,
        fingerprint=header.fingerprint,
        layers=[settings.layers[index] for index in probes.layers],
        probes=served,
        results=results.model_dump(exclude_none=True),
    )
    write_benchmark(destination / BENCHMARK, header, questions, replies, labels, checks)
    add_probes(destination, manifest, save({"weights": probes.weights, "biases": probes.biases}))


def usable(
    labels: Sequence[LabelledReference], captured: Container[int], absence_weight: float
) -> list[LabelledReference]:
    """Those whose replies have states. A label that rests on absence alone goes, unless that has a weight."""
    kept = (
        row.model_copy(
            update={"fields": {name: value for name, value in row.fields.items() if absence_weight or not value.weak}}
        )
        for row in labels
        if row.reply in captured
    )
    return [row for row in kept if row.fields]


def field_datasets(
    labels: Sequence[LabelledReference], replies: Mapping[int, RecordedReply]
) -> dict[Field, FieldDataset]:
    gathered = {field: FieldDataset.gather(field, labels, replies) for field in FIELDS}
    return {field: dataset for field, dataset in gathered.items() if dataset.reply}
