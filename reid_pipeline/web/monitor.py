"""Prometheus metrics and a health route. They hold figures and names, and nothing of any person or address."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from fastapi import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from maf_core import InputError
from reid_pipeline.web.hosting import hosting, listen, quiet_app

if TYPE_CHECKING:
    from reid_pipeline.runner.live.run import LiveRun

STUCK_S = 60.0  # with no sign of life from a loop that should turn many times a second


class Monitor:
    """Until it has a run, the run is starting."""

    url = ""
    run: "LiveRun | None" = None

    def collect(self) -> Iterator[Metric]:
        if self.run is None:
            return
        cameras, site = self.run.cameras.health(), self.run.site.health()
        gauge, counter = GaugeMetricFamily, CounterMetricFamily
        yield from _labelled(
            "camera",
            [camera.camera for camera in cameras],
            (gauge, "up", "1 while frames arrive.", [camera.state == "up" for camera in cameras]),
            (gauge, "delay_seconds", "From the last frame's arrival until it was done.", [c.delay_s for c in cameras]),
            (gauge, "last_frame_timestamp_seconds", "The time of that frame.", [c.seen_s or 0 for c in cameras]),
            (counter, "frames", "Frames that were looked at.", [camera.frames for camera in cameras]),
            (counter, "dropped_frames", "Wanted frames for which there was no time.", [c.dropped for c in cameras]),
            (counter, "connections", "Connections, and changes of size.", [c.connections for c in cameras]),
        )
        sinks = self.run.sinks.health()
        yield from _labelled(
            "sink",
            [sink.sink for sink in sinks],
            (gauge, "up", "1 unless the last try failed.", [sink.problem is None for sink in sinks]),
            (gauge, "waiting_messages", "In the log, and not yet sent.", [sink.waiting for sink in sinks]),
            (counter, "sent_messages", "Messages that it has taken.", [sink.sent for sink in sinks]),
            (counter, "failures", "Tries that failed.", [sink.failures for sink in sinks]),
        )
        yield gauge("reid_store_up", "1 while the store answers.", site.problem is None)
        yield gauge("reid_linker", "1 while this process holds the linker's lease.", site.is_linker)
        yield gauge("reid_spooled_observations", "Waiting on disk for the store.", site.spooled)
        yield gauge("reid_unlinked_observations", "Waiting in the store for the linker.", site.backlog)
        yield counter("reid_spool_dropped_observations", "Pushed out of the full outbox.", site.spool_dropped)
        yield counter("reid_events", "Events of the whole site that this process has followed.", site.events)

    def health(self) -> tuple[HTTPStatus, dict[str, Any]]:
        """It fails only for what a restart can mend. A camera, store or sink that is down makes it degraded."""
        if self.run is None:
            return HTTPStatus.SERVICE_UNAVAILABLE, {"status": "starting"}
        cameras = {camera.camera: camera.state for camera in self.run.cameras.health()}
        site = self.run.site.health()
        parts: dict[str, Any] = {"cameras": cameras, "store": "down" if site.problem else "up"}
        if sinks := {sink.sink: sink.state for sink in self.run.sinks.health()}:
            parts["sinks"] = sinks
        if max(time.monotonic() - self.run.cameras.ticked_s, time.time() - site.stepped_s) > STUCK_S:
            return HTTPStatus.SERVICE_UNAVAILABLE, {"status": "stuck", **parts}
        is_whole = site.problem is None and {*cameras.values(), *sinks.values()} == {"up"}
        return HTTPStatus.OK, {"status": "ok" if is_whole else "degraded", **parts}


def _labelled(label: str, names: list[str], *rows: tuple[Any, str, str, list[Any]]) -> Iterator[Metric]:
    """Each row has a kind of metric, its name, its meaning, and a value for each of the names."""
    for kind, name, meaning, values in rows:
        family = kind(f"reid_{label}_{name}", meaning, labels=[label])
        for each, value in zip(names, values, strict=True):
            family.add_metric([each], value)
        yield family


@contextmanager
def monitoring(address: str) -> Iterator[Monitor]:
    """Serves at `[HOST:]PORT` from a thread."""
    if not (parts := re.fullmatch(r"(?:\[?(.*?)]?:)?(\d{1,5})", address)) or int(parts[2]) > 65535:
        raise InputError("--metrics: give a port, such as 9464, or a host and a port, such as 0.0.0.0:9464")
    monitor, registry, app = Monitor(), CollectorRegistry(), quiet_app(openapi_url=None)
    registry.register(monitor)
    ProcessCollector(registry=registry)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/health")
    def health() -> Response:
        status, body = monitor.health()
        return Response(json.dumps(body), status, media_type="application/json")

    with listen(parts[1] or "127.0.0.1", int(parts[2]), "--metrics") as listener, hosting(listener, app) as url:
        monitor.url = url.rstrip("/")
        yield monitor
