"""From the command's options to a run. Whatever can be refused is refused here, before the work."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from guard.toolkit.engine import Checkpoint, EngineSettings
from guard.toolkit.evidence import Catalog, default_directory
from guard.toolkit.files import UserError, user_data
from guard.toolkit.packs import MANIFEST, Pack, user_packs
from training.benchmark.recall.verification import Sources
from training.benchmark.recall.web_search import WebSearchSettings
from training.benchmark.stored import read_benchmark
from training.benchmark.works import Works
from training.pipeline.options import TrainingOptions
from training.pipeline.run import FORMAT, Run, RunSettings
from training.pipeline.sizes import SIZES
from training.pipeline.stages import Stages
from training.rows import read_rows, write_rows
from training.steering.examples import qa_examples
from training.trials.passages import read_passages

DEFAULT_LAYERS = 10


def open_stages(options: TrainingOptions, only_stage: str | None) -> Stages:
    for path in filter(None, [*options.works, *options.qa, options.text, options.wikitext, options.benchmark]):
        if not (path.is_file() or (path in options.works and path.is_dir())):
            raise UserError(f"There is no file {path}.")
    for folder in filter(Path.is_dir, options.works):
        Catalog.open(folder)
    _require_catalog(options, only_stage, options.size == "paper")
    engine = EngineSettings.of(options)
    # Only `generate` can run on vLLM.
    require_room = None if only_stage else replace(engine, engine="transformers").require_room
    checkpoint = Checkpoint(options.model, require_room)
    name = f"{Path(options.model).absolute().name}-{checkpoint.fingerprint[:8]}"
    run, pack = Run(options.run or user_data() / "runs" / name), options.output or user_packs() / name
    if (pack / MANIFEST).exists() and (held := Pack.load(pack).manifest).fingerprint != checkpoint.fingerprint:
        raise UserError(f"{pack} holds a pack for other weights ({held.model}). Choose another --output or --model.")
    settings = _settings(options, run, checkpoint)
    _require_catalog(options, only_stage, settings.size.is_full)
    search = None
    if options.search_model:
        search = WebSearchSettings(options.search_url, options.search_model, options.search_key)
    stages = Stages(
        checkpoint,
        run,
        works=Works(settings.works, run.most_cited),
        settings=settings,
        engine=engine,
        pack=pack,
        benchmark=options.benchmark,
        sources=Sources(options.catalog, options.online, search, settings.size.is_full),
        passages=read_passages(checkpoint, settings.text, settings.wikitext),
        qa={path.name: qa_examples(path, checkpoint, settings.size.qa_items) for path in settings.qa},
    )
    write_rows(run.settings, [settings])
    return stages


def _require_catalog(options: TrainingOptions, only_stage: str | None, is_full: bool) -> None:
    if options.catalog:
        Catalog.open(options.catalog)
    elif is_full and only_stage in (None, "verify") and not default_directory().is_dir():
        raise UserError(
            "--size paper checks 12,000 references, far more than the services search for in a day. "
            "Run `citeprobe catalog add dblp` first, or give --catalog."
        )


def _settings(options: TrainingOptions, run: Run, checkpoint: Checkpoint) -> RunSettings:
    """The run's earlier ones, with whatever the options change."""
    depth = checkpoint.family.depth
    layers = sorted({*(options.layers or map(round, np.linspace(depth // 12, depth - 1, DEFAULT_LAYERS)))})
    if not 0 <= layers[0] <= layers[-1] < depth:
        raise UserError(f"This model's layers are numbered from 0 to {depth - 1}.")
    first = RunSettings(model=checkpoint.name, fingerprint=checkpoint.fingerprint, layers=layers)
    [settings] = read_rows(run.settings, RunSettings) if run.settings.exists() else [first]
    if settings.format > FORMAT or settings.fingerprint != checkpoint.fingerprint:
        raise UserError(f"{run.directory} holds a run of other weights or a later citeprobe. Choose another --run.")
    if options.layers and layers != settings.layers:
        if run.replies.exists():
            raise UserError(f"{run.directory} holds the states of other layers. Choose another --run.")
        settings.layers = layers

    if options.benchmark:
        kinds = Counter(row.kind for row in read_benchmark(options.benchmark)[1])
        surveys, chats = kinds.pop("survey", 0), kinds.pop("chat", settings.size.chats)
        settings.size = replace(settings.size, questions=kinds.total(), surveys=surveys, chats=chats)
    settings.format, settings.replays = FORMAT, options.replays or settings.replays
    settings.absence_weight = settings.absence_weight if options.absence_weight is None else options.absence_weight
    settings.size = replace(SIZES[options.size] if options.size else settings.size, **options.counts)
    settings.works = [path.absolute() for path in options.works] or settings.works
    settings.qa = [path.absolute() for path in options.qa] or settings.qa
    if options.text or options.wikitext:
        settings.text, settings.wikitext = (path and path.absolute() for path in (options.text, options.wikitext))
    return settings
