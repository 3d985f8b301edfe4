"""Another ReID model through the commands and the library."""

import json

from PIL import Image

from reid_pipeline import load_config, run
from tests.reid_pipeline.graphs import MeanColour, write_colour_model


def test_results_remember_their_model_for_a_search_and_reembed_moves_them_on(cli, labelled, tmp_path):
    weights, results, photo = write_colour_model(tmp_path / "reid.onnx"), tmp_path / "results", tmp_path / "photo.png"
    Image.new("RGB", (20, 50), "grey").save(photo)
    batch = "batch", labelled, "-o", results, "--set", f"model.weights={weights}"
    cli(*batch, "--set", "model.colour_order=bgr")
    assert json.loads(cli("search", results, photo, "--json").stdout)
    assert "model.weights differs" in cli(*batch, status=2).output
    assert "made with other weights" in cli("search", results, photo, *batch[-2:], status=2).output

    assert "Moved" in cli("reembed", results, *batch[-2:]).stdout
    assert json.loads(cli("search", results, photo, "--json").stdout)
    cli(*batch[:-1], f"model.weights={weights.rename(tmp_path / 'moved.onnx')}")


def test_an_object_and_its_entry_point_make_results_that_compare(cli, labelled, tmp_path, monkeypatch):
    (info := tmp_path / "colours-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: colours\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[reid_pipeline.embedders]\ncolours = tests.reid_pipeline.graphs:MeanColour")
    monkeypatch.syspath_prepend(tmp_path)
    assert list(run(load_config(labelled), results := tmp_path / "results", embedder=MeanColour()))
    Image.new("RGB", (20, 50), "grey").save(photo := tmp_path / "photo.png")
    assert "model.plugin=NAME" in cli("search", results, photo, status=2).output
    assert json.loads(cli("search", results, photo, "--json", "--set", "model.plugin=colours").stdout)
