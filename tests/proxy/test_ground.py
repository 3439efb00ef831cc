"""`ground` through the real server."""

import json

import openai
import pytest

from guard.engine.settings import DEFAULT_MODEL, SMALL_MODEL
from tests.helpers.commands import run, serving
from tests.helpers.mock_upstream import USAGE, Handler
from tests.helpers.real_models import first_available

WORKS = [
    {"title": "Tidal Clocks of Shore Crabs in Northern Estuaries", "authors": ["Petra Marlowe"], "year": 2011},
    {"title": "Genes behind the Tidal Clocks of Worms", "authors": ["Ana Prado", "Daniel Okonjo"], "year": 2015},
    {"title": "Moonlight Sets Tidal Clocks in Midges", "authors": ["Ada Quill"], "year": 2019},
]
REAL = '"Genes behind the Tidal Clocks of Worms" by Ana Prado and Daniel Okonjo (2015)'


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ground")
    (folder / "works.jsonl").write_text("\n".join(map(json.dumps, WORKS)))
    assert run("citeprobe", "catalog", "add", folder / "works.jsonl", "--catalog", folder / "index").returncode == 0
    return folder / "index"


def ask(client, model, question, **options):
    messages = [{"role": "user", "content": question}]
    return client.chat.completions.create(model=f"{model}+ground", messages=messages, **options)


def test_an_upstream_is_asked_again_and_every_token_is_counted(upstream, catalog, monkeypatch):
    answer = Handler.answer
    entry = {"choices": [{"message": {"content": f"1. {REAL}: on genes."}}], "usage": USAGE}
    # The side question has no stream.
    monkeypatch.setattr(Handler, "answer", lambda handler, status, _: answer(handler, status, entry))
    script = ["Try:\n\n", '1. "The Genes That Make Worms Tick" by Bo Fenn (2020): a proof.', "\n\nEnjoy."]
    with serving("--upstream", upstream.url, "--catalog", catalog) as client:
        options = {"stream": True, "stream_options": {"include_usage": True}, "extra_body": {"script": script}}
        chunks = list(ask(client, "parrot", "Name a paper on tidal clocks.", **options))
    content = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
    assert content.startswith(f"Try:\n\n1. {REAL}: on genes.\n\nEnjoy.\n\n---\n✓")
    assert [chunk.usage.total_tokens for chunk in chunks if chunk.usage] == [2 * USAGE["total_tokens"]]
    shown = " ".join(request["body"]["messages"][-1]["content"] for request in upstream.requests[-2:])
    assert [record["title"] in shown for record in chunks[-2].guard["offered"]][:2] == [True, True]


def test_services_get_the_topic_alone_and_nothing_of_an_ordinary_prompt(upstream, services, tmp_path):
    with serving("--upstream", upstream.url, "--cache", tmp_path / "cache", services=services) as client:
        ask(client, "parrot", "How long do I boil an egg?", extra_body={"script": ["Seven minutes."]})
        assert (services.requests, upstream.requests[-1]["body"]["messages"][0]["content"]) == (
            [],
            "How long do I boil an egg?",
        )
        ask(client, "parrot", "Falcon closes on Friday. List papers on tidal clocks.", extra_body={"script": ["None."]})
    assert "tidal clocks" in str(services.requests)
    assert "falcon" not in str(services.requests).lower()


def test_with_nothing_to_search_the_mode_says_what_to_do(upstream):
    with (
        serving("--upstream", upstream.url) as client,
        pytest.raises(openai.BadRequestError, match="catalog add cited"),
    ):
        ask(client, "parrot", "Hi")


def test_a_real_model_cites_as_many_real_works_as_were_asked_for(catalog):
    model = first_available(SMALL_MODEL, DEFAULT_MODEL)
    with serving("--model", model, "--catalog", catalog) as client:
        reply = ask(
            client, model, "List two papers on tidal clocks, with authors and year.", temperature=0, max_tokens=120
        )
    references = reply.guard["references"]
    assert [reference["verdict"] for reference in references] == ["verified"] * 2
    assert (
        len({reference["fields"]["title"]["text"] for reference in references} & {work["title"] for work in WORKS}) == 2
    )
