"""Times `citeprobe check` on 60 real references, half without a DOI, with no catalogue and no keys.

No service is reached. Those of replay.py answer after 300 ms, and refuse whatever comes faster than their documented
pace. Each draw is a sample of the shared data's replay/references.bib, and a DOI is that of Crossref's record.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from replay import Replay, recorded
from shared_data import SHARED

from guard.settings import PREFIX, variable_of
from guard.text import squashed

HALF, LATENCY = 30, 0.3


def bibliography(seed: int) -> str:
    dois = {
        squashed(item["title"][0]): item["DOI"] for item in recorded("crossref") if item["type"] != "posted-content"
    }
    entries = re.findall(r"(?ms)^@.*?^}", (SHARED / "replay/references.bib").read_text(encoding="utf-8"))
    chance = random.Random(seed)
    chance.shuffle(entries)
    with_doi: list[str] = []
    without = []
    for entry in (entry for entry in entries if " doi = " not in entry):
        doi = dois.get(squashed(re.findall(r" title = (.*)", entry)[0]))
        if doi and len(with_doi) < HALF:
            with_doi.append(f"{entry[:-1]}  doi = {{{doi}}},\n}}")
        else:
            without.append(entry)
    return "\n".join(chance.sample([*with_doi, *chance.sample(without, HALF)], 2 * HALF))


def timed_check(folder: str, checkout: Path, replay: Replay) -> tuple[float, Counter[str]]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    environment |= {variable_of(name): value for name, value in (replay.urls | {"home": folder}).items()}
    command = [sys.executable, "-c", "from guard.cli import main; main()", "check", "draft.bib", "--format", "json"]
    started = time.perf_counter()
    result = subprocess.run(
        command, cwd=folder, env=environment | {"PYTHONPATH": str(checkout)}, stdout=subprocess.PIPE
    )
    seconds = time.perf_counter() - started
    return seconds, Counter(entry["verdict"] for entry in json.loads(result.stdout)["files"][0]["references"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--checkout", type=Path, default=Path(__file__).parents[1], help="the code to time")
    arguments = parser.parse_args()
    if not SHARED.is_dir():
        print(f"Skipped: {SHARED} is absent. Set CITEPROBE_DATA.")
        return
    print(f"| Draw | Cold cache | Again | Verdicts | Requests | Refused as too fast |\n|{' --- |' * 6}")
    for seed in range(arguments.draws):
        with Replay(LATENCY) as replay, tempfile.TemporaryDirectory() as folder:
            Path(folder, "draft.bib").write_text(bibliography(seed), encoding="utf-8")
            (cold, verdicts), (again, _) = (timed_check(folder, arguments.checkout.resolve(), replay) for _ in range(2))
            replay.shutdown()
        counts = (
            ", ".join(f"{count} {name}" for name, count in each.most_common()) for each in (verdicts, replay.requests)
        )
        print(f"| {seed} | {cold:.1f} s | {again:.1f} s | {' | '.join(counts)} | {replay.refused} |", flush=True)


if __name__ == "__main__":
    main()
