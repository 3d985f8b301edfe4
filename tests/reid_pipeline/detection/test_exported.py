"""Made-up files in each family's form. Each says that a person stands in the middle, and something else in a corner."""

import json

import numpy as np
import pytest
import supervision as sv

from maf_core import InputError
from reid_pipeline.config import DetectorConfig
from reid_pipeline.detection.exported.detector import ExportedDetector
from reid_pipeline.detection.sized import SURE_SCORE
from reid_pipeline.modelfiles.graph import Graph
from reid_pipeline.types import Frame
from tests.reid_pipeline.graphs import write_graph

FRAME = Frame(1, 0, 640, 160, lambda width, height: np.full((height, width, 3), (240, 140, 20), np.uint8))
WIDTH, HEIGHT, CELLS = 128, 64, 168
PICTURE = f"float[1,3,{HEIGHT},{WIDTH}] images"
CENTRES = np.array([[64, 32, 16, 16], [8, 24, 8, 8]], float)
CORNERS, SIZE = sv.xcycwh_to_xyxy(CENTRES), np.tile([WIDTH, HEIGHT], 2)
LETTERBOXED, STRETCHED = [280, 40, 360, 120], [280, 60, 360, 100]


def table(rows, boxes, classes, person=0, objectness=False, extra=0, low=0.0, high=0.9):
    scores = np.full((rows, classes), low)
    scores[0, person], scores[1, -1 if classes > 1 else 0] = high, high if classes > 1 else low
    every = np.vstack([boxes, np.tile(boxes[1], (rows - 2, 1))])
    return np.hstack([every, np.full((rows, int(objectness)), 1.0), scores, np.full((rows, extra), 50.0)])[None]


def columns(*arguments, **options):
    return table(CELLS, *arguments, **options).swapaxes(1, 2)


def chosen(boxes, extra=0):
    return np.hstack([boxes, [[0.9, 0], [0.9, 2]], np.full((2, extra), 50.0)])[None]


def queries(names, classes, person, has_nothing=False):
    found = table(20, CENTRES / SIZE, classes, person, low=-6.0 - 3 * has_nothing, high=np.log(9))
    nothing = np.where(np.arange(20) < 2, -2.5, 5.0).reshape(1, 20, 1)[..., : int(has_nothing)]
    return {names[0]: np.concatenate([found[..., 4:], nothing], 2), names[1]: found[..., :4]}


def undecoded():
    """YOLOX counts from each cell's corner, in strides. The first two cells have a stride of 8."""
    boxes = np.hstack([CENTRES[:, :2] / 8 - [[0, 0], [1, 0]], np.log(CENTRES[:, 2:] / 8)])
    found = table(CELLS, boxes, 80, objectness=True)
    found[0, 2:, :4] = -0.2
    return found


def answering(folder, outputs, inputs=PICTURE, body="", metadata=None, **constants):
    """Writes a file whose outputs are these arrays. The body may make some of them itself."""
    kinds = {name: "float" if array.dtype == float else "int64" for name, array in outputs.items()}
    signature = ", ".join(f"{kinds[name]}{list(array.shape)} {name}" for name, array in outputs.items())
    body += "".join(f" {name} = Identity({name}_)" for name in outputs if f"{name} =" not in body)
    constants |= {f"{name}_": array for name, array in outputs.items()}
    return write_graph(folder / "people.onnx", f"({inputs}) => ({signature})", body, metadata, **constants)


def load(path, **keys):
    return ExportedDetector(Graph(path, "detector.model"), DetectorConfig(**keys))


THREE = {"labels": np.array([[0, 2]]), "boxes": CORNERS[None], "scores": np.array([[0.9, 0.9]])}
MASKS = np.zeros((1, 32, 16, 32))
HUB = "logits", "pred_boxes"
FORMS = {
    "YOLOv8": ({"y": columns(CENTRES, 80)}, LETTERBOXED, "YOLO,"),
    "YOLOv8 with one class": ({"y": columns(CENTRES, 1)}, LETTERBOXED, "YOLO,"),
    "YOLOv8 by rows": ({"y": table(CELLS, CENTRES, 80)}, LETTERBOXED, "YOLO,"),
    "YOLOv8 in shares": ({"y": columns(CENTRES / SIZE, 80)}, LETTERBOXED, "YOLO,"),
    "YOLOv8 pose": ({"y": columns(CENTRES, 1, extra=51)}, LETTERBOXED, "YOLO,"),
    "YOLOv8 segments": ({"y": columns(CENTRES, 80, extra=32), "masks": MASKS}, LETTERBOXED, "YOLO,"),
    "YOLOv5": ({"y": table(3 * CELLS, CENTRES, 80, objectness=True)}, LETTERBOXED, "objectness"),
    "YOLOv5 with one class": ({"y": table(3 * CELLS, CENTRES, 1, objectness=True)}, LETTERBOXED, "objectness"),
    "YOLOv6": ({"y": table(CELLS, CENTRES, 80, objectness=True)}, LETTERBOXED, "objectness"),
    "YOLOX": ({"y": undecoded()}, LETTERBOXED, "BGR from 0 to 255"),
    "YOLO with NMS": ({"y": chosen(CORNERS)}, LETTERBOXED, "NMS"),
    "YOLO segments with NMS": ({"y": chosen(CORNERS, 32), "masks": MASKS}, LETTERBOXED, "NMS"),
    "YOLOv7 with NMS": ({"y": np.hstack([[[0], [0]], CORNERS, [[0, 0.9], [2, 0.9]]])}, LETTERBOXED, "NMS"),
    "Ultralytics' RT-DETR": ({"y": chosen(CENTRES / SIZE)}, STRETCHED, "RGB from 0 to 1, people"),
    "Ultralytics' older RT-DETR": ({"y": table(300, CENTRES / SIZE, 80)}, STRETCHED, "RGB from 0 to 1, people"),
    "D-FINE with its size inside": (THREE, STRETCHED, "RGB from 0 to 1, people"),
    "DETR": (queries(HUB, 91, 1, has_nothing=True), STRETCHED, "mean 0.485"),
    "Hugging Face's RT-DETR": (queries(HUB, 80, 0), STRETCHED, "RGB from 0 to 1, people"),
    "RF-DETR": (queries(("labels", "dets"), 91, 1), STRETCHED, "mean 0.485"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_person_in_the_frames_pixels_and_nothing_else(form, tmp_path):
    outputs, box, described = FORMS[form]
    detector = load(answering(tmp_path, outputs))
    found = detector(FRAME, 640)
    np.testing.assert_allclose(found.xyxy, [box], atol=1)
    np.testing.assert_allclose(found.confidence, [0.9], atol=0.08)
    assert described in str(detector)


def test_a_box_of_which_detr_is_only_fairly_sure_starts_no_track(tmp_path):
    outputs = queries(HUB, 91, 1, has_nothing=True)
    outputs["logits"][0, 0, -1] = np.log(9 * 0.15 / 0.85)  # which leaves the person 85%
    (score,) = load(answering(tmp_path, outputs))(FRAME, 640).confidence
    assert score < SURE_SCORE


@pytest.mark.parametrize("order", [[0, 1, 0, 1], [1, 0, 1, 0]])
def test_rt_detrs_second_input_scales_the_boxes_whichever_side_it_takes_first(order, tmp_path):
    body = "f = Cast<to=1>(orig_target_sizes) s = Gather<axis=1>(f, order) boxes = Mul(shares, s)"
    inputs = f"{PICTURE}, int64[1,2] orig_target_sizes"
    path = answering(tmp_path, THREE, inputs, body, shares=CORNERS[None] / SIZE, order=order)
    np.testing.assert_allclose(load(path)(FRAME, 640).xyxy, [STRETCHED], atol=1)


@pytest.mark.parametrize(
    ("picture", "to_planes", "score"),
    [
        (PICTURE, "p = Identity(images)", 240 / 255),
        ("float16[2,3,64,128] images", "p = Cast<to=1>(images)", 240 / 255),
        ("uint8[1,64,128,3] images", "f = Cast<to=1>(images) t = Transpose<perm=[0,3,1,2]>(f) p = Div(t, most)", 0.94),
        ("float[1,64,128,3] images", "t = Transpose<perm=[0,3,1,2]>(images) p = Div(t, most)", 240 / 255),
    ],
)
def test_a_model_gets_the_picture_in_its_own_layout_type_and_range(picture, to_planes, score, tmp_path):
    """The person's score is the picture's brightest red, from 0 to 1."""
    body = f"{to_planes} c = Conv(p, red) m = ReduceMax<keepdims=0>(c) s = Mul(m, where) y = Add(y_, s)"
    outputs, where = {"y": columns(CENTRES, 1, high=0.0)}, columns(0 * CENTRES, 1, high=1.0)
    path = answering(tmp_path, outputs, picture, body, red=np.eye(1, 3).reshape(1, 3, 1, 1), where=where, most=255.0)
    np.testing.assert_allclose(load(path)(FRAME, 640).confidence, [score], atol=0.01)


@pytest.mark.parametrize(("kernel", "described"), [(3, "0 to 1, people"), (7, "mean 0.485")])
def test_a_detrs_first_layer_tells_its_family_unless_its_processor_says(kernel, described, tmp_path):
    body = "c = Conv(images, w) m = ReduceMax<keepdims=0>(c) logits = Add(logits_, m)"
    path = answering(tmp_path, queries(HUB, 1, 0), body=body, w=np.zeros((1, 3, kernel, kernel)))
    assert described in str(load(path))
    stated = {"do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(stated))
    assert "mean 0.5 0.5 0.5, std 0.25" in str(load(path))


def test_the_files_own_names_say_which_class_is_people(tmp_path):
    names = {"names": "{0: 'forklift', 1: 'worker', 2: 'Pallet'}"}
    path = answering(tmp_path, {"y": columns(CENTRES, 3, person=1)}, metadata=names)
    np.testing.assert_allclose(load(path)(FRAME, 640).xyxy, [LETTERBOXED], atol=1)
    assert len(load(path, person_class=["pallet", 1])(FRAME, 640)) == 2
    with pytest.raises(InputError, match='no class "person"; use one of 0 forklift, 1 worker, 2 Pallet'):
        load(path, person_class="person")


def test_classes_that_are_neither_named_nor_cocos_need_the_key(tmp_path):
    path = answering(tmp_path, {"y": columns(CENTRES, 3, person=1)})
    with pytest.raises(InputError, match=r"does not name its 3 classes.*detector\.person_class"):
        load(path)
    with pytest.raises(InputError, match='no class "3"; give its number, below 3'):
        load(path, person_class=3)
    np.testing.assert_allclose(load(path, person_class=1, resize="stretch")(FRAME, 640).xyxy, [STRETCHED], atol=1)


def test_so_do_those_among_which_the_model_has_chosen_itself(tmp_path):
    body = "s = Sigmoid(logits) scores = ReduceMax<axes=[2], keepdims=0>(s)"
    outputs = {name: np.repeat(array, 10, 1) for name, array in THREE.items()}
    with pytest.raises(InputError, match="does not name its 5 classes"):
        load(answering(tmp_path, outputs, body=body, logits=np.zeros((1, 20, 5))))


@pytest.mark.parametrize(
    "outputs",
    [
        {"y": np.ones((1, 512))},
        {"y": columns(CENTRES, 80, low=-5.0)},  # logits, where scores belong
        {"y": np.ones((1, 1, 200, 7))},
        {"boxes": CORNERS[None], "scores": np.full((1, 2, 80), 0.5)},
    ],
)
def test_an_unknown_form_is_refused_with_its_shapes(outputs, tmp_path):
    with pytest.raises(InputError, match=r"fits no known form.*takes images \(1, 3, 64, 128\)") as refusal:
        load(answering(tmp_path, outputs))
    assert all(f"{name} {array.shape}" in str(refusal.value) for name, array in outputs.items())


def test_rows_that_turn_out_not_to_be_corners_stop_the_run(tmp_path):
    detector = load(answering(tmp_path, {"y": chosen(CENTRES)}))
    with pytest.raises(InputError, match="not a box's corners"):
        detector(FRAME, 640)


def test_an_unknown_second_input_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match='has an input, "scale_factor"'):
        load(answering(tmp_path, THREE, f"{PICTURE}, float[1,2] scale_factor"))
