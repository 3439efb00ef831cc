"""Accusations and rewrites in what people and large models really wrote. `verdict_accuracy.py` runs this.

`accusation_labels.jsonl` says whether an entry of the real drafts has a fault. It holds every entry that is accused,
and many that a stricter rule would accuse. They are model-labelled, from the entry, the catalogue's records and
memory. Any other entry is taken to be right. `corrected` is the digest of the entry after `--fix`, where that text was
read and found better than the original.
"""

import gzip
import hashlib
import json
from collections import Counter
from collections.abc import AsyncGenerator
from pathlib import Path

from shared_data import SHARED

from guard.drafts.checking import Checked, check
from guard.drafts.draft import Entry
from guard.drafts.fixes import corrected
from guard.drafts.reading import read_drafts
from guard.evidence.finding import Finding
from guard.evidence.settings import open_verifier
from guard.evidence.verifier import Verifier
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.events import End, Event, Text
from guard.guarding.relay import guarded
from guard.proxy.protocols.wire import Json
from guard.text import squashed

LABELS = Path(__file__).with_name("accusation_labels.jsonl")
DRAFTS = ("d2l.bib", "survey.bib", "pdf")
COLUMNS = (
    "entries",
    "verified",
    "accused",
    "falsely",
    "unlabelled",
    "faults missed",
    "baseline's accusations",
    "fixed",
    "fixes not known to be better",
)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def is_disputed(finding: Finding) -> bool:
    return finding.accuses or bool(finding.disputed)


def entry_id(result: Checked, entry: Entry) -> str:
    name = entry.label if result.draft.is_bibtex else digest(squashed(entry.citation.values.get("title", "")))
    return f"{result.draft.path.name} {name}"


def corrected_digest(result: Checked, entry: Entry, finding: Finding) -> str | None:
    fixed = corrected(result.draft, [(entry, finding)]) if result.draft.is_bibtex and finding.correction else None
    end = len(fixed.text) - len(result.draft.text) + entry.end if fixed else 0
    return digest(fixed.text[entry.start : end]) if fixed and fixed.fixes else None


async def print_drafts(catalog: Path) -> None:
    labels = {label["entry"]: label for label in map(json.loads, LABELS.read_text(encoding="utf-8").splitlines())}
    print(f"| Draft | {' | '.join(COLUMNS)} |\n|{' --- |' * (len(COLUMNS) + 1)}")
    async with open_verifier(catalog, None) as verifier:
        for name in DRAFTS:
            counts = Counter[str]()
            for result in await check(read_drafts([SHARED / "drafts" / name]), verifier):
                for entry, finding in result.findings:
                    label, fixed = labels.get(entry_id(result, entry), {}), corrected_digest(result, entry, finding)
                    facts = (
                        True,
                        finding.verdict == "verified",
                        finding.accuses,
                        finding.accuses and label.get("faulty") is False,
                        finding.accuses and not label,
                        not finding.accuses and label.get("faulty"),
                        is_disputed(finding),
                        fixed,
                        fixed and fixed != label.get("corrected"),
                    )
                    counts.update(column for column, fact in zip(COLUMNS, facts, strict=True) if fact)
            print(f"| {name} | {' | '.join(str(counts[column]) for column in COLUMNS)} |")


async def print_replies(catalog: Path) -> None:
    """Every value that `repair` changes is printed, to be read."""
    with gzip.open(SHARED / "replies/ordinary.jsonl.gz", "rt", encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    changed = []
    async with open_verifier(catalog, None) as verifier:
        for number, text in enumerate(texts):
            _, references = await relayed(text, "repair", verifier)
            fields = (field for reference in references for field in reference["fields"].values())
            changed += [
                f"  reply {number}: {field['original']!r} to {field['text']!r}"
                for field in fields
                if "original" in field
            ]
    print(f"`repair` rewrote or withdrew {len(changed)} values in {len(texts)} ordinary replies", *changed, sep="\n")


async def relayed(text: str, mode: str, verifier: Verifier, finish_reason: str = "stop") -> tuple[str, list[Json]]:
    """The text and the references that a client gets. There is no model, so no field is marked for its risk alone."""

    async def written() -> AsyncGenerator[Event]:
        for start in range(0, len(text), 4):
            yield Text(text[start : start + 4], start)
        yield End(finish_reason, is_cut_short=finish_reason != "stop")

    *pieces, end = [event async for event in guarded(ModelReply(written()), ReplyRequest(modes=[mode]), verifier, 60)]
    assert isinstance(end, End) and end.guard
    return "".join(piece.text for piece in pieces if isinstance(piece, Text)), end.guard.model_dump()["references"]
