"""Following people through the results, frame by frame, as the MOTChallenge files show them.

What is found at a moment never depends on the period that was asked for.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from reid_pipeline.analytics.crossings import crossings, inside, is_clear
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.stays import STEP_OUT_S, Crossing, Presence, Stay
from reid_pipeline.results.mot import TIME, TRACK, pairs, ranges, rows_during
from reid_pipeline.results.observations import boxes_around

PART_S = 600.0  # of a visit that is in memory at once
TOGETHER_S = 120.0  # the visits to a camera that begin within this time are read together
AROUND_S = 2 * STEP_OUT_S  # this much beyond a period says whether a stay in a zone begins or ends in it
KNOWN_SWITCHES = 100_000
SOURCE = TRACK + 1  # a path's last column
NEIGHBOUR = "(SELECT {}(start_s) FROM spans WHERE source = own.source AND track = own.track AND start_s {} own.start_s)"
PRESENCES = f"""
SELECT identity, own.start_s, tracks.end_s, camera, own.source, own.track,
       {NEIGHBOUR.format("max", "<")}, {NEIGHBOUR.format("min", ">")}
FROM spans AS own INDEXED BY spans_by_identity CROSS JOIN tracks USING (source, track)
CROSS JOIN sources ON sources.id = own.source
WHERE identity != 0 AND identity NOT IN fixtures AND own.start_s <= tracks.end_s AND {{}} ORDER BY identity"""
# They came during a period, or were there as it began. No track's boxes are a minute apart.
SEEN_IN = """identity IN (
    SELECT identity FROM spans WHERE start_s BETWEEN ?1 AND ?2 + 60 UNION ALL
    SELECT identity FROM spans WHERE (source, track) IN (
        SELECT source, track FROM observations CROSS JOIN boxes ON observation = id
        WHERE observations.time_s BETWEEN ?1 AND ?1 + 60))"""
UNANNOUNCED = """identity IN (SELECT identity FROM activity_due WHERE EXISTS (
    SELECT 1 FROM sightings WHERE identity = activity_due.identity AND +end_s >= ?1 - 60 AND +start_s <= ?2 + 60))"""


Places = tuple[list[Presence], list[Crossing]]


class Walk(NamedTuple):
    """A part of somebody's visit to a camera."""

    identity: int
    visit: Stay
    part: Period


class Paths:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._places = {camera.id: camera for camera in reader.config.cameras if camera.zones or camera.lines}
        self._switch = lru_cache(KNOWN_SWITCHES)(self._find_switch)

    def people(self, period: Period, with_staff: bool = False) -> Iterator[tuple[int, list[Presence]]]:
        """Yields everybody who was in view in a period, and perhaps a few more, each with all of their presences."""
        clause = "1" if with_staff else "identity NOT IN staff"
        return self._read(f"{clause} AND {SEEN_IN}", period.start_s, period.end_s)

    def unannounced(self, period: Period) -> Iterator[tuple[int, list[Presence]]]:
        """Yields those of `people` with whom the activity log has not finished."""
        return self._read(f"identity NOT IN staff AND {UNANNOUNCED}", period.start_s, period.end_s)

    def person(self, identity: int) -> list[Presence]:
        return dict(self._read("identity = ?", identity)).get(identity, [])

    def places(self, identity: int, visits: Iterable[Stay], period: Period) -> Places:
        """Returns a person's presences in zones, cut off at the period's ends, and their crossings in it."""
        return self.places_of({identity: visits}, period)[identity]

    def places_of(self, people: Mapping[int, Iterable[Stay]], period: Period) -> dict[int, Places]:
        """Returns `places` for many people, in far less time than for one after another."""
        groups: dict[tuple[str, float], list[Walk]] = defaultdict(list)
        for identity, visits in people.items():
            for visit in (visit for visit in visits if visit.place in self._places):
                for part in parts(Period(max(visit.start_s - 1, period.start_s), min(visit.end_s + 1, period.end_s))):
                    groups[visit.place, part.start_s // TOGETHER_S].append(Walk(identity, visit, part))
        found: dict[int, Places] = {identity: ([], []) for identity in people}
        for (camera, _), walks in groups.items():
            path, owners = self._paths_for_lines(walks)
            for name, polygon in self._places[camera].zones.items():
                for first, last in inside(polygon, path, owners):
                    identity, _, part = walks[owners[first]]
                    found[identity][0].extend(cut([_presence(camera, path[first], path[last], name)], part))
            for name, line in self._places[camera].lines.items():
                for row, is_inwards in crossings(line, path, owners):
                    identity, _, part = walks[owners[row]]
                    if part.start_s <= (time_s := float(path[row, TIME])) < part.end_s:
                        found[identity][1].append(Crossing(time_s, name, is_inwards, camera, *_track(path[row])))
        return found

    def path(self, identity: int, visit: Stay, from_s: float, to_s: float) -> np.ndarray:
        """Returns a visit's rows between two times, with the one before and the one after. Each ends in its SOURCE."""
        return self._paths([Walk(identity, visit, Period(from_s, to_s))])[0]

    def _paths(self, walks: Sequence[Walk]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the `path` of each walk, one after another, and which walk each row is of."""
        wanted: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for n, (_, visit, part) in enumerate(walks):
            for each in visit.presences:
                if each.end_s >= part.start_s and each.start_s <= part.end_s:
                    wanted[each.source].append((n, each.track))
        table = np.array([(identity, v.start_s, v.end_s, p.start_s, p.end_s) for identity, v, p in walks])
        pieces, owners = [np.empty((0, SOURCE + 1))], [np.empty(0, int)]
        for source, own in wanted.items():
            numbers = np.array(sorted({n for n, _ in own}))
            identities, starts_s, ends_s, from_s, to_s = table[numbers].T
            rows = rows_during(self._reader.db, source, from_s.min(), to_s.max(), {track for _, track in own})
            rows = rows[np.lexsort((rows[:, TIME], rows[:, 1]))]
            find = pairs(rows[:, 1], rows[:, TIME]).searchsorted
            low, high = find(pairs(identities, starts_s)), find(pairs(identities, ends_s), "right")
            first, last = (find(pairs(identities, times_s)).clip(low, high) for times_s in (from_s, to_s))
            chosen, whose = ranges(np.maximum(first - 1, low), np.minimum(last + 1, high))
            pieces.append(np.column_stack([rows[chosen], np.full(len(chosen), source)]))
            owners.append(numbers[whose])
        path, owner = np.concatenate(pieces), np.concatenate(owners)
        path[:, 2:6] = path[:, 2:6].round(2)  # as the files have them
        order = np.lexsort((path[:, TIME], owner))
        return path[order], owner[order]

    def _read(self, clause: str, *values: float) -> Iterator[tuple[int, list[Presence]]]:
        for identity, rows in groupby(self._reader.db.execute(PRESENCES.format(clause), values), itemgetter(0)):
            presences = []
            for _, start_s, end_s, camera, source, track, before_s, next_s in rows:
                if before_s is not None:
                    start_s = self._switch(source, track, start_s)[1]
                if next_s is not None and next_s <= end_s:
                    end_s = self._switch(source, track, next_s)[0]
                if start_s <= end_s:
                    presences.append(Presence(start_s, end_s, camera, source, track))
            yield identity, presences

    def _find_switch(self, source: int, track: int, time_s: float) -> tuple[float, float]:
        """Returns the times of the two frames between which a track changes its id. Each goes by its nearest box."""
        boxes = boxes_around(self._reader.db, source, time_s, time_s, [track])
        if not 0 < (after := np.searchsorted(boxes["time_s"], time_s)) < len(boxes):  # forgotten, or expired
            return float(max(boxes["time_s"][:after], default=time_s)), float(
                min(boxes["time_s"][after:], default=time_s)
            )
        first = math.ceil(boxes["frame"][after - 1 : after + 1].mean())
        last_s, first_s = np.interp([first - 1, first], boxes["frame"], boxes["time_s"]).tolist()
        return last_s, first_s

    def _paths_for_lines(self, walks: Sequence[Walk]) -> tuple[np.ndarray, np.ndarray]:
        """Somebody who steps off a line has crossed it if they came from the other side, however long ago."""
        lines, back_s = self._places[walks[0].visit.place].lines.values(), AROUND_S
        while True:
            longer = [walk._replace(part=Period(walk.part.start_s - back_s, walk.part.end_s)) for walk in walks]
            path, owners = self._paths(longer)
            begun = [n for n, (_, visit, part) in enumerate(longer) if part.start_s > visit.start_s]
            clear_s = ((n, path[(owners == n) & is_clear(line, path), TIME]) for n in begun for line in lines)
            if all(not len(times_s) or times_s[0] < walks[n].part.start_s for n, times_s in clear_s):
                return path, owners
            back_s *= 8


def around(period: Period) -> Period:
    return Period(period.start_s - AROUND_S, period.end_s + AROUND_S)


def parts(period: Period, length_s: float | None = None) -> Iterator[Period]:
    """Divides a period, by default into parts of which a visit's frames fit in memory."""
    from_s = period.start_s
    while from_s < period.end_s:
        yield Period(from_s, from_s := min(from_s + (length_s or PART_S), period.end_s))


def cut(presences: Iterable[Presence], period: Period) -> list[Presence]:
    """Returns the parts that lie in a period."""
    return [
        each._replace(start_s=max(each.start_s, period.start_s), end_s=min(each.end_s, period.end_s))
        for each in presences
        if each.end_s >= period.start_s and each.start_s < period.end_s
    ]


def _presence(camera: str, first: np.ndarray, last: np.ndarray, zone: str) -> Presence:
    return Presence(float(first[TIME]), float(last[TIME]), camera, *_track(first), zone)


def _track(row: np.ndarray) -> tuple[int, int]:
    return int(row[SOURCE]), int(row[TRACK])
