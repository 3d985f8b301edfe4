"""Finding out how much a camera's frames must be enlarged for the detector to see its people."""

import math
from collections import deque
from dataclasses import replace
from functools import cache

import numpy as np
import supervision as sv
from PIL import Image
from scipy import ndimage

from reid_pipeline.detection.base import fit
from reid_pipeline.detection.gate import CHANGED_LEVELS, CHANGED_PIXELS
from reid_pipeline.detection.masks import Masks
from reid_pipeline.detection.sized import SURE_SCORE, SizedDetector, scores
from reid_pipeline.types import Frame

MOTION_PX = 320  # the long side at which two frames are compared
PLACES = 2  # that are tried in one frame
MOVING_SHARE = 0.05  # of a box's pixels; posters and mannequins are no reason to enlarge
SEEN_SCORE = 0.3  # somebody who scores this in one frame is tracked through the rest
SMALL_PX = 96  # COCO's bound for large objects; whoever is missed though taller was not missed for their size
STEP = 0.2  # of a person's height; the place that they have just left has changed too
SAME_PERSON = 0.5  # of the smaller box's area
FEW_PEOPLE = 6  # they settle it if the usual size shows most of them
MOST = 0.8
ENOUGH_PEOPLE = 48
REMEMBERED_PEOPLE = 128
MARGIN_PEOPLE = 1.5  # a smaller gain may be the detector's mistakes
MARGIN_SHARE = 0.05
GAIN_PER_DOUBLING = 0.2  # of all people; twice the size is four times the work


class ZoomTrial:
    """Counts one camera's moving people by the least zoom at which the detector sees them.

    A zoom is tried on a window of the frame, at the usual input size. That costs one usual look and compiles nothing.
    """

    def __init__(self, detector: SizedDetector, masks: Masks) -> None:
        self._detector, self._masks = detector, masks
        self._needed: deque[float] = deque(maxlen=REMEMBERED_PEOPLE)  # a zoom for each person
        self._random = np.random.default_rng(0)
        self.looks = 0  # at frames in which something moved

    @property
    def people(self) -> int:
        return len(self._needed)

    @property
    def is_settled(self) -> bool:
        return self.people >= (FEW_PEOPLE if self._needed.count(1) >= MOST * self.people else ENOUGH_PEOPLE)

    def best(self, current: float = 1) -> float:
        """Returns the zoom whose people are best worth its work. `current` stays unless another is clearly better."""
        needed = np.array(self._needed)

        def worth(zoom: float) -> float:
            people = np.count_nonzero(needed <= zoom) - GAIN_PER_DOUBLING * math.log2(zoom) * len(needed)
            return float(people)

        best = max(sorted({1, current, *self._needed}), key=worth)
        return best if worth(best) - worth(current) >= max(MARGIN_PEOPLE, MARGIN_SHARE * self.people) else current

    def look(self, before: Frame, frame: Frame) -> None:
        """Tries a few of the places that have changed since a frame a moment before."""
        moved = _moved(before, frame)
        if not len(places := self._places(moved, frame)):
            return
        self.looks += 1
        known = self._people(frame, _window(frame, places[0], 1), moved).xyxy
        usual, left = len(known), _unexplained(places, known)
        unexplained, largest = len(left), self._detector.zooms(frame.width, frame.height)[-1]
        for _ in range(PLACES):
            if len(left):
                area = _window(frame, left[0], largest)
                known = self._zoom_in(frame, moved, known, area, left[_holds(area, left)])
                left = _unexplained(left[~_holds(area, left)], known)
        # Those whom the usual size shows are thinned out as the places were, so that the counts compare.
        self._needed.extend([1] * self._random.binomial(usual, 1 - len(left) / max(unexplained, 1)))

    def _zoom_in(
        self, frame: Frame, moved: np.ndarray, known: np.ndarray, area: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        """Zooms in on an area until somebody is found at each of its places. Returns all boxes that are then known."""
        zooms, centre = self._detector.zooms(frame.width, frame.height)[1:], _centres(area[None])[0]
        small_px = SMALL_PX * max(frame.width, frame.height) / self._detector.size(frame.width, frame.height, 1)
        people_at = cache(lambda zoom: self._people(frame, _window(frame, centre, zoom), moved))
        for zoom in sorted({*zooms[1::2], zooms[-1]}):  # the steps between are tried only if these find somebody
            found = people_at(zoom).xyxy[scores(people_at(zoom)) >= SURE_SCORE]
            # Only what every zoom's window shows is counted, so that they are compared on the same people.
            new = found[~_are_among(found, known) & _holds(area, _centres(found))]
            for box in new[new[:, 3] - new[:, 1] < small_px, None]:
                self._needed.append(next(least for least in zooms if _are_among(box, people_at(least).xyxy).any()))
            if not len(_unexplained(places, known := np.vstack([known, new]))):
                break
        return known

    def _places(self, moved: np.ndarray, frame: Frame) -> np.ndarray:
        """Returns the (N, 2) centres of the patches that moved, shuffled, so that a small one counts as a large one."""
        labels, _ = ndimage.label(ndimage.binary_dilation(moved, iterations=2))
        patches = [patch for patch in ndimage.find_objects(labels) if moved[patch].sum() >= CHANGED_PIXELS]
        xyxy = np.array([[x.start, y.start, x.stop, y.stop] for y, x in patches], float).reshape(-1, 4)
        wanted = self._masks.outside(sv.Detections(xyxy * frame.width / moved.shape[1]))
        return self._random.permutation(_centres(wanted.xyxy))

    def _people(self, frame: Frame, window: np.ndarray, moved: np.ndarray) -> sv.Detections:
        """Returns the moving people in a window, in the frame's pixels."""
        found = self._detector.network(_cropped(frame, window), self._detector.size(frame.width, frame.height, 1))
        scale = (window[2:] - window[:2]) / [frame.width, frame.height]
        found = replace(found, xyxy=found.xyxy * np.tile(scale, 2) + np.tile(window[:2], 2))
        people = self._masks.outside(found.select(scores(found) >= SEEN_SCORE))
        cells = (people.xyxy * moved.shape[1] / frame.width).astype(int)
        shares = [moved[top : bottom + 1, left : right + 1] for left, top, right, bottom in cells]
        return people.select(np.array([share.sum() > MOVING_SHARE * share.size for share in shares], bool))


def _moved(before: Frame, frame: Frame) -> np.ndarray:
    """Returns a small (H, W) mask of the pixels that differ."""
    earlier, later = (each.pixels(*fit(frame, MOTION_PX)).astype(np.int16) for each in (before, frame))
    return (np.abs(later - earlier) > CHANGED_LEVELS).any(2)


def _window(frame: Frame, centre: np.ndarray, zoom: float) -> np.ndarray:
    """Returns the corners of the part of a frame that a zoom shows, as nearly round a point as its edges allow."""
    whole = np.array([frame.width, frame.height])
    corner = np.clip(centre - whole / zoom / 2, 0, whole - whole / zoom)
    return np.hstack([corner, corner + whole / zoom]).round().astype(int)


def _cropped(frame: Frame, window: np.ndarray) -> Frame:
    """Returns a frame of the same shape that shows only the window."""

    def pixels(width: int, height: int) -> np.ndarray:
        whole = Image.fromarray(frame.pixels(frame.width, frame.height))
        return np.asarray(whole.resize((width, height), Image.Resampling.BILINEAR, tuple(window.tolist())))

    return replace(frame, pixels=pixels)


def _unexplained(places: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Returns the (N, 2) places that are near none of these boxes."""
    near = people + STEP * (people[:, 3:] - people[:, 1:2]) * [-1, 0, 1, 0]
    return places[np.array([not _holds(near.T, place).any() for place in places], bool)]


def _are_among(boxes: np.ndarray, people: np.ndarray) -> np.ndarray:
    return sv.box_iou_batch(boxes, people, sv.OverlapMetric.IOS).max(1, initial=0) >= SAME_PERSON


def _centres(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def _holds(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns whether one box holds each of (N, 2) points, or each of (4, N) boxes holds one point."""
    (left, top, right, bottom), (x, y) = corners, points.T
    return (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
