"""Which parts of a recorded frame may show somebody. Where that is not known, all of it may."""

import sqlite3
from collections.abc import Iterable

import numpy as np
import supervision as sv

from reid_pipeline.config import CameraConfig
from reid_pipeline.results.coordinates import read_coordinates
from reid_pipeline.results.meta import read_meta
from reid_pipeline.types import NO_TRACK, Frame

HELD_S = 0.5  # a box hides its place for this long before and after, which covers a detector's flicker
LOST_S = 1.1  # a track's boxes are no further apart
LONGEST_STEP_S = 1.6  # between two observations with nothing left out in between
RUNNING = 2.0  # body heights a second
UNSEEN_S = 0.25  # half the longest time between two of our own detections
SAME_IOU = 0.5  # of two boxes of one person in neighbouring frames
SAME_S = 0.002  # timestamps are rounded


class Whereabouts:
    """Where people may be in the frames of one source, between two moments."""

    def __init__(self, db: sqlite3.Connection, camera: CameraConfig, source: int, from_s: float, to_s: float) -> None:
        near = "source = ? AND observations.time_s BETWEEN ? AND ?", (source, from_s - 2 * LOST_S, to_s + 3 * LOST_S)
        observations = db.execute(f"SELECT sequence, time_s FROM observations WHERE {near[0]} ORDER BY 2", near[1])
        sequences, self._ends_s = np.array(observations.fetchall(), float).reshape(-1, 2).T
        boxes = db.execute(
            "SELECT boxes.time_s, track, x1, y1, x2, y2 FROM observations CROSS JOIN boxes ON observation = id "
            f"WHERE {near[0]} ORDER BY 1",
            near[1],
        )
        self._boxes = np.fromiter(boxes, "6f8")
        self._times_s = np.ascontiguousarray(self._boxes[:, 0])
        self._is_spared = np.zeros(len(self._boxes), bool)
        startup, start_s = db.execute("SELECT startup, start_s FROM sources WHERE id = ?", [source]).fetchone()
        self._starts_s = self._starts(start_s if sequences[:1] == [1] and _is_uncut(db, source, start_s) else -np.inf)
        self._is_complete = not camera.ignore or read_coordinates(db, camera.id, startup) is not None
        self._are_given = camera.boxes is not None

    def spare(self, intervals: Iterable[tuple[int, float, float]]) -> None:
        """Leaves out one person, by their tracks' numbers and first and last times. Those they overlap stay in."""
        times_s, tracks, xyxy = self._times_s, self._boxes[:, 1], self._boxes[:, 2:]
        is_own = np.zeros(len(times_s), bool)
        for track, start_s, end_s in intervals:
            is_own |= (tracks == track) & (times_s >= start_s) & (times_s <= end_s)
        self._is_spared = is_own.copy()
        # A tracker takes a few frames to pick somebody up, in which they are a detection on no track.
        for row in np.flatnonzero((tracks == NO_TRACK) & ~np.isin(times_s, times_s[is_own])):
            near = xyxy[is_own & (np.abs(times_s - times_s[row]) <= UNSEEN_S)]
            self._is_spared[row] = sv.box_iou_batch(xyxy[[row]], near).max(initial=0) > SAME_IOU

    def at(self, frame: Frame, is_tight: bool = False) -> np.ndarray:
        """Returns (N, 4) boxes that cover everybody in a frame. Tight ones allow for no move that was not seen."""
        time_s = frame.time_s
        rows = slice(*np.searchsorted(self._times_s, [time_s - LOST_S, time_s + LOST_S]))
        near, is_held = self._boxes[rows][~self._is_spared[rows]], np.abs(self._times_s[rows] - time_s) <= HELD_S
        held = near[is_held[~self._is_spared[rows]]]
        index = np.searchsorted(self._ends_s, time_s - SAME_S)
        was_seen = index < len(self._ends_s) and self._starts_s[index] <= time_s + SAME_S
        # A user's file does not say whether a frame without boxes was empty or left out.
        if not (was_seen and self._is_complete) or (self._are_given and not is_held.any()):
            return np.array([[0.0, 0, frame.width, frame.height]])
        followed, tracks = _followed(near, time_s)
        if is_tight:
            return np.vstack([followed, held[~np.isin(held[:, 1], tracks), 2:]])
        is_latest = self._are_given | (np.abs(held[:, 0] - time_s) <= UNSEEN_S)
        return np.vstack([held[:, 2:], followed, _reach(held[is_latest & ~np.isin(held[:, 1], tracks)], time_s)])

    def _starts(self, first_s: float) -> np.ndarray:
        """Returns when each observation began. After a gap, only its boxes and its last frame are known to be seen."""
        before_s = np.hstack([first_s, self._ends_s])[:-1]
        first_box_s = np.hstack([self._times_s, np.inf])[np.searchsorted(self._times_s, before_s + SAME_S)]
        return np.where(self._ends_s - before_s <= LONGEST_STEP_S, before_s, np.minimum(first_box_s, self._ends_s))


def _is_uncut(db: sqlite3.Connection, source: int, start_s: float) -> bool:
    """Returns whether a file was read from its first frame, and not from `--from` or the end of another."""
    from_s = read_meta(db, "settings", {}).get("period", [None])[0]
    overlap = db.execute(
        "SELECT 1 FROM sources WHERE camera = (SELECT camera FROM sources WHERE id = ?1) "
        "AND id < ?1 AND start_s <= ?2 AND end_s > ?2 + ?3",
        (source, start_s, SAME_S),
    )
    return (from_s is None or from_s <= start_s) and overlap.fetchone() is None


def _followed(boxes: np.ndarray, time_s: float) -> tuple[np.ndarray, list[float]]:
    """Returns the (N, 4) places of the tracks that have a box before and after a moment, and their numbers."""
    places, tracks = [], []
    for track in np.setdiff1d(boxes[:, 1], [NO_TRACK]):
        own = boxes[boxes[:, 1] == track]
        if own[0, 0] <= time_s <= own[-1, 0]:
            places.append([np.interp(time_s, own[:, 0], side) for side in own[:, 2:].T])
            tracks.append(track)
    return np.array(places).reshape(-1, 4), tracks


def _reach(boxes: np.ndarray, time_s: float) -> np.ndarray:
    """Returns the (N, 4) areas to which the people of these boxes may have run by a moment."""
    step = RUNNING * np.abs(boxes[:, :1] - time_s) * (boxes[:, 5:] - boxes[:, 3:4])
    return boxes[:, 2:] + step * [-1, -1, 1, 1]
