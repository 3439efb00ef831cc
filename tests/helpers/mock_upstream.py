"""A loopback chat server that does what each request's `script` tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HEAD = {"id": "chatcmpl-1", "created": 1, "model": "parrot", "system_fingerprint": "fp"}
USAGE = {"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 7, "cost": 0.5}
FLOOD_CHUNKS = 50_000


class MockUpstream(ThreadingHTTPServer):
    """A script is a list of steps: text, a delta, or one of the steps in capitals below."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.reads, self.flooded = [], 0, 0
        # For the Responses API: the replies to come, each a status and a body.
        self.responses = []
        # For a client that cannot send a script.
        self.script = None
        # The replies to come, each a `Turn`, which is given in whichever protocol it is asked for.
        self.turns = []
        self.resume = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.reads += 1
        self.answer(200, {"object": "list", "data": [{"id": "parrot", "context": 9}, {"id": "c++"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append({"path": self.path, "body": body, "headers": dict(self.headers)})
        if refusal := body.get("refusal"):
            self.answer(*refusal)
        elif self.server.turns:
            self.recite(self.server.turns.pop(0), body)
        elif self.path.endswith("/responses"):
            self.answer(*self.server.responses.pop(0))
        elif body.get("stream"):
            self.stream(body.get("script", self.server.script))
        else:
            self.whole(body["script"])

    def whole(self, script):
        message = {"role": "assistant", "content": "".join(step for step in script if isinstance(step, str))}
        for step in (step for step in script if isinstance(step, dict)):
            message |= step
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        self.answer(200, HEAD | {"object": "chat.completion", "choices": [choice], "usage": USAGE, "timings": 1})

    def recite(self, turn, body):
        if self.path.endswith("/chat/completions"):
            return self.stream(turn.deltas()) if body.get("stream") else self.whole(turn.deltas())
        whole, messages = turn.as_message() if self.path.endswith("/messages") else turn.as_response()
        if not body.get("stream"):
            return self.answer(200, whole)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for message in turn.edit(messages):
            if message == "WAIT":
                self.server.resume.wait(60)
                self.server.resume.clear()
            else:
                self.wfile.write(f"event: {message['type']}\ndata: {json.dumps(message)}\n\n".encode())
        return None

    def stream(self, script):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for step in [{"role": "assistant"}, *script]:
            if step == "DIE":
                return
            if step == "WAIT":
                self.server.resume.wait(60)
                self.server.resume.clear()
            elif step == "FLOOD":
                with suppress(OSError):
                    for self.server.flooded in range(FLOOD_CHUNKS):
                        self.event([{"index": 0, "delta": {"reasoning_content": "a" * 10_000}}])
                return
            elif step == "FILTER":
                self.event([{"index": 0, "delta": {}, "finish_reason": "content_filter"}])
                return
            elif step == "FAIL":
                self.wfile.write(b'data: {"error": {"message": "Out of memory", "code": 507}}\n\n')
            else:
                self.event([{"index": 0, "delta": {"content": step} if isinstance(step, str) else step}])
        self.event([{"index": 0, "delta": {}, "finish_reason": "stop"}])
        self.event([], usage=USAGE)
        self.wfile.write(b"data: [DONE]\n\n")

    def event(self, choices, **rest):
        chunk = HEAD | {"object": "chat.completion.chunk", "choices": choices} | rest
        self.wfile.write(f"data: {json.dumps(chunk)}\r\n\r\n".encode())

    def answer(self, status, body):
        encoded = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("content-length", len(encoded))
        self.send_header("retry-after", "7")
        self.send_header("set-cookie", "session=first-client")
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass
