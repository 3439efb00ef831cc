"""Measures what `suppress` and `steer` add to one decoding step of SmolLM2-360M. Run it on one thread.

The modes take turns step by step, so that changes in the machine's speed cancel out. Each figure is the median of 40
steps.
"""

import time
from statistics import median

from guard.engine.batch import Batch
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Request, Sampling
from guard.engine.settings import SMALL_MODEL
from guard.engine.taps import ProbeTap
from guard.packs.mitigation import Tuning, mitigated
from guard.packs.pack import find_pack

MODES, WARMING, STEPS = ("flag", "suppress", "steer"), 3, 40


def main() -> None:
    checkpoint = Checkpoint(SMALL_MODEL)
    decoder, pack = Decoder(checkpoint), find_pack(checkpoint.fingerprint)
    assert pack
    tap, endless = ProbeTap(pack.layers, pack.weights, pack.biases), dict.fromkeys(checkpoint.end_tokens, -100.0)
    print("| Streams | `flag`, ms a step | `suppress` | `steer` |\n|---|---|---|---|")
    for streams in (1, 8):
        batches, times = {mode: Batch(decoder, tap, streams) for mode in MODES}, {mode: list[float]() for mode in MODES}
        for mode, batch in batches.items():
            mitigation = mitigated(pack, [mode], Tuning(beta=0, alpha=5)).mitigation
            for number in range(streams):
                prompt = checkpoint.encode(f"{number} famous books are")
                batch.add(
                    Request(prompt, 2 * STEPS, Sampling(logit_bias=endless), mitigation=mitigation), lambda _: None
                )
        for _ in range(WARMING + STEPS):
            for mode, batch in batches.items():
                start = time.thread_time()
                batch.step()
                times[mode].append(time.thread_time() - start)
        plain, *mitigations = (seconds[WARMING:] for seconds in times.values())
        costs = (median(step / base - 1 for step, base in zip(steps, plain, strict=True)) for steps in mitigations)
        print(f"| {streams} | {1000 * median(plain):.0f} | {' | '.join(f'{cost:+.1%}' for cost in costs)} |")


if __name__ == "__main__":
    main()
