"""Serving the page, with a token wherever other machines can reach it."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.health import LiveCameras
from reid_pipeline.web import hosting
from reid_pipeline.web.app import make_app
from reid_pipeline.web.context import Context
from reid_pipeline.web.guard import is_loopback

TOKEN_VARIABLE = "REID_PIPELINE_TOKEN"
SHORTEST_TOKEN = 16


def listen(host: str, port: int) -> socket.socket:
    return hosting.listen(host, port, "--host or --port", _token)


@contextmanager
def serving(
    listener: socket.socket, folder: Path, config: Config, live: LiveCameras | None = None, file: Path | None = None
) -> Iterator[str]:
    """Yields the page's URL. `file` is where the config came from, if not from the run."""
    context = Context(folder, config, live, file)
    with hosting.hosting(listener, make_app(context, _token(listener.getsockname()[0]))) as url:
        try:
            yield url
        finally:
            context.ending.set()


def _token(address: str) -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if len(token) < SHORTEST_TOKEN and (token or not is_loopback(address)):
        cause = f"{TOKEN_VARIABLE} is too short" if token else f"--host {address} lets other machines see people"
        raise InputError(f"{cause}; set {TOKEN_VARIABLE} to a secret of {SHORTEST_TOKEN} characters or more")
    return token or None
