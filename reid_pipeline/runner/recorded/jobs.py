"""Planning which of a camera's recorded files are still to be read, and from where."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import supervision as sv

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.given import GivenBoxes
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Observation
from reid_pipeline.video.segments import NAME_PRECISION_S, Segment, uncovered

Span = tuple[float, float]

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
