"""What other people's trackers hand to the hook."""

from dataclasses import replace

import numpy as np
import pytest
import supervision as sv

from maf_core import InputError
from reid_pipeline.config import PACES, CameraConfig
from reid_plugins.camera import HookCamera
from reid_plugins.inputs import seconds, unpack

BGR = np.zeros((120, 240, 3), np.uint8)
BOXES = np.array([[10, 10, 50, 110], [100, 10, 140, 110], [180, 10, 220, 110]], float)


@pytest.fixture
def view():
    lobby = CameraConfig(id="lobby", source="lobby.mp4")
    return HookCamera(lobby, (240, 120), lambda clips: np.ones((len(clips), 1)), PACES["balanced"], False, lambda _: 1)


def numbers(view, ids, time_s=0.0, **data):
    """The track that each box is on, or 0."""
    bgr, _, people = unpack(BGR, sv.Detections(BOXES[: len(ids)], tracker_id=np.asarray(ids), data=data))
    list(view.see(bgr, people, time_s))
    return view.track_numbers(people)


def test_ids_past_63_bits_are_tracks_and_all_ones_is_none(view):
    assert numbers(view, np.array([2**63, 2**63 + 1, 2**64 - 1], np.uint64)) == [1, 2, 0]


def test_only_people_are_followed_even_if_a_car_has_the_same_id(view):
    assert numbers(view, [1, 1, 2], class_name=np.array(["car", "Pedestrian", "pallet"])) == [0, 1, 0]
    assert numbers(view, [2], 1, class_name=np.array(["pallet"])) == [0]


def test_a_model_may_have_its_own_word_for_people(view):
    assert numbers(view, [1, 2], class_name=np.array(["item", "car"])) == [1, 0]


def test_a_track_ends_even_if_the_empty_frames_were_left_out(view):
    assert [numbers(view, [5], time_s) for time_s in (0, 0.2, 0.4, 20, 20.2)] == [[1]] * 3 + [[2]] * 2


def test_a_slow_camera_keeps_its_tracks(view):
    assert [numbers(view, [5], time_s) for time_s in (0, 2, 4, 7)] == [[1]] * 4


def test_a_camera_keeps_its_coordinates_when_its_picture_changes_size(view):
    people = sv.Detections(BOXES[:1], tracker_id=np.array([1]))
    large = np.zeros((240, 480, 3), np.uint8), replace(people, xyxy=2 * people.xyxy)
    (observation,) = [*view.see(BGR, people, 0), *view.see(*large, 0.2), *view.finish()]
    assert observation.boxes["xyxy"].tolist() == [BOXES[0].tolist()] * 2


def test_a_box_with_no_score_gives_a_clip_of_known_quality(view):
    bgr, _, people = unpack(BGR, sv.Detections(BOXES[:1], confidence=np.array([np.nan]), tracker_id=np.array([1])))
    (observation,) = [*view.see(bgr, people, 0), *view.finish()]
    assert observation.clips[0].quality == 0


def test_other_units_are_refused():
    with pytest.raises(InputError, match="give pixels"):
        unpack(BGR, sv.Detections(BOXES / 240))
    with pytest.raises(InputError, match="give seconds"):
        seconds(1_773_475_200_000)
