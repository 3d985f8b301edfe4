"""One person's stays and moves, each with its own time. Counts, activity and exports all come from these."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from reid_pipeline.analytics.visits import SAME_VISIT_S

STEP_OUT_S = 1.0  # a shorter absence from a zone is the box's jitter
AWAY_S = 60.0  # somebody whom no camera sees for longer has left the site
FLOW_S = 3600.0  # a zone that is entered later than this does not follow on the last one
ROUNDING_S = 1e-4  # of times, which are large numbers


class Presence(NamedTuple):
    """A track shows a person in a camera, or in one of its zones, from one frame to another."""

    start_s: float
    end_s: float
    camera: str
    source: int
    track: int
    zone: str = ""


class Crossing(NamedTuple):
    time_s: float
    line: str
    is_inwards: bool
    camera: str
    source: int = 0  # it and the track are left out where only the number of crossings matters
    track: int = 0


@dataclass(slots=True)
class Stay:
    """An unbroken time in a camera, in a zone, or with no place at the site."""

    place: str
    start_s: float
    end_s: float
    presences: list[Presence]  # in order of start

    def at(self, time_s: float) -> Presence:
        """Returns the first presence that holds a moment, or else the one that ended last before it."""
        begun = (presence for presence in self.presences if presence.start_s <= time_s)
        return max(begun, key=lambda presence: min(presence.end_s, time_s))


class Move(NamedTuple):
    """It happens as the second stay begins."""

    left: Stay
    reached: Stay
    since_s: float  # footage before this has no bearing on it


def camera_visits(presences: Iterable[Presence]) -> list[Stay]:
    return _joined(((presence.camera, presence) for presence in sorted(presences)), SAME_VISIT_S)


def site_visits(presences: Iterable[Presence]) -> list[Stay]:
    return _joined((("", presence) for presence in sorted(presences)), AWAY_S)


def zone_stays(presences: Iterable[Presence]) -> list[Stay]:
    """Zones of one name are one zone, whichever cameras see them."""
    return _joined(((presence.zone, presence) for presence in sorted(presences)), STEP_OUT_S)


def camera_moves(visits: Sequence[Stay]) -> Iterator[Move]:
    """Yields the successive visits to two different cameras."""
    return (Move(left, reached, left.start_s) for left, reached in pairwise(visits) if left.place != reached.place)


def zone_moves(stays: Sequence[Stay]) -> Iterator[Move]:
    """Yields each entry into a zone from the one that the person was last in. Of nested zones that is the inner."""
    recent: dict[str, Stay] = {}
    for stay in stays:
        from_s = stay.start_s - FLOW_S
        earlier = [
            (min(before.end_s, stay.start_s), max(before.start_s, from_s), zone)
            for zone, before in recent.items()
            if before.end_s >= from_s
        ]
        if earlier and (last := max(earlier))[2] != stay.place:
            yield Move(recent[last[2]], stay, last[0])
        recent[stay.place] = stay


def _joined(presences: Iterable[tuple[str, Presence]], gap_s: float) -> list[Stay]:
    """Takes presences with their places, and returns stays. Both are in order of start."""
    stays: list[Stay] = []
    latest: dict[str, Stay] = {}
    for place, presence in presences:
        stay = latest.get(place)
        if stay is None or presence.start_s - stay.end_s > gap_s + ROUNDING_S:
            stays.append(stay := Stay(place, presence.start_s, presence.end_s, []))
            latest[place] = stay
        stay.presences.append(presence)
        stay.end_s = max(stay.end_s, presence.end_s)
    return stays
