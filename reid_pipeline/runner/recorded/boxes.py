"""The boxes that a user brings, in place of our detector's."""

from pathlib import Path

import numpy as np
import supervision as sv

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.given import GivenBoxes
from reid_pipeline.results.mot import corners, read_mot
from reid_pipeline.runner.recorded.footage import Footage


def read_users_boxes(config: Config, footage: Footage) -> dict[tuple[str, Path], np.ndarray]:
    """MOTChallenge rows by camera and video. `boxes` is one file, or a folder with a <video name>.txt for each."""
    rows = {}
    for index, camera in enumerate(config.cameras):
        if camera.boxes is None or not footage.segments[camera.id]:
            continue
        boxes, videos = Path(camera.boxes), [segment.path for segment in footage.segments[camera.id]]
        if len(videos) > 1 and not boxes.is_dir():
            raise InputError(
                f"cameras[{index}].boxes: the camera has several videos; give a folder of <video name>.txt"
            )
        if len({video.stem for video in videos}) < len(videos):
            raise InputError(f"cameras[{index}].boxes: two of the camera's videos have the same name; rename one")
        try:
            for video in videos:
                rows[camera.id, video] = read_mot(boxes / f"{video.stem}.txt" if boxes.is_dir() else boxes)
        except InputError as error:
            raise InputError(f"cameras[{index}].boxes: {error}") from None
    return rows


def users_boxes(rows: np.ndarray) -> Detector:
    """MOTChallenge rows are tracks if they have ids, and detections if every id is -1."""
    ids = rows[:, 1].astype(int) if (rows[:, 1] >= 0).any() else None
    scores = np.where(rows[:, 6] < 0, 1, rows[:, 6])  # -1 stands for no score
    return GivenBoxes(rows[:, 0], sv.Detections(corners(rows), confidence=scores, tracker_id=ids))
