"""Publishing each message to a broker, with QoS 1."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from urllib.parse import unquote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.config.rules import zones_of
from reid_pipeline.config.sinks import SinkConfig
from reid_pipeline.results.activity import Message
from reid_pipeline.sinks.protocol import SinkAway, split_address, trusting
from reid_pipeline.sinks.topics import Topics

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_S = 30
TURN_S = 0.1


class Mqtt:
    """Each connection has a new client, driven by the caller's thread, so that the log is the only queue."""

    def __init__(self, sink: SinkConfig, config: Config, client_id: str) -> None:
        """With a lasting `client_id`, the broker sends a dead connection's will before we say `online`, not after."""
        self._url, self._client_id, self._topics = split_address(sink), client_id, Topics(sink.prefix)
        if self._url.path.strip("/") or self._url.query or self._url.fragment:
            raise InputError("mqtt: should end with the host or its port; give the topics' start as prefix")
        self._tls = trusting(sink) if self._url.scheme == "mqtts" else None
        self._timeout_s = sink.timeout.total_seconds()
        self._zones = list(zones_of(config.cameras)) if sink.takes("occupancy") else []
        rules = [rule.name for rule in config.rules if sink.takes("alert")]
        self._discovery = list(self._topics.discovery(self._zones, rules)) if sink.home_assistant else []
        self._client: Client | None = None
        self._refusal = ""

    def tend(self, occupancies: Callable[[], Mapping[str, int]]) -> None:
        if self._client:
            with self._talking() as client:
                self._turn(client, 0)
            return
        self._client, self._refusal = self._new_client(), ""
        with self._talking() as client:
            client.connect(self._url.hostname or "", self._url.port or PORTS[self._url.scheme], KEEPALIVE_S)
            self._wait(client, client.is_connected)
        people = occupancies()
        retained = [(self._topics.people(zone), str(people.get(zone, 0))) for zone in self._zones]
        for topic, payload in *self._discovery, *retained, (self._topics.available, "online"):
            self._publish(topic, payload, retain=True)

    def send(self, message: Message, body: bytes) -> None:
        self._publish(self._topics.of(message), body, retain=False)
        if message.kind == "occupancy" and message.zone is not None:
            self._publish(self._topics.people(message.zone), str(message.people), retain=True)

    def close(self) -> None:
        if self._client:
            with suppress(SinkAway), self._talking() as client:
                self._publish(self._topics.available, "offline", retain=True)
                client.disconnect()

    def _new_client(self) -> Client:
        def note(_: Client, __: object, ___: object, reason: object, ____: object) -> None:
            self._refusal = "" if reason == 0 else f"it refuses us ({reason})"

        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        client.connect_timeout, client.on_connect = self._timeout_s, note
        client.will_set(self._topics.available, "offline", qos=1, retain=True)
        if self._url.username:
            client.username_pw_set(unquote(self._url.username), self._url.password and unquote(self._url.password))
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def _publish(self, topic: str, payload: str | bytes, retain: bool) -> None:
        with self._talking() as client:
            sent = client.publish(topic, payload, qos=1, retain=retain)
            if sent.rc:
                raise SinkAway("the connection broke")
            self._wait(client, sent.is_published)

    def _wait(self, client: Client, is_done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + self._timeout_s
        while not is_done():
            if time.monotonic() > deadline_s:
                raise SinkAway(f"no answer for {self._timeout_s:g} s")
            self._turn(client, TURN_S)

    def _turn(self, client: Client, wait_s: float) -> None:
        if client.loop(wait_s):
            raise SinkAway(self._refusal or "the connection broke")

    @contextmanager
    def _talking(self) -> Iterator[Client]:
        """Drops the connection after any trouble, with no goodbye, so that the broker sends the will."""
        client = self._client
        assert client
        try:
            yield client
        except (OSError, SinkAway) as error:
            if isinstance(connection := client.socket(), socket.socket):
                connection.close()
            self._client = None
            raise SinkAway(f"cannot connect ({error})" if isinstance(error, OSError) else str(error)) from None
