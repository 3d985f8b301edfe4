"""Reading the results, also while a run writes them. A query about one person costs the same among many."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.errors import NotFoundError
from reid_pipeline.results.folder import DATABASE, explained
from reid_pipeline.results.meta import read_meta
from reid_pipeline.sqlite import connect_to_read
from reid_pipeline.tracking.thumbnails import as_jpeg

OBSERVATION_S = 2.0  # a box is stored in an observation that is at most this much later
SIGHTINGS = """
SELECT identity, camera, startup, track, start_s, end_s, source, coalesce((
    SELECT later.start_s FROM spans AS later WHERE (later.source, later.track) = (sightings.source, sightings.track)
    AND later.start_s = sightings.end_s AND later.start_s > sightings.start_s), 1e999) AS until_s
FROM sightings WHERE identity NOT IN fixtures"""


@dataclass(frozen=True)
class Period:
    start_s: float = -math.inf
    end_s: float = math.inf


ALWAYS = Period()


@dataclass(frozen=True)
class SightingRow:
    """A row of the `sightings` view: an interval of a track that shows one person."""

    identity: int
    camera: str
    startup: int
    track: int
    start_s: float
    end_s: float
    source: int  # its row of the `sources` table
    until_s: float  # what the track shows from here on is the next sighting's

    def within(self, period: Period) -> "SightingRow":
        return replace(self, start_s=max(self.start_s, period.start_s), end_s=min(self.end_s, period.end_s))


@dataclass(frozen=True)
class Reader:
    db: sqlite3.Connection
    config: Config

    def value(self, query: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        row = self.db.execute(query, values).fetchone()
        return row and row[0]

    def camera(self, name: str) -> CameraConfig:
        for camera in self.config.cameras:
            if camera.id == name:
                return camera
        if self.value("SELECT 1 FROM sources WHERE camera = ?", name):  # a live site has since removed it
            return CameraConfig.model_construct(id=name, source="")
        raise NotFoundError(f'no camera has the id "{name}"')

    def meta(self, key: str, default: Any = None) -> Any:
        return read_meta(self.db, key, default)

    def fingerprint(self) -> str:
        """Of the weights that made the embeddings."""
        return self.meta("settings")["model"]["weights"]

    def extent(self, camera: str | None = None) -> Period | None:
        """The time that the stored observations cover."""
        start_s, end_s = self.db.execute(
            "SELECT min(max(start_s, (SELECT min(time_s) FROM observations WHERE source = sources.id) - 1)), "
            "max((SELECT max(time_s) FROM observations WHERE source = sources.id)) "
            "FROM sources WHERE ?1 IS NULL OR camera = ?1",
            [camera],
        ).fetchone()
        return None if end_s is None else Period(start_s, end_s)

    def is_staff(self, identity: int) -> bool:
        return bool(self.value("SELECT ? IN staff", identity))

    def sightings_of(self, identity: int) -> list[SightingRow]:
        """In order of time."""
        return list(self.sightings("identity = ? ORDER BY start_s, camera", identity))

    def identity_at(self, source: int, track: int, time_s: float) -> int | None:
        """A track's boxes from before it got an id belong to its first one."""
        query = "SELECT identity FROM spans WHERE source = ?1 AND track = ?2 ORDER BY start_s > ?3, abs(start_s - ?3)"
        return self.value(f"{query} LIMIT 1", source, track, time_s) or None  # 0 is somebody forgotten

    def sightings(self, clause: str, *values: Any) -> Iterator[SightingRow]:
        """Those that an SQL clause selects, without what never moved."""
        return (SightingRow(*row) for row in self.db.execute(f"{SIGHTINGS} AND {clause}", values))

    def source(self, camera: str, startup: int) -> int | None:
        return self.value("SELECT id FROM sources WHERE camera = ? AND startup = ?", camera, startup)

    def boxes(self, source: int, period: Period, track: int | None = None) -> np.ndarray:
        """Rows of time_s, x1, y1, x2, y2, feet and track, in order of time."""
        rows = self.db.execute(
            "SELECT boxes.time_s, x1, y1, x2, y2, feet, track FROM observations CROSS JOIN boxes ON observation = id "
            "WHERE source = ?1 AND observations.time_s BETWEEN ?2 AND ?3 + ?4 AND boxes.time_s BETWEEN ?2 AND ?3 "
            "AND (?5 IS NULL OR track = ?5) ORDER BY boxes.time_s",
            (source, period.start_s, period.end_s, OBSERVATION_S, track),
        )
        return np.array(rows.fetchall(), float).reshape(-1, 7)

    def boxes_of(self, sighting: SightingRow) -> np.ndarray:
        boxes = self.boxes(sighting.source, Period(sighting.start_s, sighting.end_s), sighting.track)
        return boxes[boxes[:, 0] < sighting.until_s]

    def best_clip(self, *sightings: SightingRow) -> int | None:
        """The best of their clips that has crops."""
        query = (
            "SELECT quality, id FROM clips WHERE source = ? AND track = ? AND time_s >= ? AND time_s < ? "
            "AND EXISTS (SELECT 1 FROM crops WHERE clip = id) ORDER BY quality DESC LIMIT 1"
        )
        clips = [row for s in sightings for row in self.db.execute(query, (s.source, s.track, s.start_s, s.until_s))]
        return max(clips)[1] if clips else None

    def thumbnail(self, clip: int) -> bytes:
        """A JPEG. The largest file among a clip's crops is as a rule the nearest and sharpest."""
        if crop := self.value("SELECT jpeg FROM crops WHERE clip = ? ORDER BY length(jpeg) DESC LIMIT 1", clip):
            return as_jpeg(crop)
        raise NotFoundError(f"clip {clip} has no thumbnail")


@contextmanager
def reading(folder: Path, config: Config) -> Iterator[Reader]:
    """One snapshot of the results. Keep it short: the run's write-ahead log cannot be emptied meanwhile."""
    with explained(folder), closing(connect_to_read(folder / DATABASE)) as db:
        db.execute("BEGIN")
        yield Reader(db, config)


def feet(boxes: np.ndarray) -> np.ndarray:
    """(N, 2) pixels: the middle of each box's lower edge."""
    return np.column_stack([(boxes[:, 1] + boxes[:, 3]) / 2, boxes[:, 4]])
