"""Measures how often right details are accused, and how often planted ones are caught. No service is reached.

The right entries of the shared data's replay/references.bib give no details. So those that Semantic Scholar's recorded
replies have are given its details, in several styles, and then wrong ones, one at a time. The other services' replies
were recorded without volumes and pages, and Semantic Scholar only confirms. So the entries are checked twice: against
the replies alone, and also against Semantic Scholar's records as a catalogue, which is believed. Last, every recorded
paper is cited from its own record and checked against that catalogue. The baseline accuses wherever the work's record
has not the very value that is written.
"""

import asyncio
import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from replay import Json, Replay, recorded
from shared_data import SHARED

from guard.drafts.draft import Draft
from guard.drafts.readers.bibtex import read_bib
from guard.evidence.catalog import Catalog
from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.evidence.records import Record
from guard.evidence.settings import ServiceSettings, open_verifier
from guard.evidence.sources.semanticscholar import SemanticScholarPaper
from guard.references import Detail
from guard.text import squashed

BIBTEX_NAMES: dict[Detail, str] = {
    "volume": "volume",
    "pages": "pages",
    "pmid": "pmid",
    "arxiv": "eprint",
    "url": "url",
}


class Trial(NamedTuple):
    kind: str
    citation: Citation
    # The detail that is wrong, if one is.
    planted: Detail | None = None


def details_of(paper: Json) -> dict[Detail, str]:
    ids, journal = paper["externalIds"], paper.get("journal") or {}
    is_printed = journal.get("name") != "ArXiv"
    details: dict[Detail, str | None] = {
        "volume": journal.get("volume") if is_printed else None,
        "pages": "".join(journal.get("pages", "").split()) if is_printed else None,
        "pmid": ids.get("PubMed"),
        "arxiv": ids.get("ArXiv"),
        "url": f"https://aclanthology.org/{ids['ACL']}" if "ACL" in ids else None,
    }
    return {name: value for name, value in details.items() if value}


def citation_with(entry: str, details: dict[Detail, str]) -> Citation:
    fields = "".join(f"  {BIBTEX_NAMES[name]} = {{{value}}},\n" for name, value in details.items())
    read_bib(draft := Draft(Path("entry.bib"), f"{entry[:-1]}{fields}}}"))
    return draft.entries[0].citation


def wrong_value(name: Detail, right: str, known: Sequence[dict[Detail, str]], chance: random.Random) -> str:
    """A volume or pages are invented. An identifier is that of another recorded paper."""
    first = chance.randrange(2, 10_000)
    if name in ("volume", "pages"):
        return f"{first}--{first + chance.randrange(4, 30)}" if name == "pages" else str(200 + first % 300)
    return chance.choice([details[name] for details in known if details.get(name, right) != right])


def trials(entries: Iterable[str]) -> Iterator[Trial]:
    papers = {squashed(paper["title"]): details_of(paper) for paper in recorded("semantic_scholar")}
    chance = random.Random(0)
    for entry in entries:
        yield Trial("right, without details", citation_with(entry, {}))
        if not (right := papers.get(squashed(re.findall(r" title = (.*)", entry)[0]))):
            continue
        yield Trial("right, with details", citation_with(entry, right))
        if pages := re.fullmatch(r"(\d+)-(\d+)", right.get("pages", "")):
            first, last = pages[1], pages[1][: -len(pages[2])] + pages[2]
            short = last[-2:] if first[:-2] == last[:-2] else last
            for style in (f"{first}--{short}", str((int(first) + int(last)) // 2)):
                yield Trial("right, with a short range or a pinpoint", citation_with(entry, right | {"pages": style}))
        for name in right:
            wrong = wrong_value(name, right[name], list(papers.values()), chance)
            yield Trial(f"planted {name}", citation_with(entry, right | {name: wrong}), name)


def entry_of(record: Record) -> str:
    fields = {
        "title": record.title,
        "author": " and ".join(record.authors),
        "journal": record.venue,
        "year": record.year,
    }
    return "".join(["@article{key,\n", *(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value), "}"])


async def verify(tried: Sequence[Trial], works: Sequence[Record], settings: ServiceSettings | None) -> list[Finding]:
    async with open_verifier(None, settings) as verifier:
        verifier.catalog, verifier.catalogs = None, [verifier.catalogs[0], *([Catalog.of(works)] if works else [])]
        return await verifier.verify([trial.citation for trial in tried])


def outcome(trial: Trial, finding: Finding) -> tuple[bool, bool, bool, bool]:
    """Whether it is accused, is accused or disputed, has a record with the detail, and is accused by the baseline."""
    names = [trial.planted] if trial.planted else list(finding.details)
    details = [finding.details[name] for name in names]
    is_accused = details[0].status == "wrong" if trial.planted else finding.accuses
    record_values = {name: value for name in names if name != "url" and (value := getattr(finding.record, name, None))}
    return (
        is_accused,
        is_accused or any(detail.disputed or detail.remark for detail in details),
        bool(record_values) or any(detail.status != "unknown" or detail.disputed for detail in details),
        any(squashed(str(value)) != squashed(finding.details[name].text) for name, value in record_values.items()),
    )


def print_rows(setup: str, tried: Sequence[Trial], findings: Sequence[Finding]) -> None:
    groups = defaultdict[str, list[tuple[bool, ...]]](list)
    for trial, finding in zip(tried, findings, strict=True):
        for kind in (trial.kind, "planted, in all") if trial.planted else (trial.kind,):
            groups[kind].append(outcome(trial, finding))
    for kind, rows in sorted(groups.items()):
        counts = (f"{sum(column)} ({sum(column) / len(rows):.1%})" for column in zip(*rows, strict=True))
        print(f"| {setup} | {kind} | {len(rows)} | {' | '.join(counts)} |")


async def main() -> None:
    if not SHARED.is_dir():
        print(f"Skipped: {SHARED} is absent. Set CITEPROBE_DATA.")
        return
    versions = [SemanticScholarPaper.model_validate(paper).records() for paper in recorded("semantic_scholar")]
    works = [record.model_copy(update={"source": "a catalogue"}) for records in versions for record in records]
    bibliography = (SHARED / "replay/references.bib").read_text(encoding="utf-8")
    tried = list(trials(re.findall(r"(?ms)^@\w+\{right_.*?^}", bibliography)))
    print(f"| Records | Entries | Rows | Accused | Or disputed | Had a record of it | Baseline |\n|{' --- |' * 7}")
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "cache.sqlite")
        settings = ServiceSettings.load(cache=cache, contact="benchmark@example.org", **Replay().urls)
        print_rows("the replies", tried, await verify(tried, [], settings))
        print_rows("the replies and the catalogue", tried, await verify(tried, works, settings))
    tried = list(trials(entry_of(records[0]) for records in versions if records))
    print_rows("the catalogue, on all its papers", tried, await verify(tried, works, None))


if __name__ == "__main__":
    asyncio.run(main())
