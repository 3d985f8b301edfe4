"""The rules that raise alerts. They change no id."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator

from maf_core.settings import Section
from reid_pipeline.config.camera import CameraConfig
from reid_pipeline.config.values import Duration, Text

CONDITIONS = "longer_than", "more_than", "without"
PASSED_WITHIN = timedelta(hours=1)


class Rule(Section):
    """A rule watches one zone for one condition."""

    name: Text
    zone: Text
    longer_than: Duration | None = None  # somebody's stay
    more_than: NonNegativeInt | None = None  # people at once
    without: Text | None = None  # another zone, which whoever enters should have passed
    within: Duration | None = None  # how recently; by default PASSED_WITHIN
    skip_staff: bool = False
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0  # in the id of the person who sets it off

    @model_validator(mode="after")
    def _has_one_condition(self) -> Self:
        if sum(getattr(self, key) is not None for key in CONDITIONS) != 1:
            raise ValueError(f"should have exactly one of {', '.join(CONDITIONS)}; write a rule for each")
        if self.within and not self.without:
            raise ValueError("has within, which is only for without; remove it")
        if self.without == self.zone:
            raise ValueError("has its own zone as without; name the zone that people should pass first")
        return self


def zones_of(cameras: Iterable[CameraConfig]) -> dict[str, list[str]]:
    """Returns the ids of the cameras that see each zone. Zones of one name are one zone."""
    zones: dict[str, list[str]] = {}
    for camera in cameras:
        for name in camera.zones:
            zones.setdefault(name, []).append(camera.id)
    return zones


def check_rules(rules: Sequence[Rule], cameras: Iterable[CameraConfig]) -> None:
    """Refuses two rules of one name, and a rule about a zone that no camera has."""
    zones, first = zones_of(cameras), dict[str, int]()
    for index, rule in enumerate(rules):
        if (twin := first.setdefault(rule.name, index)) != index:
            raise ValueError(f'rules[{index}].name: "{rule.name}" is a duplicate of rules[{twin}].name; rename one')
        for key, zone in ("zone", rule.zone), ("without", rule.without):
            if zone is not None and zone not in zones:
                remedy = f"use one of {', '.join(list(zones)[:20])}" if zones else "add it to a camera's zones"
                raise ValueError(f'rules[{index}].{key}: no camera has the zone "{zone}"; {remedy}')
