"""Where people stood, in metres, for cameras that have a homography."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from reid_pipeline.analytics.photo import read_file, read_picture
from reid_pipeline.analytics.reader import Reader, SightingRow, feet
from reid_pipeline.analytics.visits import SAME_VISIT_S
from reid_pipeline.config.places import FloorPlan

TICK_S = 0.5
SMOOTHING_TICKS = 3
SAMPLED_BOXES = 5000
MARGIN_M = 1.0
LANDSCAPE = 1.3  # the area's width over its height, so that it sits well beside the cameras
STRAY_PERCENT = 1  # feet near the horizon land far away

Area = tuple[float, float, float, float]  # left, top, right and bottom, in metres


@dataclass(frozen=True)
class FloorPath:
    points: list[tuple[float, float, float]]  # time_s, x_m, y_m


def project(homography: Sequence[Sequence[float]] | np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N, 2) -> (N, 2). A point on the horizon gives values that are not finite."""
    mapped = np.column_stack([points, np.ones(len(points))]) @ np.asarray(homography).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return mapped[:, :2] / mapped[:, 2:]


def on_floor(homography: Sequence[Sequence[float]], boxes: np.ndarray) -> np.ndarray:
    """Rows of time_s, x_m and y_m, for the boxes whose feet are in the picture."""
    standing = boxes[boxes[:, 5] > 0]
    rows = np.column_stack([standing[:, 0], project(homography, feet(standing))])
    return rows[np.isfinite(rows).all(1)]


def paths_of(reader: Reader, sightings: Iterable[SightingRow]) -> list[FloorPath]:
    """One person's walks. Cameras that see them at once are pooled, and a path breaks where they were not seen."""
    ticks = defaultdict(list)
    for sighting in sightings:
        if homography := reader.camera(sighting.camera).homography:
            for row in on_floor(homography, reader.boxes_of(sighting)):
                ticks[row[0] // TICK_S].append(row)
    if not ticks:
        return []
    rows = np.array([np.median(ticks[tick], axis=0) for tick in sorted(ticks)])
    return [_smoothed(part) for part in np.split(rows, np.flatnonzero(np.diff(rows[:, 0]) > SAME_VISIT_S) + 1)]


def plan_picture(plan: FloorPlan) -> Image.Image:
    return read_picture(read_file(Path(plan.image)), plan.image)


def plan_area(plan: FloorPlan) -> Area:
    (left, top), (width, height) = plan.origin, plan_picture(plan).size
    scale = plan.metres_per_pixel
    return -left * scale, -top * scale, (width - left) * scale, (height - top) * scale


def walked_area(reader: Reader) -> Area | None:
    """Around where the calibrated cameras last saw people."""
    query = (
        "SELECT boxes.time_s, x1, y1, x2, y2, feet FROM sources CROSS JOIN observations ON source = sources.id "
        "CROSS JOIN boxes ON observation = observations.id WHERE camera = ? AND track "
        "ORDER BY startup DESC, sequence DESC LIMIT ?"
    )
    spots = [
        on_floor(camera.homography, np.array(boxes))[:, 1:]
        for camera in reader.config.cameras
        if camera.homography and (boxes := reader.db.execute(query, (camera.id, SAMPLED_BOXES)).fetchall())
    ]
    if not sum(map(len, spots)):
        return None
    low, high = np.percentile(np.concatenate(spots), [STRAY_PERCENT, 100 - STRAY_PERCENT], axis=0)
    size = high - low + 2 * MARGIN_M
    margins = MARGIN_M + (np.maximum(size, size[::-1] * [LANDSCAPE, 1 / LANDSCAPE]) - size) / 2
    (left, top), (right, bottom) = np.floor(low - margins).tolist(), np.ceil(high + margins).tolist()
    return left, top, right, bottom


def _smoothed(rows: np.ndarray) -> FloorPath:
    padded = np.pad(rows[:, 1:], [(SMOOTHING_TICKS // 2,) * 2, (0, 0)], "edge")
    spots = np.lib.stride_tricks.sliding_window_view(padded, SMOOTHING_TICKS, axis=0).mean(-1).round(2)
    return FloorPath([(time_s, x, y) for time_s, (x, y) in zip(rows[:, 0].tolist(), spots.tolist(), strict=True)])
