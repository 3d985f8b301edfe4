"""How much a box's crop says about who it is."""

import numpy as np

FULL_HEIGHT_PX = 96  # a taller crop gains little at the network's input size
STANDING_ASPECT = 2.2  # height over width; a squatter box shows only part of a body
BEHIND_SHARE = 0.3  # somebody behind spoils a crop less than somebody in front


def crop_quality(xyxy: np.ndarray, scores: np.ndarray, frame_width: int) -> np.ndarray:
    """0..1 for each of a frame's boxes (N, 4). Covered, cut-off, tiny and doubtful boxes get less."""
    width, height = (xyxy[:, 2:] - xyxy[:, :2]).T
    shared = (np.minimum(xyxy[:, None, 2:], xyxy[:, 2:]) - np.maximum(xyxy[:, None, :2], xyxy[:, :2])).clip(0).prod(2)
    np.fill_diagonal(shared, 0)
    in_front = xyxy[:, 3] > xyxy[:, None, 3]  # feet lower in the picture are nearer
    covered = (shared * np.where(in_front, 1, BEHIND_SHARE)).sum(1) / (width * height)
    at_side = (xyxy[:, 0] < 2) | (xyxy[:, 2] > frame_width - 2)
    return (
        scores.clip(0, 1)
        * (1 - covered).clip(0.1, 1) ** 2
        * np.minimum(height / FULL_HEIGHT_PX, 1) ** 0.5
        * np.minimum(height / width / STANDING_ASPECT, 1)
        * np.where(at_side, 0.5, 1)
    )
