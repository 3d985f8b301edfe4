import pytest

from reid_pipeline.results.mot import mot_lines
from tests.reid_pipeline.samples import box, follow, named, observation


@pytest.fixture
def export(database):
    def export(boxes, *events):
        database.observations.add(observation(1, boxes))
        follow(database, events)
        return list(mot_lines(database, "lobby"))

    return export


def starts(lines):
    """Each row's frame, id and left."""
    return [tuple(map(float, line.split(",")[:3])) for line in lines]


def test_a_track_has_a_row_on_the_frames_that_the_detector_skipped(export):
    assert export([box(1, 1, 0, score=0.5), box(1, 3, 5)], named(7)) == [
        "1,7,0.00,0.00,10.00,20.00,0.500,-1,-1,-1",
        "2,7,2.50,0.00,10.00,20.00,0.750,-1,-1,-1",
        "3,7,5.00,0.00,10.00,20.00,1.000,-1,-1,-1",
    ]


def test_boxes_with_no_track_or_no_id_yet_are_left_out(export):
    assert export([box(0, 1), box(1, 1)]) == []


def test_a_cut_track_changes_its_id_between_the_two_boxes(export):
    rows = starts(export([box(1, 1), box(1, 4)], named(7), named(8, start_s=0.3)))
    assert [identity for _, identity, _ in rows] == [7, 7, 8, 8]


def test_an_id_is_never_on_two_boxes_and_a_seen_box_beats_a_filled_one(export):
    rows = starts(export([box(1, 1), box(2, 2, 50, score=0.5), box(1, 3)], named(7), named(7, track=2)))
    assert rows == [(1, 7, 0), (2, 7, 50), (3, 7, 0)]


def test_frames_count_on_through_a_cameras_files_in_order_of_time(export, database):
    database.finish_source(database.add_source("lobby", 2, (-60, -50)), frames=100, problem=None)
    database.observations.add(observation(1, [box(1, 5)], startup=2))
    assert starts(export([box(1, 1)], named(7), named(8, startup=2))) == [(5, 8, 0), (101, 7, 0)]
