"""Joining a Ray cluster, or starting one on this machine."""

import logging
import os
import re
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from maf_core import InputError

LOCAL = "local"
CONNECT_TIMEOUT_S = 5.0
POLL_S = 0.1
ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # whatever the name says, it holds on Linux too

log = logging.getLogger(__name__)


def import_ray(loopback: bool = False) -> ModuleType:
    """Ray reads these settings as it is imported, and hands them to the processes that it starts."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if loopback:
        os.environ.update(ON_LOOPBACK)
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError(
            '--ray: Ray is not installed; run pip install ".[ray]" in the folder of reid-pipeline'
        ) from None
    if loopback:
        ray._private.ray_constants.ENABLE_RAY_CLUSTER = False  # in case it was imported before
    return ray


@contextmanager
def without_dashboard() -> Iterator[None]:
    """For starting a head. With the dashboard and statistics off, their process would still ask which cloud this is."""
    with patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def connected(address: str) -> Iterator[None]:
    """To a head's HOST:PORT, to the cluster that this machine is part of ("auto"), or to a new one ("local")."""
    if address not in (LOCAL, "auto"):
        _check_head(address)
    ray = import_ray(loopback=address == LOCAL)
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        with without_dashboard():
            ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"--ray: cannot join the cluster at {address} ({str(error).splitlines()[0]})") from None
    signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would end the process with nothing drained
    with patch("ray._private.worker.print_to_stdstream", _log_news):
        try:
            yield
        finally:
            ray.shutdown()


def fetch(answer: Any) -> Any:
    """A task's result. Bad input that a worker met is raised as it was there."""
    import ray

    try:
        return ray.get(answer)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise InputError(f"on a node of the cluster: {error.cause}") from None
        raise


def _log_news(data: dict[str, Any], ignore_prefix: bool) -> None:
    """Ray would print a dead node's own log, into ours."""
    for message in data["lines"]:
        log.warning("Ray: %s", re.split(r"\. |\n", message, maxsplit=1)[0])


def _check_head(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port or parts.path:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), CONNECT_TIMEOUT_S).close()
    except ValueError:
        raise InputError("--ray: give the head's HOST:PORT, or auto on one of its nodes, or local") from None
    except OSError as error:
        raise InputError(f"--ray: nothing answers at {address} ({error}); check `ray status` there") from None
