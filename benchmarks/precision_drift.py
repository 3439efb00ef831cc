"""Measures how far a precision moves a model's perplexity, and the served risk's AUC, from the first one named.

Perplexity is on 32 passages of WikiText-2, of 128 tokens each, read as replies. Without the chat's opening it would
count the guess that follows a text's very first token, which no chat uses and which rounding upsets. The AUCs are on
the pack's test replies, read again in each precision and scored against their stored labels. Each field that has 30
right and 30 wrong values is reported. The packs' probes were fitted on int8 states.

`int8:avx2` and `int8:arm` round as those processors do. For the first, set FBGEMM_ENABLE_INSTRUCTIONS=AVX2 too.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from shared_data import SHARED, known_works

from guard.engine import rounding
from guard.engine.passes import read_reply
from guard.engine.settings import SMALL_MODEL
from guard.paths import shipped_models
from guard.references import FIELDS, Field
from guard.scoring import ReplyScorer
from training.benchmark.plan import Question
from training.benchmark.stored import BENCHMARK, BenchmarkRow, read_benchmark, rebuild_questions
from training.probes.metrics import ENOUGH, auc
from training.trials.passages import read_passages


def measure(model: str, precision: str, pairs: Sequence[tuple[BenchmarkRow, Question]]) -> dict[str, float]:
    dtype, _, processor = precision.partition(":")
    kernels = {"avx2": "fbgemm", "arm": "portable"}.get(processor)
    with patch.object(rounding, "int8_kernels", lambda: kernels) if kernels else nullcontext():
        scorer = ReplyScorer(model, device="cpu", dtype=dtype)
    decoder, labelled = scorer._decoder, defaultdict[Field, list[tuple[bool, float]]](list)
    halves = read_passages(decoder.checkpoint, None, SHARED / "qa" / "wikitext2.jsonl.gz")
    prompt = decoder.checkpoint.encode_chat([{"role": "user", "content": "Tell me something."}])
    logprobs = [read_reply(decoder, prompt, passage, None)[0].numpy() for half in halves for passage in half]
    figures = {"Perplexity": float(np.exp(-np.mean(logprobs)))}
    for row, question in pairs:
        scored = scorer.score(question.prompt.messages, row.text)
        risks = {value.start: value.risk for values in scored for value in values.values()}
        for field, label in (pair for reference in row.references for pair in reference.fields.items()):
            if label.start in risks and not label.weak:
                labelled[field].append((label.wrong, risks[label.start]))
    for field in filter(labelled.__contains__, FIELDS):
        wrong, risk = map(np.array, zip(*labelled[field], strict=True))
        if min(wrong.sum(), (~wrong).sum()) >= ENOUGH:
            figures[f"{field} ({(~wrong).sum()} right, {wrong.sum()} wrong)"] = auc(wrong, risk)
    return figures


def main(model: str, precisions: list[str], replies: int) -> None:
    rows = read_benchmark(shipped_models() / model.partition("/")[2] / BENCHMARK)[1]
    rows = [row for row in rows if row.split == "test" and row.references and row.work][:replies]
    pairs = list(zip(rows, rebuild_questions(rows, known_works()), strict=True)) if rows else []
    first: dict[str, float] = {}
    for precision in precisions:
        figures = measure(model, precision, pairs)
        first = first or figures
        print(f"{precision}, {len(pairs):,} replies")
        for name, figure in figures.items():
            change = f"{figure / first[name] - 1:+.2%}" if name == "Perplexity" else f"{figure - first[name]:+.4f}"
            print(f"  {name}: {figure:.4f} ({change})", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("precisions", nargs="*", default=["float16", "int8", "int4"])
    parser.add_argument("--model", default=SMALL_MODEL)
    parser.add_argument("--replies", type=int, default=10**9)
    if SHARED.is_dir():
        main(**vars(parser.parse_args()))
    else:
        print(f"Skipped: {SHARED} is absent. Set CITEPROBE_DATA.")
