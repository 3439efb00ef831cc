"""Measures the risk of a model that has no pack, on a task where even a tiny one is sometimes right.

The proxy is asked, greedily, to cite each book of the starter list. The labels are that list's. A year that it only
disputes counts as wrong.
"""

import argparse
import asyncio
from typing import Any

import httpx
import numpy as np
from servers import CITEPROBE, logprobs_of, started

from guard.evidence.records import STARTER, read_records
from training.probes.metrics import auc_intervals

BOOKS = [work for work in read_records(STARTER) if work.is_book]
REQUEST, LONGEST_REPLY = 'Cite "{}". Answer with the lines Title:, Author: and Year:.', 36


async def ask(port: int, model: str) -> list[dict[str, Any]]:
    body = {"model": model, "temperature": 0, "max_tokens": LONGEST_REPLY, "logprobs": True, "guard": {"notes": False}}
    limits = httpx.Limits(max_connections=50)
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=None, limits=limits) as client:
        bodies = (body | {"messages": [{"role": "user", "content": REQUEST.format(book.title)}]} for book in BOOKS)
        replies = await asyncio.gather(*(client.post("/v1/chat/completions", json=asked) for asked in bodies))
    return [reply.raise_for_status().json() for reply in replies]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to citeprobe serve.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    options, for_serving = parser.parse_known_args()
    with started([*CITEPROBE, "--model", options.model, "--batch-size", "50", *for_serving]) as server:
        replies = asyncio.run(ask(server.port, options.model))
    rows = []
    for book, reply in zip(BOOKS, replies, strict=True):
        for reference in reply["guard"]["references"][:1]:
            for name, field in reference["fields"].items():
                if name != "title" and (field["status"] != "unknown" or field["disputed"]):
                    lowest = min(logprobs_of(field, reply["choices"][0]))
                    rows.append((field["status"] != "correct", field["risk"], -lowest, book.authors[0]))
    wrong, risks, surprises, authors = map(np.array, zip(*rows, strict=True))
    print(f"{sum(~wrong)} right and {sum(wrong)} wrong values")
    print(auc_intervals(wrong, {"risk": risks, "lowest": surprises}, authors, ("risk", "lowest")))


if __name__ == "__main__":
    main()
