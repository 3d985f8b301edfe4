from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import supervision as sv

from maf_core import InputError
from reid_pipeline.runner.extensions import as_detector, as_tracker
from reid_pipeline.types import Frame

FRAME = Frame(1, 0, 240, 120, lambda width, height: np.zeros((height, width, 3), np.uint8))
FOUND = sv.Detections(np.array([[10, 10, 50, 110], [100, 10, 140, 110]], float))


def test_an_own_detector_s_other_classes_are_left_out():
    named = replace(FOUND, data={"class_name": np.array(["car", "person"])})
    assert as_detector(lambda bgr: named)(FRAME).xyxy[:, 0].tolist() == [100]


def test_an_own_detector_must_give_pixels():
    with pytest.raises(InputError, match=r"detector: .* give pixels"):
        as_detector(lambda bgr: sv.Detections(FOUND.xyxy / 240))(FRAME)


def test_an_own_tracker_may_have_unsigned_ids():
    tracked = replace(FOUND, tracker_id=np.array([7, 2**64 - 1], np.uint64))
    tracker = as_tracker(SimpleNamespace(update=lambda *_, **__: tracked))
    assert tracker(FOUND, FRAME).tracker_id.tolist() == [7, -1]
