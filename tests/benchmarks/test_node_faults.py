"""The short form of the fault script's checks of a Ray cluster.

They run in a process of their own, since Ray leaves threads and signal handlers in the one that starts a cluster.
"""

import subprocess
import sys

import pytest


@pytest.fixture
def check(detector, tmp_path, pytestconfig):
    def figures(name, *videos):
        flags = ["--short", f"--keep={tmp_path}", f"--set=detector.model={detector}", *(f"--video={v}" for v in videos)]
        command = [sys.executable, "-m", "benchmarks.faults", name, *flags]
        done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return dict(line.strip().split(": ") for line in done.stdout.partition(f"{name}: holds\n")[2].splitlines())

    return figures


def test_a_batch_in_pieces_outlives_a_node(check, scene):
    assert min(map(float, check("pieces", *sorted(scene.glob("*.mp4"))).values())) >= 98


def test_a_live_camera_moves_off_a_dead_node_and_its_people_keep_their_ids(check, scene):
    assert check("moving", scene / "entrance.mp4")["logs with a password"] == "[]"
