"""Areas that the user asked us to ignore."""

from collections.abc import Sequence

import numpy as np
import supervision as sv


class Masks:
    def __init__(self, polygons: Sequence[Sequence[tuple[float, float]]]) -> None:
        self._zones = [sv.PolygonZone(np.rint(points).astype(int), [sv.Position.CENTER]) for points in polygons]

    def outside(self, detections: sv.Detections) -> sv.Detections:
        """The boxes whose centre lies in none of the areas."""
        for zone in self._zones:
            detections = detections.select(~zone.trigger(detections))
        return detections
