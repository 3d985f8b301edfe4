"""When the cameras were watching. At any other time the results say nothing, which is not the same as nobody."""

from collections.abc import Iterable

import numpy as np

from reid_pipeline.analytics.reader import ALWAYS, Period, Reader
from reid_pipeline.results import coverage
from reid_pipeline.results.coverage import MISSING_S

EDGE_S = 60.0  # no frames are further apart


def footage(reader: Reader, camera: str, period: Period = ALWAYS) -> np.ndarray:
    """Returns the intervals (N, 2) of a period of which the results hold a camera's observations, in order."""
    from_s, to_s = period.start_s - EDGE_S, period.end_s + EDGE_S
    parts = []
    sources = reader.db.execute("SELECT id, start_s, end_s, frames FROM sources WHERE camera = ?", [camera])
    for source, start_s, end_s, frames in sources.fetchall():
        if series := coverage.read(reader.db, source, from_s, to_s):
            frame_s = min((end_s - start_s) / frames, EDGE_S / 2) if frames else 0
            firsts_s, lasts_s = union([np.array(series)], MISSING_S + frame_s).T
            # An observation is of the whole second in which it ends.
            parts.append(np.column_stack([np.maximum(firsts_s // 1, firsts_s.clip(max=start_s)), lasts_s // 1 + 1]))
    whole = union(parts, MISSING_S - 1)
    return whole[(whole[:, 1] > period.start_s) & (whole[:, 0] < period.end_s)].clip(period.start_s, period.end_s)


def union(parts: Iterable[np.ndarray], gap_s: float = 0.0) -> np.ndarray:
    """Does for arrays of many intervals (N, 2) what `visits.joined` does for a few."""
    starts_s, ends_s = np.sort(np.concatenate([np.empty((0, 2)), *parts]), axis=0).T
    breaks = np.flatnonzero(starts_s[1:] - ends_s[:-1] > gap_s)
    return np.column_stack([np.append(starts_s[:1], starts_s[breaks + 1]), np.append(ends_s[breaks], ends_s[-1:])])
