"""The boxes that a user brings, in place of our detector's."""

from pathlib import Path

import numpy as np
import supervision as sv

from maf_core import InputError
from reid_pipeline.boxfiles.read import ENOUGH_ROWS
from reid_pipeline.boxfiles.scores import to_unit_scale
from reid_pipeline.config import Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.given import GivenBoxes
from reid_pipeline.results.mot import corners, read_mot
from reid_pipeline.runner.recorded.footage import Footage
from reid_pipeline.tracking.ids import UNTRACKED
from reid_pipeline.tracking.tracker import START_SCORE


def read_users_boxes(config: Config, footage: Footage) -> dict[tuple[str, Path], np.ndarray]:
    """MOTChallenge rows by camera and video. `boxes` is one file, or a folder with a <video name>.txt for each."""
    rows: dict[tuple[str, Path], np.ndarray] = {}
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
            files = _read_files([boxes / f"{video.stem}.txt" if boxes.is_dir() else boxes for video in videos])
            if not config.tracker.plugin:
                _check_a_track_starts(boxes, np.concatenate(files))
        except InputError as error:
            raise InputError(f"cameras[{index}].boxes: {error}") from None
        rows |= {(camera.id, video): file for video, file in zip(videos, files, strict=True)}
    return rows


def users_boxes(rows: np.ndarray) -> Detector:
    """MOTChallenge rows are tracks if they have ids, and detections if every id is -1."""
    ids = rows[:, 1].astype(int) if _are_tracks(rows) else None
    return GivenBoxes(rows[:, 0], sv.Detections(corners(rows), confidence=rows[:, 6], tracker_id=ids))


def _read_files(paths: list[Path]) -> list[np.ndarray]:
    """Returns each file's rows with scores in 0..1. One detector wrote them all, so they share a scale."""
    files = [read_mot(path, no_score=np.nan) for path in paths]
    scaled = to_unit_scale(np.concatenate(files)[:, 6])
    for rows in files:
        rows[:, 6] = scaled(rows[:, 6])
        if len(np.unique(rows[:, 0])) >= ENOUGH_ROWS and len(np.unique(rows[:, 1])) == len(rows):
            rows[:, 1] = UNTRACKED  # ids that never come again number the rows
    return files


def _are_tracks(rows: np.ndarray) -> bool:
    return bool((rows[:, 1] != UNTRACKED).any())


def _check_a_track_starts(boxes: Path, rows: np.ndarray) -> None:
    if len(rows) and not _are_tracks(rows) and rows[:, 6].max() < START_SCORE:
        raise InputError(
            f"{boxes}: no score reaches {START_SCORE}, where a track starts, so nobody would be found; "
            "scale the scores up if these boxes are people, or else remove the rows"
        )
