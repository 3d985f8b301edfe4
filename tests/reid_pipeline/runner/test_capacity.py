import os
import time

import numpy as np
import pytest
import supervision as sv

from reid_pipeline.config import Config
from reid_pipeline.runner.capacity import measure
from reid_pipeline.runner.live.rehearsal import WALKS_EACH
from reid_pipeline.runner.live.walkers import WALK_S
from reid_pipeline.runner.session import Options
from tests.reid_pipeline.films import film

EVERYWHERE = [[0, 0], [160, 0], [160, 120], [0, 120]]


class Models:
    """They count their work. The detector finds so many people, who stand side by side."""

    fingerprint = "counting"

    def __init__(self, people=0, clip_s=0.0):
        self.frames = self.clips = 0
        self._lefts, self._clip_s = 30.0 * np.arange(people)[:, None], clip_s

    def __call__(self, bgr):
        self.frames += 1
        return sv.Detections(self._lefts * [1, 0, 1, 0] + [5, 10, 25, 100], confidence=np.ones(len(self._lefts)))

    def embed_tracklets(self, clips):
        self.clips += len(clips)
        time.sleep(self._clip_s * len(clips))
        return np.ones((len(clips), 8))


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Measures a camera whose picture stays the same for 3 s, on one core."""
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    source = str(film(tmp_path / "still.mp4", [np.zeros((120, 160, 3), np.uint8)] * 30))

    def bench(models, people, seconds=600, **keys):
        config = Config(cameras=[{"id": "door", "source": source, **keys}])
        return measure(config, Options(detector=models, embedder=models), people, seconds, tmp_path / str(people))

    return bench


def test_an_empty_sample_promises_no_more_than_the_stated_people_allow(bench):
    """The embedder sleeps, so a slow machine can only lower the promise."""
    capacity = bench(Models(clip_s=0.05), people=6, seconds=0)
    assert (capacity.sample.people, capacity.people) == (0, 6)
    assert 0 < capacity.cameras <= min(WALK_S / (6 * 0.05), capacity.sample.cameras)


def test_the_detector_never_rests_and_more_people_cost_more_clips_also_under_a_mask(bench):
    one, many = Models(), Models()
    bench(one, people=1, ignore=[EVERYWHERE])
    bench(many, people=8, ignore=[EVERYWHERE])
    assert one.frames >= WALKS_EACH * WALK_S * Config(cameras=[{"id": "door", "source": "a"}]).pace.rate_fps
    assert many.clips > 2 * one.clips > 2


def test_the_promise_is_for_no_fewer_people_than_the_sample_has(bench):
    capacity = bench(Models(people=4), people=2)
    assert (capacity.sample.people, capacity.people) == (pytest.approx(4, abs=0.3), 4)
