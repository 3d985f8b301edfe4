"""What the people and the pictures say of two cameras."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reid_pipeline.analytics.survey.ground import is_spread, laid_together
from reid_pipeline.analytics.survey.overlap import LEAST_S, find_overlap, paired_feet
from reid_pipeline.analytics.survey.stamps import Edges, stamp_shift
from reid_pipeline.analytics.survey.walks import View, best_matches, likeness, sure_matches, together_s

MOST = 2 / 3  # of the people in both cameras; half of them also fit a wrong shift, where the rest go the other way
WALK_BOTH_WAYS = "Have people cross both views, both ways, a dozen times in all, and survey again."


@dataclass(frozen=True)
class Pair:
    cameras: tuple[str, str]
    overlaps: bool | None  # None if something speaks for it, and too little
    finding: str
    shift_s: float | None = None  # to add to the second camera's times
    witnesses: int = 0
    homography: np.ndarray | None = None  # from the second camera's pixels to the first's


def compare(a: View, b: View, edges_of: Callable[[str], Edges | None]) -> Pair:
    """People's paths decide if they can. Failing that, a clock in the pictures tells who was in both at once."""
    cameras, scores = (a.camera, b.camera), likeness(a, b)
    fit, sure = find_overlap(a, b, best_matches(scores)), sure_matches(a, b, scores)
    if fit:
        paths = (
            f"{fit.witnesses} walks lie on each other, {fit.error_heights:.2f} body heights apart, with "
            f"{fit.shift_s:+.2f} s on the clock of {b.camera}; at other shifts {fit.by_chance:.1f} do."
        )
        if fit.is_sure and is_spread(a, fit.feet):
            return Pair(cameras, True, f"they overlap. {paths}", fit.shift_s, fit.witnesses, fit.homography)
        if fit.is_sure:
            return _on_one_path(a, b, fit.feet, f"they overlap. {paths}", fit.shift_s)

    first, second = edges_of(a.camera), edges_of(b.camera)
    shift_s = stamp_shift(first, second) if first and second else None
    at_once = _at_once(a, b, sure, shift_s or 0)
    found = (
        f"Of {_count(sure)} in {a.camera} with a sure match in {b.camera}, {_count(at_once)} showed in both at once."
    )
    found = found if len(sure) else "There is too little to go by: nobody is surely in both."
    if shift_s is not None:
        found = f"The clock in their pictures is the same with {shift_s:+.2f} s on {b.camera}. {found}"
        if _count(at_once) > MOST * _count(sure):
            feet = paired_feet(a, b, at_once, shift_s)
            return _on_one_path(a, b, feet, f"they overlap, on little evidence. {found}", shift_s)
    if fit and _count(_at_once(a, b, sure, fit.shift_s)) >= MOST * _count(sure):
        doubt = "They are too few, or all go one way, as they might between two views."
        return Pair(cameras, None, f"too little to tell. {paths} {doubt} {WALK_BOTH_WAYS}", shift_s)
    if _count(at_once) > (1 - MOST) * _count(sure):
        doubt = "too little to tell an overlap from a wrong clock."
        return Pair(cameras, None, f"{doubt} {found} {WALK_BOTH_WAYS}", shift_s)
    return Pair(cameras, False, f"no overlap found. {found}", shift_s)


def _at_once(a: View, b: View, matches: np.ndarray, shift_s: float) -> np.ndarray:
    return matches[together_s(a.spans_s[matches[:, 0]], b.spans_s[matches[:, 1]], shift_s) >= LEAST_S / 2]


def _count(matches: np.ndarray) -> int:
    """Counts the first camera's walks, each of which may have several matches."""
    return len(set(matches[:, 0]))


def _on_one_path(a: View, b: View, feet: np.ndarray, finding: str, shift_s: float) -> Pair:
    homography = laid_together(a, b, feet)
    floor = "is too little for a floor" if homography is None else "gives a floor that holds only near it"
    finding = f"{finding} Their one path {floor}; have people walk all over it, and survey again."
    return Pair((a.camera, b.camera), True, finding, shift_s, homography=homography)
