"""From the command's options to a run. Whatever can be refused is refused here, before the work."""

import argparse
from pathlib import Path

from guard.engine.checkpoint import Checkpoint
from guard.engine.opening import EngineSettings
from guard.engine.pack import user_packs
from guard.errors import UserError
from guard.evidence.catalog import Catalog, default_directory
from guard.evidence.verifier import ServiceSettings
from guard.paths import user_data
from training.benchmark import read_benchmark
from training.plan import Question
from training.prose import read_passages
from training.recall.verification import Sources
from training.recall.web_search import WebSearchSettings
from training.run import Run, read_rows
from training.sizes import chosen_size
from training.stages import Stages
from training.steering.examples import qa_examples
from training.works import Works


def open_stages(options: argparse.Namespace) -> Stages:
    if options.catalog:
        Catalog.open(options.catalog)
    elif options.size == "paper" and options.stage in (None, "verify") and not default_directory().is_dir():
        raise UserError(
            "--size paper checks 12,000 references, far more than the services search for in a day. "
            "Run `citeprobe catalog add dblp` first, or give --catalog."
        )
    engine = EngineSettings.of(options)
    if not options.stage:
        engine.require_room(options.model)
    checkpoint = Checkpoint(options.model)
    name = f"{Path(options.model).absolute().name}-{checkpoint.fingerprint[:8]}"
    run = Run(options.run or user_data() / "runs" / name)
    size = chosen_size(options, _planned_kinds(run, options.benchmark))
    search = WebSearchSettings(options.search_url, options.search_model, options.search_key)
    return Stages(
        checkpoint,
        run,
        works=Works(options.works, run.most_cited),
        size=size,
        layers=options.layers,
        engine=engine,
        pack=options.output or user_packs() / name,
        benchmark=options.benchmark,
        sources=Sources(options.catalog, ServiceSettings.of(options), search if search.model else None, size.is_full),
        passages=read_passages(checkpoint, options.text, options.wikitext),
        qa={str(path): qa_examples(path, checkpoint, size.qa_items) for path in options.qa},
    )


def _planned_kinds(run: Run, benchmark: Path | None) -> list[str]:
    if benchmark:
        return [row.kind for row in read_benchmark(benchmark)[1]]
    return [question.kind for question in read_rows(run.plan, Question)] if run.plan.exists() else []
