"""Records the reports and the wire output for real inputs, so that a change can be shown to leave them alone.

    PYTHONPATH=OLD_CHECKOUT python benchmarks/record_behaviour.py CATALOG before
    python benchmarks/record_behaviour.py CATALOG after
    diff -r before after

It uses only the command and its routes. What differs from run to run is left out: made-up ids and times, keep-alives,
the verdicts on a stream's earlier chunks, and where `repair` cuts its text into chunks.
"""

import argparse
import gzip
import json
import re
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
from replay import Replay
from servers import CITEPROBE, started
from shared_data import SHARED

from guard.settings import flag_of

Json = dict[str, Any]
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DRAFTS = ("drafts/d2l.bib", "drafts/survey.bib", "drafts/pdf", "cases/files", "cases/formats")
OUTPUTS = ("--all", "--format=json", "--format=csv", "--format=html", "--diff")
HEAD = {"id": "recorded", "object": "chat.completion.chunk", "created": 1, "model": "m"}
CALL = {"index": 0, "id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}, "signature": "s"}
USAGE = {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}
LOCAL_OPTIONS: list[Json] = [
    {"model": f"{MODEL}+off"},
    {"model": MODEL, "logprobs": True, "top_logprobs": 2},
    {"model": f"{MODEL}+repair", "stream_options": {"include_usage": True}},
    {"model": f"{MODEL}+steer+suppress"},
    {"model": MODEL, "response_format": {"type": "json_object"}},
    {"model": MODEL, "n": 0},
]


class Echo(BaseHTTPRequestHandler):
    """An upstream that answers with what the request holds under `echo`."""

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(body.get("status", 200))
        self.send_header("content-type", "text/event-stream" if body["stream"] else "application/json")
        self.end_headers()
        self.wfile.write(body["echo"].encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def reports(catalog: str) -> Iterator[tuple[str, str]]:
    online = [f"{flag_of(name)}={url}" for name, url in Replay().urls.items()]
    runs = [[draft, output, "--offline", f"--catalog={catalog}"] for draft in DRAFTS for output in OUTPUTS]
    for arguments in [*runs, ["replay/references.bib", "--format=json", "--cache=:memory:", *online]]:
        result = subprocess.run([CITEPROBE[0], "check", *arguments], cwd=SHARED, capture_output=True, text=True)
        yield " ".join(arguments[:2]), f"exit {result.returncode}\n{result.stdout}{result.stderr}"


def upstream_replies() -> Iterator[Json]:
    """OpenAI's recorded replies, and then large models' real text in the ways that different servers frame it."""
    for path in sorted((SHARED / "recorded/openai").glob("[ce]*.json")):
        recorded = json.loads(path.read_text(encoding="utf-8"))
        echo = recorded.get("text") or json.dumps(recorded["json"])
        yield {"echo": echo, "stream": "text" in recorded, "status": recorded["status"]}
    for name, step in (("citing", 1), ("ordinary", 8)):
        with gzip.open(SHARED / f"replies/{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
            for number, line in enumerate(list(lines)[::step]):
                yield _framed(json.loads(line)["text"], number % 6)


def _framed(text: str, style: int) -> Json:
    if style == 0:
        choice = {"index": 0, "message": {"content": text, "tool_calls": [CALL]}, "finish_reason": "stop"}
        return {"echo": json.dumps(HEAD | {"choices": [choice], "usage": USAGE}), "stream": False}
    text = {1: f"<think>\n{text[:300]}</think>\n{text}", 2: f"{text[:300]}\n</think>\n{text}"}.get(style, text)
    deltas: list[Json] = [{"content": text[start : start + 7]} for start in range(0, len(text), 7)]
    if style == 3:
        deltas = [{"role": "assistant", "reasoning_content": "Hm."} | deltas[0], *deltas[1:], {"tool_calls": [CALL]}]
    parts: list[Json] = [{"index": 0, "delta": delta, "finish_reason": None} for delta in [*deltas, {}]]
    if style == 4:
        parts.pop()
    parts[-1]["finish_reason"] = "length" if style == 5 else "stop"
    chunks = [*(HEAD | {"choices": [part]} for part in parts), HEAD | {"choices": [], "usage": USAGE}]
    return {"echo": "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n", "stream": True}


def wire_output(catalog: str) -> Iterator[tuple[str, str]]:
    echo = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
    threading.Thread(target=echo.serve_forever, daemon=True).start()
    command = [*CITEPROBE, f"--catalog={catalog}", "--deadline=600"]
    with started([*command, f"--upstream=http://127.0.0.1:{echo.server_port}"]) as server:
        for mode in ("off", "flag", "repair"):
            bodies = [reply | {"model": f"m+{mode}"} for reply in upstream_replies()]
            yield f"upstream {mode}", _answers(server.port, bodies)
        yield "openapi", json.dumps(httpx.get(f"http://127.0.0.1:{server.port}/openapi.json").json(), indent=1)
    prompts = (Path(__file__).parent / "chat" / "development.txt").read_text(encoding="utf-8").splitlines()[:60:10]
    bodies = [
        {"messages": [{"role": "user", "content": prompt}], "stream": number % 2 == 0, "max_tokens": 60} | options
        for number, prompt in enumerate(prompts)
        for options in LOCAL_OPTIONS
    ]
    with started([*command, f"--model={MODEL}"]) as server:
        yield "local", _answers(server.port, bodies)


def _answers(port: int, bodies: list[Json]) -> str:
    lines = []
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/v1", timeout=None) as client:
        for number, body in enumerate(bodies):
            response = client.post("chat/completions", json={"messages": [{}], "temperature": 0} | body)
            text = re.sub(r'"chatcmpl-[0-9a-f]{32}"|(?<="created":)\d+', "0", response.text)
            chunks = re.findall(r"(?m)^data: (\{.*)$", text) or [text]
            steady = _steady(list(map(json.loads, chunks)), is_repaired="+repair" in body["model"])
            lines += [f"{number} {response.status_code} {json.dumps(chunk, sort_keys=True)}" for chunk in steady]
    return "\n".join(lines)


def _steady(chunks: list[Json], is_repaired: bool) -> Iterator[Json]:
    text = ""
    for chunk in chunks:
        part = (chunk.get("choices") or [{}])[0]
        if "delta" not in part or part["finish_reason"]:
            yield chunk
        elif is_repaired:
            text += part["delta"].pop("content", None) or ""
            if part["delta"]:
                yield part
        elif part["delta"] or part.get("logprobs"):
            yield chunk | {"guard": [reference["start"] for reference in chunk.get("guard", {}).get("references", ())]}
    yield {"repaired": text}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for recording in (wire_output, reports):
        for name, text in recording(str(options.catalog.absolute())):
            (options.folder / re.sub(r"\W+", "-", name)).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
