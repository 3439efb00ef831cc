"""A pack's report, with the papers' figures beside its own."""

from pathlib import Path

from guard.toolkit.files import replacing
from guard.toolkit.packs import Manifest
from training.pipeline.results import Results
from training.report import analysis, neurons, probes, recall, steering, suppress
from training.report.citation_paper import INTRODUCTION


def write_report(directory: Path, manifest: Manifest) -> None:
    results = Results.model_validate(manifest.results)
    sections = [f"# The pack for {manifest.model}\n\nWritten by `citeprobe-train`. {INTRODUCTION}\n"]
    sections += probes.sections(manifest, results)
    if results.recall:
        sections += recall.sections(results.recall, directory)
    if results.analysis:
        sections += analysis.sections(results.analysis, directory)
    if results.neurons:
        sections += neurons.sections(results.neurons, directory)
    if results.suppress:
        sections += suppress.sections(results.suppress, directory)
    if results.steering:
        sections += steering.sections(results.steering, directory)
    with replacing(directory / "report.md") as partial:
        partial.write_text("\n".join(sections), encoding="utf-8")
