"""Measures how often the shipped parser finds exactly the right span of each field.

The tagger was not trained on these sets, but the rules around it were written while they were being scored. SmolLM2's
replies and CiteAudit's strings are model-labelled, and AnyStyle's strings were labelled by the AnyStyle project.
WikiText-2's paragraphs stand for prose, in which no reference should be found.
"""

import gzip
import json

from shared_data import SHARED

from guard.references import FIELDS, Tagger, find_references
from training.tagger.examples import DATA, MarkedText, read_anystyle, read_examples, read_wikitext
from training.tagger.score import score


def citeaudit_examples() -> list[MarkedText]:
    """The project holds only row numbers and offsets, since the strings may not be redistributed."""
    strings = (SHARED / "references/citeaudit.jsonl").read_text(encoding="utf-8").split("\n")
    rows = map(json.loads, gzip.decompress((DATA / "citeaudit-test.jsonl.gz").read_bytes()).splitlines())
    return [MarkedText(text=json.loads(strings[row["row"]])["text"], references=row["references"]) for row in rows]


def main() -> None:
    replies = read_examples(DATA / "replies-test.jsonl.gz")
    sets = {"Model replies": replies}
    sets |= {
        f"of which {model}": [reply for reply in replies if reply.model == model]
        for model in sorted({str(reply.model) for reply in replies})
    }
    if SHARED.is_dir():
        sets["CiteAudit strings"] = citeaudit_examples()
        sets["AnyStyle strings"] = list(read_anystyle(SHARED / "references/anystyle_core.jsonl", held_out=True))
    print(f"| Set | References | {' | '.join(FIELDS)} | Spurious |\n|{' --- |' * 8}")
    for name, examples in sets.items():
        print(f"| {name} | {score(examples, Tagger.shipped())} |")
    if not SHARED.is_dir():
        print(f"\nSkipped the published strings and the prose: {SHARED} is absent. Set CITEPROBE_DATA.")
        return
    paragraphs = list(read_wikitext(SHARED / "qa/wikitext2.jsonl.gz", held_out=True))
    hits = sum(bool(find_references(paragraph.text)) for paragraph in paragraphs)
    print(f"\nWikiText-2 paragraphs in which a reference was found: {hits} of {len(paragraphs)}")


if __name__ == "__main__":
    main()
