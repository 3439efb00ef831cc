"""Measures how the processor time and peak memory of `citeprobe check --offline` grow with its input. Needs Linux.

It checks 1,000 and 5,000 works, written as BibTeX and as text, and folders of 20 and 200 of the tests' PDFs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from guard.evidence.records import Record, read_records

PDFS = sorted((Path(__file__).parents[1] / "tests/data/pdf").glob("*.pdf"))


def bibtex(works: Sequence[Record]) -> str:
    return "".join(
        f"@inproceedings{{key{number}, title={{{work.title}}}, author={{{' and '.join(work.authors)}}}, "
        f"booktitle={{{work.venue}}}, year={work.year}}}\n"
        for number, work in enumerate(works)
    )


def text(works: Sequence[Record]) -> str:
    entries = (
        f"[{n}] {', '.join(work.authors)}. {work.title}. In {work.venue}, {work.year}."
        for n, work in enumerate(works, 1)
    )
    return "\n".join(["References\n", *entries])


def measure(name: str, path: Path, catalog: Path) -> None:
    command: list[str | Path] = [
        Path(sys.executable).with_name("citeprobe"),
        "check",
        path,
        "--offline",
        "--format=json",
        "--catalog",
        catalog,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        references = json.load(process.stdout)["summary"]["references"]
        _, _, usage = os.wait4(process.pid, 0)
    print(
        f"| {name} | {references:,} | {usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss // 1000} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("works", type=Path, help="catalogue rows to cite, 50,000 or more")
    options = parser.parse_args()
    works = list(islice(read_records(options.works), 0, 50_000, 10))
    print("| Input | References | Processor seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, suffix, write in (("BibTeX", "bib", bibtex), ("Text", "txt", text)):
            for stride in (5, 1):
                (path := Path(scratch, f"draft.{suffix}")).write_text(write(works[::stride]), encoding="utf-8")
                measure(name, path, options.catalog)
        for size in (20, 200):
            (folder := Path(scratch, str(size))).mkdir()
            for number in range(size):
                shutil.copy(PDFS[number % len(PDFS)], folder / f"{number}.pdf")
            measure(f"{size} PDFs", folder, options.catalog)


if __name__ == "__main__":
    main()
