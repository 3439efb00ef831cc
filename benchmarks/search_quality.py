"""Measures the search by topic: its time, and the share of its first works that are relevant.

Give it a catalogue of the shared data. No online service is asked.

- The ranking was tuned on the topics at even positions, which `--development` scores. Otherwise the others are scored.
- The baseline is BM25 on the titles' words, among the records that have authors and a year.
- `--questions` scores questions in everyday words. It also tries two ways of reaching the field's words: searching for
  the titles that SmolLM2-360M invents for the question, and reordering works by all-MiniLM-L6-v2's embeddings.
- Works are model-labelled from their titles. One is relevant when someone who asked would accept it as being on the
  topic, or on one of the two that it joins. Works without a label are listed, and count as not relevant.
"""

import argparse
import asyncio
import hashlib
import json
import statistics
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from shared_data import SHARED

from guard.drafts import checking
from guard.drafts.reading import read_uploads
from guard.engine.settings import SMALL_MODEL
from guard.evidence.catalog import Catalog
from guard.evidence.records import Record
from guard.evidence.topics.bibtex import bibtex_entries
from guard.evidence.verifier import Verifier
from guard.text import squashed

FOLDER = Path(__file__).with_name("search")
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
TOPS, REORDERED, REPEATS = (3, 5), 30, 3
Search = Callable[[str], list[Record]]


@cache
def labels() -> dict[str, bool]:
    return dict(json.loads((FOLDER / "labels.json").read_text(encoding="utf-8")))


def citations_of(work: Record, catalog: Catalog) -> int:
    return max((version.cited_by or 0 for version in catalog.versions([work])), default=0)


def label_key(query: str, work: Record) -> str:
    return hashlib.sha256(f"{query}\n{squashed(work.title)}".encode()).hexdigest()[:10]


def distinct(works: Sequence[Record | None]) -> list[Record]:
    by_title: dict[str, Record] = {}
    for work in filter(None, works):
        by_title.setdefault(squashed(work.title), work)
    return list(by_title.values())


def bm25(catalog: Catalog, query: str) -> list[Record]:
    return distinct([record for record in catalog.like(query, 200) if record.authors and record.year])


@cache
def invented_titles() -> dict[str, list[str]]:
    """They are kept in a file, so that the labels hold on any machine. Delete it to ask the model again."""
    path = FOLDER / "invented_titles.json"
    if not path.exists():
        titles = dict(zip(questions(), three_titles_each(questions()), strict=True))
        path.write_text(json.dumps(titles, indent=1) + "\n", encoding="utf-8")
    return dict(json.loads(path.read_text(encoding="utf-8")))


def three_titles_each(asked: Sequence[str]) -> list[list[str]]:
    from transformers import pipeline

    model: Any = pipeline("text-generation", SMALL_MODEL, dtype="float32", batch_size=len(asked))
    model.tokenizer.padding_side = "left"
    prompts = (f"List the titles of three research papers on this question: {question}" for question in asked)
    chats = [[{"role": "user", "content": prompt}, {"role": "assistant", "content": '1. "'}] for prompt in prompts]
    replies = model(chats, max_new_tokens=100, do_sample=False, continue_final_message=True)
    return [reply["generated_text"][-1]["content"].split('"')[1:-1:2][:3] for [reply] in replies]


@cache
def embedder() -> Any:
    from transformers import AutoModel, AutoTokenizer

    return AutoTokenizer.from_pretrained(EMBEDDER), AutoModel.from_pretrained(EMBEDDER).eval()


def reordered(query: str, works: Sequence[Record]) -> list[Record]:
    import torch

    tokenizer, model = embedder()
    batch = tokenizer([query, *(work.title for work in works)], padding=True, truncation=True, return_tensors="pt")
    with torch.inference_mode():
        sums = (model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)
    closeness = torch.cosine_similarity(sums[1:], sums[:1])
    return [works[place] for place in closeness.argsort(descending=True)]


def questions() -> list[str]:
    return (FOLDER / "questions.txt").read_text(encoding="utf-8").splitlines()


def score(name: str, search: Search, queries: Sequence[str], catalog: Catalog) -> dict[str, list[Record]]:
    """A query's time is the least processor time of a few tries, so that other processes count for little."""
    found, milliseconds = {}, []
    for query in queries:
        tries = []
        for _ in range(REPEATS):
            start = time.process_time()
            found[query] = search(query)[: max(TOPS)]
            tries.append(1000 * (time.process_time() - start))
        milliseconds.append(min(tries))
    shares = []
    for top in TOPS:
        judged = [labels().get(label_key(query, work), False) for query, works in found.items() for work in works[:top]]
        shares.append(f"top {top}: {sum(judged)} of {len(judged)} relevant ({sum(judged) / (len(judged) or 1):.0%})")
    citations = statistics.median(citations_of(work, catalog) for works in found.values() for work in works)
    empty = sum(not works for works in found.values())
    timing = f"median {statistics.median(milliseconds):.0f} ms, slowest {max(milliseconds):.0f} ms"
    print(
        f"{name}: {'; '.join(shares)}; median citations {citations:.0f}; none for {empty} of {len(queries)}; {timing}"
    )
    return found


def print_verdicts(verifier: Verifier, works: Sequence[Record]) -> None:
    drafts = read_uploads({"found.bib": "\n\n".join(bibtex_entries(works)).encode()})
    [file] = checking.report(asyncio.run(checking.check(drafts, verifier))).files
    right = [entry for entry in file.references if entry.verdict == "verified" and not entry.unknown_fields]
    for entry in file.references:
        if entry not in right:
            print(f"  {entry.label}: {entry.verdict}. {entry.reason}")
    print(f"As BibTeX, {len(right)} of {len(works)} works are verified in every field.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--questions", action="store_true")
    arguments = parser.parse_args()
    verifier = Verifier(catalog := Catalog.open(arguments.catalog), None)

    def search(query: str, limit: int = max(TOPS)) -> list[Record]:
        return asyncio.run(verifier.finder.search(query, limit))

    def by_titles(question: str, limit: int = max(TOPS)) -> list[Record]:
        titles = dict.fromkeys(invented_titles()[question])
        return distinct(list(chain(*zip_longest(*(search(title, limit) for title in titles)))))

    searches: dict[str, Search] = {"search": search, "BM25": lambda query: bm25(catalog, query)}
    queries = json.loads((SHARED / "topics.json").read_text(encoding="utf-8"))[0 if arguments.development else 1 :: 2]
    if arguments.questions:
        queries = questions()
        searches |= {
            "invented titles": by_titles,
            "search, reordered": lambda query: reordered(query, search(query, REORDERED)),
            "BM25, reordered": lambda query: reordered(query, bm25(catalog, query)[:REORDERED]),
            "invented titles, reordered": lambda query: reordered(query, by_titles(query, REORDERED // 3)),
        }
    results = {name: score(name, way, queries, catalog) for name, way in searches.items()}
    print_verdicts(verifier, distinct([work for query in queries for work in search(query, 20)]))
    for query in queries:
        works = distinct([work for found in results.values() for work in found[query]])
        # They are listed by their keys, which hides the search that found each.
        for key, title in sorted((label_key(query, work), work.title) for work in works):
            if key not in labels():
                print(f"unlabelled\t{key}\t{query}\t{title}")


if __name__ == "__main__":
    main()
