"""A live run that raises alerts: how soon they arrive, and whether kills lose any message."""

import json
import random
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.faults.receivers import Broker, Receiver
from benchmarks.faults.rig import PASSWORD_MARK, RtspServer, Service, Setup, as_camera, until

SOON_S = 2.0
EVERYWHERE = [[0, 0], [8000, 0], [8000, 8000], [0, 8000]]


class Site:
    """One looped camera, whose whole picture is a zone in which nobody may stay for 2 s."""

    def __init__(self, resources: ExitStack, scratch: Path, setup: Setup) -> None:
        camera = RtspServer(resources, scratch, {"main": as_camera(setup.videos[0], scratch)}).url("main")
        self.broker, self.receiver = Broker(resources, scratch), Receiver(resources, scratch)
        self._published = self.broker.subscribe("reid/activity/#")
        self.config = scratch / "site" / "cameras.yaml"
        self.config.parent.mkdir()
        hook = {"webhook": f"{self.receiver.url}?key=${{CAMERA_PASSWORD}}", "secret": "${CAMERA_PASSWORD}"}
        keys = {
            "cameras": [{"id": "door", "source": camera, "zones": {"hall": EVERYWHERE}}],
            "rules": [{"name": "waiting", "zone": "hall", "longer_than": "2s"}],
            "sinks": [{"mqtt": self.broker.url}, hook],
        }
        self.config.write_text(json.dumps(keys))

    def heard(self) -> dict[str, list[tuple[float, dict]]]:
        published = [(at_s, json.loads(payload)) for at_s, _, payload in list(self._published)]
        return {"MQTT": published, "webhook": self.receiver.heard()}


def alerts(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """Times each alert from the moment at which its stay grew too long. The short form only waits for one."""

    def delays_s() -> dict[str, list[float]]:
        heard = site.heard().items()
        return {sink: [at_s - m["time_s"] for at_s, m in own if m["kind"] == "alert"] for sink, own in heard}

    with ExitStack() as resources:
        site = Site(resources, scratch, setup)
        service = Service(resources, site.config, setup)
        until(lambda: min(map(len, delays_s().values())) >= (1 if short else 20), "alerts", 900)
        found = delays_s()
        service.stop()
    figures: dict[str, object] = {
        f"{sink}: alerts, median and most (s)": (len(own), *np.quantile(own, [0.5, 1]).round(2).tolist())
        for sink, own in found.items()
    }
    assert short or max(map(max, found.values())) < SOON_S, figures
    return figures


def deliveries(scratch: Path, short: bool, setup: Setup) -> dict[str, object]:
    """Each round kills both receivers, lets messages pile up, and kills the run as it catches up or soon after."""
    rounds, dice = 1 if short else 20, random.Random(0)
    with ExitStack() as resources:
        site = Site(resources, scratch, setup)
        for number in range(rounds + 1):
            service = Service(resources, site.config, setup)
            _wait_for_a_message(service)
            if number == rounds:
                break
            for receiver in site.broker, site.receiver:
                receiver.kill()
            _wait_for_a_message(service)
            for receiver in site.broker, site.receiver:
                receiver.start()
            time.sleep(dice.uniform(0, 2))
            service.process.kill()
            service.process.wait()
        until(lambda: service.query("SELECT 1 FROM activity WHERE json ->> 'kind' = 'alert'"), "an alert")
        until(lambda: not any(service.metric("reid_sink_waiting_messages").values()), "the sinks to catch up")
        service.stop()
        logged = [json.loads(line) for (line,) in service.query("SELECT json FROM activity ORDER BY position")]
        until(lambda: all(own and own[-1][1] == logged[-1] for own in site.heard().values()), "the last message", 60)
        heard = site.heard()
    figures: dict[str, object] = {"kills of the run, and of each receiver": rounds, "messages": len(logged)}
    figures |= {"alerts": sum(message["kind"] == "alert" for message in logged)}
    for sink, own in heard.items():
        # A repeat with another id or another text would be one more message here.
        first = [json.loads(text) for text in dict.fromkeys(json.dumps(message) for _, message in own)]
        figures |= {f"{sink}: lost": sum(m not in first for m in logged), f"{sink}: repeats": len(own) - len(first)}
        assert first == logged, figures
    assert len({message["id"] for message in logged}) == len(logged), figures
    files = [file for file in site.config.parent.rglob("*") if file.is_file() and file != site.config]
    assert not [file for file in files if PASSWORD_MARK.encode() in file.read_bytes()]
    return figures


def _wait_for_a_message(service: Service) -> None:
    before = service.query("SELECT max(position) FROM activity")
    until(lambda: service.query("SELECT max(position) FROM activity") != before, "a message")
