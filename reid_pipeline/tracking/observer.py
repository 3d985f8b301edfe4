"""Tracked boxes -> observations. The pipeline and the tracker hook both go through here."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import count

import numpy as np
import supervision as sv

from reid_pipeline.config import Pace
from reid_pipeline.tracking.clips import ClipCutter, Crop
from reid_pipeline.tracking.ids import UNTRACKED
from reid_pipeline.tracking.quality import crop_quality
from reid_pipeline.tracking.thumbnails import thumbnail
from reid_pipeline.types import BOX, NO_TRACK, Clip, Frame, Observation

Embed = Callable[[Sequence[Sequence[np.ndarray]]], np.ndarray]
"""Clips of RGB crops -> unit rows."""

LOST_S = 1.05  # a track that is missing for longer has ended; the tracker's own number may come back as a new one
GAP_S = 0.5  # a shorter absence is a flicker of the detector
MEET_IOU = 0.2  # two people who overlap this much can swap tracks
PART_IOU = 0.15
LONGEST_UNCUT_S = 30.0  # so that a slide with no visible cause does not spoil a whole long track
JUMP_HEIGHTS, BRISK_HEIGHTS_PER_S = 0.5, 1.0  # a box that moves by more than both together has left its person
RESIZED = 2.0  # so has one whose width and height both change by this factor


@dataclass
class _OpenTrack:
    number: int
    cutter: ClipCutter
    xyxy: np.ndarray
    seen_s: float
    cut_s: float
    missed: bool = False
    meeting: bool = False
    jumped: bool = False  # at its last step


class Observer:
    """One start-up of one camera. An observation closes at each whole second of the footage's time.

    The first `skip` observations are neither embedded nor returned: a resumed run has them already.
    """

    def __init__(
        self,
        camera: str,
        startup: int,
        embed: Embed,
        pace: Pace,
        keep_crops: bool,
        skip: int = 0,
        hurry: bool = False,
    ) -> None:
        self._camera, self._startup, self._embed, self._skip = camera, startup, embed, skip
        self._pace, self._keep_crops, self._hurry = pace, keep_crops, hurry
        self._sequences, self._numbers = count(1), count(1)
        self._open: dict[int, _OpenTrack] = {}  # by the tracker's id
        self._boxes: list[tuple] = []
        self._clips: list[tuple[int, list[Crop]]] = []
        self._ended: list[int] = []
        self._time_s: float | None = None

    def see(self, frame: Frame, tracked: sv.Detections) -> Observation | None:
        """Take a frame's boxes. Returns the last second's observation, if this frame begins a new second."""
        begins_second = self._time_s is not None and math.floor(frame.time_s) > math.floor(self._time_s)
        observation = self._close() if begins_second else None
        self._time_s = frame.time_s
        for key, track in list(self._open.items()):
            if track.missed and frame.time_s - track.seen_s > LOST_S:
                self._end(key)
        self._follow(frame, tracked)
        return observation

    def hurry(self) -> Observation | None:
        """Close the observation before its second is up, if it holds a clip."""
        return self._close() if self._clips else None

    def finish(self) -> Observation | None:
        """End every track. Returns the last observation, if there was any frame. Later tracks get new numbers."""
        for key in list(self._open):
            self._end(key)
        return self._close()

    def track_number(self, tracker_id: int) -> int | None:
        """The number that observations give to the tracker's track."""
        return self._open[tracker_id].number if tracker_id in self._open else None

    def _follow(self, frame: Frame, tracked: sv.Detections) -> None:
        ids = np.full(len(tracked), UNTRACKED) if tracked.tracker_id is None else tracked.tracker_id
        scores = np.ones(len(tracked)) if tracked.confidence is None else tracked.confidence
        boxes = sv.clip_boxes(tracked.xyxy.astype(np.float32), (frame.width, frame.height))
        rows = _on_tracks(ids, boxes)
        # The other boxes are kept so that the tracker can be replayed without the detector.
        for row in np.flatnonzero((ids == UNTRACKED) & np.isfinite(boxes).all(1)):
            self._boxes.append((NO_TRACK, frame.number, frame.time_s, boxes[row], scores[row], False, False))
        self._extend(frame, ids[rows].tolist(), boxes[rows], scores[rows])

    def _extend(self, frame: Frame, keys: list[int], boxes: np.ndarray, scores: np.ndarray) -> None:
        for key, xyxy in zip(keys, boxes, strict=True):
            if key not in self._open:
                cutter = ClipCutter(self._pace, self._hurry)
                self._open[key] = _OpenTrack(next(self._numbers), cutter, xyxy, frame.time_s, frame.time_s)
            track = self._open[key]
            track.jumped, track.xyxy = _jumped(track.xyxy, xyxy, frame.time_s - track.seen_s), xyxy
        picture = cache(partial(frame.pixels, frame.width, frame.height))
        overlaps = self._overlaps()
        for key, score, quality in zip(keys, scores, crop_quality(boxes, scores, frame.width), strict=True):
            track = self._open[key]
            if cut := _may_have_slid(track, overlaps[key], frame.time_s):
                self._keep(track, track.cutter.cut())
            crop = partial(_crop, picture, track.xyxy)
            self._keep(track, track.cutter.offer(frame.time_s, float(quality), crop, others=len(keys) - 1))
            feet = track.xyxy[3] < 0.98 * frame.height
            self._boxes.append((track.number, frame.number, frame.time_s, track.xyxy, score, cut, feet))
            track.seen_s = frame.time_s
        for key, track in self._open.items():
            track.missed = key not in keys
            self._keep(track, track.cutter.overdue(frame.time_s))

    def _overlaps(self) -> dict[int, float]:
        """Each track's largest IoU with another. Lost tracks count: their people may be hidden right there."""
        boxes = np.array([track.xyxy for track in self._open.values()]).reshape(-1, 4)
        iou = sv.box_iou_batch(boxes, boxes)
        np.fill_diagonal(iou, 0)
        return dict(zip(self._open, iou.max(1, initial=0), strict=True))

    def _end(self, key: int) -> None:
        track = self._open.pop(key)
        self._keep(track, track.cutter.cut())
        self._ended.append(track.number)

    def _keep(self, track: _OpenTrack, crops: list[Crop]) -> None:
        if crops:
            self._clips.append((track.number, crops))

    def _close(self) -> Observation | None:
        sequence, boxes, gathered, ended = next(self._sequences), self._boxes, self._clips, self._ended
        self._boxes, self._clips, self._ended = [], [], []
        if self._time_s is None or sequence <= self._skip:
            return None
        embeddings = self._embed([[crop.pixels for crop in crops] for _, crops in gathered])
        clips = tuple(
            Clip(
                track=number,
                time_s=crops[-1].time_s,
                embedding=embedding,
                quality=float(np.mean([crop.quality for crop in crops])),
                crops=tuple(thumbnail(crop.pixels) for crop in crops if self._keep_crops),
            )
            for (number, crops), embedding in zip(gathered, embeddings, strict=True)
        )
        return Observation(
            self._camera, self._startup, sequence, self._time_s, np.array(boxes, BOX), clips, tuple(ended)
        )


def _on_tracks(ids: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The rows that are on a track and have pixels to crop: one for each track, in order of id."""
    rows = np.flatnonzero((ids != UNTRACKED) & (boxes[:, 2:] - boxes[:, :2] >= 2).all(1))
    return rows[np.unique(ids[rows], return_index=True)[1]]


def _jumped(before: np.ndarray, after: np.ndarray, elapsed_s: float) -> bool:
    """Of two opposite edges the one that moved less counts, since the other may only have been covered."""
    steps = np.abs(after - before)
    moved = np.hypot(*np.minimum(steps[:2], steps[2:])) / max(before[3] - before[1], after[3] - after[1])
    growth = (after[2:] - after[:2]) / (before[2:] - before[:2])
    is_resized = growth.min() > RESIZED or growth.max() < 1 / RESIZED
    return bool(is_resized or moved > JUMP_HEIGHTS + BRISK_HEIGHTS_PER_S * elapsed_s)


def _may_have_slid(track: _OpenTrack, overlap: float, time_s: float) -> bool:
    """Trackers slide where two people met, one was lost, or a box jumped. A new appearance is often an occlusion."""
    was_meeting = track.meeting
    track.meeting = overlap > (PART_IOU if was_meeting else MEET_IOU)
    parted = was_meeting and not track.meeting
    found_again = track.missed and time_s - track.seen_s > GAP_S
    if slid := parted or found_again or track.jumped or time_s - track.cut_s > LONGEST_UNCUT_S:
        track.cut_s = time_s
    return slid


def _crop(picture: Callable[[], np.ndarray], xyxy: np.ndarray) -> np.ndarray:
    left, top, right, bottom = xyxy.round().astype(int)
    return picture()[top:bottom, left:right].copy()  # a copy, so that the frame can go
