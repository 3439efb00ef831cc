"""Measures how many references are found, whole and alone, in real bibliographies and large models' replies.

- Bibliographies are the GROBID project's. An entry is whole and alone when one row covers nine tenths of it, no other
  row touches it, and that row touches no other entry. The segmenter is trained on two thirds of the lists.
- The PDFs' entries were counted from their pages, by a model. Each read row too many or too few loses one.
- In the model-labelled replies, a reference is found when one that was read overlaps its title.
- A title-only list is whole when exactly its titles are read. The prompt asked for references.
- An ordinary reply mentions no works, so it should have no reference.

The last two sets are halved by a hash. `--development` scores the parts that may be looked at, and lists their faults.
"""

import argparse
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from shared_data import SHARED

from guard.drafts.draft import Entry
from guard.drafts.reading import read_drafts, read_uploads
from guard.references import Reference, ReferenceParser
from guard.text import squashed
from training.segmenter.lists import read_bibliographies

PDF_ENTRIES = {
    "P07-1088": 15, "agarwal11": 12, "cermine-example3": 56, "dyer12": 47, "fader11": 30, "map-reduce": 18,
    "mono04": 24, "mooney05": 17, "physics-0908.0054": 19, "smola10": 10,
}  # fmt: skip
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


def pdfs() -> Results:
    for name, count in PDF_ENTRIES.items():
        [draft] = read_drafts([SHARED / f"drafts/pdf/{name}.pdf"])
        lost = min(abs(sum(bool(entry.fields) for entry in draft.entries) - count), count)
        yield from ((name, place >= lost) for place in range(count))


def labelled() -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Whether each labelled reference was read, and whether each one that was read is labelled."""
    were_read, are_labelled = [], []
    for reply in replies("labelled.jsonl"):
        text, unmatched = reply["text"], read_reply(reply["text"], reply["prompt"])
        for span in (label["at"] for label in reply["references"]):
            matches = [reference for reference in unmatched if overlap(reference, span)][:1]
            unmatched = [reference for reference in unmatched if reference not in matches]
            were_read.append((text[span[0] : span[1]], bool(matches)))
            are_labelled += [(text[match.start : match.end], True) for match in matches]
        are_labelled += [(text[reference.start : reference.end], False) for reference in unmatched]
    return were_read, are_labelled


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
    measures: dict[str, Iterable[tuple[str, bool]]] = {
        "Entries whole and alone": segmented(held_out=not development),
        "Title-only lists whole": title_lists(development),
        "Ordinary replies without a reference": ordinary(development),
    }
    if not development:
        measures["Entries of the PDFs"] = pdfs()
        measures["Labelled references found"], measures["References found that are labelled"] = labelled()
    for name, measure in measures.items():
        results = list(measure)
        if development:
            print(*(f"  {text[:400]!r}" for text, is_right in results if not is_right), sep="\n")
        right = sum(is_right for _, is_right in results)
        print(f"{name}: {right} of {len(results)} ({right / len(results):.1%})")


if __name__ == "__main__":
    main()
