"""A camera's zoom, with a network that sees red figures only between two heights, as real ones do."""

from dataclasses import replace

import numpy as np
import pytest
import supervision as sv
from scipy import ndimage

from reid_pipeline.config import CameraConfig, InputSizes
from reid_pipeline.detection.base import fit
from reid_pipeline.detection.sized import SizedDetector, with_sizes
from reid_pipeline.runner.live import zoom as live_zoom
from reid_pipeline.runner.recorded.footage import ALWAYS
from reid_pipeline.runner.recorded.zoom import choose_zoom
from reid_pipeline.video.segments import Segment
from tests.reid_pipeline.films import film, frames_of
from tests.reid_pipeline.webcams import until

SIZES = InputSizes(usual=320, upscale=1, largest=1280)
CAMERA = CameraConfig(id="yard", source="unused")
RATE_FPS = 5


def network(frame, size):
    """It misses whoever is under 50 pixels tall, and finds only the upper half of whoever is over 620."""
    red = frame.pixels(*fit(frame, size))[..., 0] > 150
    patches = ndimage.find_objects(ndimage.label(red)[0])
    xyxy = np.array([[x.start, y.start, x.stop, y.stop] for y, x in patches], float).reshape(-1, 4)
    xyxy = xyxy[(heights := xyxy[:, 3] - xyxy[:, 1]) >= 50]
    xyxy[:, 3] -= np.where(heights > 620, heights / 2, 0)[heights >= 50]
    return sv.Detections(xyxy * frame.width / size, confidence=np.full(len(xyxy), 0.9))


def walk(path, heights_px, seconds=20, from_s=0, speed=6):
    """Films a figure of each height, each in a lane of its own, and returns the file's segment."""
    pictures = np.full((RATE_FPS * seconds, 240, 320, 3), 60, np.uint8)
    for number, picture in list(enumerate(pictures))[RATE_FPS * from_s :]:
        for lane, height in enumerate(heights_px):
            left = 160 * lane + speed * number % 100
            picture[10 : 10 + height, left : left + min(height // 2, 50), 0] = 250
    return Segment(film(path, list(pictures), rate=RATE_FPS), 0, 0, seconds, 320, 240, RATE_FPS)


@pytest.mark.parametrize(
    ("keys", "zoom"),
    [
        ({"heights_px": [80, 60]}, 1),
        ({"heights_px": [28]}, 2),
        ({"heights_px": [100, 19]}, 3),
        ({"heights_px": [28], "seconds": 60, "from_s": 54}, 2),
        ({"heights_px": [28], "speed": 0}, 1),
    ],
    ids=["large", "small", "near and far", "empty at first", "a poster"],
)
def test_a_recording_gets_the_least_zoom_that_shows_its_people(tmp_path, keys, zoom):
    segments = [walk(tmp_path / "a.mp4", **keys)]
    assert choose_zoom(SizedDetector(network, SIZES), CAMERA, segments, ALWAYS) == zoom


def test_ignored_people_and_a_given_size_leave_the_zoom_alone(tmp_path):
    segments, detector = [walk(tmp_path / "a.h264", [28], seconds=8)], SizedDetector(network, SIZES)
    masked = CAMERA.model_copy(update={"ignore": [[(0, 0), (160, 0), (160, 99), (0, 99)]]})
    assert choose_zoom(detector, CAMERA, segments, ALWAYS) == 2
    assert choose_zoom(detector, masked, segments, ALWAYS) == 1
    assert choose_zoom(with_sizes(detector, detector.sizes._replace(given=480)), CAMERA, segments, ALWAYS) == 1
    assert with_sizes(detector, detector.sizes._replace(given=480)).size(320, 240) == 480


def test_somebody_near_stays_whole_beside_somebody_far(tmp_path):
    frame = frames_of(walk(tmp_path / "a.mp4", [220, 19], seconds=1).path)[0]
    found = SizedDetector(network, SIZES, zoom=3)(frame)
    assert sorted(found.xyxy[:, 3] - found.xyxy[:, 1]) == pytest.approx([19, 220], abs=2)


def test_a_live_camera_zooms_in_once_small_people_have_gone_by(tmp_path, monkeypatch):
    monkeypatch.setattr(live_zoom, "EAGER_SHARE", 1)
    frames = frames_of(walk(tmp_path / "a.mp4", [28], seconds=3).path)
    detector, numbers = live_zoom.LiveZoom(SizedDetector(network, SIZES), CAMERA), iter(range(10_000))
    assert len(detector(frames[0])) == 0
    until(lambda: len(detector(replace(frames[(number := next(numbers)) % 15], time_s=number / RATE_FPS))))
