"""The sightings that are taken for one person."""

from bisect import bisect_left, insort
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from reid_pipeline.identity.sighting import LONGEST_SIGHTING_S, Sighting

PROTOTYPES = 24  # a person's appearance is that of their best few sightings, so matching costs no more as they stay
SPREAD = 200  # they are chosen from at most this many, spread over the stay

_start, _order = attrgetter("start_s"), attrgetter("start_s", "serial")


class Group:
    """Sightings in order of start: an identity's, or a few that are being weighed against one."""

    __slots__ = ("cache", "sightings")

    def __init__(self, sightings: Iterable[Sighting] = ()) -> None:
        self.sightings = sorted(sightings, key=_order)
        self.cache: Any = None  # for what the gallery has worked out from them

    def add(self, sighting: Sighting) -> None:
        self.cache = None
        insort(self.sightings, sighting, key=_order)

    def remove(self, sighting: Sighting) -> None:
        self.cache = None
        del self.sightings[bisect_left(self.sightings, _order(sighting), key=_order)]

    def without(self, sightings: Iterable[Sighting]) -> "Group":
        rest = Group()
        rest.sightings = self.sightings.copy()
        for sighting in sightings:
            rest.remove(sighting)
        return rest

    def before(self, sighting: Sighting) -> "Group":
        earlier = Group()
        earlier.sightings = self.sightings[: bisect_left(self.sightings, _order(sighting), key=_order)]
        return self if len(earlier.sightings) == len(self.sightings) else earlier

    def prototypes(self) -> list[Sighting]:
        spread = self.sightings[:: -(1 + len(self.sightings) // SPREAD)]
        seen = [sighting for sighting in spread if sighting.weight]
        return seen if len(seen) <= PROTOTYPES else sorted(seen, key=lambda s: -s.weight)[:PROTOTYPES]

    def around(self, sighting: Sighting, margin_s: float) -> list[Sighting]:
        """Those that come within a margin of its time."""
        from_s, to_s = sighting.start_s - margin_s, sighting.end_s + margin_s
        first = bisect_left(self.sightings, from_s - LONGEST_SIGHTING_S, key=_start)
        last = bisect_left(self.sightings, to_s, first, key=_start)
        return [other for other in self.sightings[first:last] if other.end_s >= from_s] if first < last else []

    def neighbours(self, sighting: Sighting) -> tuple[Sighting | None, Sighting | None]:
        """The last to start before it, and the first to start after it."""
        index = bisect_left(self.sightings, _order(sighting), key=_order)
        return self.sightings[index - 1] if index else None, self.sightings[index] if index < len(
            self.sightings
        ) else None
