import numpy as np
import supervision as sv

from reid_pipeline.detection.gate import MotionGate
from reid_pipeline.detection.masks import Masks
from reid_pipeline.types import Frame

PERSON = sv.Detections(np.array([[10.0, 10, 20, 40]]))


def watch(lefts):
    """The frames that the detector saw, and the gate's answers, as a small figure stands at these places."""
    random, looked = np.random.default_rng(0), []
    gate = MotionGate(lambda frame: looked.append(frame.number) or PERSON)
    answers = []
    for number, left in enumerate(lefts):
        picture = random.normal(120, 2, (90, 160, 3)).astype(np.uint8)
        picture[40:48, left : left + 3] = 60
        answers.append(gate(Frame(number, number / 4, 160, 90, lambda *size, picture=picture: picture)))
    return looked, answers


def test_a_person_who_stands_still_is_kept_while_the_detector_rests():
    looked, answers = watch([50] * 80)
    assert looked == [0, 4, 12, 28, 60]
    assert all(answer == PERSON for answer in answers)


def test_a_small_movement_wakes_the_detector():
    assert watch([50, 50, 51, 52, 52])[0] == [0, 2, 3]


def test_a_box_whose_centre_is_masked_is_dropped():
    boxes = sv.Detections(np.array([[10.0, 10, 30, 50], [90, 10, 130, 50]]))
    assert Masks([[(0, 0), (100, 0), (100, 100), (0, 100)]]).outside(boxes).xyxy.tolist() == [[90, 10, 130, 50]]
