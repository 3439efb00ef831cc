"""Measures how often right references are accused or rewritten, and how often faulty ones are caught.

Give it a catalogue built by `citeprobe catalog add --complete` from the shared data's `catalog` folder. An accusation
is a `mismatch` or a `not_found`. The baseline uses the same records, and accuses wherever the work's record differs
from what was written.

The published sets were labelled by their own authors, and are checked against the catalogue alone. real_text.py
describes the real drafts and replies. No service is reached: the online path is tried on the services' recorded
replies, on loopback. The rules were developed on all of these sets, except the odd rows of CiteAudit and ICLR 2026.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from real_text import is_disputed, print_drafts, print_replies
from replay import Replay
from shared_data import SHARED

from guard.drafts.draft import Draft
from guard.drafts.readers.bibtex import read_bib
from guard.drafts.readers.free_text import read_free_text
from guard.drafts.reading import read_drafts
from guard.evidence.citation import Citation
from guard.evidence.finding import Finding, Verdict
from guard.evidence.settings import ServiceSettings, open_verifier

SETS = ("hallmark/dev", "hallmark/crossdomain", "references/citeaudit", "references/iclr2026_fakes")
PublishedRow = dict[str, Any]


def read_rows(name: str) -> list[PublishedRow]:
    with (SHARED / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def citation_of(row: PublishedRow) -> Citation:
    """Reads the row as a user's file would be read. An entry that the reader misses counts as unchecked."""
    if "text" in row:
        read_free_text(draft := Draft(Path("row.txt"), f"[1] {row['text']}"))
    else:
        fields = ", ".join(f"{name} = {{{value}}}" for name, value in row["fields"].items())
        read_bib(draft := Draft(Path("row.bib"), f"@{row['bibtex_type']}{{key, {fields}}}"))
    return draft.entries[0].citation if draft.entries else Citation({})


def is_real(row: PublishedRow) -> bool:
    return bool(row.get("real") or row.get("label") == "VALID")


async def verify(rows: Sequence[PublishedRow], catalog: Path) -> list[Finding]:
    async with open_verifier(catalog, None) as verifier:
        return await verifier.verify(list(map(citation_of, rows)))


def groups(name: str, rows: Sequence[PublishedRow]) -> Iterator[tuple[str, list[int]]]:
    for label, real in (("real", True), ("faulty", False)):
        yield f"{name}, {label}", (chosen := [index for index, row in enumerate(rows) if is_real(row) == real])
        if name.startswith("references/"):
            # The rules were developed on hallmark/dev and on the even rows of these two sets.
            yield "  odd rows only", [index for index in chosen if index % 2]
    if name == "hallmark/dev":
        for fault in sorted({row.get("hallucination_type") or "" for row in rows} - {""}):
            yield f"  {fault}", [index for index, row in enumerate(rows) if row.get("hallucination_type") == fault]


def print_row(label: str, findings: Sequence[Finding]) -> None:
    verdicts = Counter(finding.verdict for finding in findings)
    counts = [sum(finding.accuses for finding in findings), sum(map(is_disputed, findings))]
    counts += [verdicts[verdict] for verdict in get_args(Verdict)]
    if findings:
        cells = (f"{count} ({count / len(findings):.1%})" for count in counts)
        print(f"| {label} | {len(findings)} | {' | '.join(cells)} |")


async def replayed() -> dict[str, list[Finding]]:
    """Returns the findings by label, which is the first word of an entry's key."""
    [draft] = read_drafts([SHARED / "replay/references.bib"])
    with tempfile.TemporaryDirectory() as folder:
        urls = Replay().urls
        settings = ServiceSettings.load(cache=Path(folder) / "cache.sqlite", contact="benchmark@example.org", **urls)
        async with open_verifier(None, settings) as verifier:
            verifier.catalog, verifier.catalogs = None, verifier.catalogs[:1]
            findings = await verifier.verify([entry.citation for entry in draft.entries])
    by_label: dict[str, list[Finding]] = {}
    for entry, finding in zip(draft.entries, findings, strict=True):
        by_label.setdefault((entry.label or "").partition("_")[0], []).append(finding)
    return by_label


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    catalog = parser.parse_args().catalog
    if not SHARED.is_dir():
        print(f"Skipped: {SHARED} is absent. Set CITEPROBE_DATA.")
        return
    asyncio.run(print_drafts(catalog))
    print(f"\n| Set | Rows | Accused | Baseline | {' | '.join(get_args(Verdict))} |\n|{' --- |' * 8}")
    for label, findings in asyncio.run(replayed()).items():
        print_row(f"replay, {label}", findings)
    timings = []
    for name in SETS:
        rows, started = read_rows(name), time.perf_counter()
        findings = asyncio.run(verify(rows, catalog))
        timings.append(f"{name} {1000 * (time.perf_counter() - started) / len(rows):.1f} s")
        for label, indices in groups(name, rows):
            print_row(label, [findings[index] for index in indices])
    print(f"\nTo read and check 1,000 references: {'; '.join(timings)}\n")
    asyncio.run(print_replies(catalog))


if __name__ == "__main__":
    main()
