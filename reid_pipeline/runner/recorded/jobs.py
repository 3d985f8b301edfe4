"""Planning which of a camera's recorded files are still to be read, and from where."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import supervision as sv

from maf_core import InputError
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.given import GivenBoxes
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.results.settings import results_config
from reid_pipeline.runner.recorded.changes import SourceNotes, Span, lost_spans, supersede
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Observation
from reid_pipeline.video.segments import NAME_PRECISION_S, Segment, uncovered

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
    """Where exports overlap, the file that the results knew first is used, and otherwise the earlier one.

    A new or replaced file also fills in what damaged files have lost.
    """
    sources, notes = database.sources(camera), SourceNotes(database, camera)
    known = {source.path: source for source in sources}
    outside = [(-math.inf, period[0]), (period[1], math.inf)]
    replaced = [s for s in segments if str(s.path) in known and notes.is_mended(known[str(s.path)], s)]
    mended = {segment.path: known.pop(str(segment.path)) for segment in replaced}
    _check_unchanged(segments, known, notes)
    jobs = []
    for segment in segments:
        source = known.get(str(segment.path))
        if source is None:
            damaged = [s for s in sources if s.problem and (s is mended.get(segment.path) or _overlap(s, segment))]
            lost = {s: lost_spans(s, sources, outside, database) for s in damaged}
            regained = [part for spans in lost.values() for span in spans for part in _within(span, segment)]
            is_covered = _is_covered(segment, outside + [(s.start_s, s.end_s) for s in sources])
            if is_covered and not regained and segment.path not in mended:
                if not _is_covered(segment, outside):
                    log.warning("%s is left out, since other files of %s cover the same time.", segment.path, camera)
                continue
            startup = store.begin(camera)
            notes.add(startup, segment, regained)
            if regained:
                notes.save()  # first, since without them the new source would add nothing
            source = database.add_source(camera, startup, segment.span, str(segment.path), segment.size)
            made_good = [s for s in damaged if s is mended.get(segment.path) or _is_made_good(lost[s], segment)]
            sources = [*(supersede(s, source, database) if s in made_good else s for s in sources), source]
        if source.frames is None:
            earlier = [(s.start_s, s.end_s) for s in sources if s.id < source.id]
            regained = notes.regained(source)
            covered = [part for span in earlier for part in uncovered(span, regained)] if regained else earlier
            # Open-ended, since a header's duration is only roughly right.
            wanted = uncovered((source.start_s, math.inf), outside + covered) or [(source.start_s, source.start_s)]
            jobs.append(
                replaying(Job(source, segment, wanted, database.observations.last(source.id)), database, source)
            )
    notes.save()
    return jobs


def _check_unchanged(segments: Sequence[Segment], sources: dict[str | None, Source], notes: SourceNotes) -> None:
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
        notes.check_boxes(source, segment)


def _overlap(source: Source, segment: Segment) -> bool:
    return bool(_within((source.start_s, source.end_s), segment))


def _within(span: Span, segment: Segment) -> list[Span]:
    """Returns the part of a span that a file holds, unless it is too short to tell from an error of its name."""
    start_s, end_s = max(span[0], segment.span[0]), min(span[1], segment.span[1])
    return [(start_s, end_s)] if end_s - start_s > NAME_PRECISION_S else []


def _is_made_good(lost: Sequence[Span], segment: Segment) -> bool:
    left_s = sum(end_s - start_s for span in lost for start_s, end_s in uncovered(span, [segment.span]))
    return any(_within(span, segment) for span in lost) and left_s <= NAME_PRECISION_S


def _is_covered(segment: Segment, covered: Sequence[Span]) -> bool:
    return sum(end_s - start_s for start_s, end_s in uncovered(segment.span, covered)) < 0.5 / segment.rate_fps


def open_for_boxes(results: Path, config: Config, period: Span) -> ResultsDatabase:
    """Earlier results have boxes only on the frames that their run looked at, so this one must look at the same."""
    database = folder.open_results(results)
    settings = database.meta().get("settings")
    ends = [time_s if math.isfinite(time_s) else None for time_s in period]
    if settings and not (settings["period"] == ends and _have_same_paces(results_config(results), config)):
        database.close()
        raise InputError(
            f"--reuse-boxes: {results} has boxes for other frames; "
            "give the speed, detector.rate_fps, --from and --to that it was made with"
        )
    return database


def _have_same_paces(earlier: Config, config: Config) -> bool:
    def pace(config: Config, camera: CameraConfig) -> tuple[str, float]:
        return camera.speed or config.speed, config.pace_of(camera).rate_fps

    paces = {camera.id: pace(earlier, camera) for camera in earlier.cameras}
    return all(paces[camera.id] == pace(config, camera) for camera in config.cameras if camera.id in paces)


def replaying(job: Job, database: ResultsDatabase, source: Source) -> Job:
    """The job with the boxes that a database has for its file, so that the detector need not find them again."""
    if (last := database.observations.last(source.id)) is None:
        return job
    boxes = database.observations.boxes(source.id)
    known = GivenBoxes(boxes["frame"], sv.Detections(boxes["xyxy"], confidence=boxes["score"]))
    return replace(job, known=known, known_until_s=last.time_s + (job.source.start_s - source.start_s))
