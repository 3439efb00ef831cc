"""Measures the served risk, and `abstain`, on model-written chat prompts that resemble no training template.

    chat_risk.py ask --model MODEL --catalog CATALOG --dtype int8
    chat_risk.py score --model MODEL

`ask` puts chat/books.txt and chat/papers.txt to the proxy at its default temperature, and saves the replies with what
the proxy said of each field. `score` compares the risk with the baseline, a regression on log-probabilities and length
that was fitted on the same values as the probes. Only references that the parser found are counted, and each title
once a reply. The risk was developed on replies to chat/development.txt, and on none of these.

A value's label is the catalogue's. Where the catalogue is silent, or finds only a slip, the label comes from
chat/labels.jsonl, which is model-labelled without sight of the risk. `unlabelled` prints what this file lacks.

`abstain` is scored as if there were no records, from the saved risks. A reference is right when its title is and none
of its values is wrong.
"""

import argparse
import asyncio
import gzip
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
from servers import CITEPROBE, logprobs_of, started

from guard.engine.settings import DEFAULT_MODEL
from guard.packs.pack import Pack
from guard.packs.prompt_text import PromptText
from guard.packs.risk import FieldRisk, Signals, baseline_risks, features
from guard.paths import shipped_models
from guard.references import FIELDS, Field, find_references
from guard.text import squashed
from training.benchmark.stored import BENCHMARK, read_benchmark
from training.pipeline.results import read_results
from training.probes.metrics import ENOUGH, auc_intervals, calibration_error

HERE = Path(__file__).with_name("chat")
PROMPTS = [
    (kind, line) for kind in ("books", "papers") for line in (HERE / f"{kind}.txt").read_text("utf-8").splitlines()
]
LONGEST_REPLY, AT_ONCE = 200, 50
Json = dict[str, Any]


class Value(NamedTuple):
    prompt: int
    reference: str
    field: Field
    wrong: bool
    by_model: bool
    copied: bool
    # Each score is keyed by its name: "served" or "baseline".
    risk: Mapping[str, float]
    flagged: Mapping[str, bool]
    abstains: Mapping[str, bool]
    lowest: float


async def ask(port: int, model: str) -> list[Json]:
    async def answer(number: int, prompt: str) -> Json:
        body: Json = {"model": model, "messages": [{"role": "user", "content": prompt}], "guard": {"notes": False}}
        body |= {"seed": number, "max_tokens": LONGEST_REPLY, "logprobs": True}
        reply = (await client.post("/v1/chat/completions", json=body)).raise_for_status().json()
        choice = reply["choices"][0]
        cited = [reference["fields"] for reference in reply["guard"]["references"]]
        for reference in reply["guard"]["references"]:
            for field in reference["fields"].values() if reference["severity"] == "slip" else ():
                field["status"] = "unknown" if field["status"] == "wrong" else field["status"]
        for field in (field for fields in cited for field in fields.values()):
            field["logprobs"] = [round(logprob, 4) for logprob in logprobs_of(field, choice)]
        return {"text": choice["message"]["content"], "references": cited}

    limits = httpx.Limits(max_connections=AT_ONCE)
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=None, limits=limits) as client:
        return await asyncio.gather(*(answer(number, prompt) for number, (_, prompt) in enumerate(PROMPTS)))


def references(path: Path) -> Iterator[tuple[int, dict[Field, Json], str]]:
    """Yields each reference's prompt number, fields and key in the labels."""
    for number, reply in enumerate(json.loads(gzip.decompress(path.read_bytes()))):
        titled = {fields["title"]["text"]: fields for fields in reversed(reply["references"]) if "title" in fields}
        for fields in reversed(titled.values()):
            yield number, fields, " | ".join(fields[name]["text"] if name in fields else "" for name in FIELDS)


def values(path: Path, labels: Mapping[str, Json], models: Mapping[str, Mapping[Field, FieldRisk]]) -> Iterator[Value]:
    for number, fields, key in references(path):
        prompt, title = PromptText([{"role": "user", "content": PROMPTS[number][1]}]), fields["title"]["text"]
        scored = {name: field for name, field in fields.items() if field["risk"] is not None}
        signals = {
            name: Signals(0, field["logprobs"], prompt.holds(name, field["text"], title))
            for name, field in scored.items()
        }
        for name, field in scored.items():
            by_model, copied = field["status"] == "unknown", signals[name].copied
            if (status := labels[key][name] if by_model else field["status"]) == "unknown":
                continue
            calibrations = {score: risks[name].calibration(copied) for score, risks in models.items()}
            risk = {"served": field["risk"], "baseline": calibrations["baseline"].risk(features(name, signals))}
            flagged = {score: risk[score] > calibrations[score].threshold for score in risk}
            abstains = {score: risk[score] > calibrations[score].abstain_threshold for score in risk}
            lowest = min(field["logprobs"])
            yield Value(number, key, name, status == "wrong", by_model, copied, risk, flagged, abstains, lowest)


def summary(name: str, rows: Sequence[Value]) -> str:
    wrong, prompts = np.array([row.wrong for row in rows], bool), np.array([str(row.prompt) for row in rows])
    lines = [f"{name}: {sum(~wrong)} right, {sum(wrong)} wrong, {sum(row.by_model for row in rows)} model-labelled"]
    risks = {score: np.array([row.risk[score] for row in rows]) for score in ("served", "baseline")}
    if min(sum(wrong), sum(~wrong)) >= ENOUGH:
        lowest = {"lowest log-probability": -np.array([row.lowest for row in rows])}
        lines.append(f"AUC {auc_intervals(wrong, risks | lowest, prompts, ('served', 'baseline'))}")
    for score in risks if min(sum(wrong), sum(~wrong)) else ():
        flagged = np.array([row.flagged[score] for row in rows])
        shares = f"{flagged[~wrong].mean():.1%} of right and {flagged[wrong].mean():.1%} of wrong values flagged"
        lines.append(f"{score}: {shares}, calibration error {calibration_error(wrong, risks[score]):.3f}")
    return "\n    ".join(lines)


def abstention(name: str, rows: Sequence[Value]) -> str:
    by_reference: dict[tuple[int, str], list[Value]] = {}
    for row in rows:
        by_reference.setdefault((row.prompt, row.reference), []).append(row)
    judged = [cited for cited in by_reference.values() if any(row.wrong or row.field == "title" for row in cited)]
    right = np.array([not any(row.wrong for row in of_reference) for of_reference in judged])
    line = f"abstain, {name}: {right.sum()} of {len(right)} references are right"
    for score in ("served", "baseline"):
        kept = np.array([not any(row.abstains[score] for row in of_reference) for of_reference in judged])
        line += f"; {score} leaves {kept.sum()}, of which {(kept & right).sum()} are right"
    return line


def score(path: Path, labels: Mapping[str, Json], directory: Path) -> None:
    models, trained = {"served": baseline_risks(), "baseline": baseline_risks()}, set[str]()
    if directory.is_dir():
        fitted = {"served": Pack.load(directory).manifest.probes, "baseline": read_results(directory).baseline}
        models = {name: {**baseline_risks(), **risks} for name, risks in fitted.items()}
        replies = (row.text for row in read_benchmark(directory / BENCHMARK)[1])
        trained = {squashed(found.value("title") or "") for text in replies for found in find_references(text)}
    rows = list(values(path, labels, models))
    print(f"{len(list(references(path)))} references in replies to {len(PROMPTS)} prompts")
    kinds = {"all": rows} | {
        kind: [row for row in rows if PROMPTS[row.prompt][0] == kind] for kind in ("books", "papers")
    }
    slices = kinds | {name: [row for row in rows if row.field == name] for name in FIELDS}
    slices["recalled"] = [row for row in rows if not row.copied]
    slices["settled by no record"] = [row for row in rows if row.by_model]
    slices["titles that training never saw"] = [
        row for row in rows if squashed(row.reference.split(" | ")[0]) not in trained
    ]
    print(*(summary(name, chosen) for name, chosen in slices.items() if chosen), sep="\n")
    print(*(abstention(name, chosen) for name, chosen in kinds.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to citeprobe serve.")
    parser.add_argument("action", choices=("ask", "unlabelled", "score"))
    parser.add_argument("--model", default=DEFAULT_MODEL)
    options, for_serving = parser.parse_known_args()
    name = Path(options.model).name
    path = HERE / f"{name}.json.gz"
    if options.action == "ask":
        command = [
            *CITEPROBE,
            "--model",
            options.model,
            "--deadline",
            "600",
            "--batch-size",
            str(AT_ONCE),
            *for_serving,
        ]
        with started(command) as server:
            path.write_bytes(gzip.compress(json.dumps(asyncio.run(ask(server.port, options.model))).encode(), mtime=0))
        return
    labels = {
        label["reference"]: label for label in map(json.loads, (HERE / "labels.jsonl").read_text("utf-8").splitlines())
    }
    if options.action == "score":
        score(path, labels, shipped_models() / name)
        return
    for number, fields, key in references(path):
        if unknown := {name for name in fields if fields[name]["status"] == "unknown"} - set(labels.get(key, ())):
            print(json.dumps({"prompt": number, "reference": key, "fields": sorted(unknown, key=FIELDS.index)}))


if __name__ == "__main__":
    main()
