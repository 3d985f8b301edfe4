"""What people did, as counts need it: kept for those who have left, and derived for those of whom there is news."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from reid_pipeline.analytics.announced import Announced
from reid_pipeline.analytics.paths import Paths, Places, around
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.stays import (
    FLOW_S,
    Crossing,
    Presence,
    camera_moves,
    camera_visits,
    site_visits,
    zone_moves,
    zone_stays,
)
from reid_pipeline.analytics.visits import joined
from reid_pipeline.results import site_visits as kept
from reid_pipeline.results.site_visits import COMPLETE, DEED, Deed, Key

PEOPLE_AT_ONCE = 1000


def deeds_of(
    identity: int, presences: list[Presence], zones: list[Presence], crossings: Iterable[Crossing]
) -> Iterator[Deed]:
    """Yields one person's. A move lasts from its `since_s` until it happens."""
    visits, stays = camera_visits(presences), zone_stays(zones)
    for start_s, end_s, camera, source, track, _ in presences:
        yield Deed(("presence", camera, ""), identity, start_s, end_s, source, track)
    for span in joined((visit.start_s, visit.end_s) for visit in visits):
        yield Deed(("in_view", "", ""), identity, *span)
    for visit in *site_visits(presences), *visits:
        yield Deed(("visits", visit.place, ""), identity, visit.start_s, visit.end_s)
    for stay in stays:
        yield Deed(("visits", "", stay.place), identity, stay.start_s, stay.end_s)
    for kind, moves in ("moves", camera_moves(visits)), ("zone_moves", zone_moves(stays)):
        for left, reached, since_s in moves:
            yield Deed((kind, left.place, reached.place), identity, since_s, reached.start_s)
    for time_s, line, is_inwards, camera, *_ in crossings:
        yield Deed(("in" if is_inwards else "out", camera, line), identity, time_s, time_s)


def deeds_around(reader: Reader, period: Period, looks_ahead: bool = False) -> dict[Key, np.ndarray]:
    """Returns DEED arrays by key, of a period and some time around it, without staff's.

    Zones are followed for FLOW_S before the period. With `looks_ahead` they are followed for so long after it instead,
    and everybody's later visits are there too.
    """
    paths, announced, near = Paths(reader), Announced(reader), around(period)
    beyond = Period(near.end_s, near.end_s + FLOW_S) if looks_ahead else Period(near.start_s - FLOW_S, near.start_s)
    has_places = any(camera.zones or camera.lines for camera in reader.config.cameras)
    is_kept = not looks_ahead and reader.meta(COMPLETE, False) and announced.holds_from(beyond.start_s)

    def places(people: dict[int, list[Presence]], period: Period) -> dict[int, Places]:
        found = {n: own for n in people if (own := announced.places(n, period) if has_places else ([], []))}
        return found | paths.places_of({n: camera_visits(people[n]) for n in people if n not in found}, period)

    def derived() -> Iterator[Deed]:
        rest = paths.unannounced(period) if is_kept else paths.people(period)
        while people := dict(islice(rest, PEOPLE_AT_ONCE)):
            found = places(people, near)
            further = places({n: people[n] for n, (zones, _) in found.items() if zones}, beyond)
            for n, (zones, crossings) in found.items():
                yield from deeds_of(n, people[n], zones and zones + further[n][0], crossings)

    known, stored = kept.read(reader.db, near.start_s, near.end_s) if is_kept else ({}, np.empty(0, DEED))
    numbers: dict[Key, int] = defaultdict(lambda: len(numbers) + 1, known)
    fresh = np.fromiter(((numbers[deed.key], *deed[1:]) for deed in derived()), DEED)
    return _grouped(numbers, np.concatenate([stored, fresh]) if len(fresh) else stored)


def _grouped(numbers: dict[Key, int], deeds: np.ndarray) -> dict[Key, np.ndarray]:
    keys = deeds["key"].astype(np.min_scalar_type(len(numbers)))  # small numbers are sorted in linear time
    ends = np.bincount(keys, minlength=len(numbers) + 1).cumsum()
    deeds = deeds.take(np.argsort(keys, kind="stable"))
    return {key: deeds[ends[n - 1] : ends[n]] for key, n in numbers.items() if ends[n - 1] < ends[n]}
