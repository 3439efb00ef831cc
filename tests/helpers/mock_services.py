"""Loopback stand-ins for the services, written from their documentation."""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from guard.evidence.settings import ServiceSettings
from guard.evidence.sources.registry import SERVICES
from guard.text import words

NAMES = [service.option_name for service in SERVICES]


def crossref_item(work, **extra):
    authors = [dict(zip(("given", "family"), name.rsplit(" ", 1), strict=True)) for name in work["authors"]]
    item = {"DOI": work["doi"].lower(), "title": [work["title"]], "author": authors, "container-title": [work["venue"]]}
    return item | {"issued": {"date-parts": [[work["year"]]]}} | extra


def openalex_work(work, **extra):
    return {
        "id": "https://openalex.org/W1",
        "doi": work.get("doi") and f"https://doi.org/{work['doi'].lower()}",
        "title": work["title"],
        "publication_year": work["year"],
        "authorships": [{"raw_author_name": name} for name in work["authors"]],
        "primary_location": {"source": {"display_name": work["venue"]}},
    } | extra


def datacite_entry(work, doi):
    creators = [{"name": name} for name in work["authors"]]
    return {
        "attributes": {
            "doi": doi,
            "titles": [{"title": work["title"]}],
            "creators": creators,
            "publicationYear": work["year"],
        }
    }


def europepmc_result(work, **extra):
    authors = [dict(zip(("firstName", "lastName"), name.rsplit(" ", 1), strict=True)) for name in work["authors"]]
    result = {
        "id": work.get("pmid"),
        "source": "MED",
        "pmid": work.get("pmid"),
        "doi": work.get("doi"),
        "title": f"{work['title']}.",
        "authorList": {"author": authors},
        "journalInfo": {"volume": work.get("volume"), "issue": work.get("issue"), "journal": {"title": work["venue"]}},
        "pageInfo": work.get("pages"),
        "pubYear": str(work["year"]),
    }
    return {name: value for name, value in result.items() if value} | extra


def openlibrary_doc(work, **extra):
    doc = {"key": "/works/OL1W", "title": work["title"], "author_name": work["authors"], "publisher": [work["venue"]]}
    return doc | {"first_publish_year": work["year"], "publish_year": [work["year"]]} | extra


def semanticscholar_paper(work, **extra):
    paper = {"title": work["title"], "year": work["year"], "venue": work["venue"], "journal": None}
    identifiers = {"CorpusId": 1} | ({"DOI": work["doi"]} if work.get("doi") else {})
    return paper | {"authors": [{"name": name} for name in work["authors"]], "externalIds": identifiers} | extra


class MockServices(ThreadingHTTPServer):
    """`held` has each service's items. `scripted` has replies, as (status, headers, body), that it gives first."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.held = {name: [] for name in NAMES}
        self.scripted = {name: [] for name in (*NAMES, "files")}
        self.requests, self.drip_seconds = [], 0
        # Clearing this event makes every service hang.
        self.answering = threading.Event()
        self.answering.set()
        # Each of these is called before its service answers.
        self.before_answering = {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.options = [part for name in NAMES for part in (f"--{name}-url", f"{self.url}/{name}")]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def settings(self, cache, **others):
        return ServiceSettings(cache=cache, **{f"{name}_url": f"{self.url}/{name}" for name in NAMES}, **others)

    def asked(self, service):
        return [request for request in self.requests if request["service"] == service]

    def crossref(self, path, query):
        items = self.held["crossref"]
        if path != "works":
            return next(({"message": item} for item in items if item["DOI"] == path.removeprefix("works/")), None)
        dois = query.get("filter", "").replace("doi:", "").split(",")
        is_search = not query.get("filter", "").startswith("doi:")
        return {"message": {"items": [item for item in items if is_search or item["DOI"] in dois]}}

    def datacite(self, path, query):
        dois = query.get("ids", path.removeprefix("dois/")).split(",")
        entries = [entry for entry in self.held["datacite"] if entry["attributes"]["doi"] in dois]
        return {"data": entries} if "ids" in query else {"data": entries[0]} if entries else None

    def openalex(self, path, query):
        conditions = dict(condition.partition(":")[::2] for condition in query.get("filter", "").split(","))
        if conditions.keys() & {"title_and_abstract.search", "raw_author_name.search"}:
            asked = set(words(conditions.get("title_and_abstract.search", "")))
            texts = ((work, f"{work['title']} {work.get('abstract', '')}") for work in self.held["openalex"])
            return {"results": [work for work, text in texts if asked <= set(words(text))]}
        if "biblio.volume" in conditions:
            place = {"volume": conditions["biblio.volume"], "first_page": conditions["biblio.first_page"]}
            return {
                "results": [work for work in self.held["openalex"] if place.items() <= work.get("biblio", {}).items()]
            }
        if "sort" in query:
            is_book, first = (
                "type:book" in query["filter"].split(","),
                (int(query["page"]) - 1) * int(query["per_page"]),
            )
            works = [work for work in self.held["openalex"] if (work.get("type") == "book") == is_book]
            if field := conditions.get("primary_topic.field.id"):
                works = [work for work in works if str(work.get("field", field)) == field]
            return {
                "results": sorted(works, key=lambda work: -work["cited_by_count"])[first:][: int(query["per_page"])]
            }
        kind, _, value = query.get("filter", path.removeprefix("works/")).partition(":")
        if kind == "title.search":
            return {
                "results": [work for work in self.held["openalex"] if set(words(value)) <= set(words(work["title"]))]
            }
        works = [
            work
            for work in self.held["openalex"]
            if (work["doi"] or "").removeprefix("https://doi.org/") in value.split("|")
        ]
        return {"results": works} if "filter" in query else works[0] if works else None

    def europepmc(self, path, query):
        terms = [
            (name, quoted or bare) for name, quoted, bare in re.findall(r'(\w+):(?:"([^"]*)"|(\w+))', query["query"])
        ]

        def is_hit(result):
            place = result.get("journalInfo", {}).get("volume"), result.get("pageInfo", "").partition("-")[0]
            return (
                ("EXT_ID", result.get("pmid")) in terms
                or ("DOI", result.get("doi", "").lower()) in terms
                or any(
                    name == "TITLE" and " ".join(words(text)) in " ".join(words(result["title"]))
                    for name, text in terms
                )
                or (("VOLUME", place[0]) in terms and ("SPAGE", place[1]) in terms)
            )

        results = list(filter(is_hit, self.held["europepmc"]))
        return {"hitCount": len(results), "resultList": {"result": results}}

    def openlibrary(self, path, query):
        isbns = set(re.findall(r"\d{13}", query.get("isbn", query.get("q", ""))))

        def is_hit(doc):
            texts = {"title": doc["title"], "author": " ".join(doc.get("author_name", []))}
            has_words = all(set(words(query.get(name, ""))) <= set(words(text)) for name, text in texts.items())
            return has_words if "title" in query else isbns.intersection(doc.get("isbn", []))

        docs = list(filter(is_hit, self.held["openlibrary"]))
        return {"numFound": len(docs), "docs": docs}

    def semanticscholar(self, path, query):
        start = words(query["query"])[:3]
        papers = [paper for paper in self.held["semanticscholar"] if words(paper["title"])[:3] == start]
        return {"data": papers[:1]} if papers else None

    def doi(self, path, query):
        dois = path.removeprefix("doiRA/").split(",")
        return [
            {"DOI": doi} | ({"RA": "mEDRA"} if doi in self.held["doi"] else {"status": "DOI does not exist"})
            for doi in dois
        ]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        _, service, path = unquote(url.path).split("/", 2)
        query = dict(parse_qsl(url.query))
        self.server.requests.append({"service": service, "path": path, "query": query, "headers": dict(self.headers)})
        self.server.answering.wait(60)
        self.server.before_answering.get(service, lambda: None)()
        if script := self.server.scripted[service]:
            status, headers, body = script.pop(0)
        elif "crashing" in self.path:
            status, headers, body = 500, {"retry-after": 0}, ""
        elif "unaskable" in self.path:
            status, headers, body = 400, {}, "Not a valid filter."
        else:
            body = getattr(self.server, service)(path, query)
            status, headers, body = (404, {}, "Resource not found.") if body is None else (200, {}, body)
        content = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in (headers | {"content-length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for piece in [bytes([byte]) for byte in content] if self.server.drip_seconds else [content]:
                self.wfile.write(piece)
                time.sleep(self.server.drip_seconds)

    def log_message(self, *_):
        pass
