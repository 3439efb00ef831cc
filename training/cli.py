"""The `citeprobe-train` command."""

import argparse
import sys
from pathlib import Path

from guard.evidence.records import STARTER, read_records
from guard.options import add_evidence_options, add_model_options, add_option, positive, run_command, token
from guard.paths import user_data

STAGES = {
    "plan": "choose the questions and their splits",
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
    parser = argparse.ArgumentParser(
        prog="citeprobe-train",
        usage="%(prog)s [STAGE] [options]",
        description="Build a model's pack of probes, neurons and vectors, resuming where an earlier run stopped.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("stage", nargs="?", choices=[*STAGES, *OTHERS], metavar="STAGE", help="run only this stage")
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
    add_option(parser, "--surveys", "prompts of the recall benchmark, of 1200 (default: 200)", type=int, metavar="N")
    add_option(
        parser,
        "--sample",
        "the most values of each class and split, for the analysis and the neurons",
        type=positive,
        default=1000,
        metavar="N",
    )
    add_option(parser, "--trial-prompts", "for each setting of a mitigation", type=positive, default=256, metavar="N")
    add_option(
        parser,
        "--items",
        "works that wack asks about",
        type=positive,
        default=8000,
        metavar="N",
    )
    add_option(parser, "--qa-items", "and questions, of each --qa file", type=positive, default=10_000, metavar="N")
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
    add_option(parser, "--wikitext", "WikiText articles, for perplexity and the tagger", type=Path, metavar="FILE")
    add_evidence_options(parser)
    add_option(parser, "--search-model", "ask this web-search model about doubtful references", metavar="NAME")
    add_option(parser, "--search-url", "its Responses API", default="https://api.openai.com/v1", metavar="URL")
    add_option(parser, "--search-key", "its API key", type=token, metavar="KEY")
    add_option(parser, "--packs", "to compare (default: yours and the shipped)", nargs="+", type=Path, metavar="DIR")
    options = parser.parse_args()
    command = {"compare": _compare, "tagger": _train_tagger}.get(options.stage, _train_pack)
    run_command(lambda: command(options))


def _train_pack(options: argparse.Namespace) -> None:
    from guard.engine.checkpoint import Checkpoint
    from guard.engine.opening import EngineSettings
    from guard.engine.pack import user_packs
    from guard.evidence.verifier import ServiceSettings
    from training.recall.verification import Sources
    from training.recall.web_search import WebSearchSettings
    from training.run import Run, console
    from training.stages import Stages

    checkpoint = Checkpoint(options.model)
    name = f"{Path(options.model).absolute().name}-{checkpoint.fingerprint[:8]}"
    search = WebSearchSettings(options.search_url, options.search_model, options.search_key)
    stages = Stages(
        checkpoint,
        Run(options.run or user_data() / "runs" / name),
        works=options.works,
        size=options.questions,
        layers=options.layers,
        engine=EngineSettings.of(options),
        pack=options.output or user_packs() / name,
        benchmark=options.benchmark,
        surveys=options.surveys,
        sources=Sources(options.catalog, ServiceSettings.of(options), search if search.model else None),
        wikitext=options.wikitext,
        sample=options.sample,
        trial_prompts=options.trial_prompts,
        qa=options.qa,
        items=options.items,
        qa_items=options.qa_items,
    )
    console.print(f"Working in {stages.run.directory}")
    for stage in [options.stage] if options.stage else STAGES:
        getattr(stages, stage)()


def _compare(options: argparse.Namespace) -> None:
    from guard.engine.pack import known_packs
    from training.report.recall import comparison
    from training.results import read_results

    models = {}
    for directory in options.packs or known_packs():
        if recall := read_results(directory).recall:
            models[directory.absolute().name] = recall
        else:
            print(f"{directory} has no recall benchmark.", file=sys.stderr)
    print(comparison(models), end="")


def _train_tagger(options: argparse.Namespace) -> None:
    from guard.references.tagger import SHIPPED
    from training.tagger.fit import train_tagger

    works = (work for path in options.works for work in read_records(path))
    train_tagger(works, options.anystyle, options.wikitext, options.output or SHIPPED)
