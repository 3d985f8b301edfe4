"""When the cameras were watching. At any other time the results say nothing, which is not the same as nobody."""

from reid_pipeline.analytics.reader import ALWAYS, Period, Reader
from reid_pipeline.analytics.visits import joined
from reid_pipeline.results import coverage
from reid_pipeline.results.coverage import MISSING_S

EDGE_S = 60.0  # no frames are further apart


def footage(reader: Reader, camera: str, period: Period = ALWAYS) -> list[tuple[float, float]]:
    """Returns the intervals of a period of which the results hold a camera's observations, in order."""
    from_s, to_s = period.start_s - EDGE_S, period.end_s + EDGE_S
    intervals: list[tuple[float, float]] = []
    sources = reader.db.execute("SELECT id, start_s, end_s, frames FROM sources WHERE camera = ?", [camera])
    for source, start_s, end_s, frames in sources.fetchall():
        frame_s = min((end_s - start_s) / frames, EDGE_S / 2) if frames else 0
        for first_s, last_s in joined(coverage.read(reader.db, source, from_s, to_s), MISSING_S + frame_s):
            # An observation is of the whole second in which it ends.
            intervals.append((max(first_s // 1, min(start_s, first_s)), last_s // 1 + 1))
    return [
        (max(start_s, period.start_s), min(end_s, period.end_s))
        for start_s, end_s in joined(intervals, MISSING_S - 1)
        if end_s > period.start_s and start_s < period.end_s
    ]
