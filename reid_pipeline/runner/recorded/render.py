"""A second pass over the footage, to draw the final ids."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.results import folder
from reid_pipeline.results.annotate import annotate, write_timed_video
from reid_pipeline.results.coordinates import read_coordinates, stored_size
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.results.drawn import note_drawn
from reid_pipeline.results.hiding import Whereabouts
from reid_pipeline.results.mot import file_rows, files_of
from reid_pipeline.video.decode import decode, frame_rate, open_video
from reid_pipeline.video.pixels import resized


def write_annotated(config: Config, database: ResultsDatabase, output: Path) -> None:
    """Writes one video for each camera, whose frames are numbered as its MOTChallenge file's."""
    for camera in config.cameras:
        if files := [sources for sources in files_of(database, camera.id) if sources[-1].path and sources[-1].frames]:
            with open_video(str(files[0][0].path)) as video:
                rate_fps = camera.rate_fps or frame_rate(video)
            pictures = _pictures(config, camera, database, files)
            write_timed_video(output / folder.VIDEO / f"{camera.id}.mp4", pictures, rate_fps)
            note_drawn(database.connection, camera.id)


def _pictures(
    config: Config, camera: CameraConfig, database: ResultsDatabase, files: list[list[Source]]
) -> Iterator[tuple[float, np.ndarray]]:
    """Yields each picture with its time in the video. A file keeps its timing, and follows the last with no pause."""
    db, begins_s = database.connection, 0.0
    for sources in files:
        source = sources[-1]  # what an earlier one saw of a damaged file says nothing of who is in the mended one
        rows, coordinates = file_rows(database, sources), read_coordinates(db, camera.id, source.startup)
        people = Whereabouts(db, camera, source.id, -math.inf, math.inf) if config.results.blur else None
        elapsed_s = step_s = 0.0
        with open_video(str(source.path), config.hwaccel) as video:
            for frame in islice(decode(video, source.start_s, camera.rate_fps), source.frames):
                frame = resized(frame, stored_size(coordinates, frame.width, frame.height))
                step_s, elapsed_s = frame.time_s - source.start_s - elapsed_s, frame.time_s - source.start_s
                yield begins_s + elapsed_s, annotate(frame, rows, people.at(frame) if people else None)
            begins_s += elapsed_s + (step_s or 1 / (camera.rate_fps or frame_rate(video)))
