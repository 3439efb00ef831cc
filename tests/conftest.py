import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import openai
import pytest
from hypothesis import settings
from mock_services import MockServices
from mock_upstream import MockUpstream
from real_models import first_available, pytest_terminal_summary  # noqa: F401
from tiny_model import save_random_model

from guard import cli
from guard.cli.options import SERVICES, SMALL_MODEL

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")
SHARED = Path(os.environ.get("CITEPROBE_DATA", Path(__file__).parents[2] / "shared"))
DATA = Path(__file__).with_name("data")
BIN = Path(sys.executable).parent
VLLM = {
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
}


def pytest_addoption(parser):
    parser.addoption("--vllm", action="store_true", help="run the engine contract on vLLM, with one rank and two")
    parser.addoption("--install-from", choices=["wheel", "git"], help="install into a fresh environment, and try that")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        engines = [("vllm", 1), ("vllm", 2)] if metafunc.config.getoption("vllm") else [("transformers", 1)]
        metafunc.parametrize("engine", engines, scope="module", ids=lambda own: f"{own[0]}-{own[1]}")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's own packs or settings, or reaches a real service."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as deaf:
        for name in [name for name in os.environ if name.startswith("CITEPROBE_")]:
            patch.delenv(name)
        patch.setenv("CITEPROBE_HOME", str(tmp_path_factory.mktemp("home")))
        deaf.bind(("127.0.0.1", 0))
        for name in SERVICES:
            patch.setenv(f"CITEPROBE_{name.upper()}_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        # vLLM stays on loopback, and its ranks share whatever cores there are.
        for name, value in VLLM.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"{SHARED} is absent; set CITEPROBE_DATA")
    return SHARED


@pytest.fixture(scope="session")
def smollm():
    return first_available(SMALL_MODEL)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Makes the folder of a small random model."""
    made = {}

    def make(architecture="llama", **overrides):
        key = (architecture, json.dumps(overrides))
        if key not in made:
            made[key] = tmp_path_factory.mktemp(architecture)
            save_random_model(made[key], architecture, **overrides)
        return made[key]

    return make


@pytest.fixture
def services():
    with MockServices() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def upstream():
    with MockUpstream() as server:
        yield server
        server.shutdown()


@pytest.fixture
def citeprobe(tmp_path, monkeypatch, capsysbinary):
    """The command, run in this process from an empty folder. Gives its exit code and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CITEPROBE_HOME", str(tmp_path / ".home"))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["citeprobe", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
        out, err = capsysbinary.readouterr()
        return SimpleNamespace(code=exit_info.value.code or 0, out=out.decode(), err=err.decode())

    return call


@pytest.fixture
def check(citeprobe, tmp_path):
    """Saves a draft and checks it, offline unless services are given. Gives the JSON report."""

    def call(content, name="draft.txt", *options, services=None):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = citeprobe(
            "check", name, "--format", "json", *(services.options if services else ["--offline"]), *options
        )
        report = json.loads(result.out)
        lists = {key: [item for file in report["files"] for item in file[key]] for key in ("references", "problems")}
        return SimpleNamespace(
            code=result.code, verdicts=[own["verdict"] for own in lists["references"]], **lists, **report
        )

    return call


@pytest.fixture
def add_records(citeprobe, tmp_path):
    def add(rows, name="records.jsonl", *options):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert citeprobe("catalog", "add", name, *options).code == 0

    return add


def wrong_fields(reference):
    return [name for name, field in reference["fields"].items() if field["status"] == "wrong"]


def values(reference):
    return {name: field["text"] for name, field in reference["fields"].items()}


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
