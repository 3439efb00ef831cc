"""Every service on loopback, with the real records of the shared data's `replay` folder.

The shared data's own tool answers for Crossref, OpenAlex, DataCite and doi.org. Semantic Scholar has its recorded
papers. Europe PMC has those of OpenAlex's works that have a PMID, in its own shape. Open Library has nothing.
"""

import gzip
import json
import re
import runpy
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from shared_data import SHARED

from guard.evidence.sources.registry import SERVICES
from guard.text import words

Json = Any
Query = dict[str, str]
# The documented seconds between two requests, for a caller without a key or an address.
PAUSES = {
    "crossref": 1.0,
    "crossref, one DOI": 0.2,
    "datacite": 0.6,
    "europepmc": 0.1,
    "openlibrary": 1.0,
    "semanticscholar": 1.0,
    "openalex": 0.1,
    "doi": 0.2,
}
# Requests that leave at the right pace can arrive this much closer together.
JITTER = 0.1


def recorded(name: str) -> list[Json]:
    with gzip.open(SHARED / f"replay/{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


class Replay(ThreadingHTTPServer):
    """With a `latency`, it also refuses what comes faster than a service's pace."""

    def __init__(self, latency: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.latency, self.requests, self.refused = latency, Counter[str](), 0
        self.last_asked: dict[str, float] = {}
        self.answerers = runpy.run_path(str(SHARED.parent / "tools/replay_services.py"))["SERVICES"] | {
            "europepmc": self._europepmc,
            "openlibrary": lambda path, query: {"numFound": 0, "docs": []},
            "semanticscholar": self._semanticscholar,
        }
        self._papers = [(set(words(paper["title"])), paper) for paper in recorded("semantic_scholar")]
        self._medical = [_medical(work) for work in recorded("openalex") if work["ids"].get("pmid")]
        names = (service.option_name for service in SERVICES)
        self.urls = {f"{name}_url": f"http://127.0.0.1:{self.server_port}/{name}" for name in names}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def _semanticscholar(self, path: str, query: Query) -> Json:
        asked = set(words(query["query"]))
        title, paper = max(self._papers, key=lambda pair: len(asked & pair[0]) / len(asked | pair[0]))
        return {"data": [paper]} if 2 * len(asked & title) > len(asked) else None

    def _europepmc(self, path: str, query: Query) -> Json:
        identifiers = set(re.findall(r'(?:EXT_ID:|DOI:")([^\s"]+)', query["query"]))
        phrase = " ".join(words(query["query"].removeprefix("TITLE:")))
        results = [
            result
            for title, result in self._medical
            if phrase in title or not identifiers.isdisjoint((result["pmid"], result["doi"]))
        ]
        return {"hitCount": len(results), "resultList": {"result": results[: int(query["pageSize"])]}}


def _medical(work: Json) -> tuple[str, Json]:
    """The title's words, and the work as Europe PMC would give it."""
    pmid, source = work["ids"]["pmid"].rpartition("/")[2], (work["primary_location"] or {}).get("source") or {}
    names = (authorship["author"]["display_name"].rpartition(" ") for authorship in work["authorships"])
    return " ".join(words(work["title"])), {
        "id": pmid,
        "source": "MED",
        "pmid": pmid,
        "doi": (work["doi"] or "").removeprefix("https://doi.org/") or None,
        "title": work["title"],
        "authorList": {"author": [{"firstName": given, "lastName": family} for given, _, family in names]},
        "journalInfo": {"journal": {"title": source.get("display_name", "")}},
        "pubYear": str(work["publication_year"]),
    }


class _Handler(BaseHTTPRequestHandler):
    server: Replay

    def do_GET(self) -> None:
        server, url, arrived = self.server, urlsplit(self.path), time.monotonic()
        _, name, path = unquote(url.path).split("/", 2)
        pace = "crossref, one DOI" if name == "crossref" and path != "works" else name
        server.requests[name] += 1
        if server.latency and arrived - server.last_asked.get(pace, 0) < PAUSES[pace] - JITTER:
            server.refused += 1
            status, body = 429, None
        else:
            server.last_asked[pace] = arrived
            body = server.answerers[name](path, dict(parse_qsl(url.query)))
            status = 404 if body is None else 200
        content = json.dumps(body).encode()
        time.sleep(max(0, arrived + server.latency - time.monotonic()))
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass
