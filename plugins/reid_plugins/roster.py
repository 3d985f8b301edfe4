"""Who each open track shows now: a fold over the events."""

import threading
from collections import deque

from reid_pipeline.types import NO_TRACK, Event, Observation

UNKNOWN = -1
KEPT_EVENTS = 10_000


class Roster:
    """Cameras read it while the store's side writes, and neither holds it for long."""

    def __init__(self) -> None:
        self._identities: dict[tuple[str, int], int] = {}  # by camera and track number
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._lock = threading.Lock()

    def follow(self, observation: Observation) -> None:
        """Make room for the tracks that began, and forget those that ended."""
        with self._lock:
            for number in set(observation.boxes["track"].tolist()) - {NO_TRACK}:
                self._identities.setdefault((observation.camera, number), UNKNOWN)
            for number in observation.ended:
                self._identities.pop((observation.camera, number), None)

    def apply(self, event: Event) -> None:
        with self._lock:
            self._events.append(event)
            if event.kind == "forgotten":
                gone = [key for key, identity in self._identities.items() if identity == event.identity]
                self._identities.update(dict.fromkeys(gone, UNKNOWN))
            elif event.track is None:
                merged = [key for key, identity in self._identities.items() if identity == event.previous]
                self._identities.update(dict.fromkeys(merged, event.identity))
            elif event.end_s is None and (key := (event.track.camera, event.track.number)) in self._identities:
                self._identities[key] = event.identity

    def identities(self, camera: str, numbers: list[int]) -> list[int]:
        """For one frame's tracks. Two boxes are two people, so of two tracks with one id only the older shows it."""
        found = [UNKNOWN] * len(numbers)
        with self._lock:
            for row in sorted(range(len(numbers)), key=numbers.__getitem__):
                if (identity := self._identities.get((camera, numbers[row]), UNKNOWN)) not in found:
                    found[row] = identity
        return found

    def take_events(self) -> list[Event]:
        with self._lock:
            events = list(self._events)
            self._events.clear()
        return events
