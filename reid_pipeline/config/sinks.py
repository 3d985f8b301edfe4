"""Where activity is sent. An address keeps its ${VARIABLES} until it is opened, and is never stored or shown."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from maf_core.settings import Section
from reid_pipeline.addresses import VARIABLE
from reid_pipeline.config.values import Duration, Location, Text

SCHEMES = {"mqtt": ("mqtt://", "mqtts://"), "webhook": ("http://", "https://")}
OWN_KEYS = {"mqtt": ("prefix", "home_assistant"), "webhook": ("secret",)}


class SinkConfig(Section):
    mqtt: Text | None = Field(None, repr=False)
    webhook: Text | None = Field(None, repr=False)
    name: Annotated[str, Field(min_length=1, max_length=60)] | None = None  # in the log, the metrics and its cursor
    kinds: Annotated[tuple[Text, ...], Field(min_length=1)] | None = None  # of message; by default all
    pictures: bool = False  # an alert carries a crop of its person
    timeout: Annotated[Duration, Field(le=timedelta(seconds=60))] = timedelta(seconds=5)
    ca_file: Location | None = None  # by default the system's authorities
    prefix: Text = "reid"  # of the topics
    home_assistant: bool = False  # announce the counts and the alerts for its discovery
    secret: Text | None = Field(None, repr=False)  # signs each request

    @property
    def protocol(self) -> str:
        return "mqtt" if self.mqtt else "webhook"

    @property
    def address(self) -> str:
        return self.mqtt or self.webhook or ""

    def takes(self, kind: str) -> bool:
        """Every sink hears who was forgotten, since it may hold something of them."""
        return self.kinds is None or kind in (*self.kinds, "forgotten")

    @field_validator("prefix")
    @classmethod
    def _is_topic(cls, prefix: str) -> str:
        if set(prefix) & set("+#") or prefix.startswith("$") or not (prefix.isprintable() and prefix.strip("/")):
            raise ValueError("should be a topic with no + or #, such as reid or sites/paris")
        return prefix.rstrip("/")

    @model_validator(mode="after")
    def _is_one_sink(self) -> Self:
        if bool(self.mqtt) == bool(self.webhook):
            raise ValueError("should have either `mqtt` or `webhook`; list each sink as an item of its own")
        schemes = SCHEMES[self.protocol]
        if not (self.address.lower().startswith(schemes) or VARIABLE.fullmatch(self.address)):
            raise ValueError(f"{self.protocol} should be a URL that begins with {' or '.join(schemes)}")
        for protocol, keys in OWN_KEYS.items():
            if protocol != self.protocol and (given := self.model_fields_set.intersection(keys)):
                raise ValueError(f"{min(given)} is only for `{protocol}`; remove it")
        return self
