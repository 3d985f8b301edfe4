"""Finding the recorded files of every camera, before any slow work."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

from maf_core import InputError
from reid_pipeline.addresses import is_live, redact
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.config.places import check_places
from reid_pipeline.video.decode import check_hwaccel
from reid_pipeline.video.segments import Segment, find_files, place, probe
from reid_pipeline.video.starts import Starts, check_fragments, find_starts

ALWAYS = (-math.inf, math.inf)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Footage:
    segments: dict[str, list[Segment]]  # by camera, in order of time
    problems: list[str]  # one message for each file that cannot be read
    undated: frozenset[str] = frozenset()  # the cameras with no known start


def find_footage(config: Config, cameras: Sequence[CameraConfig] | None = None) -> Footage:
    """A source that names no file at all is an error. A camera with no known start begins with the earliest."""
    check_hwaccel(config.hwaccel)
    found: dict[str, Starts] = {}
    problems: list[str] = []
    for index, camera in enumerate(config.cameras):
        if cameras is None or camera in cameras:
            try:
                segments, unreadable = _probe_all(camera, config)
                if segments:
                    found[camera.id] = find_starts(segments, camera, config.timezone)
            except InputError as error:
                raise InputError(f"cameras[{index}].source: {error}") from None
            problems += [f"cameras[{index}].source: {problem}" for problem in unreadable]
    given = {camera.id: config.timestamp(camera.start) for camera in config.cameras if camera.start}
    check_fragments({k: path for name, own in found.items() if name not in given for k, path in own.fragments.items()})
    starts = {name: [s.start_s for s in own.segments if s.start_s is not None] for name, own in found.items()}
    starts |= {name: [start_s] for name, start_s in given.items()}
    earliest_s = min(chain.from_iterable(starts.values()), default=0.0)
    placed = {
        c.id: place(found[c.id].segments if c.id in found else [], given.get(c.id), earliest_s, c.offset_s)
        for c in config.cameras
    }
    for index, camera in enumerate(config.cameras):
        for first in placed[camera.id][:1]:
            check_places(camera, *(camera.size or (first.width, first.height)), f"cameras[{index}]")
    footage = Footage(placed, problems, frozenset(name for name in found if not starts[name]))
    for doubt in _doubts(config, footage, found):
        log.warning(doubt)
    return footage


def _probe_all(camera: CameraConfig, config: Config) -> tuple[list[Segment], list[InputError]]:
    if is_live(camera.source):
        raise InputError(f"{redact(camera.source)} is live; use `run`, or record it first")
    segments, unreadable = [], []
    for path in find_files(camera.source):
        try:
            segments.append(probe(path, config.timezone, camera.rate_fps))
        except InputError as error:
            unreadable.append(error)
    return segments, unreadable


def _doubts(config: Config, footage: Footage, found: dict[str, Starts]) -> Iterator[str]:
    """Yields each reason to think that the cameras' clocks do not line up."""
    dated = [name for name in found if name not in footage.undated]
    if dated and (undated := [name for name in found if name in footage.undated]):
        yield (
            f"The start of {', '.join(undated)} is not known, so it is taken to be that of the earliest other camera. "
            "If that is wrong, so are the ids across cameras: set start or time_pattern."
        )
    local = [name for name in dated if found[name].on_wall_clock]
    if "timezone" not in config.model_fields_set and local and (absolute := [n for n in dated if n not in local]):
        yield (
            f"The times of {local[0]} name no zone and are taken as UTC, while those of {absolute[0]} have one. "
            "Set timezone to line them up."
        )
    extents = {name: (footage.segments[name][0].span[0], footage.segments[name][-1].span[1]) for name in dated}
    order = sorted(dated, key=extents.__getitem__)
    for at in range(1, len(order)):
        before = max(order[:at], key=lambda name: extents[name][1])
        if (gap_s := extents[order[at]][0] - extents[before][1]) > config.identity.match_window.total_seconds():
            yield (
                f"{order[at]} starts {timedelta(seconds=round(gap_s))} after {before} ends, too late to share any id. "
                "If one of their clocks is wrong, set that camera's start."
            )


def check_period(config: Config, footage: Footage, period: tuple[float, float]) -> None:
    """Refuse a period in which no camera recorded anything."""
    spans = [segment.span for own in footage.segments.values() for segment in own]
    if spans and not any(start_s < period[1] and period[0] < end_s for start_s, end_s in spans):
        first, last = (
            datetime.fromtimestamp(time_s, config.timezone).isoformat(timespec="seconds")
            for time_s in (min(start_s for start_s, _ in spans), max(end_s for _, end_s in spans))
        )
        raise InputError(
            f"--from and --to: the period holds no footage, which runs from {first} to {last}; "
            "choose another, or give each camera its start"
        )


def input_paths(config: Config, footage: Footage) -> list[Path]:
    boxes = [Path(camera.boxes) for camera in config.cameras if camera.boxes]
    return [segment.path for own in footage.segments.values() for segment in own] + boxes
