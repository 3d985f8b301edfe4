"""A file that is read in pieces gives what one reader makes of it."""

import math
import threading
from dataclasses import replace

import numpy as np
import pytest
import supervision as sv

from reid_pipeline.config import Config
from reid_pipeline.results.database import Source
from reid_pipeline.runner.cluster.pieces import cut, read_piece
from reid_pipeline.runner.cluster.stitching import Stitcher, join_pieces
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.runner.recorded.jobs import Job
from reid_pipeline.runner.recorded.reading import read_jobs
from reid_pipeline.video.segments import probe
from tests.reid_pipeline.films import cut_off, film, noise

START_S = 1000.3
VISITS_S = (0, 50), (3, 14.5), (14.6, 29.9), (30.2, 44), (40, 46)
CONFIG = Config(cameras=[{"id": "door", "source": "unused"}])
STAGES = CameraStages(CONFIG.cameras[0], CONFIG.pace, lambda clips: np.ones((len(clips), 1), np.float32))


def detector(frame):
    lanes = [lane for lane, (from_s, to_s) in enumerate(VISITS_S) if from_s <= frame.time_s - START_S < to_s]
    boxes = np.array([[12 * lane, 5, 12 * lane + 10, 35] for lane in lanes], float).reshape(-1, 4)
    return sv.Detections(boxes, confidence=np.full(len(lanes), 0.9))


def job_of(path, wanted=((START_S, math.inf),)):
    segment = replace(probe(path, CONFIG.timezone), start_s=START_S)
    return Job(Source(1, "door", 1, str(path), 0, *segment.span, None, None), segment, list(wanted), None)


def whole(job):
    return list(read_jobs([job], STAGES, detector, threading.Event()))


def in_pieces(job, stitcher=None):
    return list(join_pieces(cut(job, 15), lambda piece: read_piece(piece, STAGES, detector), stitcher or Stitcher()))


def assert_same(ours, theirs):
    assert (ours[-1].frames, bool(ours[-1].problem)) == (theirs[-1].frames, bool(theirs[-1].problem))
    assert [(o.sequence, sorted(o.ended)) for o in ours[:-1]] == [(o.sequence, sorted(o.ended)) for o in theirs[:-1]]
    for one, other in zip(ours[:-1], theirs[:-1], strict=True):
        fields = ["frame", "track"]
        assert sorted(one.boxes[fields].tolist()) == sorted(other.boxes[fields].tolist())
        assert one.time_s == pytest.approx(other.time_s, abs=1e-4)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_tracks_and_frame_numbers_carry_on_across_pieces(tmp_path, caplog, suffix):
    job = job_of(film(tmp_path / f"door.{suffix}", noise(500)))
    assert len(cut(job, 15)) == 3
    assert_same(in_pieces(job), whole(job))
    assert not caplog.records


def test_frames_keep_their_numbers_at_a_variable_rate(tmp_path):
    stamps_ms = np.cumsum(np.random.default_rng(0).integers(40, 160, 500)).tolist()
    job = job_of(film(tmp_path / "door.mkv", noise(500), stamps_ms=stamps_ms))
    assert_same(in_pieces(job), whole(job))


def test_a_file_in_which_seeking_fails_is_read_by_one_worker(tmp_path, caplog):
    job = job_of(film(tmp_path / "door.h264", noise(500)))
    assert_same(in_pieces(job), whole(job))
    assert "cannot be read in pieces" in caplog.text


def test_a_truncated_file_is_reported_once_and_used_as_far_as_it_goes(tmp_path):
    job = job_of(cut_off(film(tmp_path / "door.mkv", noise(500)), 0.5))
    assert_same(ours := in_pieces(job), whole(job))
    assert "export it again" in ours[-1].problem


def test_only_the_wanted_period_is_read(tmp_path):
    job = job_of(film(tmp_path / "door.mp4", noise(500)), [(START_S + 8, START_S + 41)])
    assert_same(in_pieces(job), whole(job))


def test_an_interrupted_file_goes_on_from_its_last_observation(tmp_path):
    unbroken = whole(job := job_of(film(tmp_path / "door.mp4", noise(500))))
    done = unbroken[:18]
    stitcher = Stitcher(18, np.concatenate([o.boxes for o in done]), [track for o in done for track in o.ended])
    assert_same(done + in_pieces(replace(job, done=done[-1]), stitcher), unbroken)
