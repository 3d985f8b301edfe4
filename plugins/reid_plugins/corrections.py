"""Bringing ids that the hook has already returned up to date."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from maf_core import InputError
from reid_pipeline.types import Event
from reid_plugins.roster import UNKNOWN

COLUMNS = "camera", "track", "time_s", "global_id"


def corrected_ids(rows: Any, events: Iterable[Event]) -> np.ndarray:
    """Returns each row's `global_id` after the events. The rows of somebody forgotten get -1.

    Args:
        rows: a data frame, or a dictionary of columns. `camera` and `time_s` are as `update` was given them, and
            `track` and `global_id` as it returned them. It is left as it was.
        events: from `take_events` of the same hook, in order: all that came since the rows were last corrected.
    """
    if missing := [name for name in COLUMNS if name not in rows]:
        raise InputError(f'rows: has no column "{missing[0]}"; give {", ".join(COLUMNS)}')
    ids, times_s = np.array(rows["global_id"], int), np.asarray(rows["time_s"], float)
    if np.isnan(times_s).any():
        raise InputError("rows: time_s has gaps; give `update` a time, such as time.time(), and keep it in each row")
    rows_of = defaultdict(list)
    for row, track in enumerate(zip(rows["camera"], rows["track"], strict=True)):
        rows_of[track].append(row)
    for event in events:
        if event.kind == "merged":
            ids[ids == event.previous] = event.identity
        elif event.kind == "forgotten":
            ids[np.isin(ids, [event.identity, *event.aliases])] = UNKNOWN
        elif event.track and event.start_s is not None:
            own = np.array(rows_of[event.track.camera, event.track.number], int)
            end_s = math.inf if event.end_s is None else event.end_s
            ids[own[(times_s[own] >= event.start_s) & (times_s[own] < end_s)]] = event.identity
    return ids
