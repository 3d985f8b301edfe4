"""Noticing what has become of a camera's files since a run read them."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from maf_core import InputError
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.video.segments import NAME_PRECISION_S, Segment, uncovered

Span = tuple[float, float]
HOLE_S = 2.0  # each second that has a frame gives an observation, so a longer wait for one means that frames are lost
PAST_FRAME_S = 0.002  # after a frame's time, and before the next one's


class SourceNotes:
    """What the `sources` table has no columns for, by start-up, in one key of `meta` for each camera."""

    def __init__(self, database: ResultsDatabase, camera: str) -> None:
        self._database, self._key, meta = database, f"source_notes.{camera}", database.meta()
        self._notes: dict[str, dict[str, Any]] = meta.get(self._key, {})
        cameras = meta.get("settings", {}).get("cameras", ())
        self._boxes = next((Path(own["boxes"]) for own in cameras if own["id"] == camera and own["boxes"]), None)

    def add(self, startup: int, segment: Segment, regained: Sequence[Span] = ()) -> None:
        self._notes[str(startup)] = {
            "modified_ns": segment.path.stat().st_mtime_ns,
            "boxes": self._digest(segment),
            "regained": list(regained),
        }

    def save(self) -> None:
        self._database.set_meta(**{self._key: self._notes})

    def regained(self, source: Source) -> list[Span]:
        """Returns the times that a source takes over from damaged ones."""
        return [(start_s, end_s) for start_s, end_s in self._notes.get(str(source.startup), {}).get("regained", ())]

    def is_mended(self, source: Source, segment: Segment) -> bool:
        """Says whether a damaged file has been replaced. A good copy of a file with bad sectors has the same size."""
        modified_ns = segment.path.stat().st_mtime_ns
        noted_ns = self._notes.get(str(source.startup), {}).get("modified_ns", modified_ns)
        return bool(source.problem) and (source.size, noted_ns) != (segment.size, modified_ns)

    def check_boxes(self, source: Source, segment: Segment) -> None:
        """Refuses a `boxes` file that has changed since any of it was used."""
        note = self._notes.get(str(source.startup))
        if note is None or (source.frames is None and self._database.observations.last(source.id) is None):
            self.add(source.startup, segment, self.regained(source))
        elif note["boxes"] != self._digest(segment):
            raise InputError(
                f"{self._boxes_file(segment)}: has changed since it was read into these results; {folder.REMEDY}"
            )

    def _boxes_file(self, segment: Segment) -> Path | None:
        return self._boxes / f"{segment.path.stem}.txt" if self._boxes and self._boxes.is_dir() else self._boxes

    def _digest(self, segment: Segment) -> str | None:
        path = self._boxes_file(segment)
        return hashlib.sha256(path.read_bytes()).hexdigest() if path else None


def lost_spans(
    damaged: Source, sources: Sequence[Source], outside: list[Span], database: ResultsDatabase
) -> list[Span]:
    """Returns the times of a damaged source that no source has given, or is yet to give."""
    near = [source for source in sources if source.start_s < damaged.end_s and damaged.start_s < source.end_s]
    given = [span for source in near for span in _given(source, database)]
    return uncovered((damaged.start_s, damaged.end_s), outside + given)


def supersede(damaged: Source, better: Source, database: ResultsDatabase) -> Source:
    """Clears the problem of a source whose losses are made good. Its own observations stay."""
    is_in_place = damaged.path == better.path and abs(damaged.start_s - better.start_s) < NAME_PRECISION_S
    size = better.size if is_in_place else damaged.size  # so that the page shows the new file's pictures
    with database.connection as db:
        db.execute("UPDATE sources SET problem = NULL, size = ? WHERE id = ?", (size, damaged.id))
    return replace(damaged, problem=None, size=size)


def _given(source: Source, database: ResultsDatabase) -> list[Span]:
    if source.frames is None:
        return [(source.start_s, source.end_s)]
    rows = database.connection.execute("SELECT time_s FROM observations WHERE source = ? ORDER BY 1", (source.id,))
    times = [-math.inf, *(time_s for (time_s,) in rows), math.inf]
    holes = [
        (last_s + PAST_FRAME_S, next_s if math.isinf(next_s) else math.floor(next_s))
        for last_s, next_s in pairwise(times)
        if next_s - last_s > HOLE_S
    ]
    return uncovered((source.start_s, source.end_s), holes)
