"""People's stays, moves and crossings -> anonymous totals for each step of time. A period only selects among them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reid_pipeline.analytics.announced import Announced
from reid_pipeline.analytics.coverage import footage
from reid_pipeline.analytics.paths import Paths, around
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.stays import (
    FLOW_S,
    Crossing,
    Move,
    Presence,
    Stay,
    camera_moves,
    camera_visits,
    site_visits,
    zone_moves,
    zone_stays,
)
from reid_pipeline.analytics.visits import joined
from reid_pipeline.config.rules import zones_of

Measure = Literal["visitors", "visits", "dwell_s", "peak", "footage_s", "in", "out", "moves", "zone_moves"]
Place = tuple[str, str]  # a camera or a zone, with the other blank; with both blank, the site
Span = tuple[float, float]
SITE: Place = "", ""


class Key(NamedTuple):
    """Camera and name are a place, a camera and its line, or where a move came from and led to."""

    measure: Measure
    camera: str = ""
    name: str = ""


class Findings:
    """What the people of a period did, in it and around it. Staff are left out."""

    def __init__(self, reader: Reader, period: Period, looks_ahead: bool = False) -> None:
        """Zones are followed for FLOW_S before the period, or with `looks_ahead` after it."""
        self.visits: dict[Place, list[Span]] = defaultdict(list)
        self.in_view: list[Span] = []  # of any camera; a visit to the site also has the walks between cameras
        self.visitors: dict[Place, list[float]] = defaultdict(list)  # when each one of the period was last there
        self.crossings: dict[Key, list[float]] = defaultdict(list)
        self.moves: list[tuple[Measure, str, str, float, float]] = []  # with its time, and its `since_s`
        self.presences: dict[str, list[Presence]] = defaultdict(list)  # by camera
        self._period, self._paths, near = period, Paths(reader), around(period)
        self._announced = Announced(reader)
        self._has_places = any(camera.zones or camera.lines for camera in reader.config.cameras)
        self._beyond = (
            Period(near.end_s, near.end_s + FLOW_S) if looks_ahead else Period(near.start_s - FLOW_S, near.start_s)
        )
        for identity, presences in self._paths.people(period):
            self._add(identity, presences)

    def under_way(self, place: Place) -> int:
        """Returns how many visits began before the period, and go on in it."""
        return sum(start_s < self._period.start_s <= end_s for start_s, end_s in self.visits[place])

    def _add(self, identity: int, presences: list[Presence]) -> None:
        visits = camera_visits(presences)
        for presence in presences:
            self.presences[presence.camera].append(presence)
        self.in_view += joined([(visit.start_s, visit.end_s) for visit in visits])
        self.visits[SITE] += [(visit.start_s, visit.end_s) for visit in site_visits(presences)]
        if self._add_stays([((visit.place, ""), visit) for visit in visits]):
            self.visitors[SITE].append(self.in_view[-1][1])
        self._add_moves("moves", camera_moves(visits))
        if self._has_places:
            zones, crossings = self._places(identity, visits, around(self._period))
            stays = zone_stays(zones and zones + self._places(identity, visits, self._beyond)[0])
            self._add_stays([(("", stay.place), stay) for stay in stays])
            self._add_moves("zone_moves", zone_moves(stays))
            for time_s, line, is_inwards, camera, *_ in crossings:
                self.crossings[Key("in" if is_inwards else "out", camera, line)].append(time_s)

    def _places(self, identity: int, visits: list[Stay], period: Period) -> tuple[list[Presence], list[Crossing]]:
        return self._announced.places(identity, period) or self._paths.places(identity, visits, period)

    def _add_stays(self, stays: Iterable[tuple[Place, Stay]]) -> bool:
        """Takes one person's, and returns whether any reaches into the period."""
        visited = set()
        for place, stay in stays:
            self.visits[place].append((stay.start_s, stay.end_s))
            if stay.end_s >= self._period.start_s and stay.start_s < self._period.end_s:
                visited.add(place)
        for place in visited:
            self.visitors[place].append(self.visits[place][-1][1])
        return bool(visited)

    def _add_moves(self, measure: Measure, moves: Iterable[Move]) -> None:
        for left, reached, since_s in moves:
            self.moves.append((measure, left.place, reached.place, reached.start_s, since_s))


class Tally:
    """One value for each key and each step between two edges. Peaks are kept, and the rest is summed."""

    def __init__(self, edges_s: Sequence[float]) -> None:
        self.edges_s = np.array(edges_s, float)
        self.series: dict[Key, np.ndarray] = defaultdict(lambda: np.zeros(len(edges_s) - 1))

    def add(self, key: Key, times_s: ArrayLike, values: ArrayLike = 1) -> None:
        steps = np.searchsorted(self.edges_s, np.asarray(times_s, float), "right") - 1
        is_in = (steps >= 0) & (steps < len(self.edges_s) - 1)
        combine = np.maximum if key.measure == "peak" else np.add
        combine.at(self.series[key], steps[is_in], np.broadcast_to(values, steps.shape)[is_in])

    def total(self, key: Key) -> float:
        return float(self.series[key].sum())

    def add_findings(self, reader: Reader, findings: Findings, period: Period) -> None:
        """Adds what lies in a period, but for visitors and moves, which retention counts in a way of its own."""

        def selected(times_s: ArrayLike) -> np.ndarray:
            times_s = np.asarray(times_s)
            return times_s[(times_s >= period.start_s) & (times_s < period.end_s)]

        for key, times_s in findings.crossings.items():
            self.add(key, selected(times_s))
        for place, visits in findings.visits.items():
            self.add(Key("visits", *place), selected([start_s for start_s, _ in visits]))
            spans = np.reshape(findings.in_view if place == SITE else visits, (-1, 2))
            starts_s, ends_s = np.sort(spans, axis=0).T
            self._add_time(Key("dwell_s", *place), spans, period)
            # The number present rises only where a span starts, so it peaks there or at a step's beginning.
            moments_s = selected(np.hstack([starts_s, self.edges_s, period.start_s]))
            present = np.searchsorted(starts_s, moments_s, "right") - np.searchsorted(ends_s, moments_s, "left")
            self.add(Key("peak", *place), moments_s, present)
        cameras = {name for (name,) in reader.db.execute("SELECT DISTINCT camera FROM sources")}
        watched = {camera: footage(reader, camera, period) for camera in cameras}
        views: dict[Place, Iterable[str]] = {SITE: cameras, **{(camera, ""): [camera] for camera in cameras}}
        views |= {("", zone): own for zone, own in zones_of(reader.config.cameras).items()}
        for place, own in views.items():
            self._add_time(Key("footage_s", *place), joined(s for c in own for s in watched.get(c, ())), period)

    def _add_time(self, key: Key, spans: ArrayLike, period: Period) -> None:
        origin_s = self.edges_s[0]  # sums of many large times would lose their fractions
        edges_s = self.edges_s.clip(period.start_s, period.end_s) - origin_s
        for sign, times_s in zip((1, -1), np.sort(np.reshape(spans, (-1, 2)) - origin_s, axis=0).T, strict=True):
            before = np.searchsorted(times_s, edges_s)
            self.series[key] += sign * np.diff(before * edges_s - np.hstack([0, times_s.cumsum()])[before])
