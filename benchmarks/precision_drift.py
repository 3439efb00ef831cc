"""Measures how far the model's precision moves the served risk's AUC.

It reads the 360M pack's test replies again in each precision, and scores them against their stored labels. It reports
each field and kind of value that has 30 right and 30 wrong values. The pack's probes were fitted on int8 states.
"""

import argparse
from collections import defaultdict

import numpy as np
from shared_data import SHARED, known_works

from guard.engine.settings import SMALL_MODEL
from guard.paths import shipped_models
from guard.references import FIELDS, Field
from guard.scoring import ReplyScorer
from training.benchmark.stored import BENCHMARK, read_benchmark, rebuild_questions
from training.probes.metrics import ENOUGH, auc
from training.progress import tracked


def measure(precisions: list[str], replies: int) -> None:
    benchmark = shipped_models() / SMALL_MODEL.partition("/")[2] / BENCHMARK
    rows = [row for row in read_benchmark(benchmark)[1] if row.split == "test" and row.references and row.work]
    pairs = list(zip(rows, rebuild_questions(rows, known_works()), strict=True))[:replies]
    # The labels and the risks are kept by field and by whether the value was copied, and the risks by precision too.
    wrong: dict[tuple[Field, bool], list[bool]] = defaultdict(list)
    risks: dict[tuple[Field, bool, str], list[float]] = defaultdict(list)
    for precision in precisions:
        scorer = ReplyScorer(SMALL_MODEL, device="cpu", dtype=precision)
        for row, question in tracked(pairs, precision, len(pairs)):
            scored = scorer.score(question.prompt.messages, row.text)
            by_start = {value.start: value.risk for values in scored for value in values.values()}
            labels = (pair for reference in row.references for pair in reference.fields.items())
            for field, label in (pair for pair in labels if pair[1].start in by_start and not pair[1].weak):
                risks[field, label.copied, precision].append(by_start[label.start])
                if precision == precisions[0]:
                    wrong[field, label.copied].append(label.wrong)
    print(f"{len(pairs):,} replies\n\n| Field | Values | Right | Wrong | {' | '.join(precisions)} |")
    print(f"|{' --- |' * (4 + len(precisions))}")
    for field in FIELDS:
        for name, kinds in (("all", (False, True)), ("recalled", (False,)), ("copied", (True,))):
            truth = np.concatenate([wrong[field, kind] for kind in kinds]).astype(bool)
            if min(truth.sum(), (~truth).sum()) >= ENOUGH:
                line = f"| {field} | {name} | {(~truth).sum()} | {truth.sum()} |"
                for precision in precisions:
                    line += f" {auc(truth, np.concatenate([risks[field, kind, precision] for kind in kinds])):.4f} |"
                print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("precisions", nargs="*", default=["float16", "int8"])
    parser.add_argument("--replies", type=int, default=10**9)
    options = parser.parse_args()
    if SHARED.is_dir():
        measure(options.precisions, options.replies)
    else:
        print(f"Skipped: {SHARED} is absent. Set CITEPROBE_DATA.")
