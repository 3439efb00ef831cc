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
Every figure in this section is from the test split, which shares no known work, and no author of one, with the others.
Where the model chose what to cite, each reference is in its work's split, so one reply can be in several.

- **Copied** values appear in the prompt; **recalled** ones do not.
- A value counts only where the sources could tell whether it is right. Most invented titles are only absent from them.
- "Log-probability" is the span's lowest token log-probability. "Baseline" is a regression on the log-probabilities of
  the value and of its reference's other values, and on length. "Served" adds the probes, and is what clients get.
- Brackets hold 95% intervals from {RESAMPLES:,} resamples of whole works and topics. The difference is paired.
- Calibration error is the mean gap between risk and the share that is wrong, over {CALIBRATION_BINS} equal bins. Right
  and wrong recalled values weigh the same in it, as they do in the risk.
- A slice with fewer than {ENOUGH} of either class says "too few".
"""


def sections(manifest: Manifest, results: Results) -> list[str]:
    total = sum(count for splits in results.references.values() for count in splits.values())
    splits = get_args(Split)
    layers = list(next(iter(results.validation_auc.values())))
    return [
        f"## Benchmark\n\n{total:,} labelled references in {results.replies:,} of the model's replies have states.\n",
        table(
            ["Task", *splits],
            ([task, *(counts.get(split, 0) for split in splits)] for task, counts in results.references.items()),
        ),
        f"## Test results\n\n{METHOD}",
        *(_field_section(field, results.test) for field in manifest.probes),
        "## Chosen on the other splits\n",
        f"The probes read the states after layers {', '.join(map(str, manifest.layers))}, counted from 0. A risk is "
        f"calibrated when it had {ENOUGH} right and {ENOUGH} wrong values of its kind.\n",
        table(
            ["Field", "Recalled values", "Copied values", "`abstain` above"],
            (_choices(field, manifest) for field in FIELDS),
        ),
        "The cross-validated AUC of a probe on each layer alone, with copied and recalled values kept apart:\n",
        table(
            ["Field", *layers],
            (
                [field, *(f"{auc:.3f}" for auc in by_layer.values())]
                for field, by_layer in results.validation_auc.items()
            ),
        ),
    ]


def _field_section(field: Field, slices: Sequence[Slice]) -> str:
    shown = [row for row in slices if row.field == field and row.right + row.wrong]
    counts = ["Task", "Values", "Right", "Wrong", "Right flagged", "Wrong flagged"]
    aucs = ["Log-probability AUC", "Probe AUC", "Baseline AUC", "Served AUC", "Served − baseline"]
    return f"### {field}\n\n" + table([*counts, *aucs, "Calibration error"], map(_row, shown))


def _row(row: Slice) -> list[object]:
    counts = [row.task, row.values, row.right, row.wrong]
    shares = [_share(row.right_flagged, row.right), _share(row.wrong_flagged, row.wrong)]
    if row.auc is None:
        return [*counts, *shares, *["too few"] * 6]
    aucs = [interval(row.auc[name]) for name in ("logprob", "probe", "baseline", "served")]
    difference = interval(row.auc["difference"], "+.3f")
    return [*counts, *shares, *aucs, difference, f"{row.calibration_error:.3f}"]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole >= ENOUGH else f"{part} of {whole}"


def _choices(field: Field, manifest: Manifest) -> list[object]:
    def described(calibration: Calibration, task: str) -> str:
        state = "calibrated" if calibration.calibrated else f"**uncalibrated for {task}**"
        return f"{state}, flagged above {calibration.threshold:.2f}"

    if not (probe := manifest.probes.get(field)):
        return [field, "the baseline", "the baseline", ""]
    return [
        field,
        described(probe.recalled, "recall"),
        described(probe.copied, "copying"),
        probe.recalled.abstain_threshold,
    ]
