"""All of a run's sinks."""

import hashlib
import logging
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import get_args

from maf_core import InputError
from reid_pipeline.addresses import without_login
from reid_pipeline.config import Config
from reid_pipeline.health import SinkHealth
from reid_pipeline.results import activity
from reid_pipeline.results.folder import DATABASE
from reid_pipeline.sinks.courier import POLL_S, Courier, Outlet
from reid_pipeline.sinks.cursors import take_cursors
from reid_pipeline.sinks.mqtt import Mqtt
from reid_pipeline.sinks.webhook import Webhook
from reid_pipeline.sqlite import connect, connect_to_read

PATIENCE_S = 10.0  # beyond its timeout, for a sink that takes nothing at the end of a recording
GOODBYE_S = 2.0  # for a live run's last messages, and again for the sinks to close
OWED = "The sink %s is owed up to %d messages: %s. They are kept, and the same command sends them."

log = logging.getLogger(__name__)


def open_outlets(config: Config, output: Path) -> list[Outlet]:
    """Checks the sinks' addresses, secrets and certificates. Nothing is sent."""
    outlets: list[Outlet] = []
    for index, own in enumerate(config.sinks):
        name = own.name or f"{own.protocol}-{index}"
        key = _digest(own.name or (without_login(own.address), own.prefix, own.kinds))
        if twins := sum(outlet.key.startswith(key) for outlet in outlets):  # as when only their queries differ
            key += f"-{twins}"
        try:
            if any(outlet.name == name for outlet in outlets):
                raise InputError(f'name: "{name}" is taken; rename one')
            if unknown := sorted(set(own.kinds or ()) - set(get_args(activity.Kind))):
                raise InputError(f'kinds: there is no "{unknown[0]}"; use {", ".join(get_args(activity.Kind))}')
            client_id = f"reid{_digest((socket.gethostname(), str(output.resolve()), key))}"
            outlets.append(Outlet(name, key, own, Mqtt(own, config, client_id) if own.mqtt else Webhook(own)))
        except InputError as error:
            raise InputError(f"sinks[{index}]: {error}") from None
    return outlets


class Delivery:
    def __init__(self, couriers: Sequence[Courier], database: Path) -> None:
        self._couriers, self._database = couriers, database

    def health(self) -> list[SinkHealth]:
        return [courier.health for courier in self._couriers]

    def drain(self, stop: threading.Event) -> bool:
        """Waits for as long as a sink keeps taking messages. Returns False, and warns, if one is still owed some."""
        with closing(connect_to_read(self._database)) as db:
            moved = dict.fromkeys(self._couriers, (-1, 0.0))  # each one's position, and when it got there
            while moved and not stop.is_set():
                for courier, (position, moved_s) in list(moved.items()):
                    patience_s = PATIENCE_S + courier.outlet.config.timeout.total_seconds()
                    if courier.rounds and courier.position >= activity.last_position(db):
                        del moved[courier]
                    elif courier.position != position:
                        moved[courier] = courier.position, time.monotonic()
                    elif time.monotonic() > moved_s + patience_s:
                        del moved[courier]
                stop.wait(POLL_S if moved else 0)
            owed = {courier: activity.count_after(db, courier.position) for courier in self._couriers}
        for courier in filter(owed.get, owed):
            log.warning(OWED, courier.outlet.name, owed[courier], courier.health.problem or "there was no time")
        return not any(owed.values())


@contextmanager
def delivering(outlets: Sequence[Outlet], config: Config, output: Path, *, is_live: bool) -> Iterator[Delivery]:
    """Needs the folder's lock. Each sink has a thread of its own, so that none holds up another or a camera."""
    database, couriers = output / DATABASE, []
    if outlets:
        with closing(connect(database)) as db:
            cursors = take_cursors(db, [outlet.key for outlet in outlets], is_live)
        couriers = [Courier(outlet, config, database, cursors[outlet.key]) for outlet in outlets]
    for courier in couriers:
        courier.start()
    try:
        yield (delivery := Delivery(couriers, database))
        if is_live and couriers:
            (timer := threading.Timer(GOODBYE_S, (time_is_up := threading.Event()).set)).start()
            delivery.drain(time_is_up)
            timer.cancel()
    finally:
        deadline_s = time.monotonic() + GOODBYE_S
        for courier in couriers:
            courier.ending.set()
        for courier in couriers:
            courier.join(max(deadline_s - time.monotonic(), 0))


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
