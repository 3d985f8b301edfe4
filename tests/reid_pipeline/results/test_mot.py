import pytest

from maf_core import InputError
from reid_pipeline.results.mot import mot_lines, read_mot
from tests.reid_pipeline.samples import box, named, observation

ROWS = [[1, 7, 10.5, 20, 30, 60, 0.9], [2, 7, 1012.5, 21, 30, 60, 1]]
CLEAN = "1,7,10.5,20,30,60,0.9,-1,-1,-1\n2,7,1012.5,21,30,60,1,-1,-1,-1\n"


@pytest.fixture
def export(database):
    def export(boxes, *events):
        database.observations.add(observation(1, boxes))
        database.identities.apply(list(enumerate(events, start=1)))
        return list(mot_lines(database, "lobby"))

    return export


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "boxes.txt").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_mot(tmp_path / "boxes.txt").tolist()

    return read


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


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        "# from our detector\nFrame,ID,bb_left,bb_top,bb_width,bb_height,conf\n\n" + CLEAN + ",,,,\n",
        '"frame_id","track_id","x","y","w","h"\n"1","7","10.5","20","30","60","0.9"\n2.0,7.0,1012.5,21,30,60',
        CLEAN.replace("\n", ",0.125" * 2048 + "\n"),
    ],
    ids=["clean", "windows", "padded", "spaces", "tabs", "decimal commas", "header", "quotes", "embeddings"],
)
def test_a_file_is_read_however_it_was_saved(read, text):
    assert read(text) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,7,1,1,30,60", "line 1: expected .* with frames from 1"),
        (CLEAN + "3,7,1,1,30", 'line 3: expected .* found "3,7,1,1,30"'),
        ("1,7,nan,1,30,60", "line 1: expected"),
        ("1.5,7,1,1,30,60", "line 1: expected"),
        ('1,7,"1,012.5",21,30,60', "line 1: expected"),
        ("frame,id,x1,y1,x2,y2\n" + CLEAN, "line 1: expected the numbers frame,id,left,top,width,height"),
        ("frame,id,top,left,width,height\n" + CLEAN, "line 1: expected"),
        ("1,0,1,1,30,60\n1,0,50,1,30,60", "line 2: frame 1 has a second box with id 0; .* the id -1"),
        ("1,-1,0.5,0.5,0.1,0.3", "give pixels"),
        (CLEAN.encode("utf-16"), "not UTF-8 text"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
