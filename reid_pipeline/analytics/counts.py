"""How many came, when, how long they stayed and where they went."""

import math
import sqlite3
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

from reid_pipeline.analytics.reader import ALWAYS, Period, Reader
from reid_pipeline.analytics.tally import Key, Tally, tally_people
from reid_pipeline.analytics.visits import SAME_VISIT_S
from reid_pipeline.config import Config

HOUR_S, DAY_S = 3600, 86400
STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, HOUR_S, 3 * HOUR_S, 6 * HOUR_S, DAY_S, 7 * DAY_S)
MOST_STEPS = 100
COUNTED = "identity NOT IN staff AND end_s >= ? AND start_s <= ?"


@dataclass(frozen=True)
class Place:
    """The site, a camera, or a zone of a camera."""

    camera: str | None
    zone: str | None
    visitors: int | None  # not counted for a zone
    visits: int
    dwell_s: float  # over all visits
    occupancy: list[int]  # the most people at once, in each step

    @property
    def mean_s(self) -> float:
        return self.dwell_s / max(self.visits, 1)


@dataclass(frozen=True)
class Line:
    camera: str
    line: str
    entries: list[int]  # in each step
    exits: list[int]


@dataclass(frozen=True)
class Flow:
    from_camera: str
    to_camera: str
    moves: int


@dataclass(frozen=True)
class Counts:
    start_s: float
    end_s: float
    step_s: int
    steps_s: list[float]  # when each step begins
    site: Place
    cameras: list[Place]
    zones: list[Place]
    lines: list[Line]
    flows: list[Flow]  # the largest first


def count(reader: Reader, period: Period = ALWAYS) -> Counts:
    """Without staff, over the part of the period that the results cover. A kept hour counts whole if it touches it."""
    kept = reader.db.execute(
        "SELECT start_s, measure, camera, name, value FROM counts WHERE start_s > ? AND start_s < ? ORDER BY start_s",
        (period.start_s - HOUR_S, period.end_s),
    ).fetchall()
    fresh = Period(max(period.start_s, reader.meta("counted_until_s", -math.inf)), period.end_s)
    moments_s = [kept[0][0], kept[-1][0], min(kept[-1][0] + HOUR_S - 1, fresh.start_s)] if kept else []
    if (known := reader.extent()) and max(known.start_s, fresh.start_s) <= min(known.end_s, fresh.end_s):
        moments_s += max(known.start_s, fresh.start_s), min(known.end_s, fresh.end_s)
    covered = Period(min(moments_s, default=0.0), max(moments_s, default=0.0))

    least_s = max((covered.end_s - covered.start_s) / MOST_STEPS, HOUR_S if kept else 0)
    step_s = next((step_s for step_s in STEPS_S if step_s >= least_s), math.ceil(least_s / DAY_S) * DAY_S)
    tally = Tally(_edges(covered.start_s, covered.end_s, step_s, reader.config.timezone))
    if fresh.start_s <= fresh.end_s:
        sightings = reader.sightings(f"{COUNTED} ORDER BY identity, start_s, camera", fresh.start_s, fresh.end_s)
        people = groupby((sighting.within(fresh) for sighting in sightings), lambda sighting: sighting.identity)
        tally_people(reader, tally, (own for _, own in people))
    for time_s, *key, value in kept:
        tally.add(Key(*key), time_s, value)
    return _counts(reader.config, tally, covered, step_s)


def keep_counts(db: sqlite3.Connection, config: Config, from_s: float, to_s: float) -> None:
    """Add part of one hour to the `counts` table, before its results are deleted. The caller commits."""
    reader, tally = Reader(db, config), Tally([from_s, to_s])
    people = {sighting.identity for sighting in reader.sightings(COUNTED, from_s - SAME_VISIT_S, to_s)}
    tally_people(reader, tally, map(reader.sightings_of, people))
    db.executemany(
        "INSERT INTO counts VALUES (?, ?, ?, ?, ?) ON CONFLICT (start_s, measure, camera, name) DO UPDATE "
        "SET value = iif(measure = 'peak', max(value, excluded.value), value + excluded.value)",
        [(from_s // HOUR_S * HOUR_S, *key, value) for key, (value,) in tally.series.items() if value],
    )


def _edges(start_s: float, end_s: float, step_s: int, zone: ZoneInfo) -> list[float]:
    """On round times of the site's clock. Steps over an hour follow that clock where it changes."""
    midnight = datetime.fromtimestamp(start_s, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    first = int((start_s - midnight.timestamp()) // step_s)
    steps = range(first - 1, first + int((end_s - start_s) // step_s) + 4)
    edges_s = [
        (midnight + timedelta(seconds=n * step_s)).timestamp() if step_s > HOUR_S else midnight.timestamp() + n * step_s
        for n in steps
    ]
    inner = [edge_s for edge_s in edges_s if start_s < edge_s <= end_s]
    return [max(s for s in edges_s if s <= start_s), *inner, min(s for s in edges_s if s > end_s)]


def _counts(config: Config, tally: Tally, period: Period, step_s: int) -> Counts:
    def whole(key: Key) -> list[int]:
        return tally.series[key].astype(int).tolist()

    def place(camera: str = "", zone: str = "") -> Place:
        visitors = None if zone else int(tally.total(Key("visitors", camera)))
        visits, dwell_s = (tally.total(Key(measure, camera, zone)) for measure in ("visits", "dwell_s"))
        occupancy = whole(Key("peak", camera, zone))
        return Place(camera or None, zone or None, visitors, int(visits), round(dwell_s, 1), occupancy)

    flows = [Flow(key.camera, key.name, int(tally.total(key))) for key in tally.series if key.measure == "moves"]
    return Counts(
        start_s=period.start_s,
        end_s=period.end_s,
        step_s=step_s,
        steps_s=list(tally.edges_s[:-1]),
        site=place(),
        cameras=[place(camera.id) for camera in config.cameras],
        zones=[place(camera.id, zone) for camera in config.cameras for zone in camera.zones],
        lines=[
            Line(camera.id, line, whole(Key("in", camera.id, line)), whole(Key("out", camera.id, line)))
            for camera in config.cameras
            for line in camera.lines
        ],
        flows=sorted(flows, key=lambda flow: (-flow.moves, flow.from_camera, flow.to_camera)),
    )
