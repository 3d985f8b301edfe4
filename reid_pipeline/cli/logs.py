"""The commands' log, on standard error. Every line passes one filter that takes the secrets out of URLs."""

import json
import logging
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum

from rich.console import Console

from reid_pipeline.addresses import scrub

log = logging.getLogger("reid_pipeline")


class LogFormat(StrEnum):
    PLAIN = "plain"
    JSON = "json"


class _Lines(logging.Handler):
    """With no format, a line is for somebody who watches a short command, and has no time."""

    def __init__(self, console: Console, layout: LogFormat | None) -> None:
        super().__init__()
        self._console, self._layout = console, layout

    def emit(self, record: logging.LogRecord) -> None:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        entry = {"time": time, "level": record.levelname.lower(), "message": scrub(record.getMessage())}
        if camera := getattr(record, "camera", None):
            entry["camera"] = camera
        if record.exc_info:
            entry["traceback"] = scrub(logging.Formatter().formatException(record.exc_info))
        if self._layout is LogFormat.JSON:
            line, style = json.dumps(entry), None
        else:
            line = f"{f'{time} ' if self._layout else ''}{entry['level']}: {entry['message']}"
            line = "\n".join(filter(None, [line, entry.get("traceback")]))
            style = {"info": None, "warning": "yellow"}.get(entry["level"], "red")
        with suppress(OSError):  # a log on a full disk must not stop a camera
            self._console.print(line, style=style)


def start_log(console: Console, layout: LogFormat | None = None) -> None:
    """A format is for a service. It also takes in what libraries log and warn of, and threads' tracebacks."""
    handler = _Lines(console, layout)
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO if layout else logging.WARNING)
    if layout:
        logging.basicConfig(handlers=[handler])
        logging.captureWarnings(True)
        threading.excepthook = lambda _: log.error("A thread failed.", exc_info=sys.exception())
