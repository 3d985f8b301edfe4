"""A second pass over the footage, to draw the final ids."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.results import folder
from reid_pipeline.results.annotate import annotate, write_video
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.results.mot import frame_rows
from reid_pipeline.video.decode import decode, frame_rate, open_video


def write_annotated(config: Config, database: ResultsDatabase, output: Path) -> None:
    """One video for each camera, whose frames are numbered as its MOTChallenge file's."""
    for camera in config.cameras:
        sources = sorted((s for s in database.sources(camera.id) if s.path and s.frames), key=lambda s: s.start_s)
        if sources:
            with open_video(str(sources[0].path)) as video:
                rate_fps = camera.rate_fps or frame_rate(video)
            pictures = _pictures(config, camera, database, sources)
            write_video(output / folder.VIDEO / f"{camera.id}.mp4", pictures, rate_fps)


def _pictures(
    config: Config, camera: CameraConfig, database: ResultsDatabase, sources: list[Source]
) -> Iterator[np.ndarray]:
    for source in sources:
        detections = database.observations.boxes(source.id) if config.results.blur else None
        with open_video(str(source.path), config.hwaccel) as video:
            frames = islice(decode(video, source.start_s, camera.rate_fps), source.frames)
            yield from annotate(frames, frame_rows(database, source), detections)
