"""The served risk on chat prompts that resemble no training template.

`ask` saves a model's replies, with what the proxy said of each field. Where the catalogue leaves a field unknown, its
label comes from chat_labels.jsonl, and `unlabelled` prints those that it lacks, without their risks.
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

from guard.cli.options import DEFAULT_MODEL
from guard.references import FIELDS
from training.probes.metrics import ENOUGH, auc_intervals, calibration_error

HERE = Path(__file__).parent
PROMPTS = (HERE / "chat_prompts.txt").read_text(encoding="utf-8").splitlines()
LONGEST_REPLY, AT_ONCE = 200, 30
Json = dict[str, Any]


class Value(NamedTuple):
    prompt: int
    field: str
    wrong: bool
    by_model: bool
    risk: float
    logprob: float


async def ask(port: int, model: str) -> list[Json]:
    async def one(number: int, prompt: str) -> Json:
        body: Json = {"model": model, "messages": [{"role": "user", "content": prompt}], "guard": {"notes": False}}
        body |= {"seed": number, "max_tokens": LONGEST_REPLY, "logprobs": True}
        reply = (await client.post("/v1/chat/completions", json=body)).raise_for_status().json()
        text, entries = reply["choices"][0]["message"]["content"], reply["choices"][0]["logprobs"]["content"]
        ends = np.cumsum([len(own["bytes"] or ()) for own in entries])
        for field in (own for reference in reply["guard"]["references"] for own in reference["fields"].values()):
            start, end = (len(text[: field[edge]].encode()) for edge in ("start", "end"))
            tokens = entries[ends.searchsorted(start, "right") : ends.searchsorted(end) + 1]
            field["logprob"] = min(own["logprob"] for own in tokens)
        return {"text": text, "references": [own["fields"] for own in reply["guard"]["references"]]}

    limits = httpx.Limits(max_connections=AT_ONCE)
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=None, limits=limits) as client:
        return await asyncio.gather(*(one(*own) for own in enumerate(PROMPTS)))


def references(path: Path) -> Iterator[tuple[int, Json, str]]:
    """Each with its prompt's number, and its text as the labels have it. A reply's repeats of a title are left out."""
    for number, reply in enumerate(json.loads(gzip.decompress(path.read_bytes()))):
        titled = {own["title"]["text"]: own for own in reversed(reply["references"]) if "title" in own}
        for fields in reversed(titled.values()):
            yield number, fields, " | ".join(fields[name]["text"] if name in fields else "" for name in FIELDS)


def values(path: Path, labels: dict[str, Json]) -> Iterator[Value]:
    for number, fields, key in references(path):
        for name, own in fields.items():
            by_model = own["status"] == "unknown"
            if (status := labels[key][name] if by_model else own["status"]) != "unknown":
                yield Value(number, name, status == "wrong", by_model, own["risk"], own["logprob"])


def summary(name: str, rows: list[Value]) -> str:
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
    labels = {own["reference"]: own for own in map(json.loads, lines)}
    if options.action == "unlabelled":
        for number, fields, key in references(path):
            if unknown := {name for name in fields if fields[name]["status"] == "unknown"} - set(labels.get(key, ())):
                print(json.dumps({"prompt": number, "reference": key, "fields": sorted(unknown, key=FIELDS.index)}))
        return
    rows = list(values(path, labels))
    print(f"{len(list(references(path)))} references in replies to {len(PROMPTS)} prompts")
    for name in FIELDS:
        if own := [row for row in rows if row.field == name]:
            print(summary(name, own))
    print(summary("all", rows))
    print(summary("all that the catalogue labelled", [row for row in rows if not row.by_model]))


if __name__ == "__main__":
    main()
