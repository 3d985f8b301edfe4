"""People's stays, moves and crossings -> anonymous totals for each step of time. A period only selects among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reid_pipeline.analytics.coverage import footage, union
from reid_pipeline.analytics.deeds import deeds_around
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.config.rules import zones_of
from reid_pipeline.results.site_visits import DEED

Measure = Literal["visitors", "visits", "dwell_s", "peak", "footage_s", "in", "out", "moves", "zone_moves"]
Place = tuple[str, str]  # a camera or a zone, with the other blank; with both blank, the site
SITE: Place = "", ""
NO_DEEDS = np.empty(0, DEED)


class Key(NamedTuple):
    """Camera and name are a place, a camera and its line, or where a move came from and led to."""

    measure: Measure
    camera: str = ""
    name: str = ""


class Findings:
    """What the people of a period did, in it and around it. Staff are left out."""

    def __init__(self, reader: Reader, period: Period, looks_ahead: bool = False) -> None:
        self._period, self._deeds = period, deeds_around(reader, period, looks_ahead)

    def of(self, *measures: Measure) -> Iterator[tuple[Key, np.ndarray]]:
        """Yields the visits, crossings or moves under each key, as DEED arrays."""
        for (kind, camera, name), deeds in self._deeds.items():
            yield from ((Key(measure, camera, name), deeds) for measure in measures if measure == kind)

    def presences(self, camera: str) -> np.ndarray:
        return self._deeds.get(("presence", camera, ""), NO_DEEDS)

    def in_view(self, place: Place) -> np.ndarray:
        """Returns the visits to a place. Those to the site come without the walks between cameras."""
        return self._deeds.get(("in_view" if place == SITE else "visits", *place), NO_DEEDS)

    def visitors(self) -> Iterator[tuple[Key, np.ndarray]]:
        """Yields for each place when each of the period's visitors was last there."""
        for (_, camera, zone), _ in self.of("visits"):
            stays = self.in_view((camera, zone))
            people, owners = np.unique(stays["identity"], return_inverse=True)
            last_s, has_come = np.full(len(people), -np.inf), np.zeros(len(people), bool)
            np.maximum.at(last_s, owners, stays["end_s"])
            has_come[owners[(stays["end_s"] >= self._period.start_s) & (stays["start_s"] < self._period.end_s)]] = True
            yield Key("visitors", camera, zone), last_s[has_come]

    def under_way(self, place: Place) -> int:
        """Returns how many visits began before the period, and go on in it."""
        visits, start_s = self._deeds.get(("visits", *place), NO_DEEDS), self._period.start_s
        return int(np.sum((visits["start_s"] < start_s) & (visits["end_s"] >= start_s)))


class Tally:
    """One value for each key and each step between two edges. Peaks are kept, and the rest is summed."""

    def __init__(self, edges_s: Sequence[float]) -> None:
        self.edges_s = np.array(edges_s, float)
        self.series: dict[Key, np.ndarray] = defaultdict(lambda: np.zeros(len(edges_s) - 1))

    def add(self, key: Key, times_s: ArrayLike, values: ArrayLike = 1) -> None:
        steps = np.searchsorted(self.edges_s, np.asarray(times_s, float), "right") - 1
        is_in = (steps >= 0) & (steps < len(self.edges_s) - 1)
        combine = np.maximum if key.measure == "peak" else np.add
        combine.at(self.series[key], steps[is_in], np.broadcast_to(np.asarray(values, float), steps.shape)[is_in])

    def total(self, key: Key) -> float:
        return float(self.series[key].sum())

    def add_findings(self, reader: Reader, findings: Findings, period: Period) -> None:
        """Adds what lies in a period, but for visitors and moves, which retention counts in a way of its own."""

        def selected(times_s: ArrayLike) -> np.ndarray:
            times_s = np.asarray(times_s)
            return times_s[(times_s >= period.start_s) & (times_s < period.end_s)]

        for key, crossings in findings.of("in", "out"):
            self.add(key, selected(crossings["end_s"]))
        for key, visits in findings.of("visits"):
            self.add(key, selected(visits["start_s"]))
            stays = findings.in_view(place := (key.camera, key.name))
            starts_s, ends_s = np.sort(stays["start_s"]), np.sort(stays["end_s"])
            self._add_time(Key("dwell_s", *place), starts_s, ends_s, period)
            # The number present rises only where a span starts, so it peaks there or at a step's beginning.
            moments_s = selected(np.hstack([starts_s, self.edges_s, period.start_s]))
            present = np.searchsorted(starts_s, moments_s, "right") - np.searchsorted(ends_s, moments_s, "left")
            self.add(Key("peak", *place), moments_s, present)
        cameras = {name for (name,) in reader.db.execute("SELECT DISTINCT camera FROM sources")}
        watched = {camera: footage(reader, camera, period) for camera in cameras}
        views: dict[Place, Iterable[str]] = {SITE: cameras, **{(camera, ""): [camera] for camera in cameras}}
        views |= {("", zone): own for zone, own in zones_of(reader.config.cameras).items()}
        for place, own in views.items():
            starts_s, ends_s = union(watched[camera] for camera in own if camera in watched).T
            self._add_time(Key("footage_s", *place), starts_s, ends_s, period)

    def _add_time(self, key: Key, starts_s: np.ndarray, ends_s: np.ndarray, period: Period) -> None:
        """Takes the starts and the ends of some spans of time, each in order."""
        origin_s = self.edges_s[0]  # sums of many large times would lose their fractions
        edges_s = self.edges_s.clip(period.start_s, period.end_s) - origin_s
        for sign, times_s in (1, starts_s - origin_s), (-1, ends_s - origin_s):
            before = np.searchsorted(times_s, edges_s)
            self.series[key] += sign * np.diff(before * edges_s - np.hstack([0, times_s.cumsum()])[before])
