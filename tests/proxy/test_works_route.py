import httpx

from tests.helpers.commands import serving
from tests.helpers.mock_services import openalex_work

WORK = {"title": "Heron Migration", "authors": ["Ada Marlowe"], "venue": "Birds", "year": 2015, "doi": "10.5555/a"}


def test_works_are_found_behind_the_key(upstream, services, tmp_path):
    services.held["openalex"] = [openalex_work(WORK)]
    options = ["--upstream", upstream.url, "--api-key", "secret", "--cache", tmp_path / "cache"]
    with serving(*options, services=services) as client, httpx.Client(base_url=str(client.base_url)) as http:
        assert http.get("works?query=herons").status_code == 401
        http.headers["authorization"] = "Bearer secret"
        [work] = http.get("works?query=heron+migration&limit=1").json()["data"]
        assert work.items() >= WORK.items()
        for query, param in [("", "query"), ("query=the", "query"), ("query=herons&limit=0", "limit")]:
            refusal = http.get(f"works?{query}")
            assert (refusal.status_code, refusal.json()["error"]["param"]) == (400, param)
        described = http.get(str(client.base_url.join("/openapi.json"))).json()["paths"]["/v1/works"]["get"]
        assert [parameter["name"] for parameter in described["parameters"]] == ["query", "limit"]


def test_a_server_without_a_source_says_what_to_do_and_still_exports(upstream):
    with serving("--upstream", upstream.url) as client:
        refusal = httpx.get(f"{client.base_url}works?query=herons")
        refused = httpx.get(f"{client.base_url}capabilities").json()["refused_modes"]
        exports = [{"works": [WORK], "format": "ris"}, {"works": [WORK | {"authors": ["a" * 3000]}]}]
        written, too_long = (httpx.post(f"{client.base_url}works/export", json=body) for body in exports)
    assert (refused.keys(), "catalog add cited" in refused["ground"]) == (
        {"suppress", "steer", "abstain", "ground"},
        True,
    )
    assert ("TI  - Heron Migration" in written.text, too_long.status_code) == (True, 400)
    assert (refusal.status_code, "catalog add cited" in refusal.json()["error"]["message"]) == (501, True)
