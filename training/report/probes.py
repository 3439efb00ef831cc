"""The served probes' part of a report."""

from collections.abc import Sequence
from typing import get_args

from guard.toolkit.packs import Calibration, Manifest
from guard.toolkit.references import FIELDS, Field
from training.benchmark.plan import Split
from training.pipeline.results import Results
from training.probes.evaluation import Slice
from training.probes.metrics import CALIBRATION_BINS, ENOUGH, RESAMPLES
from training.report.drawing import interval, table

METHOD = f"""\
Every figure in this section is from the test split, which shares no known work, no author of one, and no topic
with the others. References that strayed into another split's work are left out. Invented names can recur anywhere.

- **Copied** values appear in the prompt; **recalled** ones do not. A task's **all** row mixes the two, so much of its
  AUC can come from telling them apart. The "In prompt" column shows how much.
- **Weak** counts the wrong values whose only fault is that no known work has their title.
- "Log-probability" is the span's lowest token log-probability. "Served" is the risk that clients get.
- Brackets hold 95% intervals from {RESAMPLES:,} resamples of whole works and topics. The difference is paired.
- Calibration error is the mean gap between risk and the share that is wrong, over {CALIBRATION_BINS} equal bins.
- A slice with fewer than {ENOUGH} of either class says "too few".
"""


def sections(manifest: Manifest, results: Results) -> list[str]:
    total = sum(count for splits in results.references.values() for count in splits.values())
    splits = get_args(Split)
    layers = list(next(iter(results.validation_auc.values())))
    return [
        f"## Benchmark\n\n{total:,} labelled references in {results.replies:,} of the model's own replies.\n",
        table(
            ["Task", *splits],
            ([task, *(counts.get(split, 0) for split in splits)] for task, counts in results.references.items()),
        ),
        f"## Test results\n\n{METHOD}",
        *(_field_section(field, results.test) for field in manifest.probes),
        "## Chosen on validation data\n",
        f"A risk is calibrated when validation had {ENOUGH} right and {ENOUGH} wrong values of its kind.\n",
        table(["Field", "Layer", "Recalled values", "Copied values"], (_choices(field, manifest) for field in FIELDS)),
        "The probe's validation AUC after each layer (counted from 0), with copied and recalled values kept apart:\n",
        table(
            ["Field", *layers],
            (
                [field, *(f"{auc:.3f}" for auc in by_layer.values())]
                for field, by_layer in results.validation_auc.items()
            ),
        ),
    ]


def _field_section(field: Field, slices: Sequence[Slice]) -> str:
    field_slices = [row for row in slices if row.field == field]
    sizes = {(row.task, row.values): row.right + row.wrong for row in field_slices}
    # Where a task has values of one kind only, "all" would repeat that row.
    shown = [
        row
        for row in field_slices
        if sizes[row.task, row.values]
        and (row.values != "all" or (sizes[row.task, "copied"] and sizes[row.task, "recalled"]))
    ]
    counts = ["Task", "Values", "Right", "Wrong (weak)", "Right flagged", "Wrong flagged"]
    figures = [
        "Probe AUC",
        "Log-probability AUC",
        "In prompt AUC",
        "Served AUC",
        "Served − log-probability",
        "Calibration error",
    ]
    return f"### {field}\n\n" + table(counts + figures, map(_row, shown))


def _row(row: Slice) -> list[object]:
    counts = [row.task, row.values, row.right, f"{row.wrong} ({row.weak})"]
    shares = [_share(row.right_flagged, row.right), _share(row.wrong_flagged, row.wrong)]
    if row.auc is None:
        return [*counts, *shares, *["too few"] * 6]
    aucs = [interval(row.auc[name]) for name in ("probe", "logprob", "prompt", "served")]
    difference = interval(row.auc["difference"], "+.3f")
    return [*counts, *shares, *aucs, difference, f"{row.calibration_error:.3f}"]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole >= ENOUGH else f"{part} of {whole}"


def _choices(field: Field, manifest: Manifest) -> list[object]:
    def described(calibration: Calibration, task: str) -> str:
        state = "calibrated" if calibration.calibrated else f"**uncalibrated for {task}**"
        return f"{state}, flagged above {calibration.threshold:.2f}"

    if not (probe := manifest.probes.get(field)):
        return [field, "no probe", "log-probability", "log-probability"]
    return [field, probe.layer, described(probe.recalled, "recall"), described(probe.copied, "copying")]
