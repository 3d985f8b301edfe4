"""Serving the page from a thread."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.health import LiveCameras
from reid_pipeline.web.app import make_app
from reid_pipeline.web.context import Context
from reid_pipeline.web.guard import is_loopback

TOKEN_VARIABLE = "REID_PIPELINE_TOKEN"
SHORTEST_TOKEN = 16
GOODBYE_S = 2  # how long a slow viewer can hold up the end


def listen(host: str, port: int) -> socket.socket:
    """Apart from serving, so that a run can refuse a bad address before it loads its models."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        _token(str(address[0]))
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such host"
        raise InputError(f"cannot listen on {host}, port {port} ({cause}); give another --host or --port") from None
    # asyncio sets this only on sockets of its own making. Without it, a short answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(listener: socket.socket, folder: Path, config: Config, live: LiveCameras | None = None) -> Iterator[str]:
    """Yields the page's URL. It installs no signal handler."""
    host, port = listener.getsockname()[:2]
    app = make_app(Context(folder, config, live), _token(host))
    server = uvicorn.Server(
        uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=GOODBYE_S
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="page", daemon=True)
    thread.start()
    try:
        yield f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    finally:
        server.should_exit = True
        thread.join()


def _token(address: str) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if len(token) < SHORTEST_TOKEN and (token or not is_loopback(address)):
        cause = f"{TOKEN_VARIABLE} is too short" if token else f"--host {address} lets other machines see people"
        raise InputError(f"{cause}; set {TOKEN_VARIABLE} to a secret of {SHORTEST_TOKEN} characters or more")
    return token or None
