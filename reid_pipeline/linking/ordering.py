"""Putting live cameras' observations in order of time, at the cost of a short wait."""

import json
import math
from collections.abc import Iterable, Mapping

from reid_pipeline.types import Observation

NEXT_S = 1.25  # a camera's next observation is a second after its last, give or take a frame
HOPELESS_S = 3.0  # a camera further behind than this is down, or would not arrive in time
RECORD = "ahead"


class Waiting:
    """What the linker has read of the store's queue, and not linked. With no wait, the order is that of arrival.

    The store's position covers the queue up to the first that waits. A record lists the ones linked beyond it.
    """

    def __init__(self, records: Mapping[str, bytes], wait_s: float) -> None:
        self.read_to = 0
        self._wait_s = wait_s
        self._ahead: set[int] = set(json.loads(records.get(RECORD, b"[]")))
        self._waiting: dict[int, tuple[Observation, float]] = {}  # by position, with when it was read
        self._reached_s: dict[str, float] = {}  # by camera

    def add(self, pending: Iterable[tuple[int, Observation]], now_s: float) -> None:
        for position, observation in pending:
            self.read_to, self._reached_s[observation.camera] = position, observation.time_s
            if position not in self._ahead:
                self._waiting[position] = observation, now_s

    def take(self, now_s: float) -> list[Observation]:
        """Those that no camera can still come before, and all up to the newest that has waited long enough."""
        if not self._waiting:
            return []
        newest_s = max(self._reached_s.values())
        horizon_s = NEXT_S + min(time_s for time_s in self._reached_s.values() if newest_s - time_s < HOPELESS_S)
        places, latest_s = [], dict[str, float]()
        for position, (observation, read_s) in self._waiting.items():
            # A camera's own stay in order, even if its clock steps back.
            camera = observation.camera
            latest_s[camera] = max(observation.time_s, latest_s.get(camera, -math.inf))
            places.append((latest_s[camera], camera, position))
            if now_s - read_s >= self._wait_s:
                horizon_s = max(horizon_s, latest_s[camera])
        due = [position for time_s, _, position in (sorted(places) if self._wait_s else places) if time_s <= horizon_s]
        self._ahead.update(due)
        return [self._waiting.pop(position)[0] for position in due]

    def take_position(self) -> tuple[int, dict[str, bytes | None]]:
        """For the commit: the store's position, and the record that goes with it."""
        position = next(iter(self._waiting), self.read_to + 1) - 1
        self._ahead = {ahead for ahead in self._ahead if ahead > position}
        return position, {RECORD: json.dumps(sorted(self._ahead)).encode() if self._ahead else None}
