"""The thread that takes the log to one sink. It holds no lock and no snapshot while it waits for the sink."""

import json
import logging
import sqlite3
import threading
import time
from base64 import b64encode
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from reid_pipeline.analytics.reader import Reader
from reid_pipeline.config import Config
from reid_pipeline.config.sinks import SinkConfig
from reid_pipeline.health import SinkHealth
from reid_pipeline.results import activity
from reid_pipeline.results.activity import Message
from reid_pipeline.sinks.cursors import write_cursor
from reid_pipeline.sinks.protocol import Sink, SinkAway
from reid_pipeline.sqlite import connect

POLL_S = 0.05
RETRY_S = 0.25, 3.0  # the first pause, which doubles, and the longest
ROUND_S = 0.5  # after which the cursor is saved and the log read again, in case somebody has been forgotten

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outlet:
    """A sink of the config, ready to be used."""

    name: str
    key: str  # of its cursor
    config: SinkConfig
    sink: Sink


class Courier(threading.Thread):
    def __init__(self, outlet: Outlet, config: Config, database: Path, position: int) -> None:
        super().__init__(name=f"sink {outlet.name}", daemon=True)
        self.outlet, self._config, self._database = outlet, config, database
        self.position = self._saved = position  # of the last message that the sink has, or does not want
        self.health = SinkHealth(outlet.name)
        self.rounds = 0
        self.ending = threading.Event()

    def run(self) -> None:
        pause_s = RETRY_S[0]
        with closing(connect(self._database)) as db, closing(self.outlet.sink):
            while not self.ending.is_set():
                try:
                    wait_s, pause_s = 0 if self._round(db) else POLL_S, RETRY_S[0]
                    self._note(None)
                except (SinkAway, sqlite3.Error) as error:
                    wait_s, pause_s = pause_s, min(2 * pause_s, RETRY_S[1])
                    self._note(str(error))
                self.rounds += 1
                self.ending.wait(wait_s)

    def _round(self, db: sqlite3.Connection) -> bool:
        """Returns whether there was any message."""
        try:
            self.outlet.sink.tend(partial(activity.occupancies, db))
            messages, until_s = activity.read_after(db, self.position), time.monotonic() + ROUND_S
            for position, message in messages:
                if any(map(self.outlet.config.takes, (message.kind, message.of or message.kind))):
                    self.outlet.sink.send(message, self._body(db, message))
                    self.health = replace(self.health, sent=self.health.sent + 1)
                self.position = position
                if self.ending.is_set() or time.monotonic() > until_s:
                    break
            return bool(messages)
        finally:
            self.health = replace(self.health, waiting=activity.count_after(db, self.position))
            if self.position != self._saved:
                write_cursor(db, self.outlet.key, self.position)
                self._saved = self.position

    def _body(self, db: sqlite3.Connection, message: Message) -> bytes:
        text = message.to_json()
        if self.outlet.config.pictures and message.kind == "alert":
            jpeg = _picture(Reader(db, self._config), message)
            text = json.dumps(json.loads(text) | {"picture": b64encode(jpeg).decode()}) if jpeg else text
        return text.encode()

    def _note(self, problem: str | None) -> None:
        if problem and problem != self.health.problem:
            log.warning("The sink %s is down: %s. Its messages wait, and it is tried again.", self.outlet.name, problem)
        elif self.health.problem and not problem:
            log.warning("The sink %s is back.", self.outlet.name)
        self.health = replace(self.health, problem=problem, failures=self.health.failures + bool(problem))


def _picture(reader: Reader, message: Message) -> bytes | None:
    """Returns a crop of the sighting that set an alert off, if the results keep one."""
    source = reader.source(message.camera or "", message.startup or 0)
    clause = "source = ? AND track = ? AND start_s <= ? ORDER BY start_s DESC LIMIT 1"
    clip = reader.best_clip(*reader.sightings(clause, source, message.track, message.time_s))
    return None if clip is None else reader.thumbnail(clip)
