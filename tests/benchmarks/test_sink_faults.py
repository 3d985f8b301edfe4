"""The short form of the fault script's check of the sinks. It raises AssertionError with its figures if it fails."""

from benchmarks.faults import sinks
from benchmarks.faults.rig import Setup


def test_a_live_run_and_its_receivers_are_killed_and_every_message_arrives_in_order(scene, detector, tmp_path):
    figures = sinks.deliveries(tmp_path, True, Setup([scene / "entrance.mp4"], [f"detector.model={detector}"]))
    assert figures["alerts"] and figures["MQTT: lost"] == figures["webhook: lost"] == 0
