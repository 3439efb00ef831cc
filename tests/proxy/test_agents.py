"""The Responses and Messages APIs through their official clients, in front of a scripted upstream."""

import json
from contextlib import closing

import anthropic
import httpx
import openai
import pytest
from mcp.client.oauth import BearerAuth

from tests.helpers.agents import MessagesClient, ResponsesClient, call_tools
from tests.helpers.commands import run, serving
from tests.helpers.turns import SIGNATURE, Call, Cited, Item, Search, Thought, Turn
from tests.helpers.works import ESSAY

KEY = "upstream-secret"
KUHN = '1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n'
WORK = {"title": "The Structure of Scientific Revolutions", "authors": ["Karl Popper"], "year": 1962}
# The catalogue covers this volume, and lacks the work.
INVENTED = "2. Lind, P. (2019). Folding herons with sparse tides. In Proceedings of ICML.\n"
PAGE, TITLE = "https://example.org/herons", "Folding Herons with Sparse Tides"
PATCH = "*** Begin Patch\n*** Add File: a.bib\n+@book{k,\n+  title = {The Structure of Scientific Revolutions},\n+  author = {Karl Popper}\n+}\n*** End Patch\n"  # fmt: skip
TOOLS = {"save": {"type": "object"}}
FAILURES = (openai.APIError, anthropic.APIError)
whole_and_streamed = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
forwarded = pytest.mark.parametrize("client", ["same"], indirect=True)
translated = pytest.mark.parametrize("client", ["chat"], indirect=True)
of_responses = pytest.mark.parametrize("agent", [ResponsesClient], indirect=True)
of_messages = pytest.mark.parametrize("agent", [MessagesClient], indirect=True)


@pytest.fixture(scope="module")
def servers(upstream, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    volume = [{"title": f"Study {number} of Marsh Robots", "authors": [f"Ann Roe{'l' * (number % 9)}"], "venue": "ICML", "year": year} for number in range(300) for year in (2019, 2021)]  # fmt: skip
    (folder / "works.jsonl").write_text("".join(json.dumps(work) + "\n" for work in [*volume, ESSAY]))
    catalog = ["--catalog", folder / "catalog"]
    assert run("citeprobe", "catalog", "add", folder / "works.jsonl", "--complete", *catalog).returncode == 0
    options = ["--upstream", upstream.url, "--upstream-key", KEY, "--api-key", "secret", *catalog]
    with serving(*options) as same, serving(*options, "--upstream-api", "chat") as chat:
        yield {"same": same, "chat": chat}


@pytest.fixture(params=["same", "chat"])
def client(request, servers, upstream):
    yield servers[request.param]
    upstream.turns.clear()


@pytest.fixture(params=[ResponsesClient, MessagesClient], ids=["responses", "messages"])
def agent(request, client):
    with closing(request.param(client, "parrot")) as agent:
        yield agent


def post(client, path, key="secret", **options):
    return httpx.post(str(client.base_url.join(path)), headers={"x-api-key": key}, **options)


def verdicts(reply):
    return [reference["verdict"] for reference in reply.guard["references"]]


@whole_and_streamed
@pytest.mark.parametrize("mode", ["+flag", "+repair", "+off"])
def test_the_text_and_the_guard_are_those_of_a_chat_completion(agent, client, upstream, mode, stream):
    upstream.turns += [Turn(Thought(KUHN), f"Try these.\n\n{KUHN}{INVENTED}\nEnjoy.", Call("save", WORK))] * 2
    chatted = client.chat.completions.create(model="parrot" + mode, messages=agent.as_turns("Hi"))
    reply, message = agent.ask("Hi", mode, stream, TOOLS, thinks=True), chatted.choices[0].message
    assert (reply.text, reply.guard, reply.thinking) == (message.content, getattr(chatted, "guard", None), KUHN)
    assert (reply.calls, reply.tokens) == ([("save", json.loads(message.tool_calls[0].function.arguments))], (3, 4))
    assert ("Kuhn" in str(reply.calls), "withdrawn" in reply.text, "citeprobe" in reply.text) == (mode == "+repair", mode == "+repair", mode != "+off")  # fmt: skip


@whole_and_streamed
def test_a_round_trip_makes_the_tools_result_a_source_and_hides_the_notes_from_the_model(agent, upstream, stream):
    upstream.turns += [Turn(KUHN, Call("save", {})), Turn(INVENTED), Turn("Done.")]
    turns = agent.as_turns("Hi")
    first = agent.ask(turns, stream=stream, tools=TOOLS, system="Be brief.")
    turns += [*first.turns, *first.results(json.dumps({"title": TITLE, "authors": ["Pia Lind"], "year": 2019}))]
    second = agent.ask(turns, "+repair", stream, TOOLS, system="Be brief.")
    sent = json.dumps(upstream.requests[-1]["body"])
    assert (verdicts(second), second.guard["references"][0]["record"]["source"]) == (["verified"], "conversation")
    assert [word for word in ("Be brief.", "call_1", "Pia Lind", "citeprobe", "citation_check", "+repair") if word in sent] == ["Be brief.", "call_1", "Pia Lind"]  # fmt: skip

    agent.ask([*turns, *second.turns, *agent.as_turns("Fix it.")], stream=stream)
    body = upstream.requests[-1]["body"]
    question = (body.get("messages") or body["input"])[-1]["content"]
    assert ("should be Thomas S. Kuhn" in question, question.endswith("Fix it."), "citeprobe" in str(body)) == (True, True, False)  # fmt: skip


def test_a_reply_in_a_schema_is_repaired_and_gets_no_note(agent, upstream):
    upstream.turns.append(Turn(json.dumps(WORK)))
    reply = agent.ask("Hi", "+repair", schema={"type": "object", "title": "Work"})
    assert json.loads(reply.text) == WORK | {"authors": ["Thomas S. Kuhn"]}
    assert '"title": "Work"' in json.dumps(upstream.requests[-1]["body"])


@whole_and_streamed
def test_ground_offers_works_asks_again_and_adds_up_the_usage(agent, upstream, stream):
    entry = '"Tolls and Ferries of the Scheldt" by Tobias Fenn (2011)'
    upstream.turns += [Turn('1. "Ferry Tolls in Old Flanders" by Ann Roe (1999)\n'), Turn(entry)]
    reply = agent.ask("Give me one paper on tolls and ferries.", "+ground", stream)
    assert (reply.text.partition("\n")[0], reply.tokens) == (f"1. {entry}", (6, 8))
    assert [ESSAY["title"] in str(request["body"]) for request in upstream.requests[-2:]] == [True, True]


@forwarded
@of_responses
def test_ground_keeps_a_work_that_a_stored_turn_may_supply(agent, upstream):
    text = f'1. "Tolls and Ferries of the Scheldt" by Tobias Fenn (1990)\n{INVENTED}'
    upstream.turns.append(Turn(text))
    options = {"previous_response_id": "resp_1", "extra_body": {"guard": {"notes": False}}}
    assert agent.ask("Give me two papers on tolls and ferries.", "+ground", **options).text == text.replace("1990", "2011")  # fmt: skip


@forwarded
def test_ground_adds_no_entry_to_a_reply_that_waits_for_a_tool(agent, upstream):
    upstream.turns += [Turn('1. "Tolls and Ferries of the Scheldt" by Tobias Fenn (2011)\n', Call("save", {})), Turn("More")]  # fmt: skip
    reply = agent.ask("Give me two papers on tolls, ferries and marsh robots.", "+ground", tools=TOOLS)
    assert (len(reply.guard["offered"]) > 1, len(upstream.turns)) == (True, 1)


@forwarded
@of_responses
@whole_and_streamed
@pytest.mark.parametrize(
    "call",
    [
        {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH},
        {"type": "apply_patch_call", "operation": {"type": "create_file", "path": "a.bib", "diff": PATCH}},
        {"type": "shell_call", "action": {"commands": [f"apply_patch <<END\n{PATCH}END"]}},
    ],
)  # fmt: skip
def test_a_call_in_free_text_is_checked_and_never_changed(agent, upstream, call, stream):
    upstream.turns.append(Turn(Item(call | {"call_id": "call_1"})))
    reply = agent.ask("Hi", "+repair", stream)
    [reference] = reply.guard["references"]
    assert (reference["tool_call_id"], reference["fields"]["authors"]["expected"]) == ("call_1", "Thomas S. Kuhn")
    assert reply.turns == [call | {"call_id": "call_1", "id": "item_0"}]


@forwarded
def test_a_custom_call_in_a_chat_is_checked_and_never_changed(client):
    call = {"id": "call_1", "type": "custom", "custom": {"name": "apply_patch", "input": PATCH}}
    body = {"model": "parrot+repair", "messages": [{"role": "user", "content": "Hi"}], "script": [{"tool_calls": [call]}]}  # fmt: skip
    reply = post(client, "chat/completions", json=body).json()
    assert (reply["choices"][0]["message"]["tool_calls"], reply["guard"]["references"][0]["verdict"]) == ([call], "mismatch")  # fmt: skip


def test_references_come_in_the_stream_before_its_end(agent, client, upstream):
    upstream.turns.append(Turn(KUHN + "2. " + "And so on, and so forth. " * 4))
    body = {"model": "parrot", "stream": True, "input": "Hi", "messages": agent.as_turns("Hi")}
    lines = post(client, agent.path, json=body).text.splitlines()
    first = json.loads(next(line for line in lines if '"guard"' in line).removeprefix("data: "))
    assert first["type"] in ("content_block_delta", "response.output_text.delta")
    assert first["guard"]["references"][0]["fields"]["authors"]["text"] == "Karl Popper"


def test_replies_are_counted_in_the_metrics(agent, client, upstream):
    def counted():
        lines = httpx.get(str(client.base_url.join("/metrics")), headers={"x-api-key": "secret"}).text.splitlines()
        names = ('citeprobe_verdicts_total{route="chat",verdict="mismatch"}', 'citeprobe_tokens_total{kind="prompt"}')
        return [sum(float(line.split()[-1]) for line in lines if line.startswith(name)) for name in names]

    upstream.turns.append(Turn(KUHN))
    before = counted()
    agent.ask("Hi")
    assert counted() == [before[0] + 1, before[1] + 3]


@forwarded
@whole_and_streamed
def test_unknown_things_and_signed_thinking_pass_both_ways(agent, upstream, stream):
    novel = {"type": "weather.changed", "to": "rain"}
    turn = Turn(Thought(KUHN), Call("save", WORK), Thought("Next é."), KUHN, Call("save", {}), edit=lambda messages: [*messages[:3], novel, *messages[3:]])  # fmt: skip
    upstream.turns += [turn, Turn("Done.")]
    options = {"extra_body": {"mirostat": 2}, "extra_headers": {"anthropic-beta": "new", "openai-beta": "new"}}
    reply = agent.ask("Hi", "+repair", stream, TOOLS, **options)
    sent, blocks = upstream.requests[-1], getattr(reply.raw, "output", None) or reply.raw.content
    assert (sent["path"], sent["body"]["mirostat"], sent["body"]["model"], list(sent["headers"].values()).count("new")) == (agent.path, 2, "parrot", 1)  # fmt: skip
    assert (reply.raw.region, reply.raw.usage.cost, reply.thinking) == ("eu", 0.5, f"{KUHN}Next é.")
    assert [block.type in ("thinking", "reasoning") for block in blocks] == [True, False, True, False, False]
    agent.ask([*agent.as_turns("Hi"), *reply.turns, *reply.results("Saved.")])
    returned = json.dumps(upstream.requests[-1]["body"])
    assert (returned.count(SIGNATURE), returned.count(json.dumps(KUHN))) == (2, 1)


@forwarded
def test_an_unknown_event_keeps_its_place(agent, client, upstream):
    upstream.turns.append(Turn("Hi", edit=lambda messages: [messages[0], {"type": "weather", "to": "rain"}, *messages[1:]]))  # fmt: skip
    body = {"model": "parrot", "stream": True, "input": "Hi", "messages": agent.as_turns("Hi")}
    assert post(client, agent.path, json=body).text.split("\n\n")[1].startswith('event: weather\ndata: {"type":"weather","to":"rain"')  # fmt: skip


@forwarded
@of_messages
def test_the_upstream_gets_its_key_where_anthropic_reads_it(agent, upstream):
    upstream.turns.append(Turn("Hi"))
    agent.ask("Hi", extra_headers={"anthropic-version": "2031-01-01"})
    assert {"x-api-key": KEY, "anthropic-version": "2031-01-01"}.items() <= upstream.requests[-1]["headers"].items()


@forwarded
@whole_and_streamed
@pytest.mark.parametrize("mode", ["+flag", "+repair"])
@pytest.mark.parametrize("is_annotated", [False, True])
def test_what_the_provider_found_or_cited_is_a_source(agent, upstream, mode, stream, is_annotated):
    text = f"{INVENTED.strip()} {PAGE}\n3. " + "And so on, and so forth. " * 4
    pages = {PAGE: f"[PDF] {TITLE}"}
    upstream.turns += [Turn(text), Turn(Search({}), Cited(text, pages)) if is_annotated else Turn(Search(pages), text), Turn(text)]  # fmt: skip
    assert verdicts(agent.ask("Hi", mode, stream)) == ["not_found"]
    found = agent.ask("Hi", mode, stream)
    later = agent.ask([*agent.as_turns("Hi"), *found.turns, *agent.as_turns("Again.")], mode, stream)
    for reply in (found, later):
        [reference] = reply.guard["references"]
        assert (reference["severity"], reference["record"]["source"], TITLE.lower() in reply.text.lower()) == (None, "conversation", True)  # fmt: skip


@forwarded
@pytest.mark.parametrize(
    ("page", "title", "link"),
    [
        (PAGE, "Lind: Folding Herons in Sparse Tides", PAGE),
        (PAGE, TITLE, "https://example.com/a.pdf"),
        (PAGE, TITLE, "https://example.org/files/7.pdf"),
        ("https://example.org/doi/10.1000/talk", TITLE, "https://doi.org/10.1000/article"),
    ],
)
def test_a_page_that_was_found_rewrites_no_title_link_or_doi(agent, upstream, page, title, link):
    text = f"{INVENTED.strip()} {link}\n".replace("ICML", "the Marsh Society")
    upstream.turns.append(Turn(Search({page: title}), text))
    reply = agent.ask("Hi", "+repair", extra_body={"guard": {"notes": False}})
    assert (reply.text, reply.guard["references"][0]["severity"]) == (text, None)


@forwarded
@whole_and_streamed
def test_a_citation_keeps_its_text_under_ground(agent, upstream, stream):
    entries = '1. "Tolls and Ferries of the Scheldt" by Tobias Fenn (1990)\n2. "Ferry Tolls in Old Flanders" by Ann Roe (1999)\n\n'
    upstream.turns.append(Turn(entries, Cited(f"See {PAGE} too.", {PAGE: "Birds"})))
    reply = agent.ask("Give me one paper on tolls and ferries.", "+ground", stream)
    assert reply.text.startswith(f'1. "Tolls and Ferries of the Scheldt" by Tobias Fenn (2011)\n\nSee {PAGE} too.')
    if isinstance(agent, MessagesClient):
        assert reply.raw.content[1].text.startswith("See")
    else:
        [part] = reply.raw.output[1].content
        assert [part.text[one.start_index : one.end_index] for one in part.annotations] == [PAGE]


@forwarded
@of_responses
@whole_and_streamed
def test_annotations_keep_their_text_under_repair(agent, upstream, stream):
    links = {f"https://example.{end}/é": "A page" for end in ("com", "net", "edu")}
    first, withdrawn, last = links
    upstream.turns.append(Turn(Cited(f"🙂 See {first} first.\n\n{KUHN}{INVENTED.strip()} {withdrawn}\n\nAnd see {last} last.", links)))  # fmt: skip
    reply = agent.ask("Hi", "+repair", stream)
    [part] = reply.raw.output[0].content
    assert ("Thomas S. Kuhn (1962)" in part.text, withdrawn in part.text) == (True, False)
    assert [part.text[one.start_index : one.end_index] for one in part.annotations] == [first, last]
    streamed = [event.model_dump(warnings=False)["annotation"] for event in reply.events if event.type.endswith("annotation.added")]  # fmt: skip
    assert streamed == ([one.model_dump() for one in part.annotations] if stream else [])


@forwarded
@of_messages
@whole_and_streamed
def test_cited_blocks_keep_their_text_under_repair(agent, upstream, stream):
    blocks = [KUHN[:48], KUHN[48:], f"{INVENTED}\n", Cited("Herons wade", {PAGE: "Birds"}), ", it says."]
    upstream.turns.append(Turn(*blocks))
    first, second, third, cited, last = agent.ask("Hi", "+repair", stream).raw.content
    assert (first.text, second.text[:21]) == (KUHN[:48], "Thomas S. Kuhn (1962)")
    assert ("withdrawn" in third.text, cited.text, cited.citations[0].url) == (True, "Herons wade", PAGE)
    assert last.text.startswith(", it says.\n\n---\n⚠ citeprobe:")


@forwarded
def test_repair_streams_prose_while_it_holds_a_reference(agent, upstream):
    def paused(messages):
        place = max(place for place, message in enumerate(messages) if "Popp" in str(message.get("delta")))
        return [*messages[:place], "WAIT", *messages[place:]]

    upstream.turns.append(Turn(f"{KUHN}\nFirst this.\n\n", f"Try this.\n\n{KUHN}", edit=paused))
    with agent.opened("Hi", "+repair") as events:
        early = ""
        while not early.endswith("Try this.\n\n"):
            event = next(events)
            early += {"text": getattr(event, "text", ""), "response.output_text.delta": getattr(event, "delta", "")}.get(event.type, "")  # fmt: skip
        upstream.resume.set()
        assert (early.count("Thomas S. Kuhn"), "Thomas S. Kuhn" in str(list(events))) == (1, True)


@forwarded
@of_responses
@pytest.mark.parametrize(
    "edit",
    [
        lambda messages: [{key: value for key, value in message.items() if not key.endswith(("_index", "_number", "logprobs"))} for message in messages],
        lambda messages: [message for message in messages if not message["type"].endswith(".delta")],
        lambda messages: [messages[0], messages[-1]],
    ],
    ids=["without indices", "without deltas", "only its end"],
)  # fmt: skip
def test_a_sparse_stream_is_guarded_and_made_complete(agent, upstream, edit):
    upstream.turns.append(Turn(KUHN, Call("save", WORK), edit=edit))
    reply = agent.ask("Hi", "+repair", stream=True)
    assert (reply.text[48:62], reply.calls[0][1]["authors"]) == ("Thomas S. Kuhn", ["Thomas S. Kuhn"])


@forwarded
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ([], "stopped in the middle"),
        ([{"type": "error", "error": {"type": "overloaded_error", "message": f"Busy {KEY}"}}], r"Busy \[key\]"),
        ([{"type": "content_block_delta", "index": "0", "output_index": "0"}], "'s format"),
    ],
)
def test_an_upstream_that_fails_gives_what_it_wrote_and_then_an_error(agent, upstream, last, message):
    upstream.turns.append(Turn(KUHN, "More", edit=lambda messages: [*messages[:-3], *last]))
    events = []
    with pytest.raises(FAILURES, match=message), agent.opened("Hi", "+repair") as opened:
        events.extend(opened)
    assert "Thomas S. Kuhn (1962)" in str(events)


@forwarded
def test_an_upstreams_refusal_passes_and_a_missing_route_gets_advice(agent):
    busy = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    with pytest.raises(FAILURES) as caught:
        agent.ask("Hi", extra_body={"refusal": [529, busy]})
    assert (caught.value.status_code, caught.value.response.json()["error"]["type"]) == (529, "overloaded_error")
    with pytest.raises(FAILURES, match="--upstream-api chat"):
        agent.ask("Hi", extra_body={"refusal": [404, "Not found"]})


@forwarded
def test_tokens_are_counted_by_the_upstream(agent, client, upstream):
    path = agent.path + ("/count_tokens" if isinstance(agent, MessagesClient) else "/input_tokens")
    body = {"model": "parrot+repair", "input": "Hi", "messages": agent.as_turns("Hi"), "refusal": [200, {"input_tokens": 9}]}  # fmt: skip
    assert post(client, path, json=body).json() == {"input_tokens": 9}
    assert (upstream.requests[-1]["path"], upstream.requests[-1]["body"]["model"]) == (path, "parrot")


@translated
def test_tokens_are_counted_by_a_reply_of_one(agent, upstream):
    upstream.turns.append(Turn("A"))
    assert (agent.count("Hi"), upstream.requests[-1]["body"]["max_tokens"]) == (3, 1)


@translated
def test_a_translated_conversation_is_a_plain_chat(agent, upstream):
    upstream.turns += [Turn("Wait.", Call("save", {"a": 1})), Turn("Done.")]
    first = agent.ask("Hi", tools=TOOLS)
    agent.ask([*agent.as_turns("Hi"), *first.turns, *first.results("Saved.")], tools=TOOLS, system="Be brief.", extra_body={"temperature": 0})  # fmt: skip
    call = {"id": "call_1", "type": "function", "function": {"name": "save", "arguments": '{"a": 1}'}}
    body = upstream.requests[-1]["body"]
    assert body["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Wait.", "tool_calls": [call]},
        {"role": "tool", "content": "Saved.", "tool_call_id": "call_1"},
    ]
    assert (body["tools"], body["max_tokens"], body["temperature"]) == ([{"type": "function", "function": {"name": "save", "parameters": TOOLS["save"]}}], 150, 0)  # fmt: skip


@translated
def test_instructions_and_a_developers_message_are_one_system_message(client, upstream):
    upstream.turns.append(Turn("Done."))
    turns = [{"role": "developer", "content": [{"type": "input_text", "text": "Ask first."}]}, {"role": "user", "content": "Hi"}]  # fmt: skip
    client.responses.create(model="parrot", instructions="Be brief.", input=turns)
    assert [turn["content"] for turn in upstream.requests[-1]["body"]["messages"]] == ["Be brief.\n\nAsk first.", "Hi"]


@translated
def test_a_tool_in_a_namespace_is_called_by_both_names(client, upstream):
    tools = [{"type": "namespace", "name": "shelf", "description": "Books", "tools": [{"type": "function", "name": "save"}]}]  # fmt: skip
    upstream.turns += [Turn(Call("shelf__save", {}))] * 2
    [call] = client.responses.create(model="parrot", input="Hi", tools=tools).output
    client.responses.create(model="parrot", input=[call], tools=tools)
    body = upstream.requests[-1]["body"]
    assert (call.namespace, call.name) == ("shelf", "save")
    assert body["tools"][0]["function"]["name"] == body["messages"][0]["tool_calls"][0]["function"]["name"] == "shelf__save"  # fmt: skip


@of_messages
def test_a_document_is_a_source(agent, upstream):
    upstream.turns.append(Turn(INVENTED))
    document = {"type": "document", "title": "Notes", "source": {"type": "text", "media_type": "text/plain", "data": INVENTED}}  # fmt: skip
    assert verdicts(agent.ask([{"role": "user", "content": [document]}])) == ["verified"]


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("responses", {"input": "Hi", "previous_response_id": "resp_1"}, "keeps no conversation"),
        ("responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}, "keeps no conversation"),
        ("responses", {"input": "Hi", "tools": [{"type": "web_search"}]}, "'web_search'"),
        ("messages", {"messages": [{"role": "user", "content": [{"type": "hologram"}]}]}, "'hologram'"),
        ("messages", {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "1."}]}, "start of an answer"),
    ],
)  # fmt: skip
def test_what_has_no_translation_is_forwarded_or_else_refused(servers, upstream, path, body, reason):
    body, upstream.turns = {"model": "parrot"} | body, [Turn("Hi")]
    refused = post(servers["chat"], path, json=body)
    assert (refused.status_code, reason in refused.json()["error"]["message"]) == (400, True)
    assert (post(servers["same"], path, json=body).status_code, upstream.requests[-1]["body"]) == (200, body)


@forwarded
@pytest.mark.parametrize(
    ("options", "status", "kind"),
    [
        ({"json": {}, "key": "wrong"}, 401, "authentication_error"),
        ({"content": b"{"}, 400, "invalid_request_error"),
        ({"json": {"model": "parrot", "messages": 1, "input": 1}}, 400, "invalid_request_error"),
        ({"json": {"model": "parrot+steer", "messages": [{"role": "user", "content": "Hi"}]}}, 400, "invalid_request_error"),
        ({"content": b"[" + b"0," * 200_001}, 413, "request_too_large"),
    ],
)  # fmt: skip
def test_each_protocol_has_its_shape_of_error(client, options, status, kind):
    theirs, openais = (post(client, path, **options) for path in ("messages", "responses"))
    assert (theirs.status_code, openais.status_code, list(openais.json()["error"])) == (status, status, ["message", "type", "param", "code"])  # fmt: skip
    assert theirs.json() == {"type": "error", "error": {"type": kind, "message": theirs.json()["error"]["message"]}}


@forwarded
def test_a_reply_that_would_be_fetched_later_is_refused(client):
    with pytest.raises(openai.BadRequestError, match="cannot be guarded"):
        client.responses.create(model="parrot", input="Hi", background=True)


def test_embeddings_and_completions_pass_unread(client, upstream):
    embedding = {"data": [{"embedding": [0.5], "index": 0}]}
    assert client.embeddings.create(model="e", input="Hi", extra_body={"refusal": [200, embedding]}).data[0].embedding == [0.5]  # fmt: skip
    assert (upstream.requests[-1]["path"], upstream.requests[-1]["headers"]["Authorization"]) == ("/v1/embeddings", f"Bearer {KEY}")  # fmt: skip
    streamed = post(client, "completions", json={"stream": True, "script": [KUHN]})
    assert (streamed.headers["content-type"][:17], "Karl Popper" in streamed.text, "guard" in streamed.text) == ("text/event-stream", True, False)  # fmt: skip
    refused = post(client, "embeddings", json={"refusal": [401, {"error": f"Bad {KEY}"}]})
    assert (refused.status_code, refused.json()["error"]["message"]) == (401, "Bad [key]")


@forwarded
def test_no_other_route_reaches_the_upstream(client, upstream):
    before = len(upstream.requests)
    paths = ["files", "fine_tuning/jobs", "/api/pull", "/slots/0", "responses/resp_1/cancel", "messages/batches"]
    assert {post(client, path, json={}).status_code for path in paths} == {404}
    assert (post(client, "embeddings", "wrong", json={}).status_code, len(upstream.requests)) == (401, before)


@forwarded
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_mcp_is_behind_the_key(client, mode):
    url, call = str(client.base_url.join("/mcp")), ("check_references", {"text": KUHN})
    [result] = call_tools(url, call, auth=BearerAuth("secret"), mode=mode)
    assert result.structured_content["wrong"][0]["should_be"] == {"authors": "Thomas S. Kuhn"}
    assert post(client, "/mcp", "wrong", json={}).status_code == 401
    assert post(client, "/mcp", content=iter([bytes(4_000_001)])).status_code == 413


@forwarded
def test_an_idle_mcp_client_gets_no_stream_to_hold(client):
    headers = {"x-api-key": "secret", "accept": "text/event-stream"}
    with httpx.stream("GET", str(client.base_url.join("/mcp")), headers=headers) as reply:
        assert reply.status_code == 405


@forwarded
def test_the_result_of_a_check_does_not_vouch_for_what_it_doubts(agent, client, upstream):
    upstream.turns += [Turn(Call("check_references", {"text": INVENTED})), Turn(INVENTED)]
    first = agent.ask("Hi", tools=TOOLS)
    [result] = call_tools(str(client.base_url.join("/mcp")), *first.calls, auth=BearerAuth("secret"))
    assert result.structured_content["wrong"][0]["verdict"] == "not_found"
    assert verdicts(agent.ask([*agent.as_turns("Hi"), *first.turns, *first.results(result.content[0].text)])) == ["not_found"]  # fmt: skip
