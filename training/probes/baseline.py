"""The risk of a model that has no pack, fitted on the labelled replies of models that have one."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from guard.toolkit.engine import Checkpoint
from guard.toolkit.evidence import Record
from guard.toolkit.files import UserError, replacing
from guard.toolkit.packs import FIELD_RISKS
from guard.toolkit.references import FIELDS
from training.benchmark.labels import LabelledReference
from training.benchmark.stored import BENCHMARK, read_benchmark, rebuild_questions
from training.probes.calibration import calibrate
from training.probes.values import Values


def write_baseline(packs: Sequence[Path], works: Iterable[Record], destination: Path) -> None:
    benchmarks = [read_benchmark(pack / BENCHMARK) for pack in packs]
    checkpoints = {header.model: Checkpoint(header.model) for header, _ in benchmarks}
    rows = [(checkpoints[header.model], row) for header, of_pack in benchmarks for row in of_pack if row.references]
    questions = dict(enumerate(rebuild_questions([row for _, row in rows], works)))
    replies, labels = {}, list[LabelledReference]()
    for number, (checkpoint, row) in enumerate(rows):
        replies[number] = row.reply(checkpoint, questions[number].prompt.opening)
        labels += (reference.model_copy(update={"reply": number}) for reference in row.references)
    values = Values.gather(labels, questions, replies, 0)
    if values.trainable_fields != list(FIELDS):
        raise UserError("These packs have too few right and wrong values of some field.")
    # On another model, whose probabilities may be sharper or flatter, it is only a ranking.
    # These models are wrong whenever they give a venue or a DOI, and a better one is not, so that must not count.
    features = [{name: value for name, value in row.items() if name not in FIELDS} for row in values.features(None)]
    fitted = calibrate(values, features, FIELDS)
    risks = {field: risk.with_both(calibrated=False) for field, risk in fitted.items()}
    with replacing(destination) as partial:
        partial.write_bytes(FIELD_RISKS.dump_json(risks, indent=1) + b"\n")
