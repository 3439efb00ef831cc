"""The real commands, each in a process of its own."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import openai
import pytest

from tests.helpers.paths import ROOT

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


@contextmanager
def installed(config, folder, subdirectory="", pip_options=()):
    """A distribution as a user gets it, in a fresh environment away from the checkout. Gives its folder of commands."""
    if not (source := config.getoption("install_from")):
        pytest.skip("run by make test-install")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    pip = [folder / "bin" / "pip", "--quiet"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("PYTHONPATH", raising=False)
        if source == "wheel":
            subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT / subdirectory], check=True)
            [package] = folder.glob("*.whl")
        else:
            package = f"git+{ROOT.as_uri()}" + (f"#subdirectory={subdirectory}" if subdirectory else "")
        subprocess.run([*pip, "install", *pip_options, "--constraint", ROOT / "constraints.txt", package], check=True)
        yield folder / "bin"


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
