"""The real server in front of a scripted one, with verdicts from the starter list and mock services."""

import json
import os
import socket

import openai
import pytest

from tests.helpers.commands import run, serving
from tests.helpers.mock_services import crossref_item
from tests.helpers.mock_upstream import USAGE, Handler
from tests.helpers.reports import wrong_fields

KEY = "upstream-secret"
KUHN = '1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n'
TIDES = {"title": "Tidal Clocks of Shore Crabs", "authors": ["Jane Roe"], "venue": "Marine Biology", "year": 2011, "doi": "10.1000/tides"}  # fmt: skip
CITED = "1. Roe, J. (2004). Tidal clocks of shore crabs. Marine Biology. https://doi.org/10.1000/tides\n"
CALL = {"id": "call_1", "type": "function", "function": {"name": "search", "arguments": '{"title": "Dune"}'}}


@pytest.fixture(scope="module")
def client(upstream, tmp_path_factory):
    # Importing torch would stop the server.
    (path := tmp_path_factory.mktemp("no-torch") / "torch.py").write_text("raise SystemExit('torch was imported')")
    paths = os.pathsep.join(filter(None, [str(path.parent), os.environ.get("PYTHONPATH")]))
    with serving("--upstream", upstream.url, CITEPROBE_UPSTREAM_KEY=KEY, PYTHONPATH=paths) as client:
        yield client


def chat(client, *script, model="parrot", messages=({"role": "user", "content": "Hi"},), body=None, **options):
    return client.chat.completions.create(
        model=model, messages=messages, extra_body={"script": script} | (body or {}), **options
    )


def content(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def test_models_are_listed_with_the_modes_that_work(client):
    models = client.models.list().data
    assert [model.id for model in models] == [
        name + mode for name in ("parrot", "c++") for mode in ("", "+repair", "+off")
    ]
    assert client.models.retrieve("parrot+repair").context == 9
    assert "probes need a local model" in client.greeting
    assert KEY not in client.greeting


@pytest.mark.parametrize("mode", ["steer", "suppress"])
def test_modes_inside_the_model_are_refused_with_the_reason(client, mode):
    with pytest.raises(openai.BadRequestError, match="inside the model, which is upstream"):
        chat(client, "Hi", model=f"parrot+{mode}")


def test_verdicts_ride_on_the_last_chunk_and_in_a_note(client):
    *chunks, last, usage = chat(client, *KUHN, stream=True)
    [reference] = last.guard["references"]
    assert (last.guard["risk_source"], reference["verdict"], wrong_fields(reference)) == (None, "mismatch", ["authors"])
    assert reference["fields"]["authors"]["risk"] is None
    assert "authors should be Thomas S. Kuhn. [Search](https://" in content(chunks).removeprefix(KUHN)
    assert usage.usage.model_dump(exclude_none=True) == USAGE

    whole = chat(client, KUHN)
    assert (whole.choices[0].message.content, whole.guard) == (content(chunks), last.guard)
    assert (whole.timings, whole.system_fingerprint, whole.usage.cost) == (1, "fp", 0.5)


@pytest.mark.parametrize(("year", "is_noted"), [(1900, False), (1913, True)])
def test_a_year_that_another_edition_may_have_is_noted_unless_it_is_the_next(client, year, is_noted):
    reply = chat(client, f'1. "The Interpretation of Dreams" by Sigmund Freud ({year})\n')
    assert reply.guard["references"][0]["fields"]["year"]["disputed"] == "1899"
    assert ("a record has 1899" in reply.choices[0].message.content) == is_noted


def test_the_upstream_gets_its_own_key_and_nothing_of_ours(client, upstream):
    noted = chat(client, KUHN).choices[0].message.content
    history = [{"role": "assistant", "content": noted}, {"role": "user", "content": [{"type": "image_url"}]}]
    chat(client, "Hi", model="c+++repair", messages=history, body={"guard": {"notes": False}, "mirostat": 2})
    sent = upstream.requests[-1]
    assert (sent["headers"]["Authorization"], sent["headers"]["api-key"]) == (f"Bearer {KEY}", KEY)
    assert "cookie" not in map(str.lower, sent["headers"])
    answer, question = sent["body"].pop("messages")
    assert (answer["content"], question["content"][1:]) == (KUHN.strip(), history[1]["content"])
    assert sent["body"] == {"model": "c++", "script": ["Hi"], "mirostat": 2}


@pytest.mark.parametrize("model", ["parrot", "parrot+repair"])
def test_the_model_hears_the_findings_from_the_user(client, upstream, model):
    noted = chat(client, KUHN, '2. "Drainage Maps" by Ann Roe (1999)\n', model=model).choices[0].message.content
    chat(client, "Hi", messages=[{"role": "assistant", "content": noted}, {"role": "user", "content": "Fix it."}])
    answer, question = (message["content"] for message in upstream.requests[-1]["body"]["messages"])
    assert "citeprobe" not in answer + question
    assert "http" not in question
    assert ("authors should be Thomas S. Kuhn" if model == "parrot" else "authors corrected") in question
    assert "Drainage Maps" in question
    assert question.endswith("\n\nFix it.")


def test_trace_headers_are_forwarded_and_no_others(client, upstream):
    trace = {"traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "x-request-id": "7"}
    chat(client, "Hi", extra_headers=trace | {"baggage": "user=ann", "x-user": "ann"})
    sent = {name.lower(): value for name, value in upstream.requests[-1]["headers"].items()}
    assert trace.items() <= sent.items()
    assert "ann" not in str(sent)


def test_the_header_chooses_the_notes_and_the_body_overrides_it(client):
    def is_noted(header, **options):
        text = '1. "Drainage Maps" by Ann Roe (1999)'
        reply = chat(client, text, extra_headers={"X-Guard-Notes": header}, body={"guard": options})
        return reply.choices[0].message.content != text

    assert [is_noted("true"), is_noted("Flagged"), is_noted("false"), is_noted("false", notes=True)] == [1, 0, 0, 1]
    with pytest.raises(openai.BadRequestError, match="true, flagged or false"):
        is_noted("some")
    with pytest.raises(openai.BadRequestError, match='true, "flagged" or false'):
        is_noted("true", notes="some")


@pytest.mark.parametrize(
    ("option", "reason"),
    [({"threshold": 0.5}, "which is upstream"), ({"alpha": 1}, "'steer'"), ({"beta": 0}, "'suppress'")],
)
def test_an_option_without_effect_is_refused_except_in_a_background_request(client, option, reason):
    with pytest.raises(openai.BadRequestError, match=f"no effect.*{reason}"):
        chat(client, "Hi", body={"guard": option})
    assert chat(client, "Hi", body={"guard": option}, extra_headers={"X-Guard-Task": "title"}).choices


def test_the_servers_mode_is_that_of_a_request_that_names_none(upstream):
    with serving("--upstream", upstream.url, "--mode", "repair") as client:
        assert [chat(client, KUHN, model=model).guard["mode"] for model in ("parrot", "parrot+flag")] == [
            ["repair"],
            ["flag"],
        ]
        assert [model.id for model in client.models.list().data][:3] == ["parrot", "parrot+flag", "parrot+repair"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--mode", "steer"], "which is upstream"),
        (["--mode", "fix"], "--mode should be"),
        (["--pack", "."], "--pack has no effect"),
    ],
)
def test_a_flag_that_cannot_work_stops_the_start(upstream, options, reason):
    assert reason in run("citeprobe", "serve", "--port", 0, "--offline", "--upstream", upstream.url, *options).stderr


def test_a_verdict_comes_while_the_model_is_silent(client, upstream):
    stream = chat(client, KUHN, "2. " + "And so on, and so forth. " * 3, "WAIT", stream=True)
    verdicts = (
        reference["verdict"] for chunk in stream for reference in getattr(chunk, "guard", {}).get("references", ())
    )
    first_two = [next(verdicts), next(verdicts)]
    upstream.resume.set()
    stream.close()
    assert first_two == ["unchecked", "mismatch"]


@pytest.mark.parametrize("model", ["parrot", "parrot+repair"])
def test_content_in_parts_is_read_and_stays_in_parts(client, model):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": KUHN}]}
    parts = [thinking, {"type": "text", "text": KUHN, "cache": 1}]
    body = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "script": [{"content": parts}]}
    reply = client.post("/chat/completions", body=body, cast_to=object)
    first, second = reply["choices"][0]["message"]["content"]
    authors = reply["guard"]["references"][0]["fields"]["authors"]
    assert (first, second["cache"], authors["status"]) == (thinking, 1, "wrong")
    assert second["text"][authors["start"] : authors["end"]] == (
        "Karl Popper" if model == "parrot" else "Thomas S. Kuhn"
    )
    assert "⚠ citeprobe:" in second["text"]


def test_a_streamed_call_is_corrected_and_follows_the_held_text(client):
    arguments = json.dumps(
        {"title": "The Structure of Scientific Revolutions", "authors": ["Karl Popper"], "year": 1962}
    )
    opening = {"index": 0, "id": "call_7", "type": "function", "function": {"name": "save", "arguments": ""}}
    pieces = [opening, *({"index": 0, "function": {"arguments": part}} for part in (arguments[:50], arguments[50:]))]
    chunks = list(
        chat(client, KUHN.strip(), *({"tool_calls": [piece]} for piece in pieces), model="parrot+repair", stream=True)
    )
    deltas = [chunk.choices[0].delta for chunk in chunks if chunk.choices]
    first_call = next(place for place, delta in enumerate(deltas) if delta.tool_calls)
    assert "Thomas S. Kuhn" in content(chunks[:first_call])
    assert not content(chunks[first_call:])
    calls = [call for delta in deltas for call in delta.tool_calls or ()]
    assert (calls[0].id, "".join(call.function.arguments for call in calls)) == (
        "call_7",
        arguments.replace("Karl Popper", "Thomas S. Kuhn"),
    )
    assert [reference.get("tool_call_id") for reference in chunks[-2].guard["references"]] == [None, "call_7"]


@pytest.mark.parametrize("options", [{"model": "parrot+off"}, {"extra_headers": {"X-Guard-Task": "title_generation"}}])
def test_off_and_background_requests_are_untouched(client, options):
    chunks = list(chat(client, *KUHN, stream=True, **options))
    assert content(chunks) == KUHN
    assert not any(hasattr(chunk, "guard") for chunk in chunks)


def test_thinking_and_a_call_without_references_pass_unchanged(client):
    whole = chat(client, {"tool_calls": [CALL], "reasoning_content": KUHN})
    message = whole.choices[0].message
    assert (message.tool_calls[0].model_dump(), message.reasoning_content) == (CALL, KUHN)
    inline = chat(client, f"<think>\n{KUHN}</think>Done.", model="parrot+repair")
    assert inline.choices[0].message.content == f"<think>\n{KUHN}</think>Done."
    assert whole.guard["references"] == inline.guard["references"] == []


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (429, {"error": {"message": "Slow down", "type": "rate", "code": "limit"}}, "Slow down"),
        (401, {"error": f"Bad key {KEY}"}, "Bad key [key]"),
        (401, json.dumps({"error": f"Bad key {KEY}"}).replace("-", "\\u002d"), "Bad key [key]"),
        (400, [{"error": {"message": "No such field"}}], "No such field"),
        (503, "<h1>Down</h1>", "The upstream server answered HTTP 503. <h1>Down</h1>"),
    ],
)
def test_errors_pass_through_without_the_key(client, status, body, message, stream):
    with pytest.raises(openai.APIStatusError) as caught:
        chat(client, body={"refusal": [status, body]}, stream=stream)
    error = caught.value
    assert (error.status_code, error.body["message"], error.response.headers["retry-after"]) == (status, message, "7")


@pytest.mark.parametrize(("step", "message"), [("DIE", "stopped in the middle"), ("FAIL", "Out of memory")])
def test_an_upstream_that_dies_gives_what_it_wrote_and_then_an_error(client, step, message):
    chunks = []
    with pytest.raises(openai.APIError, match=message):
        chunks.extend(chat(client, KUHN, "More", step, model="parrot+repair", stream=True))
    assert content(chunks).startswith(KUHN.replace("Karl Popper", "Thomas S. Kuhn") + "More")
    assert not any(chunk.choices[0].finish_reason for chunk in chunks)


@pytest.fixture
def raw_events(monkeypatch):
    """The upstream sends each step of the script as a whole event."""

    def stream(handler, script):
        handler.send_response(200)
        handler.send_header("content-type", "text/event-stream")
        handler.end_headers()
        handler.wfile.write("".join(f"{event}\n\n" for event in [*script, "data: [DONE]"]).encode())

    monkeypatch.setattr(Handler, "stream", stream)


def text_event(text, **rest):
    return f"data: {json.dumps({'choices': [{'delta': {'content': text}}]} | rest)}"


@pytest.mark.parametrize(
    "event",
    [
        'event: error\ndata: {"message": "%s"}',
        'data: {"object": "error", "message": "%s"}',
        'error: {"code": 400, "message": "%s"}',
        "error: %s",
    ],
)
def test_other_shapes_of_error_event_are_errors_too(client, raw_events, event):
    with pytest.raises(openai.APIError, match=r"Bad \[key\]"):
        list(chat(client, text_event("Hi"), event % f"Bad {KEY}", stream=True))


DEEP = "[" * 900 + "]" * 900
MISSHAPEN = [
    '{"choices": [{"index": null, "message": {}, "delta": {}}]}',
    '{"choices": [{"index": "0", "message": {}, "delta": {}}]}',
    '{"choices": [{"finish_reason": [1], "message": {}}]}',
    '{"choices": [{"logprobs": "1", "message": {}}]}',
    '{"choices": [{"message": {"tool_calls": [1]}, "delta": {"tool_calls": [1]}}]}',
    f'{{"choices": [], "more": {DEEP}}}',
    "[" * 100_000,
    "[]",
]


@pytest.mark.parametrize("text", MISSHAPEN, ids=lambda text: text[:40])
def test_a_misshapen_reply_is_the_upstreams_fault(client, raw_events, text):
    with pytest.raises(openai.InternalServerError, match="OpenAI's format") as caught:
        chat(client, body={"refusal": [200, text]})
    assert caught.value.status_code == 502
    with pytest.raises(openai.APIError, match="OpenAI's format"):
        list(chat(client, f"data: {text}", stream=True))


def test_a_deeply_nested_refusal_keeps_its_status(client):
    with pytest.raises(openai.RateLimitError, match="HTTP 429"):
        chat(client, body={"refusal": [429, "[" * 100_000]})


def test_a_line_separator_in_the_text_does_not_end_an_event(client, raw_events):
    assert content(chat(client, text_event("a\u2028b").replace("\\u2028", "\u2028"), stream=True)) == "a\u2028b"


@pytest.mark.parametrize(
    ("reason", "has_doi"), [("stop", True), ("length", False), ("content_filter", False), ("abort", False)]
)
def test_a_field_that_a_finish_may_have_cut_is_not_judged(client, raw_events, reason, has_doi):
    finish = f"data: {json.dumps({'choices': [{'finish_reason': reason}]})}"
    *_, last = chat(client, text_event(CITED[:-4]), finish, stream=True)
    assert ("doi" in last.guard["references"][0]["fields"]) == has_doi


@pytest.mark.parametrize(("stream", "gap"), [(False, "\n"), (True, "\n"), (True, " "), (True, "")])
def test_thinking_without_its_opening_tag_is_not_reported(client, stream, gap):
    right = KUHN.replace("Karl Popper", "Thomas S. Kuhn")
    text = f"Perhaps:\n{KUHN}\nNo, that is wrong.\nLet me see.{gap}</think>\n\n{right}"
    reply = chat(client, *text, stream=stream, body={"guard": {"notes": "flagged"}})
    *chunks, last, _ = list(reply) if stream else (reply, None)
    [reference] = last.guard["references"]
    assert (reference["verdict"], reference["start"] > text.index("</think>")) == ("verified", True)
    assert (content(chunks) if stream else reply.choices[0].message.content) == text


@pytest.mark.parametrize(
    "mention",
    [
        "It ends with `</think>`.",
        "It ends with </think>.",
        "The tag (</think>).",
        "```\n</think>\n```",
        "<think>\nA\n</think>",
    ],
)
def test_an_answer_that_speaks_of_the_tag_is_read_whole(client, mention):
    *_, last, _ = chat(client, *f"{KUHN}\n{mention}", stream=True)
    assert [reference["verdict"] for reference in last.guard["references"]] == ["mismatch"]


def test_a_number_in_place_of_logprobs_passes(client, raw_events):
    event = 'data: {"choices": [{"delta": {"content": "Hi"}, "logprobs": -0.12}]}'
    assert content(chat(client, event, stream=True)) == "Hi"


def test_unknown_fields_pass_while_their_text_is_held(client, raw_events):
    first, *rest = chat(client, text_event("Hi", citations=["a"]), model="parrot+repair", stream=True)
    assert (first.citations, content(rest)) == (["a"], "Hi")


@pytest.mark.parametrize("model", ["parrot", "parrot+repair"])
def test_half_a_surrogate_pair_does_not_fail_the_reply(client, raw_events, model):
    text = KUHN.replace("Scientific", "Scientific \ud83d")
    chunks = list(chat(client, text_event(text), model=model, stream=True))
    assert "\ud83d" in content(chunks)
    assert len(chunks[-1].guard["references"]) == 1


def test_whole_tool_calls_with_the_same_index_stay_apart(client):
    message = chat(client, {"tool_calls": [CALL | {"index": 0}] * 2}).choices[0].message
    assert [call.model_dump() for call in message.tool_calls] == [CALL, CALL]


def test_an_upstream_that_is_not_there_is_a_502():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with serving("--upstream", f"http://user:hidden@127.0.0.1:{unused.getsockname()[1]}") as client:
            with pytest.raises(openai.InternalServerError, match="could not be reached") as caught:
                chat(client, "Hi")
            assert caught.value.status_code == 502
            assert "hidden" not in str(caught.value) + client.greeting
    assert (
        "must be a URL" in run("citeprobe", "serve", "--port", 0, "--offline", "--upstream", "localhost:11434").stderr
    )


def test_repair_streams_prose_and_holds_a_reference(client, upstream):
    stream = chat(client, "Try this.\n\n", KUHN[:-8], "WAIT", KUHN[-8:], model="parrot+repair", stream=True)
    early = ""
    while not early.endswith("\n\n"):
        early += content([next(stream)])
    upstream.resume.set()
    assert early == "Try this.\n\n"
    assert content(stream).startswith(KUHN.replace("Karl Popper", "Thomas S. Kuhn"))


def test_a_silent_stream_is_kept_alive_with_empty_deltas(client, upstream):
    stream = chat(client, "WAIT", "Hi", stream=True)
    _, alive = next(stream), next(stream)
    upstream.resume.set()
    assert (alive.choices[0].delta.model_dump(exclude_none=True), content(stream)) == ({}, "Hi")


def test_services_are_asked_while_the_model_writes(upstream, services, tmp_path):
    services.held["crossref"].append(crossref_item(TIDES))
    with serving("--upstream", upstream.url, "--cache", tmp_path / "cache", services=services) as client:
        stream = chat(
            client, CITED, "2. " + "And so on, and so forth. " * 3, "WAIT", model="parrot+repair", stream=True
        )
        early = next(chunk for chunk in stream if hasattr(chunk, "guard"))
        upstream.resume.set()
        assert early.guard["references"][0]["fields"]["year"]["original"] == "2004"
        assert "year corrected. [Record](https://doi.org/10.1000/tides)" in content(stream)


@pytest.mark.parametrize("model", ["parrot", "parrot+repair"])
def test_a_service_that_hangs_leaves_the_rest_unchecked(upstream, services, tmp_path, model):
    services.answering.clear()
    with serving(
        "--upstream", upstream.url, "--cache", tmp_path / "cache", "--deadline", 1, services=services
    ) as client:
        unknown, known = chat(client, CITED, KUHN, model=model).guard["references"]
        services.answering.set()
    assert (unknown["verdict"], unknown["reason"]) == ("unchecked", "The sources did not answer within 1 s.")
    assert known["verdict"] == "mismatch"


def test_the_note_names_an_outage(upstream, services, tmp_path):
    services.scripted["crossref"] += [(503, {}, "Down")] * 20
    with serving(
        "--upstream", upstream.url, "--cache", tmp_path / "cache", "--deadline", 2, services=services
    ) as client:
        note = chat(client, '1. "Drainage Maps" by Ann Roe (1999)').choices[0].message.content
    assert "could not be confirmed" in note
    assert "did not answer" in note


def test_only_identifiers_from_the_conversation_reach_a_service(upstream, services, tmp_path):
    sources = (
        '<source id="1" title="Falcon Merger Plan" author="Ada Quill" year="2024" doi="10.1000/plan"/>\n'
        "We also have the osprey budget review, somewhere."
    )
    cited = (
        "1. Quill, A. (2024). Falcon merger plan. Internal Reports. https://doi.org/10.1000/plan\n"
        '2. "Falcon Merger Plans for 2025" by Bo Fenn (2025)\n3. "The Falcon Merger Plan" by Bo Fenn (2024)\n'
        '4. "Osprey Budget Review" by Bo Fenn (2023)\n5. "Tidal Clocks of Shore Crabs" by Ada Quill (2011)\n'
    )
    messages = [{"role": "system", "content": sources}, {"role": "user", "content": "List the papers."}]
    with serving(
        "--upstream", upstream.url, "--cache", tmp_path / "cache", "--deadline", 30, services=services
    ) as client:
        reply = chat(client, cited, messages=messages)
    asked = str(services.requests).lower()
    assert len(reply.guard["references"]) == 5
    assert [word for word in ("falcon", "osprey", "quill", "10.1000/plan", "tidal") if word in asked] == [
        "10.1000/plan",
        "tidal",
    ]
    assert "q=Falcon" not in reply.choices[0].message.content
