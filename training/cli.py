"""The `citeprobe-train` command."""

import argparse
from pathlib import Path

from guard.evidence.records import STARTER, read_records
from guard.options import add_model_options, add_option, positive, run_command
from guard.paths import user_data

STAGES = {
    "plan": "choose the questions and their splits",
    "generate": "ask the model, keeping its hidden states",
    "label": "compare each field with the known works",
    "probes": "fit, calibrate and test the probes, and write the pack",
}
EPILOG = "stages:\n" + "".join(f"  {name:<10}{purpose}\n" for name, purpose in STAGES.items())
TAGGER = "tagger"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="citeprobe-train",
        usage="%(prog)s [STAGE] [options]",
        description="Build a pack of probes for a model, resuming where an earlier run stopped.",
        epilog=EPILOG + f"  {TAGGER:<10}retrain the reference tagger instead, which no pack needs",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("stage", nargs="?", choices=[*STAGES, TAGGER], metavar="STAGE", help="run only this stage")
    add_model_options(parser)
    add_option(
        parser,
        "--works",
        "known works, as catalogue rows (default: the starter list)",
        nargs="+",
        type=Path,
        default=[STARTER],
        metavar="FILE",
    )
    add_option(
        parser,
        "--questions",
        "how many prompts the model answers (default: 6000, or all that are planned)",
        type=positive,
        metavar="N",
    )
    add_option(
        parser, "--layers", "layers to try, from 0 (default: ten, evenly spaced)", nargs="+", type=int, metavar="N"
    )
    add_option(
        parser, "--run", "the folder for work in progress (default: in your data directory)", type=Path, metavar="DIR"
    )
    add_option(
        parser, "--output", "where the result goes (default: where serve will find it)", type=Path, metavar="DIR"
    )
    add_option(parser, "--benchmark", "reuse the replies in a pack's benchmark.jsonl.gz", type=Path, metavar="FILE")
    add_option(
        parser, "--anystyle", "for the tagger: labelled strings from AnyStyle's corpus", type=Path, metavar="FILE"
    )
    add_option(parser, "--wikitext", "for the tagger: WikiText articles, as ordinary prose", type=Path, metavar="FILE")
    options = parser.parse_args()
    run_command(lambda: _train_tagger(options) if options.stage == TAGGER else _train_pack(options))


def _train_pack(options: argparse.Namespace) -> None:
    from guard.engine.checkpoint import Checkpoint
    from guard.engine.pack import user_packs
    from training.run import Run, console
    from training.stages import Stages

    checkpoint = Checkpoint(options.model)
    name = f"{Path(options.model).absolute().name}-{checkpoint.fingerprint[:8]}"
    stages = Stages(
        checkpoint,
        Run(options.run or user_data() / "runs" / name),
        works=options.works,
        size=options.questions,
        layers=options.layers,
        device=options.device,
        dtype=options.dtype,
        pack=options.output or user_packs() / name,
        benchmark=options.benchmark,
    )
    console.print(f"Working in {stages.run.directory}")
    for stage in [options.stage] if options.stage else STAGES:
        getattr(stages, stage)()


def _train_tagger(options: argparse.Namespace) -> None:
    from guard.references.tagger import SHIPPED
    from training.tagger.fit import train_tagger

    works = (work for path in options.works for work in read_records(path))
    train_tagger(works, options.anystyle, options.wikitext, options.output or SHIPPED)
