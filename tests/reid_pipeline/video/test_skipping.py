import math
import threading
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from reid_pipeline.config import CameraConfig
from reid_pipeline.runner.pipeline import at_rate
from reid_pipeline.runner.recorded.reading import WantedFrames
from reid_pipeline.video.decode import Unreadable, decode, open_video
from tests.reid_pipeline.films import cut_off, film, frames_of, noise, spoil_packet

UNEVEN_MS = np.cumsum(np.random.default_rng(0).choice([20, 40, 40, 40, 90, 1500], 100, p=[0.196] * 5 + [0.02])).tolist()
START_S = 1_773_475_200.3


def panning(count=100):
    """An encoder answers this with B-frames, and no two of its pictures are alike."""
    strip = np.hstack(noise(3)).repeat(4, 0).repeat(4, 1)
    return [strip[:48, number : number + 64] for number in range(count)]


def facts(frames):
    return [(frame.number, frame.time_s, frame.pixels(64, 48).tobytes()) for frame in frames]


def without_b_frames(path):
    with open_video(str(path)) as video:
        return facts(decode(video, needless=lambda earlier_s, time_s: True))


@pytest.mark.parametrize(("suffix", "stamps_ms"), [("mp4", None), ("ts", None), ("flv", None), ("mkv", UNEVEN_MS)])
def test_the_frames_that_are_left_keep_their_numbers_times_and_pixels(tmp_path, suffix, stamps_ms):
    path = film(tmp_path / f"a.{suffix}", panning(), rate=25, stamps_ms=stamps_ms)
    every, left = facts(frames_of(path)), without_b_frames(path)
    assert len(left) < 0.8 * len(every)
    assert set(left) <= set(every)
    assert left[-1] == every[-1]


@pytest.mark.parametrize("frames", [20, 50])
def test_numbers_and_times_hold_where_timestamps_go_back(tmp_path, frames):
    path = film(tmp_path / "a.ts", panning(frames), rate=25)
    path.write_bytes(3 * path.read_bytes())
    assert set(without_b_frames(path)) < set(facts(frames_of(path)))


def lose_packets(path, index):
    """Takes some of a transport stream's packets of 188 bytes out, as a weak network does."""
    data = path.read_bytes()
    start = len(data) // 188 * index // 100 * 188
    path.write_bytes(data[:start] + data[start + 10 * 188 :])


@pytest.mark.parametrize(
    ("suffix", "damage"), [("mp4", spoil_packet), ("ts", lose_packets), ("flv", lambda path, n: cut_off(path, n / 100))]
)
def test_a_frame_that_cannot_be_decoded_takes_no_number(tmp_path, suffix, damage):
    def numbers(needless):
        found = set()
        with suppress(Unreadable), open_video(str(path)) as video:
            found.update((frame.number, frame.time_s) for frame in decode(video, needless=needless))
        return found

    path = film(tmp_path / f"a.{suffix}", panning(), rate=25)
    whole = path.read_bytes()
    for index in range(40, 60):
        path.write_bytes(whole)
        damage(path, index)
        assert set() < numbers(lambda earlier_s, time_s: True) < numbers(None)


@pytest.mark.parametrize(("suffix", "codec"), [("avi", "libx264"), ("h264", "libx264"), ("mp4", "libx265")])
def test_nothing_is_left_out_without_true_timestamps_or_of_another_codec(tmp_path, suffix, codec):
    path = film(tmp_path / f"a.{suffix}", panning(30), rate=25, codec=codec)
    assert without_b_frames(path) == facts(frames_of(path))


@pytest.mark.parametrize("stamps_ms", [None, UNEVEN_MS])
@pytest.mark.parametrize("rate_fps", [4, 5])
@pytest.mark.parametrize("spans_s", [[(0, math.inf)], [(0.5, 2.1), (2.3, math.inf)]])
def test_a_run_looks_at_the_same_frames_as_if_it_decoded_all(tmp_path, stamps_ms, rate_fps, spans_s):
    path = film(tmp_path / "a.mkv", panning(), rate=25, stamps_ms=stamps_ms)
    wanted = [(START_S + from_s, START_S + to_s) for from_s, to_s in spans_s]
    job = SimpleNamespace(
        source=SimpleNamespace(start_s=START_S, end_s=START_S),
        segment=SimpleNamespace(path=path, width=64, height=48, rate_fps=25),
        wanted=wanted,
    )
    stages = SimpleNamespace(camera=CameraConfig(id="hall", source=str(path)), hwaccel=None)
    every = [f for f in frames_of(path, START_S) if any(from_s - 1e-3 <= f.time_s < to_s for from_s, to_s in wanted)]
    left = list(WantedFrames(job, threading.Event(), stages, rate_fps))
    assert len(left) < len(every)
    assert facts(at_rate(left, rate_fps)) == facts(at_rate(every, rate_fps))
