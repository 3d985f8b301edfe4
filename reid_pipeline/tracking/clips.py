"""Choosing which of a track's crops are worth the network's time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maf_core.config import CLIP_FRAMES
from reid_pipeline.config import Pace

CROP_STEP_S = 0.09  # crops closer in time are all but copies
PATIENCE_S = 1.1  # how long a clip waits for good crops before it takes the best that it has
HURRIED_S = 0.55  # the same for a hurried first clip; at 4 or 5 frames a second, its fourth crop is then due
GOOD_SHARE = 0.6  # of the track's best quality so far
MAX_PAUSES = 8
CROWD = 3  # other people in view


@dataclass(frozen=True)
class Crop:
    time_s: float
    quality: float
    pixels: np.ndarray


class ClipCutter:
    """Cuts one track into clips. The pause between them doubles, until a cut puts the person in doubt again.

    In a crowd it is at its longest at once, since people keep meeting, and each meeting brings a cut and a clip anyway.
    """

    def __init__(self, pace: Pace, hurry: bool = False) -> None:
        """In a `hurry`, the first clip does not wait for good crops."""
        self._hurry, self._kept = hurry, pace.clip_crops
        self._first_pause_s = self._pause_s = pace.clip_pause_s
        self._crops: list[Crop] = []
        self._last_s = self._opened_s = -np.inf
        self._rest_s = 0.0  # from the last crop to the next clip, for somebody alone
        self._best = 0.0  # quality of the best crop taken
        self._clips = 0

    def offer(self, time_s: float, quality: float, crop: Callable[[], np.ndarray], others: int) -> list[Crop]:
        """Returns a finished clip, or nothing. `crop` is called only if its pixels are wanted. `others` are in view."""
        much_better = GOOD_SHARE * quality > self._best
        rest_s = MAX_PAUSES * self._first_pause_s if self._rest_s and others >= CROWD else self._rest_s
        is_due = time_s >= self._last_s + rest_s
        if time_s - self._last_s < CROP_STEP_S or not (self._crops or is_due or much_better):
            return []
        if not self._crops:
            self._opened_s = time_s
        self._crops.append(Crop(time_s, quality, crop()))
        self._last_s, self._best = time_s, max(self._best, quality)
        least = 0 if self._hurry and not self._clips else GOOD_SHARE * self._best
        good = sum(crop.quality >= least for crop in self._crops)
        return self._finish() if good >= CLIP_FRAMES or time_s - self._opened_s >= PATIENCE_S else []

    def overdue(self, time_s: float) -> list[Crop]:
        """Returns a hurried first clip whose time is up, though its person was missed or frames were dropped."""
        if not self._hurry or self._clips or not self._crops or time_s - self._opened_s < HURRIED_S:
            return []
        gathered, clip = len(self._crops), self._finish()
        if gathered < CLIP_FRAMES - 1:  # too little to go on, so the next begins at once
            self._rest_s, self._pause_s = 0.0, self._first_pause_s
        return clip

    def cut(self) -> list[Crop]:
        """The track ends, or may go on with somebody else. Returns what was gathered, if the track needs it."""
        clip = self._finish() if self._crops and (not self._clips or len(self._crops) >= CLIP_FRAMES - 1) else []
        self._crops, self._rest_s, self._pause_s = [], 0.0, self._first_pause_s
        return clip

    def _finish(self) -> list[Crop]:
        """Crops this close in time are much alike, so the best two say nearly as much as all four."""
        first, *later = self._crops  # of equally good ones the first and the last differ most
        best = sorted([first, *reversed(later)], key=lambda crop: -crop.quality)[: self._kept]
        self._rest_s = self._pause_s
        self._pause_s = min(2 * self._pause_s, MAX_PAUSES * self._first_pause_s)
        self._crops, self._clips = [], self._clips + 1
        return sorted(best, key=lambda crop: crop.time_s)
