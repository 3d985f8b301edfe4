"""The short form of the fault script's checks of a Ray cluster. Each raises AssertionError if it fails."""

from benchmarks.faults import nodes
from benchmarks.faults.rig import Setup


def test_a_batch_in_pieces_outlives_a_node(scene, detector, tmp_path):
    setup = Setup(sorted(scene.glob("*.mp4")), [f"detector.model={detector}"])
    assert min(nodes.pieces(tmp_path, True, setup).values()) >= 98


def test_a_live_camera_moves_off_a_dead_node_and_its_people_keep_their_ids(scene, detector, tmp_path):
    setup = Setup([scene / "entrance.mp4"], [f"detector.model={detector}"])
    assert nodes.moving(tmp_path, True, setup)["logs with a password"] == []
