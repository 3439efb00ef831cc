"""A new service is one class and one line in the registry."""

import json
import subprocess
import sys

# Options are derived on import, so the toy is registered in a process of its own.
WITH_TOY = """
from pydantic import BaseModel

from guard.evidence.records import Record
from guard.evidence.sources import registry
from guard.evidence.sources.lookup import IdentifierLookup
from guard.evidence.sources.search import TitleSearch
from guard.evidence.sources.service import Credence


class Shelf(BaseModel):
    books: list[Record]


class Toy(IdentifierLookup, TitleSearch):
    option_name, name, default_url = "toy", "Toy Library", "http://127.0.0.1:9"
    credence = Credence("toy library")
    key_help = "a toy key"
    batch_size = 5

    def worth_asking(self, inquiry):
        return [inquiry.citation.volume]

    async def _fetch(self, volumes):
        return (await self._client.get("/volumes", Shelf, 0.01, numbers=",".join(volumes))).books

    def _records_for(self, volume, records, is_alone):
        return [record for record in records if record.volume == volume]

    def _title_queries(self, citation):
        return [citation.values["title"]]

    async def _search_title(self, query):
        return (await self._client.get("/titles", Shelf, 0.01, title=query)).books


registry.SERVICES.append(Toy)
"""
WORK = {"title": "Counting Herons in Winter", "authors": ["Ada Marlowe"], "year": 2019, "source": "Toy Library"}
BIBTEX = "@article{a, title={Counting Herons in Winter}, author={Ada Marlowe}, year=2019, volume=7}"


def run_with_toy(code, *arguments):
    command = [sys.executable, "-c", WITH_TOY + code, *map(str, arguments)]
    result = subprocess.run(command, input=BIBTEX, capture_output=True, text=True)
    assert result.stderr == ""
    return result.stdout


def test_a_registered_service_gets_its_options_and_is_asked_before_rationed_searches(services, monkeypatch, tmp_path):
    services.scripted["toy"] = [(200, {}, {"books": []}), (200, {}, {"books": [WORK]})]
    monkeypatch.setenv("CITEPROBE_TOY_KEY", "KEY")
    options = [*services.options, "--toy-url", f"{services.url}/toy", "--cache", tmp_path / "cache"]
    options += ["--services", "toy,crossref,openalex"]
    report = run_with_toy("from guard.cli import main; main()", "check", "-", "--format", "json", *options)
    [reference] = json.loads(report)["files"][0]["references"]
    assert (reference["verdict"], reference["record"]["source"]) == ("verified", "Toy Library")
    asked = [(request["service"], request["path"]) for request in services.requests]
    assert asked == [("toy", "volumes"), ("crossref", "works"), ("toy", "titles")]
    assert [request["headers"].get("Authorization") for request in services.requests] == [
        "Bearer KEY",
        None,
        "Bearer KEY",
    ]


def test_a_registered_service_is_greeted_watched_and_believed_as_it_says():
    printed = run_with_toy("""
import asyncio
from guard.evidence.settings import ServiceSettings, open_verifier
from guard.evidence.trust import trust_in_source
from guard.proxy.http.greeting import evidence_line

async def describe():
    async with open_verifier(None, ServiceSettings()) as verifier:
        print(evidence_line(verifier), verifier.health["Toy Library"], sep="\\n")

asyncio.run(describe())
print(max(trust_in_source("Toy Library").fields.values()).name)
""")
    greeting, is_up, belief = printed.splitlines()
    assert "Semantic Scholar, OpenAlex, doi.org and Toy Library (--offline" in greeting
    assert (is_up, belief) == ("True", "CONFIRMS")
