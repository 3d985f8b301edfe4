import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import supervision as sv
import yaml
from threadpoolctl import threadpool_info, threadpool_limits

import reid_pipeline
from reid_pipeline import Event, InputError, load_config, run
from reid_pipeline.results.annotate import write_video
from reid_pipeline.results.mot import read_mot

PLUGINS = """
import numpy as np, supervision as sv

def detector():
    return lambda bgr: sv.Detections(np.array([[10.0, 10, 60, 150]]))

class Tracker:
    def update(self, detections, frame, timestamp):
        detections.tracker_id = np.full(len(detections), int(timestamp > 5))
        return detections
"""


def test_every_public_name_can_be_imported():
    assert [getattr(reid_pipeline, name).__name__ for name in reid_pipeline.__all__] == reid_pipeline.__all__


def test_the_example_follows_two_people_across_cameras(scene, detector, tmp_path):
    cameras = [{"id": name, "source": str(scene / f"{name}.mp4")} for name in ("entrance", "corridor")]
    (tmp_path / "cameras.yaml").write_text(yaml.dump({"cameras": cameras, "detector": {"model": str(detector)}}))
    example = Path(__file__).parents[2] / "examples" / "library.py"
    command = [sys.executable, example, tmp_path / "cameras.yaml"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.partition("person ")[2] for line in lines if " s: " in line] == [
        "1 in entrance (new)",
        "2 in entrance (new)",
        "2 in corridor (matched)",
        "1 in corridor (matched)",
    ]
    assert example.read_text() in (example.parents[1] / "docs" / "library.md").read_text()


def test_a_detector_and_a_tracker_can_be_named_by_entry_points(scene, tmp_path, monkeypatch):
    (tmp_path / "own_stages.py").write_text(PLUGINS)
    (info := tmp_path / "own_stages-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own-stages\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[reid_pipeline.detectors]\ncorner = own_stages:detector\n"
        "[reid_pipeline.trackers]\nhalves = own_stages:Tracker\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    config = load_config(scene / "cameras.yaml", ["detector.plugin=corner", "tracker.plugin=halves"])
    events = list(run(config, tmp_path / "results"))
    assert all(isinstance(event, Event) for event in events)
    assert {event.track.number for event in events if event.track} == {1, 2}
    assert np.unique(read_mot(tmp_path / "results/mot/entrance.txt")[:, 2:6], axis=0).tolist() == [[10, 10, 50, 140]]
    with pytest.raises(InputError, match=r'tracker.plugin: no package offers "half" \(installed: halves\)'):
        next(run(load_config(scene / "cameras.yaml", ["tracker.plugin=half"])))


def test_an_own_detector_s_mistake_is_named(scene):
    with pytest.raises(InputError, match="detector: returned list"):
        list(run(load_config(scene / "cameras.yaml"), detector=lambda bgr: []))


@pytest.mark.parametrize(("overrides", "lefts"), [([], {10, 100}), (["results.fixtures=false"], {100})])
def test_only_on_request_is_what_never_moves_left_out(tmp_path, overrides, lefts):
    def pictures():
        for index in range(100):
            picture = np.zeros((120, 240, 3), np.uint8)
            left = max(200 - 10 * index, 100)
            picture[10:110, 10:50, 0] = picture[10:110, left : left + 40, 1] = 255
            yield picture

    def detector(bgr):
        found = [np.flatnonzero(bgr[60, :, channel] > 128) for channel in (1, 2)]
        return sv.Detections(np.array([[columns[0], 10, columns[-1], 110] for columns in found], float))

    write_video(tmp_path / "shop.mp4", pictures(), 5)
    (tmp_path / "cameras.yaml").write_text("cameras: [{id: shop, source: shop.mp4}]")
    list(run(load_config(tmp_path / "cameras.yaml", overrides), tmp_path / "results", detector=detector))
    rows = read_mot(tmp_path / "results/mot/shop.txt")
    assert set(rows[rows[:, 0] == 100, 2]) == lefts


def test_bench_says_how_many_cameras_fit(scene, detector):
    command = [sys.executable, "-m", "reid_pipeline", "bench", scene / "cameras.yaml", "--seconds", "600"]
    printed = subprocess.run(
        [*command, "--set", f"detector.model={detector}"], capture_output=True, text=True, check=True
    )
    assert printed.stdout.startswith("18 s of footage took")
    assert "such camera" in printed.stdout


def test_numpy_keeps_to_one_thread_for_as_long_as_a_run_lasts(scene, tmp_path):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool.get("threading_layer") == "pthreads"}

    def detector(bgr):
        during.extend(() if during else threads())
        return sv.Detections.empty()

    during = []
    with threadpool_limits(2, "blas"):
        list(run(load_config(scene / "cameras.yaml"), tmp_path / "results", detector=detector))
        assert (set(during), threads()) == ({1}, {2})
