"""What `/metrics` reports, in Prometheus's format. No label holds a client's text."""

import time
from collections import Counter as Tally
from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.evidence.verifier import Verifier
from guard.guarding.backend import Backend
from guard.proxy.http.routes import CHECKS, REPLIES, TOOLS, RouteGroup, group_of
from guard.report import ReferenceReport

SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50, 100, 250)


class Metrics:
    def __init__(self, backend: Backend, verifier: Verifier, admitted: Tally[RouteGroup]) -> None:
        self._backend, self._verifier, self._admitted = backend, verifier, admitted
        registry = self.registry = CollectorRegistry()
        self._requests = Counter("citeprobe_requests", "Requests that ended", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "citeprobe_request_seconds", "Time to a response's end", ["route"], registry=registry, buckets=SECONDS
        )
        self.first_text = Histogram(
            "citeprobe_first_text_seconds", "Time to a stream's first text", registry=registry, buckets=SECONDS
        )
        self.failures = Counter("citeprobe_failed_replies", "Even after a 200 was sent", registry=registry)
        self._verdicts = Counter("citeprobe_verdicts", "References", ["route", "verdict"], registry=registry)
        self._flags = Counter("citeprobe_flags", "Flagged fields", ["route", "field"], registry=registry)
        ProcessCollector(registry=registry)
        registry.register(self)

    def count(self, group: RouteGroup, references: Iterable[ReferenceReport]) -> None:
        for reference in references:
            self._verdicts.labels(group.name, reference.verdict).inc()
            for name, field in reference.fields.items():
                self._flags.labels(group.name, name).inc(field.flagged)

    def collect(self) -> Iterator[Metric]:
        """The figures that other parts of the server keep."""
        tokens = CounterMetricFamily("citeprobe_tokens", "Tokens that the model read and wrote", labels=["kind"])
        for kind in ("prompt", "completion"):
            tokens.add_metric([kind], self._backend.tokens[kind])
        admitted = GaugeMetricFamily("citeprobe_requests_in_progress", "Running or waiting", labels=["route"])
        for group in (REPLIES, CHECKS, TOOLS):
            admitted.add_metric([group.name], self._admitted[group])
        sources = GaugeMetricFamily("citeprobe_source_up", "0 while a service that failed rests", labels=["source"])
        for name, is_up in self._verifier.health.items():
            sources.add_metric([name], is_up)
        queue = GaugeMetricFamily(
            "citeprobe_queue", "Replies that the model is writing or has yet to", self._backend.load
        )
        yield from (tokens, admitted, sources, queue)

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            start, status, route = time.monotonic(), 500, group_of(scope.get("path", "")).name

            async def watched(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, watched)
            finally:
                if scope["type"] == "http":
                    self._requests.labels(route, status).inc()
                    self._seconds.labels(route).observe(time.monotonic() - start)

        return timed
