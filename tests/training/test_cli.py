import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from maf_core import Embedder
from maf_core.config import MAFConfig
from maf_core.network.maf import MAF
from maf_core.weights import find_weights
from maf_training.cli import app
from maf_training.datasets.types import read_picture
from maf_training.explain import explain
from tests.reid_pipeline.graphs import write_colour_model


def maf(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "maf_training", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported and "torch" not in imported


def test_train_stops_on_time_and_the_same_command_goes_on(recipe_file, data, trained, tmp_path):
    command = "train", recipe_file, "--data", data, "--output", tmp_path
    assert "for the other 5" in maf(*command, "--minutes", 0)
    assert "site_rank1" in maf(*command, "--set", "save_every_steps=2")
    assert "6 steps taken; the recipe is complete" in maf(*command)
    assert find_weights(tmp_path).fingerprint == find_weights(trained).fingerprint
    curves = EventAccumulator(str(tmp_path / "curves")).Reload()
    assert [event.step for event in curves.Scalars("loss/total")] == [1, 2, 3, 4, 5, 6]


def test_eval_scores_and_plots(data, trained, tmp_path):
    command = "eval", "folder", data / "site", "--weights", trained, "--frames", 4
    output = maf(*command, "--plot", tmp_path / "new/cmc.png")
    assert "rank-1 100.0" in output and "6 queries, mean of 2 trials" in output
    assert Image.open(tmp_path / "new/cmc.png").size == (720, 480)
    assert "rank-1 0.0" in maf(*command, "--occlude", 1)


def test_eval_scores_another_model_beside_the_bundled_one(data, tmp_path):
    weights = write_colour_model(tmp_path / "reid.onnx")
    command = "eval", "folder", data / "site", "--weights", weights, "--frames", 1, "--set", "model.colour_order=bgr"
    theirs, ours, _ = maf(*command).splitlines()
    assert theirs.startswith("rank-1 100.0") and "reid.onnx, 16x32, BGR" in theirs
    assert ours.startswith("rank-1") and ours.endswith("the bundled MAF")


def test_training_says_how_to_get_its_extra(recipe_file, data, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "maf_training.trainer", raising=False)
    monkeypatch.setitem(sys.modules, "accelerate", None)
    assert 'pip install ".[train]"' in maf("train", recipe_file, "--data", data, "--output", tmp_path, status=2)


def test_eval_keeps_to_the_split_that_was_trained_on(data, trained):
    assert "3 queries, split 2" in maf("eval", "ilids-vid", data / "iLIDS-VID", "--weights", trained)
    assert "mean of 10 trials" in maf("eval", "prid2011", data / "prid2011", "--weights", trained)


def test_probe_prints_the_swap_test_and_says_when_it_has_no_clips_to_cover(data, trained):
    of_clips = maf("probe", "folder", data / "site", "--weights", trained)
    assert "own tokens: rank-1 100.0" in of_clips and "another's tokens: rank-1 0.0" in of_clips
    assert "two frames covered, as a clip" in of_clips
    assert "No frames were covered" in maf("probe", "market1501", data / "Market-1501-v15.09.15", "--weights", trained)


def test_embed_gives_a_row_for_each_picture_or_folder(data, trained, tmp_path):
    picture, folder = data / "site/ann/door/0/1.png", data / "site/bob/door/0"
    maf("embed", picture, folder, "--weights", trained, "--output", tmp_path / "rows.npz")
    embedder, saved = Embedder(trained), np.load(tmp_path / "rows.npz")
    tracklets = [[read_picture(picture)], [read_picture(folder / f"{frame}.png") for frame in (1, 2, 3, 10, 11)]]
    np.testing.assert_allclose(saved["embeddings"], embedder.embed_tracklets(tracklets), atol=1e-6)
    assert (saved["paths"].tolist(), saved["fingerprint"]) == ([str(picture), str(folder)], embedder.fingerprint)


@pytest.mark.parametrize("name", ["maf.onnx", "int8.safetensors"])
def test_export_writes_one_file_under_the_sources_fingerprint(trained, tmp_path, name):
    maf("export", tmp_path / name, "--weights", trained)
    (path,) = tmp_path.iterdir()
    assert find_weights(trained).fingerprint.encode() in path.read_bytes()


def test_explain_draws_a_crop_and_ranks_the_gallery(data, trained, tmp_path):
    options = "--weights", trained, "--gallery", data / "site", "--top", 3, "--output", tmp_path / "why.png"
    matches = maf("explain", data / "site/bob/door/0/1.png", *options).splitlines()[:-1]
    assert ["bob" in line for line in matches] == [True, True, False]
    assert np.asarray(Image.open(tmp_path / "why.png")).std() > 10


@pytest.mark.parametrize("change", [{}, {"adapter_queries": 0}, {"pooled_tokens": True}])
def test_an_explanation_covers_each_frame_of_a_clip(tiny_model, change):
    network = MAF(MAFConfig(**tiny_model | change)).eval()
    seen = explain(network, list(np.random.default_rng(0).integers(256, size=(4, 50, 20, 3), dtype=np.uint8)))
    assert (seen.maps.shape, seen.keypoints.shape, seen.attention.shape) == ((4, 10, 8, 4), (4, 10, 2), (4, 4, 2))
    assert 0 < seen.attention.min() < seen.attention.max() < 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train huge --data {data} --output run", "one of adapt, own-tracks, paper, "),
        ("train small --data {data} --output run --set sede=1", 'did you mean "seed"'),
        ("train paper --data . --output run", "no such folder. The ilids-vid layout is"),
        ("train {recipe} --data {data} --output {recipe}", "tiny.yaml"),
        ("eval market {data} --weights {trained}", 'unknown dataset format "market"'),
        ("eval mars {data}/site --weights {trained}", "bbox_train is missing"),
        ("eval market1501-clips {data}/Market-1501-v15.09.15 --weights {trained}", "cannot be scored"),
        ("eval folder {data}/site --weights gone.safetensors", "no such file"),
        ("embed {data}/site --output rows.npz --weights {trained}", "holds no pictures"),
        ("embed {recipe} --output rows.npz --weights {trained}", "cannot be read as an image"),
        ("export maf.pt --weights {trained}", "ends in .onnx or .safetensors"),
        ("export maf.safetensors --frames 4 --weights {trained}", "ONNX only"),
        ("explain gone.jpg --output why.png --weights {trained}", "gone.jpg: no such file"),
        ("explain {data}/site/ann/door/0 --gallery . --output why.png --weights {trained}", "no pictures there"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing(
    data, trained, recipe_file, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    words = [word.format(data=data, trained=trained, recipe=recipe_file) for word in command.split()]
    assert message in maf(*words, status=2)
    assert not list(tmp_path.iterdir())
