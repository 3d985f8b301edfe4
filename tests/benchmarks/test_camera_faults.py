"""The short form of the fault script's camera checks. Each raises AssertionError with its figures if it fails."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.faults import cameras, service
from benchmarks.faults.rig import Setup


@pytest.fixture(scope="module")
def setup(scene, detector):
    for program in "mediamtx", "ffmpeg", "redis-server":
        if not shutil.which(program):
            pytest.fail(f"{program} is not on PATH; `make test` installs it")
    return Setup([scene / "entrance.mp4"], [f"detector.model={detector}"])


def test_a_camera_comes_back_after_its_server_was_killed_or_frozen_and_the_other_never_pauses(setup, tmp_path):
    assert cameras.outage(tmp_path, True, setup)["back after freeze (s)"] < 10


def test_three_times_too_many_cameras_drop_frames_and_keep_up(setup, tmp_path):
    assert cameras.overload(tmp_path, True, setup)["frames dropped"] != "0%"


def test_people_get_ids_while_memory_stays_level_and_no_password_gets_out(setup, tmp_path_factory):
    """At once, since they mostly wait, and none of them is timed."""
    checks = cameras.latency, service.soak, service.passwords
    folders = [tmp_path_factory.mktemp(check.__name__) for check in checks]
    with ThreadPoolExecutor() as pool:
        latency, soak, passwords = pool.map(lambda check, folder: check(folder, True, setup), checks, folders)
    assert latency["tracks"] and all(soak["events"].values())
    assert passwords["with a password"] == []
