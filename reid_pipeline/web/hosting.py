"""Serving an application from a thread."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from fastapi import FastAPI

from maf_core import InputError

GOODBYE_S = 2  # how long a slow viewer can hold up the end

# The two documentation pages would load scripts from elsewhere.
quiet_app = partial(
    FastAPI,
    docs_url=None,
    redoc_url=None,
    telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
)


def listen(host: str, port: int, flags: str, check: Callable[[str], object] = str) -> socket.socket:
    """A run listens before it loads its models, so that a bad address is refused at once. `check` sees it first."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        check(str(address[0]))
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such host"
        raise InputError(f"cannot listen on {host}, port {port} ({cause}); give another {flags}") from None
    # asyncio sets this only on sockets of its own making. Without it, a short answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def hosting(listener: socket.socket, app: Callable) -> Iterator[str]:
    """Yields the URL. It installs no signal handler."""
    host, port = listener.getsockname()[:2]
    server = uvicorn.Server(
        uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=GOODBYE_S
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    finally:
        server.should_exit = True
        thread.join()
