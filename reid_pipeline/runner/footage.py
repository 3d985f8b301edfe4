"""Finding the recorded files of every camera, before any slow work."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.results.mot import read_mot
from reid_pipeline.video.segments import Segment, find_files, place, probe

ALWAYS = (-math.inf, math.inf)


@dataclass(frozen=True)
class Footage:
    segments: dict[str, list[Segment]]  # by camera, in order of time
    problems: list[str]  # one message for each file that cannot be read


def find_footage(config: Config) -> Footage:
    """A source that names no file at all is an error. A camera with no known start begins with the earliest."""
    probed: dict[str, list[Segment]] = {}
    problems = []
    for index, camera in enumerate(config.cameras):
        probed[camera.id] = []
        try:
            paths = find_files(camera.source)
        except InputError as error:
            raise InputError(f"cameras[{index}].source: {error}") from None
        for path in paths:
            try:
                probed[camera.id].append(probe(path, config.timezone))
            except InputError as error:
                problems.append(f"cameras[{index}].source: {error}")
    given = {camera.id: config.timestamp(camera.start) for camera in config.cameras if camera.start}
    found = [s.start_s for camera, own in probed.items() for s in own if camera not in given and s.start_s is not None]
    earliest_s = min([*given.values(), *found], default=0.0)
    return Footage({camera: place(own, given.get(camera), earliest_s) for camera, own in probed.items()}, problems)


def read_users_boxes(config: Config, footage: Footage) -> dict[tuple[str, Path], np.ndarray]:
    """MOTChallenge rows by camera and video. `boxes` is one file, or a folder with a <video name>.txt for each."""
    rows = {}
    for index, camera in enumerate(config.cameras):
        if camera.boxes is None:
            continue
        boxes, videos = Path(camera.boxes), [segment.path for segment in footage.segments[camera.id]]
        if len(videos) > 1 and not boxes.is_dir():
            raise InputError(
                f"cameras[{index}].boxes: the camera has several videos; give a folder of <video name>.txt"
            )
        for video in videos:
            rows[camera.id, video] = read_mot(boxes / f"{video.stem}.txt" if boxes.is_dir() else boxes)
    return rows
