"""Joining the pieces of a file into the observations that one reader would have made."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import supervision as sv

from reid_pipeline.runner.cluster.pieces import Piece, Reading
from reid_pipeline.runner.recorded.reading import Finished
from reid_pipeline.types import BOX, NO_TRACK, Observation

SAME_MOMENT_S = 0.13
SAME_BOX_IOU = 0.5

log = logging.getLogger(__name__)


class Stitcher:
    """Numbers a file's observations and tracks. A track goes on in the next piece if its warm-up has the same box."""

    def __init__(self, sequence: int = 0, boxes: np.ndarray | None = None, ended: Sequence[int] = ()) -> None:
        """For a file that was interrupted: how far it got, all of its boxes, and the tracks that have ended."""
        self._sequence, self._last_track = sequence, 0
        self._open: dict[int, np.void] = {}  # each track's last box
        self._note(np.empty(0, BOX) if boxes is None else boxes, ended)

    def join(self, observations: Sequence[Observation], from_s: float, frame_shift: int) -> Iterator[Observation]:
        """The next piece's observations from `from_s` on. Those before are its warm-up."""
        numbers = {NO_TRACK: NO_TRACK} | self._carried_on([each for each in observations if each.time_s < from_s])
        lost = sorted(self._open.keys() - numbers.values())
        for observation in (each for each in observations if each.time_s >= from_s):
            boxes = observation.boxes.copy()
            for track in dict.fromkeys(boxes["track"].tolist()):
                if track not in numbers:
                    numbers[track] = self._last_track = self._last_track + 1
            boxes["track"] = [numbers[track] for track in boxes["track"].tolist()]
            boxes["frame"] += frame_shift
            clips = tuple(replace(c, track=numbers[c.track]) for c in observation.clips if c.track in numbers)
            ended, lost = (*lost, *(numbers[track] for track in observation.ended if track in numbers)), []
            self._sequence += 1
            self._note(boxes, ended)
            yield replace(observation, sequence=self._sequence, boxes=boxes, clips=clips, ended=ended)

    def _carried_on(self, warm_up: Sequence[Observation]) -> dict[int, int]:
        """The file's numbers, by the piece's."""
        boxes = np.concatenate([np.empty(0, BOX), *(observation.boxes for observation in warm_up)])
        taken = [NO_TRACK, *(track for observation in warm_up for track in observation.ended)]
        numbers: dict[int, int] = {}
        for number, last in sorted(self._open.items(), key=lambda item: -item[1]["time_s"]):
            is_free = ~np.isin(boxes["track"], [*taken, *numbers])
            near = boxes[is_free & (abs(boxes["time_s"] - last["time_s"]) < SAME_MOMENT_S)]
            iou = sv.box_iou_batch(last["xyxy"][None], near["xyxy"])[0]
            if iou.max(initial=0) >= SAME_BOX_IOU:
                numbers[int(near["track"][iou.argmax()])] = number
        return numbers

    def _note(self, boxes: np.ndarray, ended: Sequence[int]) -> None:
        self._open |= {int(box["track"]): box for box in boxes[boxes["track"] != NO_TRACK]}
        self._last_track = int(boxes["track"].max(initial=self._last_track))
        for track in ended:
            self._open.pop(track, None)


def join_pieces(
    pieces: Sequence[Piece], read: Callable[[Piece], Reading | None], stitcher: Stitcher
) -> Iterator[Observation | Finished]:
    """One file's, until `read` gives None. Where seeking does not find the right frame, the rest is one piece."""
    source, left = pieces[0].job.source, deque(pieces)
    before, frame_shift, problem, changes = Reading(), 0, None, 0
    while left:
        if (reading := read(piece := left.popleft())) is None:
            return
        if not piece.seeks:
            frame_shift = 0
        elif before.following and reading.first and reading.first.is_same(before.following):
            frame_shift += before.following.number - reading.first.number
        else:
            log.warning("%s cannot be read in pieces, so one worker reads the rest of it.", source.path)
            left = deque([replace(piece, to_s=math.inf, seeks=False)])
            continue
        yield from stitcher.join(reading.observations, piece.from_s, frame_shift)
        before, problem, changes = reading, problem or reading.problem, changes + reading.changes
        if reading.following is None:
            break
    yield Finished(source, before.frames + frame_shift, problem, changes)
