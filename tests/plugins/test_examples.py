import json
import runpy
import sys
from pathlib import Path

import pytest

from maf_core import Embedder
from reid_pipeline.results.annotate import write_video

ROOT = Path(__file__).parents[2]
EXAMPLES = ["ultralytics_reid", "ultralytics_onnx", "boxmot_reid", "deep_sort_reid", "identity_hook"]


@pytest.fixture
def run(detector, shots, tmp_path, monkeypatch, capsys):
    """Runs an example on stretches of the scene. Returns its variables, and the lines that it printed."""

    def run_example(name, **stretches):
        monkeypatch.chdir(tmp_path)
        for camera, frames in stretches.items():
            write_video(tmp_path / f"{camera}.mp4", [shot.bgr[..., ::-1] for shot in shots[camera][frames]], 15)
        monkeypatch.setattr(sys, "argv", [name, str(detector), *(f"{camera}.mp4" for camera in stretches)])
        variables = runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return variables, capsys.readouterr().out.splitlines()

    return run_example


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_is_short_and_in_the_docs(name):
    code = (ROOT / "examples" / f"{name}.py").read_text()
    assert len(code.splitlines()) < 30
    assert f"```python\n{code}```" in (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["ultralytics_reid", "boxmot_reid", "deep_sort_reid"])
def test_host_example_follows_one_person(run, name):
    _, lines = run(name, entrance=slice(6, 12))
    assert len(json.loads(lines[-1])) == 1
    assert len(set(lines[-3:])) == 1


def test_exported_tracker_follows_one_person_with_our_embeddings(run, pair):
    import cv2
    import supervision as sv
    import torch
    from ultralytics.trackers.utils.reid import ReID
    from ultralytics.utils import YAML
    from ultralytics.utils.plotting import save_one_box

    variables, lines = run("ultralytics_onnx", entrance=slice(6, 12))
    assert lines[-3:] == ["[1]"] * 3
    settings, (_, bgr, people) = YAML.load(variables["tracker"]), pair[-1]
    assert settings["with_reid"]
    boxes = sv.xyxy_to_xywh(people.xyxy)
    boxes[:, :2] += boxes[:, 2:] / 2
    encoder = ReID(settings["model"], device="cpu")
    height, width = encoder.imgsz
    embedder = Embedder(device="cpu")
    for feature, xyxy in zip(encoder(bgr, boxes), people.xyxy, strict=True):
        # The host widens each box, and shrinks the crop without smoothing it.
        crop = cv2.resize(save_one_box(torch.tensor(xyxy), bgr, save=False, BGR=True), (width, height))
        assert feature @ embedder.embed_tracklets([[crop[..., ::-1]]])[0] > 0.99


def test_hook_example_knows_a_person_in_both_videos(run):
    _, lines = run("identity_hook", entrance=slice(4, 19), corridor=slice(110, 125))
    assert lines[-2:] == ["entrance.mp4 [1]", "corridor.mp4 [1]"]
