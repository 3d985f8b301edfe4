"""Whether two cameras' homographies share one floor, judged by the people whom both saw at once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from reid_pipeline.analytics.floor import on_floor
from reid_pipeline.analytics.reader import Period, Reader

SAMPLED_SIGHTINGS = 40  # the camera's newest
SAMPLED_S = 10.0  # of each two that overlap
FEWEST_BOXES = 10

Homography = Sequence[Sequence[float]]


def distances_m(reader: Reader, camera: str, homographies: Mapping[str, Homography]) -> dict[str, float]:
    """Returns, for each other camera, the median distance between where it and this camera put a person."""
    distances: dict[str, list[float]] = defaultdict(list)
    for own in list(reader.sightings("camera = ? ORDER BY source DESC, track DESC LIMIT ?", camera, SAMPLED_SIGHTINGS)):
        clause = "identity = ? AND +camera != ? AND +end_s > ? AND +start_s < ?"
        for other in reader.sightings(clause, own.identity, camera, own.start_s, own.end_s):
            if other.camera not in homographies:
                continue
            start_s = max(own.start_s, other.start_s)
            both = Period(start_s, min(own.end_s, other.end_s, start_s + SAMPLED_S))
            here, there = (
                on_floor(homographies[s.camera], reader.boxes(s.source, both, s.track)) for s in (own, other)
            )
            if len(there):
                here = here[(there[0, 0] <= here[:, 0]) & (here[:, 0] <= there[-1, 0])]
                offsets = (here[:, axis] - np.interp(here[:, 0], there[:, 0], there[:, axis]) for axis in (1, 2))
                distances[other.camera] += np.hypot(*offsets).tolist()
    return {name: round(float(np.median(own)), 2) for name, own in distances.items() if len(own) >= FEWEST_BOXES}
