import shutil
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
import supervision as sv

from maf_core import InputError
from reid_pipeline.detection import choose
from reid_pipeline.detection.yolo import YoloDetector, find_yolo, import_ultralytics
from reid_pipeline.detection.yolo_compiled import CompiledYoloDetector
from reid_pipeline.video.decode import decode, open_video


@pytest.fixture(scope="module")
def frame(scene):
    """With both people in view."""
    with open_video(str(scene / "entrance.mp4")) as video:
        return next(islice(decode(video), 30, None))


def test_openvino_and_torch_find_the_same_people(detector, frame):
    compiled = CompiledYoloDetector(detector, callers=1)(frame, 448)
    eager = YoloDetector(detector, "cpu")(frame, 448)
    compiled, eager = (found[found.confidence > 0.5] for found in (compiled, eager))
    assert len(compiled) == len(eager) == 2
    assert sv.box_iou_batch(compiled.xyxy, eager.xyxy).max(1).min() > 0.97


def test_the_default_architecture_compiles_to_its_own_output(tmp_path, monkeypatch, frame):
    """Its weights cannot be downloaded everywhere, so these are random: its biases make every cell a person."""
    monkeypatch.setenv("REID_PIPELINE_CACHE", str(tmp_path))
    yolo = import_ultralytics().YOLO(choose.DEFAULT.replace(".pt", ".yaml"))
    yolo.model.names = {0: "pedestrian", 1: "person sitting"} | {index: str(index) for index in range(2, 80)}
    for branch in yolo.model.model[-1].cv3:
        branch[-1].bias.data[1] = 2
    yolo.save(tmp_path / "random.pt")
    found = CompiledYoloDetector(tmp_path / "random.pt", callers=1)(frame, 64)
    assert len(found) > 0
    np.testing.assert_allclose(found.confidence, 1 / (1 + np.exp(-2)), atol=0.02)


def test_weights_load_from_a_path_with_an_apostrophe(detector, frame, tmp_path):
    (folder := tmp_path / "O'Brien").mkdir()
    found = YoloDetector(folder / shutil.copy(detector, folder), "cpu")(frame, 448)
    assert (found.confidence > 0.5).sum() == 2


def test_the_libraries_send_nothing_out():
    program = """
import socket, sys
def refuse(*arguments, **options):
    print("tried the network")
socket.getaddrinfo = refuse
from maf_core.compiled import import_openvino
from maf_core import InputError
from reid_pipeline.detection.yolo import find_yolo
from reid_pipeline.detection.yolo import import_ultralytics
import_openvino(), import_ultralytics()
from openvino.tools.ovc import telemetry_utils
from ultralytics.utils import AUTOINSTALL, events
print(telemetry_utils.tm.__name__.rpartition(".")[2], events.events.enabled, AUTOINSTALL)
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "tried the network" not in printed
    assert printed.split()[-3:] == ["telemetry_stub", "False", "False"]


def test_a_model_with_damaged_weights_is_refused(detector, tmp_path):
    content = bytearray(detector.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    (path := tmp_path / "own.pt").write_bytes(content)
    assert find_yolo(str(detector)) == detector
    with pytest.raises(InputError, match="is damaged; get the file again"):
        find_yolo(str(path))
