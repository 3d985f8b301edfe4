"""Prometheus metrics and a health route. They hold figures and camera ids, and nothing of any person or address."""

import json
import re
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING, Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from maf_core import InputError

if TYPE_CHECKING:
    from reid_pipeline.runner.live.run import LiveRun

STUCK_S = 60.0  # with no sign of life from a loop that should turn many times a second
CLIENT_TIMEOUT_S = 5.0


class Monitor(ThreadingTCPServer):
    """It listens at once, so that a bad address is refused before the models load. Until then the run is starting."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, address: str) -> None:
        if not (parts := re.fullmatch(r"(?:\[?(.*?)]?:)?(\d{1,5})", address)) or int(parts[2]) > 65535:
            raise InputError("--metrics: give a port, such as 9464, or a host and a port, such as 0.0.0.0:9464")
        host, port = parts[1] or "127.0.0.1", int(parts[2])
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except (OSError, TypeError) as error:
            cause = getattr(error, "strerror", "no such host")
            raise InputError(f"--metrics: cannot listen on {host}, port {port} ({cause}); give another") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"
        self.run: LiveRun | None = None
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        if self.run is None:
            return
        cameras, site = self.run.cameras.health(), self.run.site.health()
        gauge, counter = GaugeMetricFamily, CounterMetricFamily
        for kind, name, meaning, values in (
            (gauge, "up", "1 while frames arrive.", [camera.state == "up" for camera in cameras]),
            (gauge, "delay_seconds", "From the last frame's arrival until it was done.", [c.delay_s for c in cameras]),
            (gauge, "last_frame_timestamp_seconds", "The time of that frame.", [c.seen_s or 0 for c in cameras]),
            (counter, "frames", "Frames that were looked at.", [camera.frames for camera in cameras]),
            (counter, "dropped_frames", "Wanted frames for which there was no time.", [c.dropped for c in cameras]),
            (counter, "connections", "Connections, and changes of size.", [c.connections for c in cameras]),
        ):
            family = kind(f"reid_camera_{name}", meaning, labels=["camera"])
            for camera, value in zip(cameras, values, strict=True):
                family.add_metric([camera.camera], value)
            yield family
        yield gauge("reid_store_up", "1 while the store answers.", site.problem is None)
        yield gauge("reid_linker", "1 while this process holds the linker's lease.", site.is_linker)
        yield gauge("reid_spooled_observations", "Waiting on disk for the store.", site.spooled)
        yield gauge("reid_unlinked_observations", "Waiting in the store for the linker.", site.backlog)
        yield counter("reid_spool_dropped_observations", "Pushed out of the full spool.", site.spool_dropped)
        yield counter("reid_events", "Events of the whole site that this process has followed.", site.events)

    def health(self) -> tuple[HTTPStatus, dict[str, Any]]:
        """It fails only for what a restart can mend. A camera or a store that is down makes it degraded."""
        if self.run is None:
            return HTTPStatus.SERVICE_UNAVAILABLE, {"status": "starting"}
        cameras = {camera.camera: camera.state for camera in self.run.cameras.health()}
        site = self.run.site.health()
        parts = {"cameras": cameras, "store": "down" if site.problem else "up"}
        if max(time.monotonic() - self.run.cameras.ticked_s, time.time() - site.stepped_s) > STUCK_S:
            return HTTPStatus.SERVICE_UNAVAILABLE, {"status": "stuck", **parts}
        is_whole = site.problem is None and set(cameras.values()) == {"up"}
        return HTTPStatus.OK, {"status": "ok" if is_whole else "degraded", **parts}

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is not worth a traceback."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Monitor
    timeout = CLIENT_TIMEOUT_S

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._answer(HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, generate_latest(self.server.registry))
            case "/health":
                status, health = self.server.health()
                self._answer(status, "application/json", json.dumps(health).encode())
            case _:
                self._answer(HTTPStatus.NOT_FOUND, "text/plain", b"The routes are /metrics and /health.\n")

    def log_message(self, *_: Any) -> None:
        pass

    def _answer(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def monitoring(address: str) -> Iterator[Monitor]:
    """Serve at `[HOST:]PORT` from a thread."""
    with Monitor(address) as monitor:
        threading.Thread(target=monitor.serve_forever, name="monitor", daemon=True).start()
        try:
            yield monitor
        finally:
            monitor.shutdown()
