"""Measures the served risk on model-written chat prompts that resemble no training template.

    chat_risk.py ask --model MODEL --catalog CATALOG --dtype int8
    chat_risk.py score --model MODEL

`ask` puts chat_prompts.txt to the proxy at its default temperature, and saves the replies with what the proxy said of
each field. `score` compares the risk with the lowest log-probability in the field. Only references that the parser
found are counted.

A value's label is the catalogue's. Where the catalogue is silent, the label comes from chat_labels.jsonl, which is
model-labelled from memory without sight of the risk. `unlabelled` prints the values that this file lacks.
"""

import argparse
import asyncio
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
from servers import CITEPROBE, started

from guard.engine.settings import DEFAULT_MODEL
from guard.references import FIELDS
from training.probes.metrics import ENOUGH, auc_intervals, calibration_error

HERE = Path(__file__).parent
PROMPTS = (HERE / "chat_prompts.txt").read_text(encoding="utf-8").splitlines()
LONGEST_REPLY, AT_ONCE = 200, 30


class ScoredValue(NamedTuple):
    prompt: int
    field: str
    wrong: bool
    by_model: bool
    risk: float
    logprob: float


async def ask(port: int, model: str) -> list[dict[str, Any]]:
    async def answer(number: int, prompt: str) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": model,
            "messages": [{"role": "user", "content": prompt}],
            "guard": {"notes": False},
        }
        body |= {"seed": number, "max_tokens": LONGEST_REPLY, "logprobs": True}
        reply = (await client.post("/v1/chat/completions", json=body)).raise_for_status().json()
        text, entries = reply["choices"][0]["message"]["content"], reply["choices"][0]["logprobs"]["content"]
        ends = np.cumsum([len(entry["bytes"] or ()) for entry in entries])
        cited = [reference["fields"] for reference in reply["guard"]["references"]]
        for field in (field for fields in cited for field in fields.values()):
            start, end = (len(text[: field[edge]].encode()) for edge in ("start", "end"))
            tokens = entries[ends.searchsorted(start, "right") : ends.searchsorted(end) + 1]
            field["logprob"] = min(token["logprob"] for token in tokens)
        return {"text": text, "references": cited}

    limits = httpx.Limits(max_connections=AT_ONCE)
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=None, limits=limits) as client:
        return await asyncio.gather(*(answer(number, prompt) for number, prompt in enumerate(PROMPTS)))


def references(path: Path) -> Iterator[tuple[int, dict[str, Any], str]]:
    """Yields each reference's prompt number, fields and key in the labels. A reply's repeats of a title are skipped."""
    for number, reply in enumerate(json.loads(gzip.decompress(path.read_bytes()))):
        titled = {fields["title"]["text"]: fields for fields in reversed(reply["references"]) if "title" in fields}
        for fields in reversed(titled.values()):
            yield number, fields, " | ".join(fields[name]["text"] if name in fields else "" for name in FIELDS)


def values(path: Path, labels: dict[str, dict[str, Any]]) -> Iterator[ScoredValue]:
    for number, fields, key in references(path):
        for name, field in fields.items():
            by_model = field["status"] == "unknown"
            if (status := labels[key][name] if by_model else field["status"]) != "unknown":
                yield ScoredValue(number, name, status == "wrong", by_model, field["risk"], field["logprob"])


def summary(name: str, rows: list[ScoredValue]) -> str:
    prompts, _, wrong, by_model, risks, logprobs = map(np.array, zip(*rows, strict=True))
    line = f"{name}: {sum(~wrong)} right, {sum(wrong)} wrong, {sum(by_model)} model-labelled"
    if min(sum(wrong), sum(~wrong)) >= ENOUGH:
        aucs = auc_intervals(wrong, {"served": risks, "logprob": -logprobs}, prompts.astype(str), ("served", "logprob"))
        line += f"; AUC {aucs}; calibration error {calibration_error(wrong, risks):.3f}"
    return f"{line}; risk over 0.5 for {sum(risks[~wrong] > 0.5)} right and {sum(risks[wrong] > 0.5)} wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to citeprobe serve.")
    parser.add_argument("action", choices=("ask", "unlabelled", "score"))
    parser.add_argument("--model", default=DEFAULT_MODEL)
    options, for_serving = parser.parse_known_args()
    path = HERE / "chat_replies" / f"{Path(options.model).name}.json.gz"
    if options.action == "ask":
        with started([*CITEPROBE, "--model", options.model, "--deadline", "600", *for_serving]) as server:
            path.write_bytes(gzip.compress(json.dumps(asyncio.run(ask(server.port, options.model))).encode(), mtime=0))
        return
    lines = (HERE / "chat_labels.jsonl").read_text(encoding="utf-8").splitlines()
    labels = {label["reference"]: label for label in map(json.loads, lines)}
    if options.action == "unlabelled":
        for number, fields, key in references(path):
            if unknown := {name for name in fields if fields[name]["status"] == "unknown"} - set(labels.get(key, ())):
                print(json.dumps({"prompt": number, "reference": key, "fields": sorted(unknown, key=FIELDS.index)}))
        return
    rows = list(values(path, labels))
    print(f"{len(list(references(path)))} references in replies to {len(PROMPTS)} prompts")
    for name in FIELDS:
        if field_rows := [row for row in rows if row.field == name]:
            print(summary(name, field_rows))
    print(summary("all", rows))
    print(summary("all that the catalogue labelled", [row for row in rows if not row.by_model]))


if __name__ == "__main__":
    main()
