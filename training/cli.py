"""The `citeprobe-train` command."""

import argparse
import shlex
import sys

from guard.cli.options import add_options, read_settings
from guard.cli.running import require_full_distribution, run_command
from guard.toolkit.evidence import STARTER, read_records
from guard.toolkit.files import UserError
from training.pipeline.options import TrainingOptions

STAGES = {
    "plan": "choose the questions and their splits",
    "estimate": "time the model, and say about how long the rest will take",
    "generate": "ask the model, keeping its hidden states and its neurons' contributions",
    "verify": "put the references to the sources, as check does",
    "label": "mark each field right or wrong, where the sources can tell",
    "probes": "fit, calibrate and test the probes, and install them",
    "analysis": "compare layers and fields, on live states and on tagged copies",
    "neurons": "select each field's hallucination neurons",
    "suppress": "try scaling them, and choose and test what the server does",
    "wack": "find what the model knows, and where it can be misled all the same",
    "vectors": "fit detectors and steering vectors there, and measure them",
    "steer": "choose and test what the server does with them",
}
OTHERS = {
    "compare": "print one table of the recall benchmark for several --packs",
    "baseline": "refit the risk of a model without a pack, on the replies of several --packs",
    "tagger": "retrain the reference tagger, which no pack needs",
    "segmenter": "retrain the segmenter, after the tagger",
}
EPILOG = "\n".join(
    f"{heading}:\n" + "".join(f"  {name:<10}{purpose}\n" for name, purpose in purposes.items())
    for heading, purposes in (("stages", STAGES), ("other commands", OTHERS))
)


def main() -> None:
    run_command(_run)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="citeprobe-train",
        usage="%(prog)s [STAGE] [options]",
        description="Build a model's pack of probes, neurons and vectors, resuming where an earlier run stopped.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "stage", nargs="?", choices=[*STAGES, *OTHERS], metavar="STAGE", help="the one stage to run, in place of all"
    )
    add_options(parser, TrainingOptions)
    return parser


def _run() -> None:
    arguments = build_parser().parse_args()
    require_full_distribution("citeprobe-train")
    options = read_settings(TrainingOptions, arguments)
    if arguments.stage == "compare":
        _compare(options)
    elif arguments.stage == "baseline":
        _fit_baseline(options)
    elif arguments.stage == "tagger":
        _train_tagger(options)
    elif arguments.stage == "segmenter":
        _train_segmenter(options)
    else:
        _train_pack(options, arguments.stage)


def _train_pack(options: TrainingOptions, only_stage: str | None) -> None:
    import torch

    from training.pipeline.preparation import open_stages

    stages = open_stages(options, only_stage)
    print(f"Working in {stages.run.directory}", file=sys.stderr)
    pack = ["--pack", str(options.output)] if options.output else []
    serve = shlex.join(["citeprobe", "serve", "--model", options.model, *pack])
    for stage in [only_stage] if only_stage else STAGES:
        try:
            getattr(stages, stage)()
        except (torch.OutOfMemoryError, MemoryError) as error:
            raise UserError(
                f"Memory ran out in the {stage} stage. Close other programs or choose a smaller model. "
                "The same command resumes."
            ) from error
        if stage == "probes":
            print("The probes are installed, and can be served while the other stages run:", serve, flush=True)
    if not only_stage:
        print("Done. To use the pack:", serve)


def _compare(options: TrainingOptions) -> None:
    from guard.toolkit.packs import Pack, known_packs
    from training.benchmark.recall.accuracy import RecallResults
    from training.report.recall import comparison

    models = {}
    for directory in options.packs or known_packs():
        if recall := Pack.load(directory).manifest.results.get("recall"):
            models[directory.absolute().name] = RecallResults.model_validate(recall)
        else:
            print(f"{directory} has no recall benchmark.", file=sys.stderr)
    print("Per cent right, of the references that were recalled on a topic:", file=sys.stderr)
    print(comparison(models), end="")


def _fit_baseline(options: TrainingOptions) -> None:
    from guard.toolkit.packs import BASELINE, known_packs
    from training.benchmark.works import Works
    from training.probes.baseline import write_baseline

    destination = options.output / BASELINE.name if options.output else BASELINE
    write_baseline(options.packs or known_packs(), Works(options.works), destination)


def _train_tagger(options: TrainingOptions) -> None:
    from guard.toolkit.references import SHIPPED
    from training.tagger.fit import train_tagger

    works = (work for path in options.works or [STARTER] for work in read_records(path))
    train_tagger(works, options.anystyle, options.wikitext, options.output or SHIPPED)


def _train_segmenter(options: TrainingOptions) -> None:
    from guard.toolkit.references import SHIPPED
    from training.segmenter.fit import train_segmenter

    if not options.segmented:
        raise UserError("The segmenter learns from bibliographies with their entries marked. Give --segmented FILE.")
    train_segmenter(options.segmented, options.anystyle, options.output or SHIPPED)
