"""Finding the recorded files of every camera, before any slow work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from maf_core import InputError
from reid_pipeline.addresses import is_live, redact
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.video.decode import check_hwaccel
from reid_pipeline.video.segments import Segment, find_files, place, probe

ALWAYS = (-math.inf, math.inf)


@dataclass(frozen=True)
class Footage:
    segments: dict[str, list[Segment]]  # by camera, in order of time
    problems: list[str]  # one message for each file that cannot be read


def find_footage(config: Config, cameras: Sequence[CameraConfig] | None = None) -> Footage:
    """A source that names no file at all is an error. A camera with no known start begins with the earliest."""
    check_hwaccel(config.hwaccel)
    probed: dict[str, list[Segment]] = {}
    problems = []
    for index, camera in enumerate(config.cameras):
        probed[camera.id] = []
        if cameras is not None and camera not in cameras:
            continue
        if is_live(camera.source):
            raise InputError(f"cameras[{index}].source: {redact(camera.source)} is live; use `run`, or record it first")
        try:
            paths = find_files(camera.source)
        except InputError as error:
            raise InputError(f"cameras[{index}].source: {error}") from None
        for path in paths:
            try:
                probed[camera.id].append(probe(path, config.timezone, camera.rate_fps))
            except InputError as error:
                problems.append(f"cameras[{index}].source: {error}")
    given = {camera.id: config.timestamp(camera.start) for camera in config.cameras if camera.start}
    found = [s.start_s for camera, own in probed.items() for s in own if camera not in given and s.start_s is not None]
    earliest_s = min([*given.values(), *found], default=0.0)
    placed = {c.id: place(probed[c.id], given.get(c.id), earliest_s, c.offset_s) for c in config.cameras}
    return Footage(placed, problems)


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
