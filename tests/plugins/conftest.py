"""The staged scene as a tracker's user has it: BGR frames, with the labels as boxes."""

from typing import NamedTuple

import numpy as np
import pytest
import supervision as sv

from maf_core import Embedder
from reid_pipeline.detection.yolo import import_ultralytics
from reid_pipeline.results.mot import corners, read_mot
from reid_pipeline.video.decode import decode, open_video


class Shot(NamedTuple):
    time_s: float
    bgr: np.ndarray
    people: sv.Detections  # a tracker id is the labelled person


@pytest.fixture(scope="session")
def embedder():
    return Embedder(optimise=True)


@pytest.fixture(scope="session")
def shots(scene):
    """By camera. Person 1 and then 2 cross the entrance, and later 2 and then 1 the corridor."""
    return {camera: list(_shots(scene, camera)) for camera in ("entrance", "corridor")}


@pytest.fixture(scope="session")
def pair(shots):
    """Ten frames in which both people walk."""
    return [shot for shot in shots["entrance"] if len(shot.people) == 2][:10]


@pytest.fixture
def yolo(detector):
    return import_ultralytics().YOLO(detector)


@pytest.fixture(scope="session")
def portrait(embedder):
    """What MAF makes of a box, worked out without the plugins."""

    def embed(bgr, xyxy):
        left, top, right, bottom = np.round(xyxy).astype(int)
        return embedder.embed_tracklets([[bgr[top:bottom, left:right, [2, 1, 0]]]])[0]

    return embed


def _shots(scene, camera):
    labels = read_mot(scene / "gt" / f"{camera}.txt")
    with open_video(str(scene / f"{camera}.mp4")) as video:
        for frame in decode(video):
            rows = labels[labels[:, 0] == frame.number]
            people = sv.Detections(corners(rows), confidence=0.9 * rows[:, 6], tracker_id=rows[:, 1].astype(int))
            yield Shot(frame.time_s, frame.bgr(), people)
