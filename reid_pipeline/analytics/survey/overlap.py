"""Whether two cameras see one floor, and at which shift of the second one's clock.

1. People who look alike propose shifts. The ids are not used, since a wrong clock spoils them.
2. At each shift, RANSAC fits a homography to their feet, and the best one is refined on everybody.
3. A walk is a witness if the homography lays it on a walk of the other camera. Their number is tested against the
   number at wrong shifts, where people who merely take the same route agree too.
4. Witnesses must go both ways. To people who go one way, a walk between two views looks just like a clock that is late.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import stats

from reid_pipeline.analytics.floor import project
from reid_pipeline.analytics.survey.walks import WALKED_HEIGHTS, View, together_s, travel

STEP_S = 0.4  # between the shifts that are tried; in half of it a walker stays within NEAR_HEIGHTS
MOST_SHIFTS = 150
FINE_SHIFTS_S = np.arange(-0.4, 0.41, 0.04)
WRONG_SHIFTS_S = [sign * shift_s for shift_s in np.arange(1.5, 6, 0.5) for sign in (-1, 1)]
NEAR_HEIGHTS = 0.2  # boxes put feet on the floor to about a tenth of a body's height
LEAST_S = 1.0  # for which a witness is in both views
FITTED = 2  # witnesses that some homography suits whatever they do
FALSE_ALARMS = 0.01  # expected for a pair of cameras that share nothing, over all the fits that could have been tried
ONE_WAY_CHANCE = 0.05


@dataclass(frozen=True)
class Overlap:
    shift_s: float  # to add to the second camera's times
    homography: np.ndarray  # from the second camera's pixels to the first's
    witnesses: int
    by_chance: float  # how many there are at a wrong shift
    is_sure: bool  # neither chance nor a walk between the views explains it
    error_heights: float  # the median, over the witnesses
    feet: np.ndarray  # the witnesses' rows of `paired_feet`


def find_overlap(a: View, b: View, matches: np.ndarray) -> Overlap | None:
    """Takes (N, 2) pairs of walks that look alike. Returns None where chance would do as well."""
    if len(matches) <= FITTED:
        return None
    shifts_s = _likely_shifts(a.spans_s[matches[:, 0]], b.spans_s[matches[:, 1]])
    fits = [(*_fit(paired_feet(a, b, matches, shift_s)), shift_s) for shift_s in shifts_s]
    _, homography, shift_s = max(fits, key=lambda fit: fit[0])
    if homography is None:
        return None
    for _ in range(2):
        pairs = np.array([pair for pair, _ in _witnesses(a, b, homography, shift_s)])
        fits = [(*_fit(paired_feet(a, b, pairs, fine_s)), fine_s) for fine_s in shift_s + FINE_SHIFTS_S if len(pairs)]
        _, homography, shift_s = max(fits, key=lambda fit: fit[0], default=(0, None, 0))
        if homography is None:
            return None

    seen = [rows for _, rows in _witnesses(a, b, homography, shift_s)]
    wrong = [len(_witnesses(a, b, homography, shift_s + wrong_s)) for wrong_s in WRONG_SHIFTS_S]
    by_chance = (sum(wrong) + 1) / len(wrong)
    false_alarms = len(shifts_s) * len(matches) * stats.poisson.sf(len(seen) - FITTED - 1, by_chance)
    if false_alarms > 1:
        return None
    is_two_way = stats.poisson.sf(_against_the_flow(seen) - 1, by_chance / 2) < ONE_WAY_CHANCE
    rows = np.concatenate(seen)
    error_heights = float(np.median(_errors(homography, rows)))
    is_sure = is_two_way and false_alarms < FALSE_ALARMS
    return Overlap(float(shift_s), homography, len(seen), by_chance, is_sure, error_heights, rows)


def _likely_shifts(a_s: np.ndarray, b_s: np.ndarray) -> np.ndarray:
    """Returns the shifts at which most of these spans (N, 2) coincide, and no shift."""
    ranges = [np.arange((a[0] - b[1]) // STEP_S, (a[1] - b[0]) // STEP_S + 1) for a, b in zip(a_s, b_s, strict=True)]
    shares = [
        together_s(a, b, STEP_S * steps) / max(np.ptp(a), np.ptp(b), LEAST_S)
        for a, b, steps in zip(a_s, b_s, ranges, strict=True)
    ]
    steps, places = np.unique(np.concatenate(ranges), return_inverse=True)
    votes = np.bincount(places, np.concatenate(shares))
    return STEP_S * np.union1d(steps[np.argsort(-votes)[:MOST_SHIFTS]], [0])


def paired_feet(a: View, b: View, pairs: np.ndarray, shift_s: float) -> np.ndarray:
    """Returns (N, 6) rows, each with x, y and height in both cameras at one moment."""
    at_once = pairs[together_s(a.spans_s[pairs[:, 0]], b.spans_s[pairs[:, 1]], shift_s) > 0]
    return np.concatenate([np.empty((0, 6)), *(_rows(a, b, i, j, shift_s)[0] for i, j in at_once)])


def _rows(a: View, b: View, i: int, j: int, shift_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of one pair of walks, and their times."""
    first, second = a.walks[i].places, b.walks[j].at(a.walks[i].times_s - shift_s)
    stand = (first[:, 3] == 1) & (second[:, 3] == 1)
    return np.hstack([first[stand, :3], second[stand, :3]]), a.walks[i].times_s[stand]


def _fit(rows: np.ndarray) -> tuple[float, np.ndarray | None]:
    """Returns how well a homography fits, and the homography. A spot counts once, however long somebody stood on it."""
    if len(rows) < 8:
        return 0.0, None
    cell_px = NEAR_HEIGHTS * np.median(rows[:, [2, 2, 5, 5]], axis=0)
    _, cells, crowding = np.unique(rows[:, [0, 1, 3, 4]] // cell_px, axis=0, return_inverse=True, return_counts=True)
    spots = rows[np.unique(cells, return_index=True)[1]]
    if len(spots) < 8:
        return 0.0, None
    homography, _ = cv2.findHomography(spots[:, 3:5], spots[:, :2], cv2.RANSAC, cell_px[0], maxIters=500)
    if homography is None or np.linalg.matrix_rank(homography) < 3:
        return 0.0, None
    closeness = (1 - _errors(homography, rows) / NEAR_HEIGHTS).clip(0)
    return float(np.sum(closeness / crowding[cells])), homography


def _errors(homography: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Returns each row's miss in body heights, as the mean over both pictures."""
    there = np.hypot(*(project(homography, rows[:, 3:5]) - rows[:, :2]).T) / rows[:, 2]
    back = np.hypot(*(project(np.linalg.inv(homography), rows[:, :2]) - rows[:, 3:5]).T) / rows[:, 5]
    return np.nan_to_num((there + back) / 2, nan=np.inf)


def _witnesses(a: View, b: View, homography: np.ndarray, shift_s: float) -> list[tuple[tuple[int, int], np.ndarray]]:
    """Returns the pairs of walks that go the same way together, with their rows. A walk is in one pair at most."""
    agreeing = []
    for i, j in np.argwhere(together_s(a.spans_s[:, None], b.spans_s, shift_s) >= LEAST_S).tolist():
        rows, times_s = _rows(a, b, i, j, shift_s)
        is_near = len(rows) and np.ptp(times_s) >= LEAST_S and np.mean(_errors(homography, rows) < NEAR_HEIGHTS) > 2 / 3
        if is_near and max(travel(rows[:, :3]), travel(rows[:, 3:])) >= WALKED_HEIGHTS:
            agreeing.append(((i, j), rows))
    witnesses: list[tuple[tuple[int, int], np.ndarray]] = []
    for (i, j), rows in sorted(agreeing, key=lambda each: -len(each[1])):
        if all(i != other_i and j != other_j for (other_i, other_j), _ in witnesses):
            witnesses.append(((i, j), rows))
    return witnesses


def _against_the_flow(witnesses: list[np.ndarray]) -> int:
    """Counts those who go the less usual way along the commonest line."""
    steps = np.array([rows[-1, :2] - rows[0, :2] for rows in witnesses])
    headings = steps / np.hypot(*steps.T).clip(1)[:, None]
    along = headings @ np.linalg.svd(headings)[2][0]
    return int(min(np.sum(along > 0.5), np.sum(along < -0.5)))
