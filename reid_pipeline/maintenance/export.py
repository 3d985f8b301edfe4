"""The results as tables for other programs. Rows come a few at a time, so memory does not grow with the results."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from reid_pipeline.analytics.kept import counted_until_s
from reid_pipeline.analytics.paths import AROUND_S, Paths, parts
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.analytics.stays import camera_visits, zone_stays
from reid_pipeline.maintenance.announcing import Announcer, Reach
from reid_pipeline.results import activity, unannounced
from reid_pipeline.results.database import sources_of
from reid_pipeline.results.mot import COLUMNS, TIME, by_file, rows_during
from reid_pipeline.sqlite import connect

PART_S = 60.0  # of a camera's boxes that are in memory at once
SPAN = "SELECT min(time_s), max(time_s) FROM observations WHERE source = ?"
BOX = "x1", "y1", "x2", "y2"
MESSAGE = {
    "time_s": float, "id": str, "kind": str, "identity": int, "camera": str, "zone": str, "line": str, "direction": str,
    "from_camera": str, "rule": str, "people": int, "dwell_s": float, "staff": bool, "confidence": float,
}  # fmt: skip


class Table(NamedTuple):
    columns: dict[str, type]  # the first is a time
    rows: Iterator[tuple]


def visits(reader: Reader, period: Period) -> Table:
    """Returns the visits to cameras and zones that begin in a period, each whole, in order of person and time."""
    paths, from_s = Paths(reader), max(period.start_s, counted_until_s(reader))

    def rows() -> Iterator[tuple]:
        for identity, presences in paths.people(period, with_staff=True):
            own, is_staff = camera_visits(presences), reader.is_staff(identity)
            zones = paths.places(identity, own, Period(from_s - AROUND_S))[0]
            for stay in sorted(own + zone_stays(zones), key=lambda stay: stay.start_s):
                if from_s <= stay.start_s < period.end_s:
                    first, dwell_s = stay.presences[0], round(stay.end_s - stay.start_s, 3)
                    yield stay.start_s, stay.end_s, dwell_s, identity, first.camera, first.zone or None, is_staff

    times = dict.fromkeys(("start_s", "end_s", "dwell_s"), float)
    return Table({**times, "identity": int, "camera": str, "zone": str, "staff": bool}, rows())


def boxes(reader: Reader, period: Period) -> Table:
    """Returns the rows of the MOTChallenge files, in order of camera and frame."""
    static = [identity for (identity,) in reader.db.execute("SELECT identity FROM fixtures")]

    def rows() -> Iterator[tuple]:
        for camera, source, frames_before in _sources(reader):
            for part in _parts(reader, source, period):
                own = rows_during(reader.db, source, part.start_s, part.end_s)
                own = own[(own[:, TIME] >= part.start_s) & (own[:, TIME] < part.end_s) & ~np.isin(own[:, 1], static)]
                for frame, identity, *box, score, time_s in own[:, : COLUMNS + 1].tolist():
                    sides = (round(side, 2) for side in box)
                    yield time_s, camera, int(frame) + frames_before, int(identity), *sides, round(score, 3)

    sides = dict.fromkeys(("left", "top", "width", "height", "score"), float)
    return Table({"time_s": float, "camera": str, "frame": int, "identity": int, **sides}, rows())


def messages(reader: Reader, period: Period) -> Table:
    """Returns a period's activity in order of time, by the ids and the config of now. So it has no corrections."""

    def rows() -> Iterator[tuple]:
        if (extent := reader.extent()) is None:
            return
        with closing(connect("")) as db:  # a file that goes when it is closed
            with db:
                activity.create_tables(db)
                db.execute("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
                for identity, presences in Paths(reader).people(period, with_staff=True):
                    unannounced.mark(db, [identity], min((each.start_s for each in presences), default=extent.end_s))
            announcer, floor_s = Announcer(reader, db), counted_until_s(reader)
            while announcer.announce(Reach(extent.end_s, math.inf), floor_s) < period.end_s:
                pass
            for message in activity.between(db, period.start_s, period.end_s):
                yield *(getattr(message, name) for name in MESSAGE), *(message.box or [None] * len(BOX))

    return Table(MESSAGE | dict.fromkeys(BOX, float), rows())


def _sources(reader: Reader) -> Iterator[tuple[str, int, int]]:
    """Yields each source with its camera, and the number of frames in that camera's earlier files."""
    for (camera,) in reader.db.execute("SELECT DISTINCT camera FROM sources ORDER BY 1").fetchall():
        frames_before = 0
        for sources in by_file(sources_of(reader.db, camera)):
            yield from ((camera, source.id, frames_before) for source in sources)
            frames_before += sources[-1].frames or 0


def _parts(reader: Reader, source: int, period: Period) -> Iterator[Period]:
    first_s, last_s = reader.db.execute(SPAN, [source]).fetchone()
    if first_s is not None:
        yield from parts(Period(max(period.start_s, first_s - PART_S), min(period.end_s, last_s + 1)), PART_S)
