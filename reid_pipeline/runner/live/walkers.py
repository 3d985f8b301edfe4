"""Made-up people, who cost a camera's stages what real ones do."""

import av
import numpy as np
import supervision as sv

from reid_pipeline.types import Frame
from reid_pipeline.video.pixels import FrameMaker

WALK_S = 4.0  # a track's mean length in an office and on a street; longer tracks need fewer clips a second
HEIGHTS = (0.25, 0.5)  # of the picture's; whoever is taller stands nearer, and so lower in it
HORIZON = 0.3
ASPECT = 2.6  # height over width
PATCHES = (6, 3)  # rows and columns of a person's clothes
GREY = 128
SCORE = 0.9


class Walkers:
    """So many people cross a grey picture in one walk, in both directions, so that some of them meet."""

    def __init__(self, people: int, size: tuple[int, int], start_s: float, seed: int) -> None:
        random, self._start_s = np.random.default_rng(seed), start_s
        self._width, self._height = (side + side % 2 for side in size)  # a decoder's planes have even sides
        self._tall = np.sort(random.uniform(*HEIGHTS, people))  # the nearest is drawn last
        ends = random.uniform([0.2, 0.55], [0.45, 0.8], (people, 2))
        self._from, self._to = random.permuted(ends, axis=1).T
        self._front, self._back = random.uniform(16, 235, (2, people, *PATCHES))
        self._frame_of = FrameMaker()

    def boxes(self, frame: Frame) -> sv.Detections:
        """Returns what a detector that misses nobody would find in one of their frames."""
        xyxy = self._xyxy(frame.time_s, frame.width, frame.height)
        return sv.Detections(xyxy, confidence=np.full(len(xyxy), SCORE))

    def frame(self, number: int, time_s: float) -> Frame:
        """Returns their picture as a decoder would give it, so that converting it costs the same."""
        planes = np.full((self._height * 3 // 2, self._width), GREY, np.uint8)
        clothes = self._front + self._progress(time_s) * (self._back - self._front)  # they turn as they go
        boxes = self._xyxy(time_s, self._width, self._height).astype(int)
        for patches, (left, top, right, bottom) in zip(clothes.astype(np.uint8), boxes, strict=True):
            rows = np.linspace(0, PATCHES[0], bottom - top, endpoint=False, dtype=int)
            columns = np.linspace(0, PATCHES[1], right - left, endpoint=False, dtype=int)
            planes[top:bottom, left:right] = patches[:, columns][rows]
        return self._frame_of(av.VideoFrame.from_numpy_buffer(planes, "yuv420p"), number, time_s)

    def _progress(self, time_s: float) -> float:
        return (time_s - self._start_s) / WALK_S

    def _xyxy(self, time_s: float, width: int, height: int) -> np.ndarray:
        wide = np.minimum(self._tall * height / ASPECT, width / 2)
        left = (self._from + self._progress(time_s) * (self._to - self._from)) * (width - wide)
        top = (HORIZON + 0.2 * self._tall) * height
        return np.column_stack([left, top, left + wide, top + self._tall * height])
