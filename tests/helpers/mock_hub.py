"""A loopback Hugging Face hub that holds one model."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "someone/tiny"


class MockHub(ThreadingHTTPServer):
    """Answers `status` to any path that holds one of the strings in `refused`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.commit, self.paths, self.refused, self.status = {}, None, [], [], 403
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, folder):
        self.files = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
        self.commit = digest(b"".join(self.files.values()))
        return self.commit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.paths.append(path)
        if MODEL not in path or any(part in path for part in hub.refused):
            self.answer(hub.status)
        elif "/tree/" in path:
            tree = [{"type": "file", "path": name, "size": len(body), "oid": digest(body)} for name, body in hub.files.items()]  # fmt: skip
            self.answer(200, json.dumps(tree).encode())
        elif path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in hub.files]
            self.answer(200, json.dumps({"id": MODEL, "sha": hub.commit, "siblings": siblings}).encode())
        elif (name := path.rpartition("/")[2]) in hub.files:
            self.answer(200, hub.files[name])
        else:
            self.answer(404)

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("content-length", len(body))
        if status == 200:
            self.send_header("etag", digest(body))
            self.send_header("x-repo-commit", self.server.commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def digest(content):
    return hashlib.sha1(content).hexdigest()
