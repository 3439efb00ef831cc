"""Measures what `repair` lets through. Give it a catalogue of the shared data.

It relays 520 of the 360M pack's test replies, each about one known work. repair_labels.jsonl has the spans of their
right and wrong values. They are model-labelled, by reading each reply beside the record that it was asked about,
without the parser or the matcher.

The catalogue holds those works, which favours `repair`. No model runs, so nothing is marked for its risk. A wrong value
reaches the client unmarked when it is confirmed, replaced with another wrong value, or not read as part of a reference.
"""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path

from real_text import relayed
from shared_data import SHARED, known_works

from guard.evidence.matching.venues import compare_venue
from guard.evidence.records import Record
from guard.evidence.settings import open_verifier
from guard.evidence.verifier import Verifier
from guard.guarding.history import MARK
from guard.paths import shipped_models
from guard.proxy.protocols.wire import Json
from guard.text import squashed, words
from training.benchmark.stored import BENCHMARK, BenchmarkRow, read_benchmark, rebuild_questions

UNMARKED = ("not read", "confirmed", "replaced with a wrong value")
WITH_TITLE = "withdrawn with a wrong title"
ALTERED = ("withdrawn", "replaced with the record's value", "replaced with a wrong value", WITH_TITLE)


def agrees(name: str, text: str, work: Record) -> bool:
    if name == "authors":
        return words(work.authors[0])[-1] in words(text)
    if name == "venue":
        return compare_venue(text, work) == []
    return squashed(text) == squashed(str(getattr(work, name)))


def fate(text: str, start: int, end: int, pairs: list[tuple[Json, Json]], content: str, work: Record) -> str:
    """`pairs` holds each reference as the model wrote it and as the client got it."""
    for written, sent in pairs:
        if written["start"] <= start < written["end"] and sent["start"] == sent["end"]:
            return "withdrawn" if content.count(text[start:end]) < text.count(text[start:end]) else "not read"
        is_noticed = MARK in content[sent["start"] :].partition("\n\n---\n")[0][: sent["end"] - sent["start"] + 20]
        for name, field in written["fields"].items():
            missed = text[start : max(field["start"], start)] + text[min(field["end"], end) : end]
            if len(squashed(missed)) <= 0.2 * len(squashed(text[start:end])) and field["start"] < end:
                got = sent["fields"][name]
                if "original" in got:
                    return ALTERED[1] if agrees(name, got["text"], work) else ALTERED[2]
                if got["status"] == "correct":
                    return "confirmed"
                return "marked in the text" if is_noticed else "marked in guard only"
        if written["start"] <= start < written["end"] and written["verdict"] == "unchecked":
            return "marked in the text" if is_noticed else "marked in guard only"
    return "not read"


async def fates(row: BenchmarkRow, labels: Json, work: Record, verifier: Verifier) -> list[tuple[str, str, str]]:
    (_, written), (content, sent) = [
        await relayed(row.text, mode, verifier, row.finish_reason) for mode in ("flag", "repair")
    ]
    pairs = list(zip(written, sent, strict=True))
    return [
        (kind, name, fate(row.text, start, end, pairs, content, work))
        for kind in ("wrong", "right")
        for name, (start, end) in labels[kind].items()
    ]


async def measure(catalog: Path) -> None:
    lines = Path(__file__).with_name("repair_labels.jsonl").read_text().splitlines()
    labels = {label["reply"]: label for label in map(json.loads, lines)}
    rows = [
        row for row in read_benchmark(shipped_models() / "SmolLM2-360M-Instruct" / BENCHMARK)[1] if row.id in labels
    ]
    counts: dict[str, Counter[str]] = {"wrong": Counter(), "right": Counter()}
    async with open_verifier(catalog, None) as verifier:
        for row, question in zip(rows, rebuild_questions(rows, known_works()), strict=True):
            assert question.work
            for kind, _, outcome in await fates(row, labels[row.id], question.work, verifier):
                is_invented = outcome == "withdrawn" and "title" in labels[row.id]["wrong"]
                counts[kind][WITH_TITLE if is_invented else outcome] += 1
    print(f"{len(rows)} replies\n\n| Fate | Wrong values | Right values |\n| --- | --- | --- |")
    for outcome, _ in (counts["wrong"] + counts["right"]).most_common():
        print(f"| {outcome} | {counts['wrong'][outcome]} | {counts['right'][outcome]} |")
    for kind, what, outcomes in (("wrong", "unmarked", UNMARKED), ("right", "altered or withdrawn", ALTERED)):
        part, whole = sum(counts[kind][outcome] for outcome in outcomes), counts[kind].total()
        print(f"\n{part} of {whole} {kind} values {what}: {part / whole:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    catalog = parser.parse_args().catalog
    if SHARED.is_dir():
        asyncio.run(measure(catalog))
    else:
        print(f"Skipped: {SHARED} is absent. Set CITEPROBE_DATA.")
