"""Measures what a chat's reader is told, through the real server in front of a scripted one.

Give it a catalogue of the shared data. No online service is asked.

- The reader is told of an invented work when it is not `verified` and the note names it. A right work is accused when
  it is a `mismatch` or `not_found`. The baseline is `notes: "flagged"`, which names only what is wrong or risky.
- The conversations are model-written, with fictional documents among their sources. Each reply is sent once as it is,
  with faithful copies, and once with each planted miscopy. A miscopy is caught when its reference is a `mismatch`, or
  the note names it as pointing to no source. It is restored when `repair` gives back the faithful reply's words.
  The baseline is the same reply without the conversation.

`--development` scores the conversations that may be looked at, and lists their faults.
"""

import argparse
import gzip
import json
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
from reading_accuracy import replies
from servers import CITEPROBE, started

from guard.guarding.history import without_notes
from guard.proxy.protocols.wire import Json
from guard.text import squashed, words

ACCUSATIONS = ("mismatch", "not_found")


class Parrot(BaseHTTPRequestHandler):
    """It answers with the request's `say`."""

    def do_POST(self) -> None:
        said = json.loads(self.rfile.read(int(self.headers["content-length"])))["say"]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"role": "assistant", "content": said}}]}).encode())

    def log_message(self, *_: Any) -> None:
        pass


class Chat:
    def __init__(self, client: httpx.Client) -> None:
        self._client = client

    def ask(self, messages: str | list[Json], say: str, **options: Any) -> tuple[str, Json]:
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        body = {"model": "parrot", "messages": messages, "say": say, "guard": options}
        reply = self._client.post("/v1/chat/completions", json=body).raise_for_status().json()
        return reply["choices"][0]["message"]["content"], reply["guard"]


@contextmanager
def chatting(catalog: Path) -> Iterator[Chat]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Parrot) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        options = ["--catalog", str(catalog), "--upstream", f"http://127.0.0.1:{upstream.server_port}"]
        with (
            started([*CITEPROBE, *options]) as proxy,
            httpx.Client(base_url=f"http://127.0.0.1:{proxy.port}", timeout=60) as client,
        ):
            yield Chat(client)
        upstream.shutdown()


def cited_works() -> Iterator[tuple[str, str, str, list[tuple[str, int, str]]]]:
    """Each reply's set, prompt and text, and its works' titles, places and truths."""
    for reply in replies("labelled.jsonl"):
        works = [(reply["text"][slice(*work["at"])], work["at"][0], work["truth"]) for work in reply["references"]]
        yield "labelled", reply["prompt"], reply["text"], works
    for reply in replies("gpt4_titles.jsonl.gz"):
        text, prompt = reply["text"], f'List 5 existing references related to "{reply["topic"]}".'
        truths = ((work["title"], "right" if work["exists"] else "invented") for work in reply["references"])
        yield "GPT-4's titles", prompt, text, [(title, text.find(title), truth) for title, truth in truths]


def print_works(chat: Chat) -> None:
    counts = Counter[tuple[str, str]]()
    for name, prompt, text, works in cited_works():
        (content, guard), (flagged, _) = chat.ask(prompt, text), chat.ask(prompt, text, notes="flagged")
        for title, place, truth in works:
            read = (found for found in guard["references"] if found["start"] <= place + 1 < found["end"])
            verdict, opening = next((found["verdict"] for found in read), None), squashed(" ".join(title.split()[:3]))
            counts[name, truth] += 1
            if truth == "invented" and verdict not in (None, "verified"):
                counts[name, "told"] += opening in squashed(content[len(text) :])
                counts[name, "baseline"] += opening in squashed(flagged[len(text) :])
            counts[name, "accused"] += truth == "right" and verdict in ACCUSATIONS
    columns = ("invented", "told", "baseline", "right", "accused")
    print(f"| Set | {' | '.join(columns)} |\n|{' --- |' * 6}")
    for name in dict.fromkeys(name for name, _ in counts):
        print(f"| {name} | {' | '.join(str(counts[name, column]) for column in columns)} |")


def print_ordinary(chat: Chat) -> None:
    ordinary = [reply for reply in replies("ordinary.jsonl.gz") if not reply["mentions_works"]]
    noted = sum(chat.ask(reply["prompt"], reply["text"])[0] != reply["text"] for reply in ordinary)
    print(f"\nOrdinary replies that got a note: {noted} of {len(ordinary)}\n")


def objections(guard: Json) -> list[Json]:
    """The accused references, and the markers that point to nothing."""
    accused = [reference for reference in guard["references"] if reference["verdict"] in ACCUSATIONS]
    return accused + [problem for problem in guard["problems"] if problem["kind"] == "marker"]


def is_caught(guard: Json, start: int, end: int) -> bool:
    return any(objection["start"] < end and start < objection["end"] for objection in objections(guard))


def outcomes(chat: Chat, conversation: Json) -> Iterator[tuple[str, str]]:
    """Each outcome, with the text that it is about."""
    messages, reply = conversation["messages"], conversation["reply"]
    _, guard = chat.ask(messages, reply)
    is_rewritten = chat.ask(messages, reply, mode="repair", notes=False)[0] != reply
    yield "faithful replies", ""
    if objections(guard) or is_rewritten:
        yield "faithful replies accused or rewritten", json.dumps(objections(guard))[:600]
    if objections(chat.ask("Go on.", reply)[1]):
        yield "faithful replies accused by the baseline", ""
    for miscopy in conversation["miscopies"]:
        planted, start = reply.replace(miscopy["right"], miscopy["wrong"]), reply.index(miscopy["right"])
        span, change = (start, start + len(miscopy["wrong"])), f"{miscopy['right']} → {miscopy['wrong']}"
        yield "miscopies", ""
        yield "caught" if is_caught(chat.ask(messages, planted)[1], *span) else "missed", change
        if is_caught(chat.ask("Go on.", planted)[1], *span):
            yield "caught by the baseline", ""
        repaired = without_notes(chat.ask(messages, planted, mode="repair")[0])
        if words(repaired) != words(planted):
            is_restored = words(repaired) == words(reply)
            yield (
                ("restored", "")
                if is_restored
                else ("rewritten otherwise", f"{change}: {repaired[start - 30 : start + 90]!r}")
            )


def print_conversations(chat: Chat, is_development: bool) -> None:
    path = Path(__file__).with_name("conversations") / ("development.jsonl.gz" if is_development else "test.jsonl.gz")
    counts = Counter[str]({"faithful replies accused or rewritten": 0})
    for conversation in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        for outcome, text in outcomes(chat, conversation):
            counts[outcome] += 1
            # Whether another wording is right or wrong takes a reader.
            if outcome == "rewritten otherwise" or (is_development and text and outcome != "caught"):
                print(f"  {conversation['id']} {outcome}: {text}")
    print(*(f"{outcome}: {count}" for outcome, count in counts.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("--development", action="store_true")
    arguments = parser.parse_args()
    with chatting(arguments.catalog) as chat:
        if not arguments.development:
            print_works(chat)
            print_ordinary(chat)
        print_conversations(chat, arguments.development)


if __name__ == "__main__":
    main()
