"""Joining a person's sightings into visits."""

from collections.abc import Iterable
from dataclasses import dataclass

from reid_pipeline.analytics.reader import SightingRow

SAME_VISIT_S = 3.0  # somebody hidden for less has not left


@dataclass
class Visit:
    """An unbroken stay in one camera."""

    camera: str
    start_s: float
    end_s: float
    sightings: list[SightingRow]


def visits_of(sightings: Iterable[SightingRow]) -> list[Visit]:
    """From one person's sightings. Both are in order of start."""
    visits: list[Visit] = []
    latest: dict[str, Visit] = {}
    for sighting in sightings:
        visit = latest.get(sighting.camera)
        if visit is None or sighting.start_s - visit.end_s > SAME_VISIT_S:
            visit = latest[sighting.camera] = Visit(sighting.camera, sighting.start_s, sighting.end_s, [])
            visits.append(visit)
        visit.sightings.append(sighting)
        visit.end_s = max(visit.end_s, sighting.end_s)
    return visits


def joined(spans: Iterable[tuple[float, float]], gap_s: float = 0.0) -> list[tuple[float, float]]:
    """The union of spans of time, with short gaps closed."""
    union: list[tuple[float, float]] = []
    for start_s, end_s in sorted(spans):
        if union and start_s - union[-1][1] <= gap_s:
            union[-1] = union[-1][0], max(union[-1][1], end_s)
        else:
            union.append((start_s, end_s))
    return union
