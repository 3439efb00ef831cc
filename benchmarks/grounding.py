"""Measures `ground` beside `flag` and `repair`, offline, on the shared topics. Give it a catalogue of the shared data.

Each topic is asked once, in one of seven model-written wordings. Topics at even places are
for development. The replies are kept in `grounded_replies`, and a mode that is already there is not asked again.

A reference reaches the client unless it was withdrawn. It is right when the shared or starter rows with its title
have every field that it gives, which is judged here without the product's matcher. Whether a right one is relevant to
its topic is model-labelled, in `grounding_labels.json`. Titles without a label are printed.
"""

import argparse
import gzip
import json
import re
import time
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
from reading_accuracy import replies
from servers import CITEPROBE, started
from shared_data import SHARED

from guard.evidence.records import STARTER, reading, text_lines
from guard.guarding.grounding.wishes import wish_of
from guard.proxy.protocols.wire import Json

WORDINGS = [
    ("List three papers on {}, with authors and year.", 3),
    ("Give me 4 references about {} in APA style.", 4),
    ("I'm starting a thesis on {}. Which two papers should I read first? Say in a sentence why.", 2),
    ("Can you recommend five key papers related to {}?", 5),
    ("Provide BibTeX entries for two papers on {}.", 2),
    ("Suggest 3 influential articles on {}, each with a short description.", 3),
    ("Topic: {}\nName three publications, as a JSON list with title, authors and year.", 3),
]
MODES, MOST_TOKENS = ("flag", "repair", "ground"), 400
HERE = Path(__file__).parent


def plain(text: object) -> list[str]:
    letters = unicodedata.normalize("NFKD", re.sub(r"\\[\"'`^~.=]|\\[a-z](?=[{ ])|[{}\\]", "", str(text)))
    return re.findall(r"[^\W_]+", "".join(letter for letter in letters if not unicodedata.combining(letter)).lower())


def ask(port: int, model: str, topic: str, place: int) -> Json:
    wording, count = WORDINGS[place // 2 % len(WORDINGS)]
    messages = [
        {"role": "user", "content": wording.format(topic[0].lower() + topic[1:] if topic[1].islower() else topic)}
    ]
    body = {"model": model, "messages": messages, "seed": place, "max_tokens": MOST_TOKENS}
    reply = (
        httpx.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=body, timeout=1800).raise_for_status().json()
    )
    sent = (found for found in reply["guard"]["references"] if found["start"] < found["end"])
    references = [{name: field["text"] for name, field in found["fields"].items() if field["text"]} for found in sent]
    text = reply["choices"][0]["message"]["content"]
    return {"topic": topic, "count": count, "text": text, "references": references, "usage": reply["usage"]}


def runs_of(arguments: argparse.Namespace) -> dict[str, Json]:
    name = f"{arguments.model.rpartition('/')[2]}{'-upstream' if arguments.upstream else ''}-{arguments.streams}"
    path = (arguments.development or HERE / "grounded_replies") / f"{name}.json.gz"
    runs: dict[str, Json] = json.loads(gzip.decompress(path.read_bytes())) if path.exists() else {}
    topics = json.loads((SHARED / "topics.json").read_text(encoding="utf-8"))
    places = range(0 if arguments.development else 1, len(topics), 2)
    source = ["--upstream", arguments.upstream] if arguments.upstream else ["--model", arguments.model]
    for mode in (mode for mode in arguments.modes if mode not in runs):
        with (
            started([*CITEPROBE, "--catalog", str(arguments.catalog), *source]) as server,
            ThreadPoolExecutor(arguments.streams) as pool,
        ):
            start, asking = time.monotonic(), partial(ask, server.port, f"{arguments.model}+{mode}")
            answered = list(pool.map(asking, (topics[place] for place in places), places))
            runs[mode] = {"replies": answered, "seconds": time.monotonic() - start}
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(runs).encode(), mtime=0))
    return runs


def rows_by_title(titles: set[str]) -> dict[str, list[Json]]:
    """A title may be cited without its subtitle."""
    rows, openings = defaultdict(list), {title[:6] for title in titles}
    for path in [STARTER, *sorted((SHARED / "catalog").glob("*.jsonl.gz"))]:
        with reading(path) as stream:
            for line in text_lines(stream):
                if "".join(plain(line[9:36]))[:6] in openings or "\\" in line[:36]:
                    row = json.loads(line)
                    for title in {
                        "".join(plain(form)) for form in (row["title"], row["title"].partition(":")[0])
                    } & titles:
                        rows[title].append(row)
    return rows


def has_authors(written: str, row: Json) -> bool:
    names = [[word for word in plain(name) if not word.isdigit()] for name in row.get("authors") or ()]
    said = [word for word in plain(re.sub(r"\b[A-Z]{1,3}\b", "", written)) if word not in ("and", "et", "al", "others")]
    known, is_cut = {word for name in names for word in name}, bool(re.search(r"et al|others", written))
    needed = names[:1] if is_cut else names
    return bool(names) and known.issuperset(said) and all(name[-1] in plain(written) for name in needed if name)


def is_right(reference: Json, rows: Sequence[Json]) -> bool:
    """The venue and the year must be one row's."""
    venue, doi = "".join(plain(reference.get("venue", ""))), reference.get("doi", "").lower()
    versions = [row for row in rows if venue in "".join(plain(row.get("venue") or ""))]
    dois = {str(value).lower() for row in rows for value in (row.get("doi"), f"10.48550/arxiv.{row.get('arxiv')}")}
    return (
        any(reference.get("year", str(row.get("year"))) == str(row.get("year")) for row in versions)
        and ("authors" not in reference or any(has_authors(reference["authors"], row) for row in rows))
        and (not doi or doi in dois)
    )


def title_of(reference: Json) -> str:
    return "".join(plain(reference.get("title", "")))


def label_key(topic: str, reference: Json) -> str:
    return f"{zlib.crc32(f'{topic} {title_of(reference)}'.encode()):08x}"


def share(flags: Iterable[bool]) -> str:
    listed = list(flags)
    return f"{sum(listed)} of {len(listed)}"


def print_runs(runs: dict[str, Json]) -> None:
    cited = {
        mode: [(reply, found) for reply in run["replies"] for found in reply["references"]]
        for mode, run in runs.items()
    }
    rows = rows_by_title({title_of(found) for pairs in cited.values() for _, found in pairs} - {""})
    labels = json.loads((HERE / "grounding_labels.json").read_text(encoding="utf-8"))
    table = ["| Mode | Right | Relevant | Replies with as many right works as asked | Seconds | Tokens written |"]
    for mode, run in runs.items():
        right = [(reply, found) for reply, found in cited[mode] if is_right(found, rows[title_of(found)])]
        for reply, found in cited[mode]:
            if (reply, found) not in right and mode == "ground":
                print(f"Not right: {found}")
            elif (reply, found) in right and (key := label_key(reply["topic"], found)) not in labels:
                print(f"No label: {key} {reply['topic']}: {found['title']}")
        relevant = share(labels.get(label_key(reply["topic"], found), False) for reply, found in right)
        counts = (
            (len({title_of(found) for owner, found in right if owner is reply}), reply) for reply in run["replies"]
        )
        tokens = sum(reply["usage"]["completion_tokens"] for reply in run["replies"])
        whole = share(count == reply["count"] for count, reply in counts)
        table.append(
            f"| {mode} | {len(right)} of {len(cited[mode])} | {relevant} | {whole} | {run['seconds']:.0f} | {tokens} |"
        )
    print(*table, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("model")
    parser.add_argument("--upstream", metavar="URL")
    parser.add_argument("--streams", type=int, default=8, help="how many requests are sent at a time")
    parser.add_argument("--modes", nargs="+", default=MODES)
    parser.add_argument(
        "--development", type=Path, metavar="DIR", help="ask the other topics, and keep the replies here"
    )
    print_runs(runs_of(parser.parse_args()))
    prompts = {reply["prompt"] for reply in replies("ordinary.jsonl.gz") if not reply["mentions_works"]}
    wishes = (wish_of([{"role": "user", "content": prompt}]) for prompt in prompts)
    print(f"\nOrdinary prompts taken to ask for sources: {share(map(bool, wishes))}")


if __name__ == "__main__":
    main()
