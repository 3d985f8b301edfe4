"""The MQTT topics, and how Home Assistant is told of them."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from reid_pipeline.results.activity import Message

ALERT_TEMPLATE = '{"event_type": "alert", "id": "{{ value_json.id }}"}'


@dataclass(frozen=True)
class Topics:
    prefix: str

    @property
    def available(self) -> str:
        return f"{self.prefix}/available"

    def people(self, zone: str) -> str:
        return f"{self.prefix}/zones/{_level(zone)}/people"

    def alert(self, rule: str) -> str:
        return f"{self.prefix}/activity/alert/{_level(rule)}"

    def of(self, message: Message) -> str:
        is_alert = message.kind == "alert"
        return self.alert(message.rule or "") if is_alert else f"{self.prefix}/activity/{message.kind}"

    def discovery(self, zones: Iterable[str], rules: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yields the topics and payloads that make a sensor of each zone, and an event of each rule."""
        count: dict[str, Any] = {
            "state_class": "measurement",
            "unit_of_measurement": "people",
            "icon": "mdi:account-multiple",
        }
        alert: dict[str, Any] = {"event_types": ["alert"], "value_template": ALERT_TEMPLATE}
        entities = [("sensor", zone, self.people(zone), count) for zone in zones]
        entities += [("event", rule, self.alert(rule), alert) for rule in rules]
        device = {"identifiers": [f"reid-pipeline/{self.prefix}"], "name": self.prefix, "model": "reid-pipeline"}
        for component, name, topic, own in entities:
            unique = f"reid_{hashlib.sha256(topic.encode()).hexdigest()[:16]}"  # it takes only letters and digits here
            shared = {"name": name, "unique_id": unique, "state_topic": topic, "availability_topic": self.available}
            yield f"homeassistant/{component}/{unique}/config", json.dumps(shared | own | {"device": device})


def _level(name: str) -> str:
    """Returns a name as one level of a topic. What MQTT would read otherwise is escaped as in a URL."""
    return "".join(sign if sign.isprintable() and sign not in "/+#%" else quote(sign, safe="") for sign in name)
