"""The `citeprobe-train` command."""

import argparse
import shlex
import sys
from pathlib import Path

from guard.cli.options import add_evidence_options, add_model_options, add_option, positive, run_command, token, whole
from guard.errors import UserError
from guard.evidence.records import STARTER, read_records
from training.pipeline.sizes import COUNTS, SIZES

STAGES = {
    "plan": "choose the questions and their splits",
    "estimate": "time the model, and say about how long the rest will take",
    "generate": "ask the model, keeping its hidden states and its neurons' contributions",
    "verify": "put the recall benchmark's references to the sources",
    "label": "compare each field with the known works",
    "probes": "fit, calibrate and test the probes, and write the pack",
    "analysis": "compare layers and fields, on live states and on tagged copies",
    "neurons": "select each field's hallucination neurons",
    "suppress": "try scaling them, and choose and test what the server does",
    "wack": "find what the model knows, and where it can be misled all the same",
    "vectors": "fit detectors and steering vectors there, and measure them",
    "steer": "choose and test what the server does with them",
}
OTHERS = {
    "compare": "print one table of the recall benchmark for several --packs",
    "tagger": "retrain the reference tagger, which no pack needs",
}
EPILOG = "\n".join(
    f"{heading}:\n" + "".join(f"  {name:<10}{purpose}\n" for name, purpose in own.items())
    for heading, own in (("stages", STAGES), ("other commands", OTHERS))
)


def main() -> None:
    options = build_parser().parse_args()
    command = {"compare": _compare, "tagger": _train_tagger}.get(options.stage, _train_pack)
    run_command(lambda: command(options))


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="citeprobe-train",
        usage="%(prog)s [STAGE] [options]",
        description="Build a model's pack of probes, neurons and vectors, resuming where an earlier run stopped.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("stage", nargs="?", choices=[*STAGES, *OTHERS], metavar="STAGE", help="run only this stage")
    add_model_options(parser)
    add_option(parser, "--size", "quick, the default, or the papers' with their ablations", choices=tuple(SIZES))
    for name, purpose in COUNTS.items():
        sizes = " or ".join(str(getattr(size, name)) for size in SIZES.values())
        kind = whole if name == "surveys" else positive
        add_option(parser, f"--{name.replace('_', '-')}", f"{purpose} (by size: {sizes})", type=kind, metavar="N")
    add_option(
        parser, "--works", "more known works, as catalogue rows", nargs="+", type=Path, default=[], metavar="FILE"
    )
    add_option(parser, "--text", "prose for perplexity (default: a bundled passage)", type=Path, metavar="FILE")
    add_option(parser, "--qa", "TriviaQA or DisentQA rows, for wack", nargs="+", type=Path, default=[], metavar="FILE")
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
    add_option(
        parser, "--wikitext", "WikiText articles, for the tagger, or in place of --text", type=Path, metavar="FILE"
    )
    add_evidence_options(parser)
    add_option(parser, "--search-model", "ask this web-search model about doubtful references", metavar="NAME")
    add_option(parser, "--search-url", "its Responses API", default="https://api.openai.com/v1", metavar="URL")
    add_option(parser, "--search-key", "its API key", type=token, metavar="KEY")
    add_option(parser, "--packs", "to compare (default: yours and the shipped)", nargs="+", type=Path, metavar="DIR")
    return parser


def _train_pack(options: argparse.Namespace) -> None:
    import torch

    from training.pipeline.preparation import open_stages

    stages = open_stages(options)
    print(f"Working in {stages.run.directory}", file=sys.stderr)
    for stage in [options.stage] if options.stage else STAGES:
        try:
            getattr(stages, stage)()
        except (torch.OutOfMemoryError, MemoryError) as error:
            raise UserError(
                f"Memory ran out in the {stage} stage. Close other programs or choose a smaller model. "
                "The same command resumes."
            ) from error
    if not options.stage:
        pack = ["--pack", str(options.output)] if options.output else []
        print("Done. To use the pack:", shlex.join(["citeprobe", "serve", "--model", options.model, *pack]))


def _compare(options: argparse.Namespace) -> None:
    from guard.packs.pack import known_packs
    from training.pipeline.results import read_results
    from training.report.recall import comparison

    models = {}
    for directory in options.packs or known_packs():
        if recall := read_results(directory).recall:
            models[directory.absolute().name] = recall
        else:
            print(f"{directory} has no recall benchmark.", file=sys.stderr)
    print("Per cent right, of the references that were recalled on a topic:", file=sys.stderr)
    print(comparison(models), end="")


def _train_tagger(options: argparse.Namespace) -> None:
    from guard.references.tagger import SHIPPED
    from training.tagger.fit import train_tagger

    works = (work for path in options.works or [STARTER] for work in read_records(path))
    train_tagger(works, options.anystyle, options.wikitext, options.output or SHIPPED)
