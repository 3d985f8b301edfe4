"""Zones and lines. A person is where their feet are.

A path is one person's rows in one camera, as `mot.filled` gives them, in order of time. Many paths can follow each
other in one array, with `owners` to say which one each row is of.
"""

from collections.abc import Sequence

import numpy as np

from reid_pipeline import polygons
from reid_pipeline.config.values import Point
from reid_pipeline.results.mot import TRACK

CLEAR_HEIGHTS = 0.06  # feet nearer to a line than this share of the box's height are on neither side of it


def inside(polygon: Sequence[Point], path: np.ndarray, owners: np.ndarray) -> list[tuple[int, int]]:
    """Returns the first and the last row of each series of one track's frames that lies in a zone."""
    is_in = polygons.inside(polygon, _feet(path))
    goes_on = is_in[:-1] & is_in[1:] & (np.diff(path[:, 0]) == 1) & (np.diff(path[:, TRACK]) == 0)
    goes_on &= np.diff(owners) == 0
    firsts, lasts = (np.flatnonzero(is_in & ~np.hstack(flags)) for flags in ((False, goes_on), (goes_on, False)))
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def is_clear(line: tuple[Point, Point], path: np.ndarray) -> np.ndarray:
    """Returns for each row whether the feet are on one side of a line."""
    return np.abs(_relative(line, path)[1]) > CLEAR_HEIGHTS * path[:, 5]


def crossings(line: tuple[Point, Point], path: np.ndarray, owners: np.ndarray) -> list[tuple[int, bool]]:
    """Returns the rows at which the feet have crossed a line between its ends, and whether inwards."""
    rows = np.flatnonzero(is_clear(line, path))
    along, inwards = _relative(line, path[rows])
    before = np.flatnonzero(np.diff(inwards > 0) & (np.diff(owners[rows]) == 0))
    share = inwards[before] / (inwards[before] - inwards[before + 1])
    where = along[before] + share * (along[before + 1] - along[before])
    after = before[(where >= 0) & (where <= 1)] + 1
    return list(zip(rows[after].tolist(), (inwards[after] > 0).tolist(), strict=True))


def _relative(line: tuple[Point, Point], path: np.ndarray) -> np.ndarray:
    """Returns (2, N): how far the feet are along a line, as a share of it, and how many pixels inside it."""
    start, end = np.array(line, float)
    length = np.linalg.norm(end - start)
    dx, dy = (end - start) / length
    return ((_feet(path) - start) @ [[dx / length, -dy], [dy / length, dx]]).T


def _feet(path: np.ndarray) -> np.ndarray:
    return path[:, 2:4] + path[:, 4:6] * [0.5, 1]
