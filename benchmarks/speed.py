"""Times citeprobe over HTTP in each mode, beside `transformers.generate`, vLLM and llama.cpp.

It needs Linux and idle cores. All the systems are loaded first, and then take turns on prompts of about 35 tokens, with
64 new tokens each, decoded greedily. Every prompt opens with a different number, so that no cache is reused. A rate
counts the new tokens of all streams, over a time that includes the prompts.

Each figure is a median, of three runs a round for one stream and one run a round for more. `transformers.generate` is
called directly, without HTTP. Peak memory is read after the first reply, and again at the end, when it includes the
caches of all the streams and up to 1 GB of kept prefixes. The replies open with a reference, which `repair` holds back,
so its first text comes late. The last table is that of guard_cost.py.

Build llama.cpp for the CPU that it runs on (GGML_NATIVE). Some packaged builds have no vector instructions.
"""

import argparse
import asyncio
import json
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import guard_cost
import httpx
from servers import CITEPROBE, Server, started, stream

from guard.engine.settings import SMALL_MODEL
from training.benchmark.plan import TOPICS

Chat = list[dict[str, str]]
NEW_TOKENS, SETTLE_SECONDS = 64, 1.5
VLLM = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}


@dataclass(frozen=True)
class System:
    # `run` returns the seconds to the first token of the first reply.
    run: Callable[[list[Chat]], Awaitable[float]]
    process_group: int


def chats(count: int, turn: int, mark: int = 0) -> list[Chat]:
    topics = TOPICS["research"]
    return [
        [
            {"role": "system", "content": f"{mark}{turn:02}{index:02}"},
            {"role": "user", "content": f"List five papers on {topics[(turn + index) % len(topics)]}, with authors."},
        ]
        for index in range(count)
    ]


async def over_http(server: Server, model: str, end_token: int, batch: list[Chat]) -> float:
    body = {"model": model, "temperature": 0, "max_tokens": NEW_TOKENS, "logit_bias": {end_token: -100}}
    body |= {"stream_options": {"include_usage": True}}
    replies = await asyncio.gather(*(stream(server, body | {"messages": chat}) for chat in batch))
    assert all(json.loads(events[-1][1])["usage"]["completion_tokens"] == NEW_TOKENS for events in replies)
    return next(seconds for seconds, event in replies[0] if json.loads(event)["choices"][0]["delta"].get("content"))


@cache
def _loaded(name: str) -> tuple[Any, Any]:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    os.setpgid(0, 0)
    return AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name, padding_side="left")


def generate(name: str, batch: list[Chat]) -> float:
    (model, tokenizer), start, times = _loaded(name), time.perf_counter(), []

    def clock(_: Any, scores: Any) -> Any:
        times.append(time.perf_counter() - start)
        return scores

    inputs = tokenizer.apply_chat_template(batch, add_generation_prompt=True, padding=True, return_tensors="pt")
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    model.generate(**inputs, do_sample=False, logits_processor=[clock], **lengths)
    return times[0]


def start_systems(options: argparse.Namespace, stack: ExitStack) -> dict[str, System]:
    from guard.engine.checkpoint import Checkpoint

    model, end_token, systems = options.model, min(Checkpoint(options.model).end_tokens), {}

    def add(name: str, server: Server, served: str = model) -> None:
        systems[name] = System(partial(over_http, server, served, end_token), server.pid)

    server = stack.enter_context(started([*CITEPROBE, "--model", model]))
    for listed in httpx.get(f"http://127.0.0.1:{server.port}/v1/models").json()["data"]:
        mode = listed["id"].removeprefix(model).lstrip("+") or "flag"
        if options.modes is None or mode in options.modes:
            add(f"citeprobe `{mode}`", server, listed["id"])
    for dtype in options.dtypes:
        add(
            f"citeprobe `flag`, {dtype}", stack.enter_context(started([*CITEPROBE, "--model", model, "--dtype", dtype]))
        )
    if not options.alone:
        pool = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        systems["`transformers.generate`"] = System(
            lambda batch: asyncio.wrap_future(pool.submit(generate, model, batch)), pool.submit(os.getpid).result()
        )
    cores = sorted(map(str, os.sched_getaffinity(0)))
    if options.vllm:
        command = [options.vllm, "-m", "vllm.entrypoints.openai.api_server", "--model", model, "--host", "127.0.0.1"]
        command += ["--enforce-eager", "--max-model-len", "2048"]
        # vLLM is given every core, or it would keep one for its HTTP server.
        settings = VLLM | {"VLLM_CPU_KVCACHE_SPACE": "2", "VLLM_CPU_OMP_THREADS_BIND": ",".join(cores)}
        add("vLLM, eager", stack.enter_context(started(command, settings)))
        command = [str(Path(options.vllm).with_name("citeprobe")), *CITEPROBE[1:], "--model", model, "--engine=vllm"]
        add(
            "citeprobe `flag`, on vLLM",
            stack.enter_context(started([*command, "--vllm-args=--max-model-len=2048"], settings)),
        )
    for gguf in options.gguf:
        slots = max(options.streams)
        command = [options.llama_server, "-m", str(gguf), "-np", str(slots), "-c", str(256 * slots)]
        add(f"llama.cpp, {gguf.stem}", stack.enter_context(started([*command, "-t", str(len(cores)), "--log-disable"])))
    return systems


def peak_gigabytes(process_group: int) -> float:
    total = 0
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError, IndexError):
            if os.getpgid(int(status.parent.name)) == process_group:
                total += int(status.read_text().partition("VmHWM:")[2].split()[0])
    return total / 1e6


async def measure(systems: dict[str, System], streams: list[int], rounds: int) -> None:
    rates: dict[tuple[str, int], list[float]] = defaultdict(list)
    waits: dict[str, list[float]] = defaultdict(list)
    for system in systems.values():
        await system.run(chats(1, 0))
    first_peaks = {name: peak_gigabytes(system.process_group) for name, system in systems.items()}
    # One stream gets two more runs a round, since it is quick and its rate is the noisiest.
    for turn, count in enumerate([1, 1, *streams] * rounds, start=1):
        names = list(systems)[:: 1 if turn % 2 else -1]
        for name in names:
            # A mode would otherwise find its prompt computed by the mode before it.
            batch = chats(count, turn, names.index(name))
            # vLLM's processes spin for a second after their last request, and would slow whoever comes next.
            await asyncio.sleep(SETTLE_SECONDS)
            start = time.perf_counter()
            wait = await systems[name].run(batch)
            rates[name, count].append(count * NEW_TOKENS / (time.perf_counter() - start))
            if count == 1:
                waits[name].append(1000 * wait)
    heads = [f"{count} at once, tokens/s" for count in streams]
    print(f"| | {' | '.join(heads)} | First text, ms | Peak GB, one reply | All |\n|{' --- |' * (len(streams) + 4)}")
    for name, system in systems.items():
        cells = [f"{median(runs):.1f} ({min(runs):.0f}–{max(runs):.0f})" for runs in (rates[name, n] for n in streams)]
        peaks = f"{first_peaks[name]:.1f} | {peak_gigabytes(system.process_group):.1f}"
        print(f"| {name} | {' | '.join(cells)} | {median(waits[name]):.0f} | {peaks} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMALL_MODEL)
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 8, 32])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--modes", nargs="*", help="by default, all that the server has")
    parser.add_argument("--alone", action="store_true", help="leave out transformers.generate")
    parser.add_argument("--dtypes", nargs="*", default=[], help="precisions to time beside the default")
    parser.add_argument("--vllm", metavar="PYTHON", help="the Python of an environment that has vLLM and citeprobe")
    parser.add_argument(
        "--gguf", type=Path, nargs="*", default=[], metavar="FILE", help="the same weights, for llama.cpp"
    )
    parser.add_argument("--llama-server", default="llama-server", metavar="PROGRAM")
    options = parser.parse_args()
    with ExitStack() as stack:
        asyncio.run(measure(start_systems(options, stack), options.streams, options.rounds))
    print()
    asyncio.run(guard_cost.report())


if __name__ == "__main__":
    main()
