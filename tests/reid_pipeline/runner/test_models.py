"""Each camera's own detector and speed."""

import subprocess
import sys

import numpy as np
import pytest
import supervision as sv

from maf_core import InputError
from reid_pipeline import load_config
from reid_pipeline.detection.base import blank
from reid_pipeline.runner.models import load_models
from reid_pipeline.runner.session import Options
from tests.reid_pipeline.graphs import MeanColour, write_colour_model, write_graph

CONFIG = """
speed: fast
detector: {model: left.onnx, person_class: 1}
cameras:
  - {id: plain, source: a.mp4}
  - {id: careful, source: a.mp4, speed: accurate, detector: {size: 1152}}
  - {id: busy, source: a.mp4, detector: {rate_fps: 12, person_class: 0}}
  - {id: other, source: a.mp4, detector: {model: right.onnx}}
"""


@pytest.fixture
def config(tmp_path):
    """Each model finds its class 0 at one place, and its class 1 ten pixels further on."""
    for name, left in ("left", 0), ("right", 40):
        rows = np.array([[[left + 10 * label, 0, left + 10 * label + 8, 30, 0.9, label] for label in (0, 1)]])
        signature, names = "(float[1,3,64,64] images) => (float[1,2,6] y)", {"names": "['person', 'guest']"}
        write_graph(tmp_path / f"{name}.onnx", signature, "y = Identity(rows)", names, rows=rows)
    (tmp_path / "cameras.yaml").write_text(CONFIG)
    return tmp_path / "cameras.yaml"


def lefts(config, **options):
    models = load_models(config, Options(embedder=MeanColour(), **options), [])
    return [round(models.detector_of(camera)(blank(64, 64)).xyxy[0, 0]) for camera in config.cameras]


def test_a_cameras_keys_outrank_the_sites_and_one_models_class_does_not_pass_to_another(config):
    assert lefts(load_config(config)) == [10, 10, 0, 40]


def test_a_function_takes_the_place_of_the_sites_detector_only(config):
    assert lefts(load_config(config), detector=lambda bgr: sv.Detections(np.array([[5.0, 0, 9, 9]]))) == [5, 5, 5, 40]


def test_cameras_that_differ_in_size_or_speed_share_a_network_at_their_own_pace(config):
    config = load_config(config)
    models = load_models(config, Options(embedder=MeanColour()), [])
    assert [models.stages(config, camera).pace.rate_fps for camera in config.cameras] == [4, 10, 12, 4]
    plain, careful = map(models.detector_of, config.cameras[:2])
    assert (plain.size(1920, 1080), careful.size(1920, 1080)) == (480, 1152)
    assert plain.network is careful.network


def test_keys_for_a_file_are_not_ignored_for_another_kind_of_model(config, detector):
    overrides = [f"detector.model={detector}", "detector.colour_order=bgr"]
    with pytest.raises(InputError, match=r"detector\.colour_order: is for an ONNX or OpenVINO file"):
        lefts(load_config(config, overrides))


def test_files_load_no_heavy_library_though_all_are_installed(config, scene, tmp_path):
    (tmp_path / "a.mp4").symlink_to(scene / "entrance.mp4")
    program = """
import sys, reid_pipeline.cli, reid_pipeline.web.server, reid_plugins.hook
list(reid_pipeline.run(reid_pipeline.load_config(sys.argv[1], sys.argv[2:]), cameras=["plain"]))
print(*{"torch", "ultralytics", "transformers", "onnxruntime", "nncf", "openvino"} & sys.modules.keys())
"""
    weights = write_colour_model(tmp_path / "reid.onnx")
    said = subprocess.check_output([sys.executable, "-c", program, config, f"model.weights={weights}"], text=True)
    assert said.split() == ["openvino"]


def test_check_says_how_each_file_is_read(cli, config, scene):
    (config.parent / "a.mp4").symlink_to(scene / "entrance.mp4")
    said = cli("check", config).stdout
    assert "right.onnx, YOLO with NMS, or end to end, letterboxed to 64x64, RGB from 0 to 1, people are class 0" in said
