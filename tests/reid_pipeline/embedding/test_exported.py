"""Each made-up model has one convolution that passes the colours on, so its embedding shows how it was fed."""

import numpy as np
import pytest

from maf_core import InputError
from maf_core.compiled import import_openvino, read_model
from reid_pipeline.config import ModelConfig
from reid_pipeline.embedding import find_embedder
from tests.reid_pipeline.graphs import write_graph

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
ORANGE, TEAL = np.array([240, 140, 20]), np.array([10, 150, 160])
LAYER = "c = Conv(p, w, b) g = GlobalAveragePool(c)"
FLAT = f"{LAYER} y = Flatten(g)"
NORMALISE = "s = Sub(x, mean) p = Div(s, std)"


def model(folder, signature="(float[N,3,16,8] p) => (float[N,4] y)", body=FLAT, gain=1.0, **more):
    """The fourth number is always 1, so that the scale of the others survives in a unit vector."""
    weights = gain * np.eye(4, 3).reshape(4, 3, 1, 1)
    return write_graph(folder / "reid.onnx", signature, body, w=weights, b=np.eye(4)[3], **more)


def column(values):
    return np.reshape(values, (1, 3, 1, 1))


def crop(colour):
    return np.full((30, 11, 3), colour, np.uint8)


def find(path, **keys):
    return find_embedder(ModelConfig(weights=str(path), **keys))


def fed(path, **keys):
    """Returns what the convolution got for an orange crop."""
    (row,) = find(path, **keys).load().embed_tracklets([[crop(ORANGE)]])
    return pytest.approx(row[:3] / row[3], rel=0.02, abs=0.02)


def standard(colour):
    return (colour / 255 - MEAN) / STD


EXPORTS = {
    "any batch": ("(float[N,3,16,8] p) => (float[N,4] y)", FLAT, {}),
    "a batch of 3": ("(float[3,3,16,8] p) => (float[3,4] y)", FLAT, {}),
    "any size": ("(float[N,3,H,W] p) => (float[N,4] y)", FLAT, {}),
    "a map of 1 by 1": ("(float[1,3,16,8] p) => (float[1,4,1,1] g)", LAYER, {}),
    "channels last": ("(float[N,16,8,3] x) => (float[N,4] y)", f"p = Transpose<perm=[0,3,1,2]>(x) {FLAT}", {}),
    "float16": (
        "(float16[1,3,16,8] x) => (float16[1,4] h)",
        f"p = Cast<to=1>(x) {FLAT} h = Cast<to=10>(y)",
        {},
    ),
    "several outputs": (
        "(float[1,3,16,8] p) => (float[1,4,16,8] c, float[1,4] logits, float[1,4] features)",
        f"{LAYER} features = Flatten(g) logits = Exp(features)",
        {},
    ),
    "weights in a second file": ("(float[1,3,16,8] p) => (float[1,4] y)", FLAT, {"external": True}),
    "normalises 0 to 1": (
        "(float[1,3,16,8] x) => (float[1,4] y)",
        f"{NORMALISE} {FLAT}",
        {"mean": column(MEAN), "std": column(STD)},
    ),
    "normalises 0 to 255, as FastReID": (
        "(float[1,3,16,8] x) => (float[1,4] y)",
        f"{NORMALISE} {FLAT}",
        {"mean": column(255 * MEAN), "std": column(255 * STD)},
    ),
    "takes bytes in BGR, and turns them round": (
        "(uint8[1,16,8,3] u) => (float[1,4] y)",
        f"f = Cast<to=1>(u) t = Transpose<perm=[0,3,1,2]>(f) x = Gather<axis=1>(t, turn) {NORMALISE} {FLAT}",
        {"mean": column(255 * MEAN), "std": column(255 * STD), "turn": [2, 1, 0]},
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_model_gets_the_pixels_that_it_was_trained_on_with_no_keys(export, tmp_path):
    signature, body, more = EXPORTS[export]
    assert standard(ORANGE) == fed(model(tmp_path, signature, body, **more))


def test_an_open_model_zoo_folder_gets_bgr_bytes(tmp_path):
    onnx = model(tmp_path, "(float[1,3,16,8] p) => (float[1,4] reid_embedding)", f"{LAYER} reid_embedding = Flatten(g)")
    import_openvino().save_model(read_model(onnx), tmp_path / "FP16/reid.xml")
    assert ORANGE[::-1] == fed(tmp_path / "FP16")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"colour_order": "BGR"}, standard(ORANGE)[::-1]),
        ({"mean": 0.5, "std": 0.25}, (ORANGE / 255 - 0.5) / 0.25),
        ({"mean": 0, "std": 1}, ORANGE / 255),
        ({"pixel_max": 255}, ORANGE),
        ({"mean": [104, 117, 123], "std": 1, "colour_order": "bgr"}, ORANGE[::-1] - [104, 117, 123]),
    ],
)
def test_the_config_says_how_a_model_is_fed(keys, expected, tmp_path):
    assert expected == fed(model(tmp_path), **keys)


def test_a_model_for_bytes_that_does_not_show_it_is_refused_until_the_config_says_so(tmp_path):
    path = model(tmp_path, gain=1 / 255)
    with pytest.raises(InputError, match=r"nearly the same embedding.*model\.pixel_max: 255"):
        find(path).load()
    assert fed(path, pixel_max=255) == ORANGE / 255


def test_a_tracklets_frames_count_equally_though_they_do_not_fill_the_batch(tmp_path):
    embed = find(model(tmp_path, *EXPORTS["a batch of 3"][:2])).load().embed_tracklets
    orange, teal, both = embed([[crop(ORANGE)], [crop(TEAL)], [crop(ORANGE), crop(TEAL)]])
    np.testing.assert_allclose(both, (orange + teal) / np.linalg.norm(orange + teal), atol=1e-5)
    assert embed([]).shape == (0, 4)


def test_the_fingerprint_covers_the_weights_and_the_preprocessing_but_not_the_place(tmp_path):
    def fingerprint(name, gain=1.0, **keys):
        (folder := tmp_path / name).mkdir()
        return find(model(folder, *EXPORTS["any size"][:2], gain=gain, external=True), **keys).fingerprint

    assert (plain := fingerprint("plain")) == fingerprint("spelt out", mean=list(MEAN), std=list(STD), size=[128, 256])
    others = fingerprint("a", 2.0), fingerprint("b", colour_order="bgr"), fingerprint("c", size=[64, 128])
    assert len({plain, *others, fingerprint("d", pixel_max=1)}) == 5


def test_one_of_several_vectors_is_named_in_the_config(tmp_path):
    path = model(tmp_path, "(float[1,3,16,8] p) => (float[1,4] z, float[1,4] y)", f"{FLAT} z = Exp(y)")
    with pytest.raises(InputError, match=r"several vectors .*gives z \(1, 4\), y \(1, 4\).*model\.output"):
        find(path)
    assert standard(ORANGE) == fed(path, output="y")


def test_what_is_no_reid_model_is_refused_with_its_shapes(tmp_path):
    with pytest.raises(InputError, match=r"no vector .*takes p \(1, 3, 16, 8\) and gives c \(1, 4, 16, 8\)"):
        find(model(tmp_path, "(float[1,3,16,8] p) => (float[1,4,16,8] c)", LAYER))


def test_a_file_that_is_cut_short_or_lacks_its_weights_is_refused(tmp_path):
    path = model(tmp_path, external=True)
    path.with_name("reid.onnx.data").unlink()
    with pytest.raises(InputError, match=r"reid\.onnx\.data: No such file.*holds the weights of reid\.onnx"):
        find(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match="is no whole ONNX or OpenVINO model"):
        find(path)


def test_keys_for_a_file_are_not_ignored_for_a_checkpoint():
    with pytest.raises(InputError, match=r"model\.colour_order: is for an ONNX or OpenVINO file"):
        find_embedder(ModelConfig(colour_order="bgr"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mean": 0.5}, "give both"),
        ({"mean": 0, "std": 255}, "say which with pixel_max"),
        ({"size": [256, 128]}, r"write \[128, 256\]"),
        ({"weights": "reid.onnx", "plugin": "mine"}, "keep one"),
    ],
)
def test_keys_that_could_mean_two_things_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        ModelConfig(**keys)


def test_dynamic_quantisation_is_not_taken_for_preprocessing(tmp_path):
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(model(tmp_path), quantised := tmp_path / "int8.onnx", weight_type=QuantType.QUInt8)
    assert standard(ORANGE) == fed(quantised)
