"""The other side of the sinks: Mosquitto, and an HTTP receiver."""

import json
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.faults.rig import free_port, launch, until

RECEIVER = """
import json, sys, time
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        heard.write(json.dumps([time.time(), message]).encode() + b"\\n")
        self.send_response(204)
        self.end_headers()

heard, server = open(sys.argv[2], "ab", buffering=0), HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print("listening", flush=True)
server.serve_forever()
"""


class Broker:
    """It writes its sessions to disk at each change, so that a kill loses nothing that it has acknowledged."""

    def __init__(self, resources: ExitStack, folder: Path, *settings: str) -> None:
        self._resources, self.port = resources, free_port()
        self.url, self._log = f"mqtt://127.0.0.1:{self.port}", folder / f"mosquitto-{self.port}.txt"
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "max_queued_messages 0", "user root"]
        lines += ["persistence true", "autosave_on_changes true", "autosave_interval 1", *settings]
        self._log.with_suffix(".conf").write_text("\n".join(lines) + "\n")
        self.start()

    def start(self) -> None:
        self._log.write_text("")
        self.process = launch(self._resources, ["mosquitto", "-c", self._log.with_suffix(".conf")], self._log)
        until(lambda: " running" in self._log.read_text(), "mosquitto", 60)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def subscribe(self, topic: str = "#") -> list[tuple[float, str, bytes]]:
        """Returns a list that grows by each message's arrival, topic and payload. Its session outlasts the broker."""
        heard, subscribed = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, f"reader-{time.monotonic_ns()}", clean_session=False)
        client.on_message = lambda _, __, message: heard.append((time.time(), message.topic, message.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port)
        client.subscribe(topic, qos=1)
        client.loop_start()
        self._resources.callback(client.loop_stop)
        self._resources.callback(client.disconnect)
        assert subscribed.wait(60)
        return heard


class Receiver:
    """A process that writes each POST to a file before it answers."""

    def __init__(self, resources: ExitStack, folder: Path) -> None:
        self._resources, self.port = resources, free_port()
        self.url, self._log = f"http://127.0.0.1:{self.port}/hook", folder / f"receiver-{self.port}.txt"
        self.start()

    def start(self) -> None:
        self._log.write_text("")
        command = [sys.executable, "-c", RECEIVER, self.port, self._log.with_suffix(".jsonl")]
        self.process = launch(self._resources, command, self._log)
        until(lambda: "listening" in self._log.read_text(), "the receiver", 60)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def heard(self) -> list[tuple[float, dict]]:
        """Returns each message with its arrival."""
        return [tuple(json.loads(line)) for line in self._log.with_suffix(".jsonl").read_text().split("\n")[:-1]]
