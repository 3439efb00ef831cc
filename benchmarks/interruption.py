"""Sends SIGKILL to `catalog add`, `--fix` and each training stage midway, and runs each again. Needs Linux.

A stage is killed as it first writes to the run's folder. The next run must keep what was saved, and finish.

Other options go to citeprobe-train, and should make a run that is small but has enough examples for each stage. The
published result took three runs: the stages up to `probes` on SmolLM2-135M with `--questions 400`; `analysis` and
`neurons` with `--from-run` of qwen_path.py's run and `--sample 40`; and the rest with `--from-pack` of the 360M pack,
`--items 300` and `--trial-prompts 1`.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from guard.evidence.catalog import Catalog
from guard.evidence.records import STARTER
from guard.packs.pack import Pack
from training.cli import STAGES

BIN = Path(sys.executable).parent
Command = Sequence[str | Path]
FILES, ROWS = 200, 200_000


def killed(command: Command, is_midway: Callable[[], bool]) -> bool:
    """Returns False if the command finished before it could be killed."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not is_midway():
            time.sleep(0.001)
        process.kill()
    return process.returncode < 0


def finish(command: Command) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    assert not result.returncode, result.stderr


def catalogue(scratch: Path) -> None:
    directory, rows = scratch / "catalog", scratch / "rows.jsonl"
    rows.write_text("".join(json.dumps({"title": f"Volume {number} of many"}) + "\n" for number in range(ROWS)))
    add: Command = [BIN / "citeprobe", "catalog", "add", "--catalog", directory]
    finish([*add, STARTER])
    before, files = Catalog.open(directory).sources, set(directory.iterdir())
    assert killed([*add, rows], lambda: any(path.suffix == ".store" for path in set(directory.iterdir()) - files))
    assert Catalog.open(directory).sources == before
    finish([*add, rows])
    assert sum(source.records for source in Catalog.open(directory).sources) == before[0].records + ROWS
    print(
        f"catalog add: the {before[0].records} earlier records were as they had been, and the next run added {ROWS:,}"
    )


def fix(scratch: Path) -> None:
    wrong = "@book{kuhn, title={The Structure of Scientific Revolutions}, author={Thomas S. Kuhn}, year={1862}}\n"
    (folder := scratch / "drafts").mkdir()
    files = [folder / f"{number:03}.bib" for number in range(FILES)]
    for file in files:
        file.write_text(wrong)
    command: Command = [BIN / "citeprobe", "check", "--offline", "--fix", folder]
    assert killed(command, lambda: files[FILES // 4].read_text() != wrong)
    texts, right = [file.read_text() for file in files], wrong.replace("1862", "1962")
    assert set(texts) == {wrong, right}
    finish(command)
    assert {file.read_text() for file in folder.iterdir()} == {right}
    print(f"--fix: {texts.count(right)} of {FILES} files were corrected and the rest untouched; the next run did those")


def stage(name: str, scratch: Path, options: Sequence[str]) -> None:
    run, pack = scratch / "run", scratch / "pack"

    def listing() -> set[Path]:
        return {path for path in run.rglob("*") if path.is_file() and path != run / "settings.json"}

    def digests(paths: set[Path]) -> dict[Path, bytes]:
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in paths}

    command: Command = [BIN / "citeprobe-train", name, "--run", run, "--output", pack, "--offline", *options]
    before = listing()

    def has_written() -> bool:
        time.sleep(0.02)
        return listing() != before

    was_killed = killed(command, has_written)
    # Two files may change: the neurons' features are temporary, and the file of checks grows.
    kept = digests(
        {path for path in listing() if path.suffix != ".partial" and path.stem not in ("features", "checks")}
    )
    if pack.exists():
        Pack.load(pack)
    finish(command)
    assert digests(set(kept)) == kept
    print(
        f"{name}: {'killed' if was_killed else 'FINISHED FIRST'} with {len(kept.keys() - before)} new files saved; "
        f"the next run kept all {len(kept)}, and added {len(listing() - kept.keys() - before)}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--stages", nargs="*", default=[name for name in STAGES if name != "estimate"])
    parser.add_argument("--from-pack", type=Path, metavar="DIR", help="start from a copy of this pack")
    parser.add_argument("--from-run", type=Path, metavar="DIR", help="and of this run, less its analysis and neurons")
    options, for_training = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        catalogue(Path(scratch))
        fix(Path(scratch))
        if options.from_pack:
            shutil.copytree(options.from_pack, Path(scratch, "pack"))
        if options.from_run:
            ignored = shutil.ignore_patterns("analysis-*", "neurons-*", "steering", "trials")
            shutil.copytree(options.from_run, Path(scratch, "run"), ignore=ignored)
        for name in options.stages:
            stage(name, Path(scratch), for_training)


if __name__ == "__main__":
    main()
