"""Where in each camera's picture people spend their time."""

import math
from dataclasses import dataclass

import numpy as np

from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.results.coordinates import read_coordinates

CELLS = 32  # along the picture's longer side
SAMPLES = 2000  # so that a month costs no more than a minute
SAMPLE_S = 0.2  # the detector looks no more often
FEET = """
SELECT (x1 + x2) / 2, y2 FROM observations CROSS JOIN boxes ON observation = id
WHERE source = ?1 AND observations.time_s BETWEEN ?3 AND ?3 + 60 AND track = ?2 AND boxes.time_s >= ?3 LIMIT 1"""


@dataclass(frozen=True)
class HeatMap:
    camera: str
    width: int  # of the picture
    height: int
    cell_px: float
    seconds: list[list[float]]  # by row and column: for how long feet were in each cell


def heat_map(reader: Reader, camera: str, presences: np.ndarray, period: Period) -> HeatMap | None:
    """Estimates it from moments that are spread evenly over people's time in view. With nobody there is none."""
    presences = presences.take(np.lexsort((presences["track"], presences["source"], presences["start_s"])))
    starts_s, ends_s = (presences[end].clip(period.start_s, period.end_s) for end in ("start_s", "end_s"))
    elapsed_s = np.cumsum(ends_s - starts_s)
    if not len(presences) or not (samples := min(math.ceil(elapsed_s[-1] / SAMPLE_S), SAMPLES)):
        return None
    moments_s = (np.arange(samples) + 0.5) * elapsed_s[-1] / samples
    owners = np.searchsorted(elapsed_s, moments_s)
    times_s = ends_s[owners] - (elapsed_s[owners] - moments_s)
    tracks = presences[["source", "track"]][owners].tolist()
    found = (
        reader.db.execute(FEET, (*track, at)).fetchone() for track, at in zip(tracks, times_s.tolist(), strict=True)
    )
    if not len(feet := np.array(list(filter(None, found)))):
        return None
    kept = read_coordinates(reader.db, camera)
    width, height = (kept.width, kept.height) if kept else (math.floor(side) + 1 for side in feet.max(axis=0))
    cell_px = max(width, height) / CELLS
    seconds = np.zeros((math.ceil(height / cell_px), math.ceil(width / cell_px)))
    columns, rows = (feet.clip(0, [width - 1, height - 1]) // cell_px).astype(int).T
    np.add.at(seconds, (rows, columns), elapsed_s[-1] / len(feet))
    return HeatMap(camera, width, height, cell_px, seconds.round(2).tolist())
