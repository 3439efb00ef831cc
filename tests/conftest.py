import json
import os
import socket
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

from guard import cli
from guard.engine.settings import SMALL_MODEL
from guard.evidence.sources import client
from guard.evidence.sources.registry import SERVICES
from guard.settings import variable_of
from tests.helpers.mock_services import MockServices
from tests.helpers.mock_upstream import MockUpstream
from tests.helpers.paths import SHARED
from tests.helpers.real_models import (  # noqa: F401
    first_available,
    pytest_sessionfinish,
    pytest_terminal_summary,
    pytest_testnodedown,
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")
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
        metafunc.parametrize("engine", engines, scope="module", ids=lambda engine: f"{engine[0]}-{engine[1]}")


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's own packs or settings, or reaches a real service."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as deaf:
        for name in [name for name in os.environ if name.startswith("CITEPROBE_")]:
            patch.delenv(name)
        patch.setenv("CITEPROBE_HOME", str(tmp_path_factory.mktemp("home")))
        deaf.bind(("127.0.0.1", 0))
        for service in SERVICES:
            patch.setenv(variable_of(f"{service.option_name}_url"), f"http://127.0.0.1:{deaf.getsockname()[1]}")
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
    # The import is here so that only the tests that need a model load torch.
    from tests.helpers.tiny_model import save_random_model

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
        lists = {key: [row for file in report["files"] for row in file[key]] for key in ("references", "problems")}
        return SimpleNamespace(
            code=result.code, verdicts=[entry["verdict"] for entry in lists["references"]], **lists, **report
        )

    return call


@pytest.fixture
def add_records(citeprobe, tmp_path):
    def add(rows, name="records.jsonl", *options):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert citeprobe("catalog", "add", name, *options).code == 0

    return add


@pytest.fixture
def unpaced(monkeypatch):
    """For tests of what is asked, and not of when."""

    async def acquire(limiter):
        pass

    monkeypatch.setattr(client.AsyncLimiter, "acquire", acquire)
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)


@pytest.fixture
def online(check, services, unpaced):
    return lambda text, *options: check(text, "draft.bib", *options, services=services)
