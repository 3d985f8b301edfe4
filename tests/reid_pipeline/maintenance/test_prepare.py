import shutil
from itertools import islice

import numpy as np
import pytest

from maf_core import InputError
from reid_pipeline import load_config
from reid_pipeline.config import PACES, ModelConfig
from reid_pipeline.detection.choose import find_detector, open_detector
from reid_pipeline.embedding import find_embedder
from reid_pipeline.modelfiles.prepared import VARIABLE
from reid_pipeline.video.decode import decode, open_video
from tests.reid_pipeline.graphs import write_colour_model

CONFIG = "cameras: [{id: a, source: a.mp4}]\ndetector: {model: weights/people.pt}\nstore: redis://:${UNSET}@redis\n"
OWN_BOXES = "cameras: [{id: a, source: a.mp4, boxes: a.txt}]\nmodel: {weights: reid.onnx}\n"


@pytest.fixture(scope="module")
def site(cli, detector, tmp_path_factory):
    (site := tmp_path_factory.mktemp("site")).joinpath("weights").mkdir()
    shutil.copy(detector, site / "weights/people.pt")
    (site / "cameras.yaml").write_text(CONFIG)
    cli("prepare", site / "cameras.yaml", "-o", site / "models")
    return site


def test_a_prepared_detector_finds_what_its_source_does_at_any_size(site, scene, monkeypatch):
    config = load_config(site / "cameras.yaml", ["store=null"])
    with open_video(str(scene / "entrance.mp4")) as video:
        frame = next(islice(decode(video), 30, None))
    source = open_detector(find_detector(config.detector.model), config.pace.sizes, "cpu")
    monkeypatch.setenv(VARIABLE, str(site / "models"))
    file = find_detector(config.detector.model)
    assert file == str(site / "models/detector/people.onnx")
    prepared = open_detector(file, config.pace.sizes, "cpu")
    ours, theirs = prepared(frame), source(frame)
    assert (ours.confidence > 0.5).sum() == 2
    np.testing.assert_array_equal(ours.xyxy, theirs.xyxy)
    assert prepared.zooms(frame.width, frame.height) == source.zooms(frame.width, frame.height) != [1]


def test_prepared_maf_is_the_checkpoint_so_their_results_mix(site, monkeypatch):
    clips = [list(np.random.default_rng(0).integers(256, size=(3, 40, 20, 3), dtype=np.uint8))]
    source = find_embedder(ModelConfig(device="cpu"))
    monkeypatch.setenv(VARIABLE, str(site / "models"))
    prepared = find_embedder(ModelConfig())
    assert (prepared.name, prepared.fingerprint) == (str(site / "models/reid/maf.xml"), source.fingerprint)
    np.testing.assert_allclose(prepared.load().embed_tracklets(clips), source.load().embed_tracklets(clips), atol=1e-5)


def test_a_name_serves_where_the_source_is_absent_but_never_for_other_weights(site, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(site / "models"))
    monkeypatch.chdir(tmp_path)
    assert find_detector("weights/people.pt").endswith("people.onnx")
    with pytest.raises(InputError, match="no such file"):
        find_detector("people.pt")
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights/people.pt").write_bytes(b"trained again")
    assert find_detector("weights/people.pt") == "weights/people.pt"


@pytest.fixture
def own_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cameras.yaml").write_text(OWN_BOXES)
    return write_colour_model(tmp_path / "reid.onnx")


def test_a_failure_keeps_the_earlier_files_and_a_damaged_one_is_refused(cli, own_model, tmp_path, monkeypatch):
    fingerprint = find_embedder(model := ModelConfig(weights="reid.onnx")).fingerprint
    cli("prepare", "cameras.yaml")
    cli("prepare", "cameras.yaml")
    own_model.write_text("no model")
    cli("prepare", "cameras.yaml", status=2)
    own_model.unlink()
    monkeypatch.setenv(VARIABLE, "models")
    assert sorted(path.name for path in (tmp_path / "models").iterdir()) == ["models.json", "reid"]
    assert find_embedder(model).fingerprint == fingerprint
    with (tmp_path / "models/reid/reid.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(InputError, match="has changed since it was prepared"):
        find_embedder(model)


def test_a_folder_of_the_users_is_not_replaced(cli, own_model, tmp_path):
    (theirs := tmp_path / "models/reid").mkdir(parents=True)
    (theirs / "best.pth").touch()
    assert "was not written by this command" in cli("prepare", "cameras.yaml", status=2).output
    assert (theirs / "best.pth").exists()


def test_a_hugging_face_detector_keeps_its_classes_its_normalisation_and_its_size(cli, own_model, tmp_path):
    """Its weights are random. `prepare` itself compares the file's answers with the model's."""
    import torch
    import transformers

    torch.manual_seed(0)  # by chance, all of its logits can lie between 0 and 1, and then they read as scores
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[4])
    layers = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    heads = {"d_model": 16, "encoder_attention_heads": 1, "decoder_attention_heads": 1, "num_queries": 5}
    config = transformers.DetrConfig(backbone_config=backbone, id2label={0: "cart", 1: "shopper"}, **layers, **heads)
    transformers.DetrForObjectDetection(config).save_pretrained("tiny")
    size = {"height": 64, "width": 96}  # open sides take a minute to export
    transformers.DetrImageProcessor(size=size, image_mean=[0.5] * 3, image_std=[0.25] * 3).save_pretrained("tiny")
    cli("prepare", "--set", "detector.model=tiny", "--set", "model.weights=reid.onnx")
    said = str(open_detector("models/detector", PACES["fast"].sizes, "cpu").network)
    assert said.startswith("DETR with softmax, stretched to 96x64")
    assert said.endswith("mean 0.5 0.5 0.5, std 0.25 0.25 0.25, people are class 1")
