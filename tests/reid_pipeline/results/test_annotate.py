import av
import numpy as np
from pytest import approx

from reid_pipeline.results.annotate import hide, write_timed_video
from tests.reid_pipeline.films import frames_of

NOISE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def detail(pixels):
    return np.abs(np.diff(pixels.astype(int), axis=1)).mean()


def test_hiding_takes_the_detail_out_of_the_boxes_alone_wherever_they_lie():
    hidden = hide(NOISE, np.array([[20, 10, 60, 110], [150, -20, 200, 40], [300, 0, 340, 80], [5, 5, 5, 5]], float))
    assert max(detail(hidden[10:110, 20:60]), detail(hidden[:40, 150:])) < detail(NOISE) / 20
    assert np.array_equal(hidden[:, 70:140], NOISE[:, 70:140])
    assert np.array_equal(hide(NOISE, np.empty((0, 4))), NOISE)


def test_a_video_keeps_the_times_of_its_pictures(tmp_path):
    times_s = [0, 0.04, 0.08, 0.28, 0.48, 2, 2.04]
    write_timed_video(tmp_path / "a.mp4", [(time_s, NOISE) for time_s in times_s], 25)
    assert [frame.time_s for frame in frames_of(tmp_path / "a.mp4")] == approx(times_s)
    with av.open(tmp_path / "a.mp4") as video:
        assert video.duration / av.time_base == approx(2.08, abs=0.05)
