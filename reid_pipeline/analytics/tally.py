"""Sightings -> anonymous totals for each step of time. Totals add up, so they can outlive the sightings."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from reid_pipeline.analytics.crossings import crossings, stays
from reid_pipeline.analytics.reader import Period, Reader, SightingRow
from reid_pipeline.analytics.visits import Visit, joined, visits_of

Measure = Literal["visitors", "visits", "dwell_s", "peak", "in", "out", "moves"]
LOOK_AROUND_S = 60  # boxes beyond the edges, which say whether a crossing or a stay had begun
Spans = Sequence[tuple[float, float]]


class Key(NamedTuple):
    """With no camera, the whole site. The name is a zone, a line, or the camera that a move led to."""

    measure: Measure
    camera: str = ""
    name: str = ""


class Tally:
    """One value for each key and each step between two edges. Peaks are kept, and the rest is summed."""

    def __init__(self, edges_s: Sequence[float]) -> None:
        self.edges_s = edges_s
        self.series: dict[Key, np.ndarray] = defaultdict(lambda: np.zeros(len(edges_s) - 1))

    def add(self, key: Key, time_s: float, value: float = 1) -> None:
        if self.edges_s[0] <= time_s < self.edges_s[-1]:
            series, step = self.series[key], bisect_right(self.edges_s, time_s) - 1
            series[step] = max(series[step], value) if key.measure == "peak" else series[step] + value

    def total(self, key: Key) -> float:
        return float(self.series[key].sum())


def tally_people(reader: Reader, tally: Tally, people: Iterable[Iterable[SightingRow]]) -> None:
    """A visitor and a visit count when they end, and a move when it begins, so that none needs what came before."""
    present: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for sightings in people:
        visits = visits_of(sightings)
        for left, arrived in pairwise(visits):
            if left.camera != arrived.camera:
                tally.add(Key("moves", left.camera, arrived.camera), min(left.end_s, arrived.start_s))
        for place, spans in _places(reader, tally, visits).items():
            _add_stays(tally, place, spans)
            present[place] += spans
    for place, spans in present.items():
        _add_peaks(tally, Key("peak", *place), spans)


def _places(reader: Reader, tally: Tally, visits: Iterable[Visit]) -> dict[tuple[str, str], Spans]:
    """When one person was in the site, each camera and each zone. Their crossings are counted on the way."""
    places = defaultdict(list)
    around = Period(tally.edges_s[0] - LOOK_AROUND_S, tally.edges_s[-1] + LOOK_AROUND_S)
    for visit in visits:
        for place in ("", ""), (visit.camera, ""):
            places[place].append((visit.start_s, visit.end_s))
        camera = reader.camera(visit.camera)
        if camera.zones or camera.lines:
            boxes = visit.boxes(reader, around)
            for name, polygon in camera.zones.items():
                places[camera.id, name] += stays(polygon, boxes)
            for name, line in camera.lines.items():
                for time_s, inwards in crossings(line, boxes):
                    tally.add(Key("in" if inwards else "out", camera.id, name), time_s)
    return {place: joined(spans) for place, spans in places.items() if spans}


def _add_stays(tally: Tally, place: tuple[str, str], spans: Spans) -> None:
    if not place[1]:  # a zone's would take all of a person's boxes
        tally.add(Key("visitors", *place), spans[-1][1])
    for start_s, end_s in spans:
        tally.add(Key("visits", *place), end_s)
        inner = tally.edges_s[bisect_right(tally.edges_s, start_s) : bisect_right(tally.edges_s, end_s)]
        for from_s, to_s in pairwise([start_s, *inner, end_s]):
            tally.add(Key("dwell_s", *place), from_s, to_s - from_s)


def _add_peaks(tally: Tally, key: Key, spans: Spans) -> None:
    """The number present rises only where a span starts, so it peaks there or at a step's beginning."""
    starts_s, ends_s = np.sort(spans, axis=0).T
    moments_s = np.concatenate([starts_s, tally.edges_s])
    present = np.searchsorted(starts_s, moments_s, "right") - np.searchsorted(ends_s, moments_s, "left")
    for time_s, people in zip(moments_s.tolist(), present.tolist(), strict=True):
        tally.add(key, time_s, people)
