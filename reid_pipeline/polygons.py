"""The one test of whether a point lies in an area of a picture, for masks and zones alike."""

from collections.abc import Sequence

import numpy as np


def inside(polygon: Sequence[tuple[float, float]], points: np.ndarray) -> np.ndarray:
    """Takes points (N, 2), and returns a flag (N,) for each."""
    from matplotlib.path import Path

    return Path(polygon).contains_points(points)
