"""The people whom a search compares closely: those whose clips are most like the query, by a rough estimate."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from reid_pipeline.analytics.people import present_at
from reid_pipeline.analytics.reader import Period, Reader
from reid_pipeline.results import sketches
from reid_pipeline.types import NOBODY

SPARE_PEOPLE = 200  # besides twice as many as were asked for
SPARE_CLIPS = 5000  # beyond these, no spare people are looked for; where everybody is seen all day there are few
OWNER = """
SELECT identity, source, track FROM clips CROSS JOIN spans USING (source, track)
WHERE id = ? AND start_s <= time_s ORDER BY start_s DESC LIMIT 1"""


def shortlist(
    reader: Reader, direction: np.ndarray, offsets: Mapping[int, float], period: Period, limit: int
) -> dict[int, tuple[int, int]]:
    """Returns people, each with the source and track of their likeliest clip.

    A clip is the likelier the further it lies along `direction` beyond its source's offset. Other sources are left out.
    """
    found: dict[int, tuple[int, int]] = {}
    nobody = {NOBODY, *(identity for (identity,) in reader.db.execute("SELECT identity FROM fixtures"))}
    for rank, clip in enumerate(_ranked_clips(reader, direction, offsets, period)):
        if len(found) >= 2 * limit + (SPARE_PEOPLE if rank < SPARE_CLIPS else 0):
            break
        if (owner := reader.db.execute(OWNER, [clip]).fetchone()) and owner[0] not in nobody:
            found.setdefault(owner[0], owner[1:])
    # Whoever was in view as the period began or ended may have all of their clips outside it.
    ends_s = filter(math.isfinite, (period.start_s, period.end_s))
    return {identity: (0, 0) for time_s in ends_s for identity in present_at(reader, time_s)} | found


def _ranked_clips(reader: Reader, direction: np.ndarray, offsets: Mapping[int, float], period: Period) -> Iterator[int]:
    by_source = np.full((reader.value("SELECT max(id) FROM sources") or 0) + 1, np.nan, np.float32)
    by_source[list(offsets)] = list(offsets.values())
    clips, scores = [np.empty(0, int)], [np.empty(0, np.float32)]
    for sketch in sketches.read(reader.db, period.start_s, period.end_s):
        times_s, own = sketch.clips["time_s"], sketch.dot(direction) - by_source[sketch.clips["source"]]
        is_in = (times_s >= period.start_s) & (times_s <= period.end_s) & ~np.isnan(own)
        clips.append(sketch.clips["id"][is_in])
        scores.append(own[is_in])
    return map(int, np.concatenate(clips)[np.argsort(-np.concatenate(scores))])
