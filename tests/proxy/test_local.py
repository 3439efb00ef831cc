"""The wire format, against the real server and a random model that has no pack."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import openai
import pytest

from tests.helpers.commands import run, serving

HELLO = [{"role": "user", "content": "Hello"}]
NEVER_END = {"2": -100}


@pytest.fixture(scope="module")
def client(tiny):
    with serving("--model", tiny("qwen2", max_position_embeddings=200_000), CITEPROBE_API_KEY="secret") as client:
        yield client


@pytest.fixture(scope="module")
def model(client):
    return client.models.list().data[0].id


@pytest.fixture(scope="module")
def http(client):
    with httpx.Client(base_url=str(client.base_url), headers={"Authorization": "Bearer secret"}, timeout=60) as http:
        yield http


@pytest.fixture
def chat(client, model):
    defaults = {"model": model, "messages": HELLO, "max_tokens": 12, "temperature": 0}
    return lambda **options: client.chat.completions.create(**defaults | options)


def text(reply):
    return reply.choices[0].message.content


def test_replies_are_valid_against_openais_schema(http, model, shared):
    definitions = json.loads((shared / "reference/openai-chat.schema.json").read_text())["$defs"]

    def validate(value, name):
        jsonschema.validate(value, {"$ref": f"#/$defs/{name}", "$defs": definitions})

    for extra in ({}, {"n": 2, "logprobs": True, "top_logprobs": 2}):
        body = {"model": model, "messages": HELLO, "max_tokens": 4} | extra
        validate(http.post("chat/completions", json=body).json(), "CreateChatCompletionResponse")
        stream = http.post("chat/completions", json=body | {"stream": True, "stream_options": {"include_usage": True}})
        for event in stream.text.split("\n\n")[:-2]:
            validate(json.loads(event.removeprefix("data: ")), "CreateChatCompletionStreamResponse")
    validate(http.get("models").json(), "ListModelsResponse")
    validate(http.get(f"models/{model}").json(), "Model")
    validate(http.post("chat/completions", json={}).json(), "ErrorResponse")


def test_a_stream_has_the_same_text_and_usage_as_a_whole_reply(chat):
    whole = chat()
    first, *middle, last, usage = chat(stream=True, stream_options={"include_usage": True})
    assert first.choices[0].delta.role == "assistant"
    assert "".join(chunk.choices[0].delta.content for chunk in middle) == text(whole)
    assert (last.choices[0].finish_reason, last.guard) == ("length", whole.guard)
    assert (usage.choices, usage.usage.total_tokens) == ([], whole.usage.total_tokens)
    assert usage.usage.prompt_tokens_details.cached_tokens == whole.usage.prompt_tokens - 1
    assert whole.usage.total_tokens == whole.usage.prompt_tokens + 12


def test_a_stream_ends_with_done(http, model):
    response = http.post("chat/completions", json={"model": model, "messages": HELLO, "max_tokens": 1, "stream": True})
    assert response.headers["content-type"].startswith("text/event-stream")
    assert response.text.endswith("\n\ndata: [DONE]\n\n")


def test_the_newer_token_limit_wins(chat):
    assert chat(max_completion_tokens=3).usage.completion_tokens == 3


def test_a_seed_repeats_each_choice_even_among_other_requests(chat):
    def contents(seed):
        reply = chat(temperature=1, seed=seed, n=3, extra_body={"top_k": 20})
        return [choice.message.content for choice in reply.choices]

    with ThreadPoolExecutor(4) as pool:
        first, other, negative, again = pool.map(contents, [1, 2, -1, 1])
    assert first == again
    assert len({*first, *other, *negative}) == 9


def test_sampling_options_reach_the_sampler(chat):
    assert text(chat(temperature=1, top_p=0)) == text(chat(temperature=1, extra_body={"top_k": 1})) == text(chat())
    favoured = {"logit_bias": {"500": 12}, "max_tokens": 30}
    assert text(chat(**favoured)) != text(chat(**favoured, frequency_penalty=2))


def test_a_stop_string_is_left_out(chat):
    full = text(chat())
    stop = full[len(full) // 2 :][:7]
    for given in (stop, ["", "never written", stop]):
        [choice] = chat(stop=given).choices
        assert (choice.message.content, choice.finish_reason) == (full.partition(stop)[0], "stop")


def test_logprobs_spell_the_reply(chat):
    reply = chat(logprobs=True, top_logprobs=3)
    entries = reply.choices[0].logprobs.content
    assert b"".join(bytes(entry.bytes or []) for entry in entries).decode(errors="replace") == text(reply)
    assert all(len(entry.top_logprobs) == 3 and entry.top_logprobs[0].logprob == entry.logprob < 0 for entry in entries)


def test_equivalent_messages_make_the_same_prompt(chat):
    def history(role, content, earlier):
        return [
            {"role": role, "content": "Be brief."},
            {"role": "assistant", "content": earlier},
            {"role": "user", "content": content},
        ]

    plain = chat(messages=history("system", "Hello", "Dune"))
    noted = "Dune\r\n\r\n---\r\n✓ citeprobe: the reference is confirmed."
    other = chat(messages=history("developer", [{"type": "text", "text": "Hello"}], noted))
    assert (text(other), other.usage.prompt_tokens) == (text(plain), plain.usage.prompt_tokens)


def test_nulls_unknown_keys_and_tools_are_tolerated(chat):
    tools = [{"type": "function", "function": {"name": "search"}}]
    assert text(chat(n=None, stop=None, stream=None, tools=tools, extra_body={"guard": None, "colour": 1})) == text(
        chat()
    )


@pytest.mark.parametrize(
    ("suffix", "headers", "body", "guarded"),
    [
        ("", {}, None, True),
        ("+off", {}, None, False),
        ("+off", {"X-Guard-Mode": "Flag"}, None, True),
        ("", {"X-Guard-Mode": "flag"}, {"mode": ["off"]}, False),
        ("", {"X-Guard-Task": "title_generation"}, None, False),
        ("", {"X-Guard-Task": ""}, None, True),
    ],
)
def test_the_body_beats_the_header_which_beats_the_name(chat, model, suffix, headers, body, guarded):
    reply = chat(model=model + suffix, extra_headers=headers, extra_body={"guard": body})
    assert reply.model_extra == (
        {"guard": {"mode": ["flag"], "risk_source": "logprob", "references": [], "problems": []}} if guarded else {}
    )


def test_a_schema_holds_even_a_random_model(chat):
    colour = {"enum": ["red", "grün"]}
    schema = {
        "type": "object",
        "properties": {"colour": colour, "size": {"type": "integer", "minimum": 3, "maximum": 9}},
    }
    schema |= {"required": ["colour", "size"], "additionalProperties": False}
    wanted = {"type": "json_schema", "json_schema": {"name": "paint", "schema": schema}}
    for choice in chat(response_format=wanted, temperature=1, seed=0, n=4, max_tokens=200).choices:
        jsonschema.validate(json.loads(choice.message.content), schema)
    assert text(chat(response_format={"type": "json_object"})).lstrip().startswith("{")


def test_start_up_says_how_to_build_a_pack(client, model):
    assert "uncalibrated" in client.greeting
    assert f"citeprobe-train --model {model}" in client.greeting


@pytest.mark.parametrize(
    ("change", "status", "param"),
    [
        ({"model": "gpt-4"}, 404, "model"),
        ({"model": "half a pair \ud83d"}, 400, "model"),
        ({"messages": []}, 400, "messages"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, 400, "messages.0.content"),
        ({"messages": [{"role": "user", "content": "half a pair \ud83d"}]}, 400, "messages.0.content"),
        ({"messages": [{"role": "user", "content": "word " * 200_000}]}, 400, "messages"),
        ({"temperature": float("nan")}, 400, "temperature"),
        ({"max_tokens": 0}, 400, "max_tokens"),
        ({"n": 1000}, 400, "n"),
        ({"logit_bias": {"9999999": 1}}, 400, "logit_bias"),
        ({"response_format": {"type": "json_schema"}}, 400, "response_format.json_schema"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "wet"}}}},
            400,
            "response_format",
        ),
        ({"tools": [{"function": {"name": "search"}}], "tool_choice": "required"}, 400, "tool_choice"),
        ({"guard": {"mode": ["steer"]}}, 400, "guard.mode"),
        ({"guard": {"mode": ["off", "flag"]}}, 400, "guard.mode"),
        ({"guard": {"treshold": 0.5}}, 400, "guard.treshold"),
    ],
)
def test_bad_requests_are_refused_before_any_stream(http, model, change, status, param):
    body = json.dumps({"model": model, "messages": HELLO, "stream": True} | change)
    response = http.post("chat/completions", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["error"]["param"]) == (status, param)


def test_other_errors_have_openais_shape(http):
    responses = [http.post("chat/completions", content="{"), http.get("chat/completions"), http.get("embeddings")]
    assert [response.status_code for response in responses] == [400, 405, 404]
    assert all(response.json()["error"].keys() == {"message", "type", "param", "code"} for response in responses)


def test_the_key_guards_everything_but_health(client):
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="guess").models.list()
    assert httpx.get(str(client.base_url.join("/health"))).status_code == 200


@pytest.mark.parametrize("stream", [True, False])
def test_a_disconnect_cancels_the_request(client, model, stream):
    def wait_for(requests):
        for _ in range(300):
            if httpx.get(str(client.base_url.join("/health"))).json()["requests"] == requests:
                return
            time.sleep(0.05)
        pytest.fail(f"The server never had {requests} requests")

    body = json.dumps({"model": model, "messages": HELLO, "n": 2, "logit_bias": NEVER_END, "stream": stream})
    head = "POST /v1/chat/completions HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer secret\r\nContent-Type: application/json"
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        wait_for(2)
    wait_for(0)


def test_a_port_in_use_is_one_line(client):
    result = run("citeprobe", "serve", "--port", client.base_url.port)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "Choose another --port" in result.stderr
