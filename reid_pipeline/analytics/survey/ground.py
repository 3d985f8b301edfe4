"""A camera's floor in metres, from how tall people look where they stand."""

from itertools import compress

import numpy as np
from scipy.optimize import least_squares

from reid_pipeline.analytics.floor import project
from reid_pipeline.analytics.survey.walks import View

BODY_M = 1.7
HEIGHT_NOISE = 0.08  # people and their boxes differ by this share
LENS_SPREAD = 0.4  # of the log of the focal length over the picture's width, which boxes alone hardly show
MOST_BOXES = 2000
NARROWEST_M = 0.25  # the spread of feet across their main line, below which they fix no homography
SHORTEST_M = 0.5  # a shorter path has no clear heading
SAME_SPOT_M = 0.4


def fit_ground(view: View) -> np.ndarray:
    """Returns the homography from pixels to metres, for an upright pinhole camera that stands over the origin."""
    walks = list(compress(view.walks, view.has_walked)) or view.walks
    places = np.concatenate([walk.places for walk in walks])
    places = places[places[:, 3] == 1]
    places = places[:: 1 + len(places) // MOST_BOXES]
    weight = np.sqrt(len(walks) / len(places))  # a walk's boxes are not that many witnesses

    def camera(values: np.ndarray) -> np.ndarray:
        """Returns the 3 by 4 matrix from metres, with z up, to pixels."""
        focal_px, tilt, height_m = view.size[0] * np.exp(values[0]), values[1], np.exp(values[2])
        lens = np.array([[focal_px, 0, view.size[0] / 2], [0, focal_px, view.size[1] / 2], [0, 0, 1]])
        turn = np.array([[1, 0, 0], [0, -np.sin(tilt), -np.cos(tilt)], [0, np.cos(tilt), -np.sin(tilt)]])
        return lens @ turn @ np.column_stack([np.eye(3), [0, 0, -height_m]])

    def misses(values: np.ndarray) -> np.ndarray:
        matrix = camera(values)
        floor = matrix[:, [0, 1, 3]]
        heads = project(
            floor + BODY_M * np.outer(matrix[:, 2], [0, 0, 1]), project(np.linalg.inv(floor), places[:, :2])
        )
        errors = ((places[:, 1] - heads[:, 1]) / places[:, 2] - 1) / HEIGHT_NOISE
        return np.append(weight * np.arcsinh(errors), values[0] / LENS_SPREAD)  # so that covered boxes weigh little

    fit = least_squares(misses, [0, 0.6, np.log(3)], bounds=([-2, -0.2, 0], [2, 1.4, 4]))
    return np.linalg.inv(camera(fit.x)[:, [0, 1, 3]])


def is_spread(a: View, feet: np.ndarray) -> bool:
    """Takes the rows of `paired_feet`, and tells whether they cover an area and not only a line."""
    return bool(np.linalg.eigvalsh(np.cov(project(fit_ground(a), feet[:, :2]).T))[0] >= NARROWEST_M**2)


def laid_together(a: View, b: View, feet: np.ndarray) -> np.ndarray | None:
    """Returns the homography from `b` to `a` that turns and moves one's own floor until a path lies on the other's."""
    if len(feet) < 4:
        return None
    first, second = fit_ground(a), fit_ground(b)
    here_m, there_m = project(first, feet[:, :2]) @ [1, 1j], project(second, feet[:, 3:5]) @ [1, 1j]
    turn = np.exp(1j * np.angle(np.vdot(there_m - there_m.mean(), here_m - here_m.mean())))
    move_m = here_m.mean() - turn * there_m.mean()
    is_long = min(np.abs(path_m - path_m[0]).max() for path_m in (here_m, there_m)) >= SHORTEST_M
    if not (is_long and np.median(np.abs(turn * there_m + move_m - here_m)) < SAME_SPOT_M):
        return None
    rigid = np.array([[turn.real, -turn.imag, move_m.real], [turn.imag, turn.real, move_m.imag], [0, 0, 1]])
    return np.linalg.inv(first) @ rigid @ second
