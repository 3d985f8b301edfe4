"""When the cameras were watching. At any other time the results say nothing, which is not the same as nobody."""

import numpy as np

from reid_pipeline.analytics.reader import ALWAYS, Period, Reader
from reid_pipeline.analytics.visits import joined

MISSING_S = 2.5  # observations come every second, and one may be late
EDGE_S = 60.0  # no frames are further apart


def footage(reader: Reader, camera: str, period: Period = ALWAYS) -> list[tuple[float, float]]:
    """Returns the intervals of a period of which the results hold a camera's observations, in order."""
    from_s, to_s = period.start_s - EDGE_S, period.end_s + EDGE_S
    intervals: list[tuple[float, float]] = []
    sources = reader.db.execute("SELECT id, start_s, end_s, frames FROM sources WHERE camera = ?", [camera])
    for source, start_s, end_s, frames in sources.fetchall():
        query = "SELECT time_s FROM observations WHERE source = ? AND time_s BETWEEN ? AND ? ORDER BY time_s"
        times_s = np.array([time_s for (time_s,) in reader.db.execute(query, (source, from_s, to_s))])
        frame_s = min((end_s - start_s) / frames, EDGE_S / 2) if frames else 0
        for part in np.split(times_s, np.flatnonzero(np.diff(times_s) > MISSING_S + frame_s) + 1):
            if len(part):  # an observation is of the whole second in which it ends
                intervals.append((max(float(part[0] // 1), min(start_s, float(part[0]))), float(part[-1] // 1 + 1)))
    return [
        (max(start_s, period.start_s), min(end_s, period.end_s))
        for start_s, end_s in joined(intervals, MISSING_S - 1)
        if end_s > period.start_s and start_s < period.end_s
    ]
