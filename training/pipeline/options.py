"""The options of `citeprobe-train`. This module loads no torch, so the help can read it."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from guard.toolkit.settings import EvidenceSettings, ModelSettings, Option, Positive, ServiceKey, with_options
from training.pipeline.sizes import COUNTS, SIZES, SizeName


def _count_option(name: str) -> Any:
    by_size = ", ".join(f"{getattr(size, name)} for {size_name}" for size_name, size in SIZES.items())
    count: Any = NonNegativeInt if name in ("surveys", "chats") else Positive
    return Annotated[count | None, Option(COUNTS[name], "N", default_text=by_size)], None


@with_options({name: _count_option(name) for name in COUNTS})
class TrainingOptions(ModelSettings, EvidenceSettings):
    """Also has a field for each of `COUNTS`."""

    size: Annotated[
        SizeName | None,
        Option("how much to do; paper repeats the research papers' experiments in full", default_text="quick"),
    ] = None
    works: Annotated[
        tuple[Path, ...],
        Option(
            "more works to ask the model about: files of catalogue rows, or a catalogue's folder", "PATH", os.pathsep
        ),
    ] = ()
    text: Annotated[
        Path | None,
        Option("prose on which to measure harm to the model's fluency", "FILE", default_text="a bundled passage"),
    ] = None
    qa: Annotated[
        tuple[Path, ...], Option("files of TriviaQA or DisentQA questions, for the wack stage", "FILE", os.pathsep)
    ] = ()
    layers: Annotated[
        tuple[int, ...], Option("the model's layers to try, counted from 0", "N", os.pathsep, "ten, evenly spaced")
    ] = ()
    run: Annotated[
        Path | None, Option("the folder for work in progress", "DIR", default_text="in your data directory")
    ] = None
    output: Annotated[
        Path | None, Option("the folder for the result", "DIR", default_text="where citeprobe serve will find it")
    ] = None
    benchmark: Annotated[Path | None, Option("a pack's benchmark.jsonl.gz, whose replies are reused", "FILE")] = None
    replays: Annotated[
        Positive | None,
        Option("how many of --benchmark's replies are read again for their states", "N", default_text="all"),
    ] = None
    absence_weight: Annotated[
        Annotated[float, Field(ge=0, le=1)] | None,
        Option("how much a work that no source has, nor rules out, counts as invented", "0-1", default_text="0"),
    ] = None
    anystyle: Annotated[
        Path | None, Option("labelled references from AnyStyle, for the tagger and the segmenter", "FILE")
    ] = None
    segmented: Annotated[Path | None, Option("bibliographies with their entries marked, for the segmenter", "FILE")] = (
        None
    )
    wikitext: Annotated[Path | None, Option("WikiText articles, for the tagger or in place of --text", "FILE")] = None
    search_model: Annotated[
        str | None, Option("a model that searches the web, to ask about doubtful references", "NAME")
    ] = None
    search_url: Annotated[str, Option("the address of --search-model's Responses API", "URL")] = (
        "https://api.openai.com/v1"
    )
    search_key: Annotated[ServiceKey, Option("the API key for --search-model", "KEY")] = None
    packs: Annotated[
        tuple[Path, ...], Option("the packs that compare lists", "DIR", os.pathsep, "yours and the shipped ones")
    ] = ()

    @property
    def counts(self) -> dict[str, Any]:
        """The counts that were given, which override the size's."""
        return {name: count for name in COUNTS if (count := getattr(self, name)) is not None}
