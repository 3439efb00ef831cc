import asyncio
from types import SimpleNamespace

import pytest

from guard.evidence.settings import open_services
from guard.evidence.sources import client
from guard.evidence.sources.doi import DoiRegistry
from guard.evidence.sources.failures import Unavailable


@pytest.fixture
def unanswered(services, tmp_path):
    """Looks up DOIs, and gives those that got no answer."""

    async def ask(dois):
        async with open_services(services.settings(tmp_path / "cache"), [DoiRegistry]) as [service]:
            return [doi async for doi, answer in service.look_up(dois) if isinstance(answer, Unavailable)]

    return lambda *suffixes: asyncio.run(ask([f"10.5555/{suffix}" for suffix in suffixes]))


def test_a_crash_is_retried_for_the_batch_and_not_for_its_halves(unanswered, services):
    assert unanswered("crashing", "a", "b", "c") == ["10.5555/crashing"]
    assert [request["path"].count("10.5555") for request in services.requests] == [4, 4, 4, 2, 2, 1, 1]


def test_the_halves_of_a_refused_batch_are_retried(unanswered, services):
    services.scripted["doi"] = [(400, {}, ""), (500, {}, "")]
    assert unanswered("a", "b") == []


@pytest.mark.parametrize(("headers", "waits"), [({}, [0.25, 0.5]), ({"retry-after": "7"}, [7, 7])])
def test_retries_wait_as_they_are_asked_to_and_log_nothing(unanswered, services, monkeypatch, caplog, headers, waits):
    clock, slept = [0], []

    async def sleep(seconds):
        if seconds > 0:
            clock[0] += seconds
            slept.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    services.scripted["doi"] = [(429, headers, "")] * 2
    assert (unanswered("a"), slept, caplog.records) == ([], waits, [])


def test_every_attempt_waits_for_its_turn_at_the_services_pace(unanswered, services, monkeypatch):
    paces = []

    async def acquire(limiter):
        paces.append((limiter.max_rate, limiter.time_period))

    monkeypatch.setattr(client.AsyncLimiter, "acquire", acquire)
    services.scripted["doi"] = [(503, {"retry-after": "0"}, "")]
    assert (unanswered("a"), paces) == ([], [(1, 0.2)] * 2)
