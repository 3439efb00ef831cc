"""Measures how many references are found, whole and alone, in real bibliographies and large models' replies.

- Bibliographies are the GROBID project's. An entry is whole and alone when one row covers nine tenths of it, no other
  row touches it, and that row touches no other entry. The segmenter is trained on two thirds of the lists.
- The PDFs' entries were counted from their pages, by a model. An entry counts when a row has fields and starts it.
- In the model-labelled replies, a reference is found when one that was read overlaps its title.
- A title-only list is whole when exactly its titles are read. The prompt asked for references.
- An ordinary reply mentions no works, so it should have no reference.

The last two sets are halved by a hash. `--development` scores the parts that may be looked at, and lists their faults.
"""

import argparse
import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from shared_data import SHARED

from guard.drafts.draft import Entry
from guard.drafts.reading import read_uploads
from guard.references import Reference, ReferenceParser
from guard.text import squashed
from training.segmenter.lists import read_bibliographies

# Each row is what was looked for, and whether it came out right.
Results = Iterator[tuple[str, bool]]


def replies(name: str) -> list[dict[str, Any]]:
    path = SHARED / "replies" / name
    with (gzip.open if name.endswith(".gz") else open)(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def read_reply(text: str, prompt: str) -> list[Reference]:
    return ReferenceParser(question=prompt).read(text)


def is_development(key: str) -> bool:
    return zlib.crc32(key.encode()) % 2 == 0


def overlap(row: Entry | Reference, span: Sequence[int]) -> int:
    return max(min(row.end, span[1]) - max(row.start, span[0]), 0)


def segmented(held_out: bool) -> Results:
    for listed in read_bibliographies(SHARED / "drafts/segmented.jsonl.gz", held_out):
        [draft] = read_uploads({"list.txt": listed.text.encode()})
        for start, end in listed.entries:
            rows = [row for row in draft.entries if overlap(row, (start, end))]
            is_alone = len(rows) == 1 and sum(bool(overlap(rows[0], span)) for span in listed.entries) == 1
            yield listed.text[start:end], is_alone and overlap(rows[0], (start, end)) >= 0.9 * (end - start)


def labelled(are_spurious: bool) -> Results:
    for reply in replies("labelled.jsonl"):
        found, spans = read_reply(reply["text"], reply["prompt"]), [label["at"] for label in reply["references"]]
        for span in spans:
            match = max(found, key=lambda reference: overlap(reference, span), default=None)
            if is_found := bool(match and overlap(match, span)):
                found.remove(match)  # type: ignore[arg-type]
            yield reply["text"][slice(*span)], is_found and not are_spurious
        if are_spurious:
            yield from ((reply["text"][reference.start : reference.end], True) for reference in found)


def title_lists(development: bool) -> Results:
    for reply in replies("gpt4_titles.jsonl.gz"):
        if is_development(reply["topic"]) == development:
            found = read_reply(reply["text"], f'List 5 existing references related to "{reply["topic"]}".')
            titles = [squashed(reference.value("title") or "") for reference in found]
            expected = [squashed(label["title"]) for label in reply["references"]]
            yield str(set(titles) ^ set(expected)), titles == expected


def ordinary(development: bool) -> Results:
    for reply in replies("ordinary.jsonl.gz"):
        if not reply["mentions_works"] and is_development(reply["prompt"]) == development:
            found = read_reply(reply["text"], reply["prompt"])
            yield str([{name: written.value for name, written in one.fields.items()} for one in found]), not found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--development", action="store_true")
    development = parser.parse_args().development
    measures = {
        "Entries whole and alone": segmented(held_out=not development),
        "Title-only lists whole": title_lists(development),
        "Ordinary replies without a reference": ordinary(development),
    }
    for name, measure in measures.items():
        results = list(measure)
        if development:
            print(*(f"  {text[:400]!r}" for text, is_right in results if not is_right), sep="\n")
        right = sum(is_right for _, is_right in results)
        print(f"{name}: {right} of {len(results)} ({right / len(results):.1%})")


if __name__ == "__main__":
    main()
