"""Areas that the user asked us to ignore."""

from collections.abc import Sequence

import supervision as sv

from reid_pipeline.polygons import inside


class Masks:
    def __init__(self, polygons: Sequence[Sequence[tuple[float, float]]]) -> None:
        self._polygons = polygons

    def outside(self, detections: sv.Detections) -> sv.Detections:
        """Returns the boxes whose centre lies in none of the areas."""
        for polygon in self._polygons:
            detections = detections.select(~inside(polygon, detections.get_anchors_coordinates(sv.Position.CENTER)))
        return detections
