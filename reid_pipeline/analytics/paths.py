"""Following people through the results, frame by frame, as the MOTChallenge files show them.

What is found at a moment never depends on the period that was asked for.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np

from reid_pipeline.analytics.crossings import crossings, inside, is_clear
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.stays import STEP_OUT_S, Crossing, Presence, Stay
from reid_pipeline.results.mot import TIME, TRACK, rows_during
from reid_pipeline.results.observations import boxes_around

PART_S = 600.0  # of a visit that is in memory at once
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


class Paths:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._places = {camera.id: camera for camera in reader.config.cameras if camera.zones or camera.lines}
        self._switch = lru_cache(KNOWN_SWITCHES)(self._find_switch)

    def people(self, period: Period, with_staff: bool = False) -> Iterator[tuple[int, list[Presence]]]:
        """Yields everybody who was in view in a period, and perhaps a few more, each with all of their presences."""
        clause = "1" if with_staff else "identity NOT IN staff"
        return self._read(f"{clause} AND {SEEN_IN}", period.start_s, period.end_s)

    def person(self, identity: int) -> list[Presence]:
        return dict(self._read("identity = ?", identity)).get(identity, [])

    def places(self, identity: int, visits: Iterable[Stay], period: Period) -> tuple[list[Presence], list[Crossing]]:
        """Returns a person's presences in zones, cut off at the period's ends, and their crossings in it."""
        zones: list[Presence] = []
        crossed: list[Crossing] = []
        for visit in visits:
            if camera := self._places.get(visit.place):
                for part in parts(Period(max(visit.start_s - 1, period.start_s), min(visit.end_s + 1, period.end_s))):
                    path = self._path_for_lines(identity, visit, part)
                    for name, polygon in camera.zones.items():
                        whole = (_presence(camera.id, path[i], path[j], name) for i, j in inside(polygon, path))
                        zones += cut(whole, part)
                    for name, line in camera.lines.items():
                        crossed += (
                            Crossing(time_s, name, is_inwards, camera.id, *_track(path[row]))
                            for row, is_inwards in crossings(line, path)
                            if part.start_s <= (time_s := float(path[row, TIME])) < part.end_s
                        )
        return zones, crossed

    def path(self, identity: int, visit: Stay, from_s: float, to_s: float) -> np.ndarray:
        """Returns a visit's rows between two times, with the one before and the one after. Each ends in its SOURCE."""
        near = [each for each in visit.presences if each.end_s >= from_s and each.start_s <= to_s]
        pieces = [np.empty((0, SOURCE + 1))]
        for source in {presence.source for presence in near}:
            tracks = {presence.track for presence in near if presence.source == source}
            rows = rows_during(self._reader.db, source, from_s, to_s, tracks)
            rows = rows[(rows[:, 1] == identity) & (rows[:, TIME] >= visit.start_s) & (rows[:, TIME] <= visit.end_s)]
            first, last = np.searchsorted(rows[:, TIME], [from_s, to_s])
            pieces.append(np.insert(rows[max(first - 1, 0) : last + 1], SOURCE, source, axis=1))
        path = np.concatenate(pieces)
        path[:, 2:6] = path[:, 2:6].round(2)  # as the files have them
        return path[np.argsort(path[:, TIME], kind="stable")]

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

    def _path_for_lines(self, identity: int, visit: Stay, part: Period) -> np.ndarray:
        """Somebody who steps off a line has crossed it if they came from the other side, however long ago."""
        back_s = AROUND_S
        while True:
            path = self.path(identity, visit, from_s := part.start_s - back_s, part.end_s)
            clear_s = (path[is_clear(line, path), TIME] for line in self._places[visit.place].lines.values())
            if from_s <= visit.start_s or all(not len(times_s) or times_s[0] < part.start_s for times_s in clear_s):
                return path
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
