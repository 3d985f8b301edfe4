import numpy as np
import pytest
from pytest import approx

from reid_pipeline.video.clock import Cadence, StreamClock

TAKEN = 500 + np.arange(3000) / 25


def placed(stamps, arrivals):
    return np.array(list(map(StreamClock().place, stamps, arrivals)))


@pytest.mark.parametrize("speed", [0.999, 1, 1.001])
def test_frames_keep_their_times_through_jitter_and_a_cameras_drift(speed):
    arrivals = np.maximum.accumulate(TAKEN + np.random.default_rng(0).exponential(0.05, len(TAKEN)))
    times = placed(speed * TAKEN + 77, arrivals)
    assert (times <= arrivals + 1e-9).all()
    assert times[100:] == approx(TAKEN[100:], abs=0.06)


def test_the_burst_at_the_start_leaves_no_lasting_delay():
    assert placed(TAKEN, np.maximum(TAKEN, 503))[75:] == approx(TAKEN[75:])


@pytest.mark.parametrize("jump_s", [-500, -2, 2, 95_000])
def test_timestamps_that_jump_move_no_frame(jump_s):
    assert placed(TAKEN + jump_s * (TAKEN > 510), TAKEN) == approx(TAKEN)


@pytest.mark.parametrize(("sent_fps", "wanted_fps"), [(30, 5), (25, 5), (12.5, 5), (6, 5), (5, 5), (2, 2)])
def test_the_cadence_gives_the_rate_or_all_that_there_is(sent_fps, wanted_fps):
    times = np.arange(0, 100, 1 / sent_fps)
    times += np.random.default_rng(0).uniform(0, 0.01, len(times))
    assert sum(map(Cadence(5).wants, times)) == approx(100 * wanted_fps, rel=0.02)
