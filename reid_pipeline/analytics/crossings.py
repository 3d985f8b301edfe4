"""Zones and lines. A person is where their feet are."""

from collections.abc import Sequence

import numpy as np

from reid_pipeline import polygons
from reid_pipeline.analytics.reader import feet
from reid_pipeline.analytics.visits import joined
from reid_pipeline.config.values import Point

CLEAR_HEIGHTS = 0.06  # feet nearer to a line than this share of the box's height are on neither side of it
STEP_OUT_S = 1.0  # a shorter absence from a zone is the box's jitter


def stays(polygon: Sequence[Point], boxes: np.ndarray) -> list[tuple[float, float]]:
    """The spans of time in which one visit's boxes are in a zone."""
    edges = np.flatnonzero(np.diff(polygons.inside(polygon, feet(boxes)), prepend=False, append=False))
    return joined(zip(boxes[edges[::2], 0].tolist(), boxes[edges[1::2] - 1, 0].tolist(), strict=True), STEP_OUT_S)


def crossings(line: tuple[Point, Point], boxes: np.ndarray) -> list[tuple[float, bool]]:
    """When one visit's boxes cross a line between its ends, and whether inwards."""
    start, end = np.array(line, float)
    length = np.linalg.norm(end - start)
    dx, dy = (end - start) / length
    along, inside = ((feet(boxes) - start) @ [[dx, -dy], [dy, dx]]).T
    is_clear = np.abs(inside) > CLEAR_HEIGHTS * (boxes[:, 4] - boxes[:, 2])
    times_s, along, inside = boxes[is_clear, 0], along[is_clear], inside[is_clear]
    before = np.flatnonzero(np.diff(inside > 0))
    share = inside[before] / (inside[before] - inside[before + 1])
    where = along[before] + share * (along[before + 1] - along[before])
    after = before[(where >= 0) & (where <= length)] + 1
    return list(zip(times_s[after].tolist(), (inside[after] > 0).tolist(), strict=True))
