"""Verdicts on labelled references, offline. Give it a catalogue built from the shared data's `catalog` folder."""

import argparse
import asyncio
import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from shared_data import SHARED

from guard.drafts.bibtex import read_bib
from guard.drafts.draft import Draft
from guard.drafts.free_text import read_free_text
from guard.evidence.citation import Citation
from guard.evidence.finding import Finding, Verdict
from guard.evidence.opening import open_verifier

SETS = ("hallmark/dev", "hallmark/crossdomain", "references/citeaudit", "references/iclr2026_fakes")
Row = dict[str, Any]


def read_rows(name: str) -> list[Row]:
    with (SHARED / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def citation_of(row: Row) -> Citation:
    """Through the reader that a user's file would meet. An entry that it misses counts as unchecked."""
    if "text" in row:
        read_free_text(draft := Draft(Path("row.txt"), f"[1] {row['text']}"))
    else:
        fields = ", ".join(f"{name} = {{{value}}}" for name, value in row["fields"].items())
        read_bib(draft := Draft(Path("row.bib"), f"@{row['bibtex_type']}{{key, {fields}}}"))
    return draft.entries[0].citation if draft.entries else Citation({})


def is_real(row: Row) -> bool:
    return bool(row.get("real") or row.get("label") == "VALID")


async def verify(rows: Sequence[Row], catalog: Path) -> list[Finding]:
    async with open_verifier(catalog, None) as verifier:
        return await verifier.verify(list(map(citation_of, rows)))


def groups(name: str, rows: Sequence[Row]) -> Iterator[tuple[str, list[int]]]:
    for label, real in (("real", True), ("faulty", False)):
        yield f"{name}, {label}", (own := [index for index, row in enumerate(rows) if is_real(row) == real])
        if name.startswith("references/"):
            # The rules were developed on hallmark/dev and on the even rows of these two sets.
            yield "  odd rows only", [index for index in own if index % 2]
    if name == "hallmark/dev":
        for fault in sorted({row.get("hallucination_type") or "" for row in rows} - {""}):
            yield f"  {fault}", [index for index, row in enumerate(rows) if row.get("hallucination_type") == fault]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    catalog = parser.parse_args().catalog
    if not SHARED.is_dir():
        print(f"Skipped: {SHARED} is absent. Set CITEPROBE_DATA.")
        return
    print(f"| Set | Rows | Flagged | {' | '.join(get_args(Verdict))} |\n|{' --- |' * 7}")
    timings = []
    for name in SETS:
        rows, started = read_rows(name), time.perf_counter()
        findings = asyncio.run(verify(rows, catalog))
        timings.append(f"{name} {1000 * (time.perf_counter() - started) / len(rows):.1f} s")
        for label, indices in groups(name, rows):
            counts = Counter(findings[index].verdict for index in indices)
            shares = [counts["mismatch"] + counts["not_found"], *(counts[verdict] for verdict in get_args(Verdict))]
            if indices:
                print(f"| {label} | {len(indices)} | {' | '.join(f'{count / len(indices):.1%}' for count in shares)} |")
    print(f"\nTo read and check 1,000 references: {'; '.join(timings)}")


if __name__ == "__main__":
    main()
