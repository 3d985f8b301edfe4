"""Who each of the hook's open tracks shows now: a replica of the ledger."""

import sys
import threading
from collections import deque

from reid_pipeline.identity.ledger import Ledger
from reid_pipeline.linking.follower import Cursor
from reid_pipeline.store.protocol import Head, Store
from reid_pipeline.types import NO_TRACK, Event, Interval, Observation, Track

UNKNOWN = -1
KEPT_EVENTS = 10_000
NOW = sys.float_info.max


class Roster:
    """Cameras read it while the site writes, and neither holds it for long."""

    is_wiping = False

    def __init__(self) -> None:
        self.cursor: Cursor | None = None
        self._ledger, self._lock = Ledger(), threading.Lock()
        self._sources: set[tuple[str, int]] = set()  # the start-ups of this hook's cameras
        self._open: dict[tuple[str, int], Track] = {}  # by camera and number
        self._confidences: dict[Track, float] = {}  # of the open tracks
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)

    def keep(self, observations: list[Observation]) -> None:
        with self._lock:
            for seen in observations:
                self._sources.add((seen.camera, seen.startup))
                for number in set(seen.boxes["track"].tolist()) - {NO_TRACK}:
                    self._open[seen.camera, number] = Track(seen.camera, seen.startup, number)
                for number in seen.ended:
                    self._open.pop((seen.camera, number), None)

    def mirror(self, store: Store, head: Head) -> bool:
        return False

    def follow(self, events: list[Event], cursor: Cursor, erased: tuple[Interval, ...]) -> list[Event]:
        self.hear(events)
        self.cursor = cursor
        return []

    def hear(self, events: list[Event]) -> None:
        """The events wait here for `take_events`, which the hook's user need never call."""
        if not events:
            return
        with self._lock:
            for event in events:
                if event.track is None or event.track[:2] in self._sources:
                    self._ledger.apply(event)
                    self._events.append(event)
                    if (confidence := 1.0 if event.correction else event.confidence) is not None:
                        self._confidences |= {now.track: confidence for now in event.moved if now.holds(NOW)}
            tracks = set(self._open.values())
            self._confidences = {track: share for track, share in self._confidences.items() if track in tracks}
            self._ledger.let_go(tracks)
            self._ledger.changed.clear()

    def identities(self, camera: str, numbers: list[int]) -> tuple[list[int], list[float]]:
        """Returns the ids of one frame's tracks, and how likely each is to be right.

        Two boxes are two people, so of two tracks with one id only the older shows it.
        """
        found, confidences = [UNKNOWN] * len(numbers), [0.0] * len(numbers)
        with self._lock:
            for row in sorted(range(len(numbers)), key=numbers.__getitem__):
                track = self._open.get((camera, numbers[row]))
                if track and (identity := self._ledger.identity_at(track, NOW)) and identity not in found:
                    found[row], confidences[row] = identity, self._confidences.get(track, 0.0)
        return found, confidences

    def take_events(self) -> list[Event]:
        with self._lock:
            events = list(self._events)
            self._events.clear()
        return events
