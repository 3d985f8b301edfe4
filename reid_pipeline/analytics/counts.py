"""How many came, when, how long they stayed and where they went."""

import math
from dataclasses import dataclass

from reid_pipeline.analytics.heat import HeatMap, heat_map
from reid_pipeline.analytics.kept import add_kept, counted_until_s, kept_hours
from reid_pipeline.analytics.reader import ALWAYS, Period, Reader
from reid_pipeline.analytics.steps import HOUR_S, edges, step_for
from reid_pipeline.analytics.tally import Findings, Key, Measure, Tally
from reid_pipeline.config.rules import zones_of


@dataclass(frozen=True)
class Place:
    """The site, a camera or a zone. A zone that several cameras see has no camera."""

    camera: str | None
    zone: str | None
    visitors: int
    visits: int  # that begin in the period
    dwell_s: float  # in the period, over all visits
    mean_s: float  # of a visit, with those that were under way as the period began
    occupancy: list[int | None]  # the most people at once in each step, or None with no footage
    footage_s: list[float]  # in each step


@dataclass(frozen=True)
class Line:
    camera: str
    line: str
    entries: list[int | None]  # in each step, or None with no footage
    exits: list[int | None]
    footage_s: list[float]


@dataclass(frozen=True)
class Flow:
    from_camera: str
    to_camera: str
    moves: int


@dataclass(frozen=True)
class ZoneFlow:
    from_zone: str
    to_zone: str
    moves: int


@dataclass(frozen=True)
class Counts:
    start_s: float
    end_s: float  # the first moment after the period
    step_s: int
    steps_s: list[float]  # when each step begins; the first and the last may be shorter
    site: Place
    cameras: list[Place]
    zones: list[Place]
    lines: list[Line]
    flows: list[Flow]  # the largest first
    zone_flows: list[ZoneFlow]
    heat_maps: list[HeatMap]  # of the cameras that saw somebody, without the hours whose results have expired


def count(reader: Reader, period: Period = ALWAYS) -> Counts:
    """Counts without staff. An open end is that of the results, and a period grows to take in a kept hour whole."""
    hours = kept_hours(reader, period)
    period = _closed(reader, period, hours)
    step_s = step_for(period, HOUR_S if hours else 0)
    tally = Tally(edges(period, step_s, reader.config.timezone))
    add_kept(reader, tally)

    until_s = counted_until_s(reader)
    fresh = Period(min(max(period.start_s, until_s), period.end_s), period.end_s)
    findings = Findings(reader, fresh)
    tally.add_findings(reader, findings, fresh)
    for key, last_s in findings.visitors() if fresh.start_s < fresh.end_s else ():
        tally.add(key, [fresh.start_s], len(last_s))
    for key, moves in findings.of("moves", "zone_moves"):
        tally.add(key, moves["end_s"][moves["start_s"] >= until_s])  # the others were kept

    def footage_s(camera: str = "", zone: str = "") -> list[float]:
        return (tally.series[Key("footage_s", camera, zone)].round(2) + 0).tolist()

    def watched(key: Key, seconds: list[float]) -> list[int | None]:
        return [int(value) if value or seen else None for value, seen in zip(tally.series[key], seconds, strict=True)]

    def place(camera: str = "", zone: str = "", shown_as: str | None = None) -> Place:
        visitors, visits, dwell_s = (tally.total(Key(m, camera, zone)) for m in ("visitors", "visits", "dwell_s"))
        mean_s = dwell_s / max(visits + (0 if hours else findings.under_way((camera, zone))), 1)
        occupancy = watched(Key("peak", camera, zone), seconds := footage_s(camera, zone))
        totals = int(visitors), int(visits), round(dwell_s, 2) + 0, round(mean_s, 2) + 0
        return Place(camera or shown_as, zone or None, *totals, occupancy, seconds)

    def line(camera: str, name: str) -> Line:
        seconds = footage_s(camera)
        entries, exits = (watched(Key(way, camera, name), seconds) for way in ("in", "out"))
        return Line(camera, name, entries, exits, seconds)

    def flows(measure: Measure) -> list[tuple[str, str, int]]:
        totals = [(key.camera, key.name, int(tally.total(key))) for key in tally.series if key.measure == measure]
        return sorted((flow for flow in totals if flow[2]), key=lambda flow: (-flow[2], flow))

    cameras = reader.config.cameras
    return Counts(
        start_s=period.start_s,
        end_s=period.end_s,
        step_s=step_s,
        steps_s=tally.edges_s[:-1].tolist(),
        site=place(),
        cameras=[place(camera.id) for camera in cameras],
        zones=[place("", zone, None if others else first) for zone, (first, *others) in zones_of(cameras).items()],
        lines=[line(camera.id, name) for camera in cameras for name in camera.lines],
        flows=[Flow(*flow) for flow in flows("moves")],
        zone_flows=[ZoneFlow(*flow) for flow in flows("zone_moves")],
        heat_maps=list(filter(None, (heat_map(reader, c.id, findings.presences(c.id), fresh) for c in cameras))),
    )


def _closed(reader: Reader, period: Period, hours: Period | None) -> Period:
    """Returns the period with both of its ends. Those that it lacks are on whole seconds, as a user would type them."""
    known = [hours] if hours else []
    if (extent := reader.extent()) and extent.end_s >= (until_s := counted_until_s(reader)):
        known.append(Period(math.floor(max(extent.start_s, until_s)), math.floor(extent.end_s) + 1))
    start_s, end_s = period.start_s, period.end_s
    if start_s == -math.inf:
        start_s = min(end_s, min((each.start_s for each in known), default=0 if end_s == math.inf else end_s))
    if end_s == math.inf:
        end_s = max([start_s, *(each.end_s for each in known)])
    return Period(min(start_s, hours.start_s), max(end_s, hours.end_s)) if hours else Period(start_s, end_s)
