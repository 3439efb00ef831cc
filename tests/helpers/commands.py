"""The real commands, each in a process of its own."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import openai

BIN = Path(sys.executable).parent


def run(command, *arguments, commands=BIN, **environment):
    environment = os.environ | {"HF_HUB_OFFLINE": "1"} | environment
    return subprocess.run([commands / command, *map(str, arguments)], capture_output=True, text=True, env=environment)


@contextmanager
def serving(*arguments, services=None, commands=BIN, **environment):
    """The real command on a free port. Gives an OpenAI client, with the start-up text as its `greeting`."""
    sources = services.options if services else ["--offline"]
    command = [commands / "citeprobe", "serve", *sources, "--port", "0", *map(str, arguments)]
    environment = os.environ | {"HF_HUB_OFFLINE": "1"} | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            greeting = ""
            while not (url := re.search(r"(?s)Serving on (\S+).*curl ", greeting)):
                line = server.stdout.readline()
                assert line, f"The server stopped: {greeting}"
                greeting += line
            with openai.OpenAI(base_url=url[1], api_key="secret", max_retries=0) as client:
                client.greeting, client.pid = greeting, server.pid
                yield client
        finally:
            server.terminate()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
