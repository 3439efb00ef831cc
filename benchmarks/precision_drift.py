"""Measures how far the model's precision moves the served risk's AUC.

It reads the 360M pack's test replies again in each precision, and scores them against their stored labels. It reports
each field and kind of value that has 30 right and 30 wrong values. The pack's probes were fitted on int8 states.
"""

import argparse
from collections import defaultdict

import numpy as np
from shared_data import SHARED, known_works

from guard.engine.attention import Segment
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.settings import SMALL_MODEL
from guard.engine.taps import Hooks, ProbeTap
from guard.packs.pack import find_pack
from guard.packs.risk import Signals, token_range
from guard.references import FIELDS, Field, Written
from training.benchmark.stored import BENCHMARK, read_benchmark, rebuild_questions
from training.probes.metrics import ENOUGH, auc
from training.progress import tracked


def measure(precisions: list[str], replies: int) -> None:
    checkpoint = Checkpoint(SMALL_MODEL)
    pack = find_pack(checkpoint.fingerprint)
    assert pack
    rows = [row for row in read_benchmark(pack.directory / BENCHMARK)[1] if row.split == "test" and row.references]
    pairs = list(zip(rows, rebuild_questions(rows, known_works()), strict=True))[:replies]
    # The labels and the risks are kept by field and by whether the value was copied, and the risks by precision too.
    wrong: dict[tuple[Field, bool], list[bool]] = defaultdict(list)
    risks: dict[tuple[Field, bool, str], list[float]] = defaultdict(list)
    for precision in precisions:
        decoder = Decoder(checkpoint, "cpu", precision)
        tap = ProbeTap(pack.layers, pack.weights, pack.biases)
        for row, question in tracked(pairs, precision, len(pairs)):
            prompt = checkpoint.encode_chat(question.prompt.messages, question.prompt.opening)
            tokens = row.reply(checkpoint, question.prompt.opening).tokens
            labels = [pair for reference in row.references for pair in reference.fields.items()]
            spans = [token_range(tokens, Written("", label.start, label.end)) for _, label in labels]
            written, hooks = row.tokens[: max(span.stop for span in spans)], Hooks(tap.points, slice(len(prompt), None))
            states = decoder.final_states([Segment(prompt + written, decoder.new_cache())], hooks)
            logprobs = decoder.logits(states[len(prompt) - 1 : -1]).log_softmax(1)[range(len(written)), written].numpy()
            scores = tap.read(hooks.states).numpy()
            for (field, label), span in zip(labels, spans, strict=True):
                signals = Signals(scores[span, FIELDS.index(field)].mean(), logprobs[span].tolist(), label.copied)
                calibration = pack.manifest.probes[field].calibration(label.copied)
                risks[field, label.copied, precision].append(calibration.risk(signals.features))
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
