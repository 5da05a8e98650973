"""Prometheus metrics. No label ever holds a name."""

from __future__ import annotations

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from biofuse.gallery import Gallery
from biofuse.search.answers import Identification


class Metrics:
    def __init__(self, gallery: Gallery) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "biofuse_requests", "Requests", ["route", "status"], registry=registry
        )
        self.latency = Histogram(
            "biofuse_request_seconds", "Time to answer", ["route"], registry=registry
        )
        self._decisions = Counter("biofuse_decisions", "Attempts", ["decision"], registry=registry)
        self._computed = Counter("biofuse_scores_computed", "Real scores", registry=registry)
        self._possible = Counter(
            "biofuse_scores_possible", "Scores of full scans", registry=registry
        )
        Gauge("biofuse_people", "People enrolled", registry=registry).set_function(gallery.count)

    def count(self, answer: Identification) -> None:
        self._decisions.labels(answer.decision).inc()
        self._computed.inc(answer.scores_computed)
        self._possible.inc(answer.scores_possible)


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def measure(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", None) or "none"
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.latency.labels(route).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, measure)
