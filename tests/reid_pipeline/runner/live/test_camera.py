"""One camera's loop, with no site and no models."""

import threading
import time
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import supervision as sv
from pytest import approx

from reid_pipeline.config import Config
from reid_pipeline.detection.base import blank
from reid_pipeline.runner.live import camera as live_camera
from reid_pipeline.runner.live.camera import LiveCamera
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.video import decode, stream
from tests.reid_pipeline.films import film
from tests.reid_pipeline.webcams import somebody, until


@pytest.fixture
def watch(webcam):
    """Starts a camera. Its observations gather in `seen`."""
    stop, threads = threading.Event(), []

    def watch(source=webcam.url, detector=somebody, embed=lambda clips: np.ones((len(clips), 1), np.float32), **keys):
        config, startups = Config(cameras=[{"id": "door", "source": source, **keys}]), count(1)
        stages = CameraStages(config.cameras[0], config.pace, embed)
        camera = LiveCamera(stages, detector, lambda _: next(startups))
        camera.seen = []
        threads.append(threading.Thread(target=lambda: list(map(camera.seen.append, camera.observations(stop)))))
        threads[-1].start()
        return camera

    yield watch
    stop.set()
    for thread in threads:
        thread.join()


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


def boxes(camera, startup):
    own = [observation.boxes for observation in camera.seen if observation.startup == startup]
    return np.concatenate(own) if own else []


def test_frames_are_timed_by_our_clock_and_the_cameras_offset(watch):
    before_s, camera = time.time(), watch(offset_s=-50)
    until(lambda: len(boxes(camera, 1)) >= 8)
    times = boxes(camera, 1)["time_s"] + 50
    assert before_s < times[0] < times[-1] < time.time()
    assert np.diff(times).mean() > 0.15  # the detector's rate, and not the camera's or the 25 that FFmpeg assumes
    assert camera.snapshot.boxes["track"].tolist() == [1]


def test_a_camera_that_is_down_at_the_start_or_drops_is_reopened_and_its_tracks_end(watch, webcam, caplog):
    webcam.status = 503
    camera = watch()
    until(lambda: len(webcam.requests) >= 3)
    assert (camera.health.state, len(warnings(caplog))) == ("down", 1)
    webcam.status = 200
    until(lambda: camera.seen)
    webcam.status = 503
    until(lambda: camera.health.state == "down")
    assert (camera.seen[-1].ended, camera.snapshot) == ((1,), None)
    webcam.status = 200
    until(lambda: len(boxes(camera, 2)))
    assert (camera.health.state, camera.health.problem, camera.health.connections) == ("up", None, 2)


def test_a_camera_that_stalls_is_reopened(watch, webcam, monkeypatch):
    for module in decode, stream:
        monkeypatch.setattr(module, "TIMEOUT_S", 2)
    camera = watch()
    until(lambda: camera.seen)
    webcam.is_stalled = True
    until(lambda: camera.health.state == "down")
    webcam.is_stalled = False
    until(lambda: camera.seen[-1].startup > 1)


def test_a_refused_password_is_not_tried_again_soon_or_shown(watch, webcam, monkeypatch, caplog):
    monkeypatch.setenv("SECRET", "p@ss/#")
    webcam.status = 401
    camera = watch(webcam.url.replace("//", "//me:${SECRET}@"))
    until(lambda: camera.health.state == "down")
    tries = list(webcam.requests)
    time.sleep(1)  # two ordinary pauses
    assert webcam.requests == tries
    assert tries[-1] == "Basic bWU6cEBzcy8j"  # me:p@ss/#
    assert warnings(caplog)[0].endswith(f": {webcam.url}: the camera refuses the user or the password; check them")


def test_a_camera_keeps_its_first_size_or_the_configs_and_its_tracks_go_on(watch, webcam):
    camera, scaled = watch(), watch(size=[200, 150])
    until(lambda: camera.seen and scaled.seen)
    webcam.size, frames = (320, 240), camera.health.frames
    until(lambda: camera.health.frames > frames + 10)
    assert (camera.snapshot.frame.width, scaled.snapshot.frame.width) == (160, 200)
    assert (set(boxes(camera, 1)["track"]), camera.health.size) == ({1}, (160, 120))


@pytest.mark.parametrize("first", range(5))
def test_every_snapshot_has_the_boxes_that_blur_needs_also_inside_ignore(first):
    """From one of these starts, the first clip is hurried out on the last frame of a second."""
    people = sv.Detections(np.array([[0.0, 10, 30, 100], [80, 10, 120, 100]]), confidence=np.full(2, 0.9))
    keys = {"id": "door", "source": "http://127.0.0.1/", "ignore": [[[0, 0], [40, 0], [40, 120], [0, 120]]]}
    config = Config(cameras=[keys])
    stages = CameraStages(config.cameras[0], config.pace, lambda clips: np.ones((len(clips), 1), np.float32))
    camera = LiveCamera(stages, lambda _: people, lambda _: 1)
    frames = (replace(blank(160, 120), number=n, time_s=n / 5) for n in range(first, 15))
    arrivals = (stream.Arrival(frame, 0) for frame in frames)
    assert {tuple(camera.snapshot.boxes["track"]) for _ in camera.watch(arrivals)} == {(0, 1)}


def test_late_clips_go_to_the_model_in_the_one_shape_that_was_warmed_up():
    people, shapes = sv.Detections(30.0 * np.arange(4)[:, None] * [1, 0, 1, 0] + [5, 10, 25, 100]), []

    def embed(clips):
        shapes.append([len(clip) for clip in clips])
        return np.ones((len(clips), 1), np.float32)

    live_camera.warm_up(embed)
    config = Config(cameras=[{"id": "door", "source": "http://127.0.0.1/"}])
    camera = LiveCamera(CameraStages(config.cameras[0], config.pace, embed), lambda _: people, lambda _: 1)
    list(camera.watch(stream.Arrival(replace(blank(160, 120), number=n, time_s=n / 5), -1) for n in range(5)))
    assert list(filter(None, shapes)) == [[1]] * 5


def test_a_camera_with_motion_and_no_people_is_named_once(watch, monkeypatch, caplog):
    monkeypatch.setattr(live_camera, "CHANGES_WITH_NOBODY", 2)
    empty, busy = watch(detector=lambda _: sv.Detections.empty()), watch()
    until(lambda: len(empty.seen) > 2 and len(busy.seen) > 2)
    assert [line.partition(".")[0] for line in warnings(caplog)] == ["door shows motion, but no people were found"]


def test_frames_that_there_is_no_time_for_are_counted_and_the_next_is_fresh(watch):
    gate, ages = threading.Event(), []

    def detector(frame):
        ages.append(time.time() - frame.time_s)
        if len(ages) == 3:
            gate.wait()
        return somebody(frame)

    camera = watch(detector=detector)
    try:
        until(lambda: camera.health.dropped >= 15)  # three seconds' worth, counted while the detector is stuck
    finally:
        gate.set()
    until(lambda: len(ages) > 3)
    assert ages[3] < 2


@pytest.mark.parametrize("suffix", ["flv", "mkv"])
def test_what_comes_in_bulk_plays_in_real_time_and_in_order_despite_b_frames(watch, webcam, tmp_path, suffix):
    webcam.file, brightness = film(tmp_path / f"a.{suffix}", 30).read_bytes(), {}

    def detector(frame):
        brightness[frame.time_s] = frame.pixels(8, 8).mean()
        return somebody(frame)

    camera = watch(webcam.url.replace("video", "file"), detector)
    until(lambda: camera.health.state == "down")
    times = boxes(camera, 1)["time_s"]
    assert times[-1] - times[0] == approx(2.5, abs=1)
    assert [brightness[t] for t in times if t in brightness] == sorted(brightness[t] for t in times if t in brightness)


def test_a_camera_that_drops_frames_embeds_one_crop_of_each_clip_for_a_while(watch, monkeypatch):
    monkeypatch.setattr(live_camera, "PRESSED_S", 1.5)
    is_slow, lengths = True, []

    def detector(frame):
        time.sleep(0.3 if is_slow else 0)
        return somebody(frame)

    def embed(clips):
        lengths.extend(map(len, clips))
        return np.ones((len(clips), 1), np.float32)

    camera = watch(detector=detector, embed=embed)
    until(lambda: camera.health.dropped)  # a late frame gives a clip of one crop even before that
    until(lambda: 1 in lengths and sum(len(observation.clips) for observation in camera.seen) == len(lengths))
    clips = [clip for observation in camera.seen for clip in observation.clips]
    assert camera.health.dropped and len(clips[lengths.index(1)].crops) > 1
    is_slow = False
    until(lambda: lengths[-1] > 1)
