"""Reading one piece of a long file, so that several workers can share it."""

import math
import threading
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from av.container import InputContainer

from reid_pipeline.detection.base import Detector
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.runner.recorded.jobs import Job
from reid_pipeline.runner.recorded.reading import WantedFrames, boxes_and_rate, changes_seen
from reid_pipeline.types import Frame, Observation
from reid_pipeline.video.decode import decode
from reid_pipeline.video.seeking import seek

WARM_UP_S = 10  # tracked before a piece begins, so that its tracks and their clips are under way as they would be
MARK_PX = 32


@dataclass(frozen=True)
class Piece:
    """It begins and ends on whole seconds, as observations do."""

    job: Job
    from_s: float
    to_s: float
    seeks: bool = False  # otherwise the file is decoded from its start, and frames have their true numbers


class Mark(NamedTuple):
    """The first frame from a moment on. Two pieces that fit together agree on the one between them."""

    number: int
    time_s: float
    checksum: int

    def is_same(self, other: "Mark") -> bool:
        return self.checksum == other.checksum and abs(self.time_s - other.time_s) < 1e-4


@dataclass
class Reading:
    """What a worker sends back. Tracks, sequence and frames count from wherever it began."""

    observations: list[Observation] = field(default_factory=list)  # with those of the warm-up
    first: Mark | None = None
    following: Mark | None = None  # None if there is nothing more to read
    frames: int = 0
    problem: str | None = None
    changes: int = 0


def cut(job: Job, piece_s: int) -> list[Piece]:
    """What is left of a file. Boxes that are looked up by frame number keep it whole, and so does a declared rate."""
    from_s = math.floor(job.done.time_s) + 1 if job.done else -math.inf
    first_s = math.floor(max(from_s, job.wanted[0][0]))
    last_s = math.floor(min(job.source.end_s, job.wanted[-1][1]) - piece_s / 2)
    stays_whole = not piece_s or job.users_boxes or job.known_until_s > from_s
    cuts_s = [] if stays_whole else range(first_s + piece_s, last_s, piece_s)
    return [Piece(job, *span, seeks=index > 0) for index, span in enumerate(pairwise([from_s, *cuts_s, math.inf]))]


def read_piece(piece: Piece, stages: CameraStages, detector: Detector | None) -> Reading:
    boxes, rate_fps = boxes_and_rate(piece.job, stages, detector, use_known=not piece.seeks)
    frames, source = _PieceFrames(piece, stages, rate_fps), piece.job.source
    observations = stages.watch(frames, boxes, rate_fps, source.startup, first_s=source.start_s)
    kept = [observation for observation in observations if observation.time_s < piece.to_s]
    return Reading(kept, frames.first, frames.following, frames.decoded, frames.problem, changes_seen(boxes))


class _PieceFrames(WantedFrames):
    """It ends with the first frame after the piece, which closes the piece's last observation and ends no track."""

    def __init__(self, piece: Piece, stages: CameraStages, rate_fps: float) -> None:
        super().__init__(piece.job, threading.Event(), stages, rate_fps, piece.job.source.start_s)
        self._piece = piece
        self.first: Mark | None = None
        self.following: Mark | None = None

    def __iter__(self) -> Iterator[Frame]:
        for frame in super().__iter__():
            if frame.time_s >= self._piece.from_s - WARM_UP_S:
                yield frame

    def _check_length(self, time_s: float) -> None:
        if self.following is None:
            super()._check_length(time_s)

    def _decode(self, video: InputContainer) -> Iterator[Frame]:
        piece, start_s = self._piece, self._piece.job.source.start_s
        offset_s = piece.from_s - min(WARM_UP_S, (piece.from_s - start_s) / 2) - start_s
        if (key_s := seek(video, offset_s) if piece.seeks else 0) is None:
            return
        for frame in decode(video, start_s + key_s, self._stages.camera.rate_fps, self._is_needless):
            if frame.time_s >= piece.from_s and self.first is None:
                self.first = _mark(frame)
            yield frame
            if frame.time_s >= piece.to_s:
                self.following = _mark(frame)
                return


def _mark(frame: Frame) -> Mark:
    return Mark(frame.number, frame.time_s, zlib.crc32(frame.pixels(MARK_PX, MARK_PX).tobytes()))
