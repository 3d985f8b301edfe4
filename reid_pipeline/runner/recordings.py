"""Working through a camera's recorded files, from wherever an earlier run stopped."""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import supervision as sv
from av.container import InputContainer

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.gate import MotionGate
from reid_pipeline.detection.given import GivenBoxes
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.results.mot import corners
from reid_pipeline.runner.camera import CameraStages
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Frame, Observation
from reid_pipeline.video.decode import decode, open_video
from reid_pipeline.video.segments import NAME_PRECISION_S, Segment, uncovered

Span = tuple[float, float]
SHORTFALL_S = 2.0  # a file that ends this long before its header says has been cut off
EVERY_FRAME_FPS = 1000.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A file that is still to be read."""

    source: Source
    segment: Segment
    wanted: list[Span]  # within the period, and in no earlier file
    done: Observation | None  # the last one that an interrupted run stored
    known: Detector | None = None  # the boxes found before, up to `known_until_s`
    known_until_s: float = -math.inf
    users_boxes: Detector | None = None

    @property
    def left_s(self) -> float:
        from_s, to_s = self.done.time_s if self.done else self.source.start_s, self.source.end_s
        return sum(max(min(end_s, to_s) - max(start_s, from_s), 0) for start_s, end_s in self.wanted)


@dataclass(frozen=True)
class Finished:
    """Follows a file's last observation."""

    source: Source
    frames: int
    problem: str | None


def plan_jobs(
    camera: str, segments: Sequence[Segment], period: Span, database: ResultsDatabase, store: Store
) -> list[Job]:
    """Where exports overlap, the file that the results knew first is used, and otherwise the earlier one."""
    sources = {source.path: source for source in database.sources(camera)}
    outside = [(-math.inf, period[0]), (period[1], math.inf)]
    _check_unchanged(segments, sources)
    jobs = []
    for segment in segments:
        source = sources.get(str(segment.path))
        if source and source.frames is not None:
            continue
        covered = outside + [(s.start_s, s.end_s) for s in sources.values() if source is None or s.id < source.id]
        if source is None:
            if _is_covered(segment, covered):
                if not _is_covered(segment, outside):
                    log.warning("%s is left out, since other files of %s cover the same time.", segment.path, camera)
                continue
            source = database.add_source(camera, store.begin(camera), segment.span, str(segment.path), segment.size)
            sources[source.path] = source
        # Open-ended, since a header's duration is only roughly right.
        job = Job(
            source, segment, uncovered((source.start_s, math.inf), covered), database.observations.last(source.id)
        )
        jobs.append(replaying(job, database, source))
    return jobs


def _check_unchanged(segments: Sequence[Segment], sources: dict[str | None, Source]) -> None:
    """Files with no time of their own follow each other, so adding or removing one can move the rest."""
    known = [(segment, sources[str(segment.path)]) for segment in segments if str(segment.path) in sources]
    for segment, source in known:
        if source.size != segment.size:
            raise InputError(f"{segment.path}: has changed since it was read into these results; {folder.REMEDY}")
        if len(known) < len(segments) and abs(segment.span[0] - source.start_s) > 2 * NAME_PRECISION_S:
            raise InputError(
                f"{segment.path}: files were added or removed before it, which moves it from the time that it has "
                f"in these results; {folder.REMEDY}"
            )


def _is_covered(segment: Segment, covered: Sequence[Span]) -> bool:
    return sum(end_s - start_s for start_s, end_s in uncovered(segment.span, covered)) < 0.5 / segment.rate_fps


def open_for_boxes(results: Path, config: Config, period: Span) -> ResultsDatabase:
    """Earlier results have boxes only on the frames that their run looked at, so this one must look at the same."""
    database = folder.open_results(results)
    settings = database.meta().get("settings")
    ours = config.speed, config.detector.rate_fps, [time_s if math.isfinite(time_s) else None for time_s in period]
    if settings and (settings["speed"], settings["detector"]["rate_fps"], settings["period"]) != ours:
        database.close()
        raise InputError(
            f"--reuse-boxes: {results} has boxes for other frames; "
            "give the speed, detector.rate_fps, --from and --to that it was made with"
        )
    return database


def replaying(job: Job, database: ResultsDatabase, source: Source) -> Job:
    """The job with the boxes that a database has for its file, so that the detector need not find them again."""
    if (last := database.observations.last(source.id)) is None:
        return job
    boxes = database.observations.boxes(source.id)
    known = GivenBoxes(boxes["frame"], sv.Detections(boxes["xyxy"], confidence=boxes["score"]))
    return replace(job, known=known, known_until_s=last.time_s + (job.source.start_s - source.start_s))


def users_boxes(rows: np.ndarray) -> Detector:
    """MOTChallenge rows are tracks if they have ids, and detections if every id is -1."""
    ids = rows[:, 1].astype(int) if (rows[:, 1] >= 0).any() else None
    scores = np.where(rows[:, 6] < 0, 1, rows[:, 6])  # -1 stands for no score
    return GivenBoxes(rows[:, 0], sv.Detections(corners(rows), confidence=scores, tracker_id=ids))


def read_jobs(
    jobs: Sequence[Job], stages: CameraStages, detector: Detector | None, stop: threading.Event
) -> Iterator[Observation | Finished]:
    """An interrupted file is decoded and tracked again from its start, so that it ends as an unbroken run would."""
    for job in jobs:
        reader, skip = Reader(job, stop, stages), job.done.sequence if job.done else 0
        yield from stages.watch(reader, *boxes_and_rate(job, stages, detector), job.source.startup, skip)
        yield Finished(job.source, reader.frames, reader.problem)


def boxes_and_rate(
    job: Job, stages: CameraStages, detector: Detector | None, use_known: bool = True
) -> tuple[Detector, float]:
    """Where a job's boxes come from, and how many frames of each second are looked at."""
    if job.users_boxes:
        return job.users_boxes, min(EVERY_FRAME_FPS, 2 * job.segment.rate_fps)
    assert detector is not None
    gate = MotionGate(_known_or(detector, job) if use_known else detector)
    return gate, min(stages.config.pace.rate_fps, 2 * job.segment.rate_fps)


def _known_or(detector: Detector, job: Job) -> Detector:
    return lambda frame: (job.known if job.known and frame.time_s < job.known_until_s + 1e-4 else detector)(frame)


class Reader:
    """A job's wanted frames. Damage is noted, and what can be decoded is used."""

    def __init__(self, job: Job, stop: threading.Event, stages: CameraStages) -> None:
        self._job, self._stop, self._stages = job, stop, stages
        self.frames = 0
        self.problem: str | None = None

    def __iter__(self) -> Iterator[Frame]:
        source, wanted, time_s = self._job.source, self._job.wanted, self._job.source.start_s
        try:
            with open_video(str(self._job.segment.path), self._stages.config.hwaccel) as video:
                for frame in self._decode(video):
                    self.frames, time_s = frame.number, frame.time_s
                    if self._stop.is_set() or time_s >= wanted[-1][1]:
                        return
                    if any(start_s - 1e-3 <= time_s < end_s for start_s, end_s in wanted):
                        yield frame
        except InputError as error:
            self.problem = f"{error} (what could be decoded of its first {time_s - source.start_s:.0f} s was used)"
        self._check_length(time_s)

    def _check_length(self, time_s: float) -> None:
        source = self._job.source
        if not self.problem and source.end_s - time_s > SHORTFALL_S + 1 / self._job.segment.rate_fps:
            read_s, stated_s = time_s - source.start_s, source.end_s - source.start_s
            self.problem = f"{source.path}: ends after {read_s:.0f} of its {stated_s:.0f} s; export it again"

    def _decode(self, video: InputContainer) -> Iterator[Frame]:
        return decode(video, self._job.source.start_s, self._stages.camera.rate_fps)
