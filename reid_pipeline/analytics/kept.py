"""The anonymous totals that outlive the results, by the hour of the site's clock.

Results expire oldest first, so what needs both earlier and later footage is counted while the earlier is still there:
a visitor when last seen, and a move as the visit that it leaves expires. Such a move waits under its exact time until
its own hour is kept.
"""

import math
import sqlite3
from collections import defaultdict

from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.stays import AWAY_S
from reid_pipeline.analytics.steps import HOUR_S, hour_of
from reid_pipeline.analytics.tally import SITE, Findings, Key, Tally
from reid_pipeline.config import Config
from reid_pipeline.config.rules import zones_of

LOOK_AROUND_S = AWAY_S  # of footage before a part that is counted, which says whether a visit had begun
PLACE_MEASURES = "visitors", "visits", "dwell_s", "peak", "footage_s"


def counted_until_s(reader: Reader) -> float:
    """Returns the time before which only the totals count."""
    return reader.meta("counted_until_s", -math.inf)


def keep_counts(db: sqlite3.Connection, config: Config, from_s: float, to_s: float) -> None:
    """Adds part of one hour to the `counts` table, before its results are deleted. The caller commits."""
    reader, period, hour_s = Reader(db, config), Period(from_s, to_s), hour_of(from_s, config.timezone)
    findings, tally = Findings(reader, period, looks_ahead=True), Tally([from_s, to_s])
    tally.add_findings(reader, findings, period)
    for key, last_s in findings.visitors():
        tally.add(key, last_s)
    due = "FROM counts WHERE start_s >= ? AND start_s < ? AND measure IN ('moves', 'zone_moves')", (from_s, to_s)
    rows = [(hour_s, *row) for row in db.execute(f"SELECT measure, camera, name, value {due[0]}", due[1])]
    db.execute(f"DELETE {due[0]}", due[1])
    rows += [(hour_s, *key, value) for key, (value,) in tally.series.items() if round(value, 3)]
    for key, moves in findings.of("moves", "zone_moves"):
        times_s = moves["end_s"][(moves["start_s"] >= from_s) & (moves["start_s"] < to_s)].tolist()
        rows += [(hour_s if time_s < to_s else time_s, *key, 1) for time_s in times_s]
    db.executemany(
        "INSERT INTO counts VALUES (?, ?, ?, ?, ?) ON CONFLICT (start_s, measure, camera, name) DO UPDATE "
        "SET value = iif(measure = 'peak', max(value, excluded.value), value + excluded.value)",
        rows,
    )


def kept_hours(reader: Reader, period: Period) -> Period | None:
    """Returns the time from the first to the last kept hour that a period touches."""
    until_s = counted_until_s(reader)
    query = "SELECT start_s FROM counts WHERE start_s > ? AND start_s < ? ORDER BY start_s {} LIMIT 1"
    ends = period.start_s - HOUR_S, min(period.end_s, until_s)
    if period.start_s >= until_s or (first_s := reader.value(query.format("ASC"), *ends)) is None:
        return None
    return Period(first_s, min(reader.value(query.format("DESC"), *ends) + HOUR_S, until_s))


def add_kept(reader: Reader, tally: Tally) -> None:
    """Adds the totals that lie between a tally's edges."""
    rows: dict[Key, list[tuple[float, float]]] = defaultdict(list)
    query = "SELECT measure, camera, name, start_s, value FROM counts WHERE start_s >= ? AND start_s < ?"
    for measure, camera, name, time_s, value in reader.db.execute(query, tally.edges_s[[0, -1]].tolist()):
        is_zone = name and measure in PLACE_MEASURES  # version 0.1 kept a zone under each of its cameras
        rows[Key(measure, "" if is_zone else camera, name)].append((time_s, value))
    # Nor did it keep how much footage there was, so an hour in which it saw somebody passes for whole.
    older = {time_s for time_s, _ in rows[Key("peak")]} - {time_s for time_s, _ in rows[Key("footage_s")]}
    cameras = reader.config.cameras
    for place in SITE, *((camera.id, "") for camera in cameras), *(("", zone) for zone in zones_of(cameras)):
        rows[Key("footage_s", *place)] += [(hour_s, HOUR_S) for hour_s in older]
    for key, own in rows.items():
        tally.add(key, [time_s for time_s, _ in own], [value for _, value in own])
