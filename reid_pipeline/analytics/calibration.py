"""A camera's homography, from points that a user matched with the floor or with another camera."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from maf_core import InputError
from reid_pipeline.analytics.floor import project
from reid_pipeline.config import CameraConfig

FEWEST_POINTS = 4
MOST_POINTS = 30
THINNEST = 0.02  # a triangle's doubled area over its longest side squared, below which it is a line


@dataclass(frozen=True)
class Calibration:
    homography: list[list[float]]
    errors_m: list[float] | None  # each point's distance from where the fit puts it; four points always fit
    error_m: float | None  # their root mean square
    fitted: list[tuple[float, float]]  # where the fit puts each point, in the units of the matches
    apart_m: dict[str, float] = field(default_factory=dict)  # from where each other camera puts the same people


def calibrate(pixels: np.ndarray, matches: np.ndarray, other: CameraConfig | None = None) -> Calibration:
    """Both are (N, 2). The matches are metres on the floor, or pixels of another camera that is calibrated."""
    import cv2

    if len(pixels) != len(matches) or not FEWEST_POINTS <= len(pixels) <= MOST_POINTS:
        raise InputError(f"give {FEWEST_POINTS} to {MOST_POINTS} points, each with its match")
    if other and not other.homography:
        raise InputError(f'"{other.id}" has no homography, so it knows no metres; calibrate it on the floor first')
    metres = project(other.homography, matches) if other and other.homography else matches
    homography = cv2.findHomography(pixels, metres)[0] if _is_spread(pixels, metres) else None
    if homography is None:
        raise InputError("the points lie too nearly in a line; spread them over the floor, no three in a row")
    depths = np.column_stack([pixels, np.ones(len(pixels))]) @ homography[2]
    if depths.min() * depths.max() <= 0:
        raise InputError("no view of a flat floor fits these points; check that both sides have them in the same order")

    rows = [[float(f"{value:.8g}") for value in row] for row in homography / depths.mean()]
    fitted = project(rows, pixels)
    errors_m = np.linalg.norm(fitted - metres, axis=1)
    if other and other.homography:
        fitted = project(np.linalg.inv(other.homography), fitted)
    is_checked = len(pixels) > FEWEST_POINTS
    return Calibration(
        homography=rows,
        errors_m=errors_m.round(3).tolist() if is_checked else None,
        error_m=round(float(np.sqrt(np.mean(errors_m**2))), 3) if is_checked else None,
        fitted=[(x, y) for x, y in fitted.tolist()],
    )


def _is_spread(*sides: np.ndarray) -> bool:
    """Whether four of the points have no three in a line, on either side."""
    triples = list(combinations(range(len(sides[0])), 3))
    is_sound = np.ones(len(triples), bool)
    for points in sides:
        corners = points[triples]
        edges = corners - np.roll(corners, 1, axis=1)
        is_sound &= np.abs(np.linalg.det(edges[:, :2])) > THINNEST * (edges**2).sum(2).max(1)
    sound = {triple for triple, keep in zip(triples, is_sound, strict=True) if keep}
    return any(sound.issuperset(combinations(four, 3)) for four in combinations(range(len(sides[0])), 4))
