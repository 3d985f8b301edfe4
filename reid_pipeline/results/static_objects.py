"""Finding static objects, such as mannequins and posters.

Somebody who sits still throughout looks the same by this test, so it is used only where the config asks for it.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from reid_pipeline.results.database import ResultsDatabase

WATCHED_S = 15.0  # somebody may well stand still for less
DRIFT_HEIGHTS = 0.06  # the detector's jitter
STILL_SHARE = 0.9  # passers-by disturb a few boxes
WANDER_HEIGHTS = 0.6  # but never carry one this far


def find_static_objects(database: ResultsDatabase, cameras: Iterable[str]) -> set[int]:
    """Returns the identities that were watched for a while, and never seen but on one spot."""
    watched_s: dict[tuple[int, str], float] = defaultdict(float)
    spots: dict[tuple[int, str], np.ndarray] = {}
    moved = set()
    for source in (source for camera in cameras for source in database.sources(camera)):
        boxes = database.observations.boxes(source.id)
        boxes = boxes[np.argsort(boxes["track"], kind="stable")]
        for track, spans in database.identities.spans(source.id).items():
            own = boxes[slice(*np.searchsorted(boxes["track"], [track, track + 1]))]
            intervals = np.split(own, np.searchsorted(own["time_s"], [start_s for start_s, _ in spans[1:]]))
            for (_, identity), seen in zip(spans, intervals, strict=True):
                if len(seen) and identity not in moved:
                    if (view := (identity, source.camera)) not in spots:
                        spots[view] = np.median(seen["xyxy"], axis=0)
                    watched_s[view] += seen["time_s"][-1] - seen["time_s"][0]
                    if _moves(seen["xyxy"], spots[view]):
                        moved.add(identity)
    return {identity for (identity, _), time_s in watched_s.items() if time_s >= WATCHED_S} - moved


def _moves(xyxy: np.ndarray, spot: np.ndarray) -> bool:
    shifts = xyxy - spot
    distances = np.hypot(*((shifts[:, :2] + shifts[:, 2:]) / 2).T) / (spot[3] - spot[1])
    return bool(distances.max() > WANDER_HEIGHTS or np.mean(distances < DRIFT_HEIGHTS) < STILL_SHARE)
