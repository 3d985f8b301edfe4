import shutil

import pytest

from maf_core import InputError
from maf_training.datasets import FORMATS, read_dataset
from tests.training import trees

ROWS = [f"{frame},{person},{left},10,30,60" for frame in (1, 3) for person, left in ((1, 5), (2, 60))]


def who(tracklets):
    return [(tracklet.person, tracklet.camera) for tracklet in tracklets]


def people(tracklets):
    return sorted({tracklet.person for tracklet in tracklets})


def names(tracklet):
    return [frame.name for frame in tracklet.frames]


def test_market_drops_junk_and_keeps_distractors(data):
    dataset = read_dataset("market1501", data / "Market-1501-v15.09.15")
    (trial,) = dataset.trials
    assert len(dataset.train) == 24
    assert who(trial.queries)[1:3] == [("0007", "c1"), ("0007", "c2")]
    assert people(trial.gallery) == ["0000", "0007", "0008", "0009"]


def test_market_clips_are_one_person_camera_and_sequence(tmp_path):
    trees.draw(trees.market(tmp_path) / "bounding_box_train/0001_c1s2_000001_00.jpg", 1)
    clips = read_dataset("market1501-clips", tmp_path).train
    assert len(clips) == 12
    assert names(clips[0]) == ["0001_c1s1_000001_00.jpg", "0001_c1s1_000002_00.jpg"]


def test_mars_counts_from_one_and_keeps_queries_in_the_gallery(data):
    dataset = read_dataset("mars", data / "mars")
    (trial,) = dataset.trials
    assert names(dataset.train[1]) == [f"0001C2T0001F00{frame}.jpg" for frame in (1, 2, 3)]
    assert who(trial.queries) == [("0003", "c1"), ("0004", "c2")]
    assert who(trial.gallery) == [("0003", "c1"), ("0003", "c2"), ("0004", "c1"), ("0004", "c2")]


@pytest.mark.parametrize("places", [("list_sequence", "test/data"), ("info/list_sequence", "info/data")])
def test_lsvid_leaves_queries_out_of_the_gallery(tmp_path, places):
    dataset = read_dataset("ls-vid", trees.lsvid(tmp_path, *places))
    assert names(dataset.train[0]) == ["0001_1_03_0001.jpg", "0001_1_03_0002.jpg"]
    assert who(dataset.trials[0].queries) == [("3", "03"), ("4", "12")]
    assert who(dataset.trials[0].gallery) == [("3", "12"), ("4", "03")]


def test_ilids_vid_tests_the_first_half_of_a_row_and_trains_on_the_rest(data):
    dataset = read_dataset("ilids-vid", data / "iLIDS-VID", split=1)
    (trial,) = dataset.trials
    assert who(trial.queries) == [(person, "cam1") for person in ("person002", "person004", "person005")]
    assert who(trial.gallery) == [(person, "cam2") for person in ("person002", "person004", "person005")]
    assert people(dataset.train) == ["person001", "person008", "person009"]
    assert names(dataset.train[0]) == ["cam1_9.png", "cam1_10.png"]


def test_prid_uses_only_the_people_of_its_splits(data):
    dataset = read_dataset("prid2011", data / "prid2011", split=0)
    assert people(dataset.train) == ["person_0001", "person_0002"]
    assert who(dataset.trials[0].queries) == [("person_0003", "cam_a"), ("person_0004", "cam_a")]


def test_with_no_split_chosen_all_ten_are_tests(data):
    dataset = read_dataset("prid2011", data / "prid2011")
    assert (len(dataset.trials), dataset.train) == (10, [])
    with pytest.raises(InputError, match="no split 10; choose one from 0 to 9"):
        read_dataset("prid2011", data / "prid2011", split=10)


@pytest.mark.parametrize(
    ("format", "query", "entry"),
    [
        ("occluded-reid", "occluded_body_images/{0:03d}/{0:03d}_01.tif", "whole_body_images/{0:03d}/{0:03d}_01.tif"),
        ("occluded-reid", "query/{0:03d}_01.jpg", "gallery/{0:03d}_01.jpg"),
        ("partial-reid", "occluded_body_images/{0:03d}_001.jpg", "whole_body_images/{0:03d}002.jpg"),
        ("partial-reid-cropped", "partial_body_images/{0:03d}_001.jpg", "whole_body_images/{0:03d}_001.jpg"),
        ("partial-ilids", "Probe/{0}.jpg", "Gallery/{0}.jpg"),
        ("partial-ilids", "query/{0:03d}_001.jpg", "gallery/{0:03d}_002.jpg"),
    ],
)
def test_occluded_and_partial_sets_are_tests_that_ignore_no_match(tmp_path, format, query, entry):
    for person in (1, 12):
        trees.draw(tmp_path / query.format(person), person)
        trees.draw(tmp_path / entry.format(person), person)
    dataset = read_dataset(format, tmp_path)
    (trial,) = dataset.trials
    assert not dataset.train
    assert people(trial.queries) == people(trial.gallery) == ["1", "12"]
    assert trial.queries[0].frames == (tmp_path / query.format(1),)
    assert trial.has_matches


def test_a_folder_orders_frames_by_number_and_passes_over_stray_files(tmp_path):
    trees.draw(trees.folder(tmp_path) / "ann/door/0/12.JPEG", 0)
    trees.draw(tmp_path / "dee/roof/0/1.jpg", 4)
    for stray in ("LICENSE.txt", "ann/.DS_Store", "ann/door/Thumbs.db", "ann/door/0/Thumbs.db", "ann/door/0/._1.png"):
        (tmp_path / stray).touch()
    (tmp_path / "ann/door/empty").mkdir()
    dataset = read_dataset("folder", tmp_path)
    assert len(dataset.train) == 7
    assert names(dataset.train[0]) == ["1.png", "2.png", "3.png", "10.png", "11.png", "12.JPEG"]
    assert [(t.queries[0].camera, t.gallery[0].camera) for t in dataset.trials] == [("door", "hall"), ("hall", "door")]


@pytest.mark.parametrize(
    "labels",
    [
        "\n".join(ROWS),
        "\ufeffframe,id,left,top,width,height\r\n" + "\r\n".join(reversed(ROWS)) + "\r\n\r\n",
        "\n".join(row.replace(",", ".0 ") for row in ROWS),
        "\n".join(row.replace(",", ";") + ";" for row in ROWS),
        "\n".join(f"{row},1,4.5,2.1,0" for row in ROWS),
        "\n".join([*(f"{row},1,1,0.8" for row in ROWS), "2,1,5,10,30,60,0,1,1", "2,3,5,10,30,60,1,3,1"]),
        "\n".join([*ROWS, "2,-1,5,10,30,60", "2,1,5,10,30,20", "2,2,90,10,30,60", "2,2,60,10,0,60"]),
    ],
    ids=["plain", "spreadsheet", "spaces", "semicolons", "world position", "ignored and car", "unusable boxes"],
)
def test_mot_labels_cut_people_out_of_their_video(tmp_path, labels):
    red, blue = read_dataset("mot", trees.mot(tmp_path, labels)).train
    assert who([red, blue]) == [("1", "door"), ("2", "door")]
    assert [crop.shape for crop in red.crops() + blue.crops()] == [(60, 30, 3)] * 4
    assert [tracklet.crops()[0].mean((0, 1)).argmax() for tracklet in (red, blue)] == [0, 2]


def test_mot_cameras_that_share_ids_query_each_other(tmp_path):
    for camera in ("door", "hall"):
        trees.mot(tmp_path, "\n".join(ROWS), camera)
        (tmp_path / f"{camera}.json").touch()
    assert len(read_dataset("mot", tmp_path).trials) == 2


@pytest.fixture
def scene(tmp_path):
    """Five seconds in two cameras. At the door, person 2 stands in front of person 1 from the third second on."""
    for camera in ("door", "hall"):
        rows = [f"{frame},1,5,10,30,60" for frame in range(1, 46)]
        rows += [f"{frame},2,{15 if camera == 'door' and frame > 20 else 60},20,30,60" for frame in range(1, 51)]
        trees.mot(tmp_path, "\n".join(rows), camera, frames=50)
    return tmp_path


def test_sightings_are_clips_of_two_seconds_and_leave_short_ends_out(scene):
    dataset = read_dataset("mot-sightings", scene)
    assert (dataset.train, len(dataset.trials)) == ([], 2)
    assert [(query.person, len(query.frames)) for query in dataset.trials[0].queries] == [("1", 4)] * 2 + [("2", 4)] * 3


def test_covered_sightings_query_the_clear_ones_of_another_camera(scene):
    (trial,) = read_dataset("mot-covered", scene).trials
    assert who(trial.queries) == [("1", "door")]
    assert set(who(trial.gallery)) == {("1", "hall"), ("2", "hall")}


def test_a_videos_tracklets_know_its_frame_rate(scene):
    assert {tracklet.frames_per_s for tracklet in read_dataset("mot", scene).train} == {10}


def test_mot_reads_a_challenge_sequence(tmp_path):
    trees.mot(tmp_path, "2,7,0,0,20,50,1,1,1", "gt").joinpath("gt.mp4").unlink()
    (tmp_path / "gt/labels.txt").write_text("person")
    (tmp_path / "img1").mkdir()
    for frame, colour in enumerate(("red", "blue"), start=1):
        trees.Image.new("RGB", (64, 64), colour).save(tmp_path / f"img1/{frame:06d}.jpg")
    (tracklet,) = read_dataset("mot", tmp_path).train
    assert tracklet.crops()[0].mean((0, 1)).argmax() == 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1,1,5,10,30,60\n2,1,5", "line 2, is not a row of six"),
        ("0,1,5,10,30,60", "frames count from 1"),
        ("9,1,5,10,30,60", "labels frame 9, but its footage has 3 frames"),
        ("1,1,5,10,30,60".encode("utf-16"), "save it as UTF-8"),
        ("", "labels no person"),
    ],
)
def test_bad_mot_labels_are_named(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        read_dataset("mot", trees.mot(tmp_path, labels))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("folder", [".", "gone"])
def test_a_wrong_layout_shows_the_expected_one(tmp_path, format, folder):
    with pytest.raises(InputError) as error:
        read_dataset(format, tmp_path / folder)
    assert all(line in str(error.value) for line in FORMATS[format].layout.splitlines())


@pytest.mark.parametrize(
    ("format", "make", "file", "message"),
    [
        ("market1501", trees.market, "query/me.jpg", "query/me.jpg does not start with"),
        ("mars", trees.mars, "info/query_IDX.mat", "query_IDX.mat is not as published"),
        ("ls-vid", trees.lsvid, "test/data/info_test.mat", "info_test.mat is not as published"),
        ("prid2011", trees.prid, "splits_prid2011.json", "splits_prid2011.json is not as published"),
        ("folder", trees.folder, "ann/door/1.jpg", "1.jpg is not inside a tracklet's folder"),
        ("mot", lambda root: trees.mot(root, ROWS[0]), "door.mp4", "door.mp4 cannot be decoded"),
        ("mot", lambda root: trees.mot(root, ROWS[0]), "gt/hall.txt", "no video named hall"),
    ],
)
def test_a_spoilt_or_misplaced_file_is_named(tmp_path, format, make, file, message):
    (make(tmp_path) / file).write_text("something else")
    with pytest.raises(InputError, match=message):
        read_dataset(format, tmp_path)


@pytest.mark.parametrize(
    ("format", "make", "folder"),
    [
        ("mars", trees.mars, "bbox_test/0004"),
        ("ls-vid", trees.lsvid, "tracklet_train/0002"),
        ("ilids-vid", trees.ilids_vid, "i-LIDS-VID/sequences/cam2/person004"),
    ],
)
def test_a_half_unpacked_dataset_is_refused(tmp_path, format, make, folder):
    shutil.rmtree(make(tmp_path) / folder)
    with pytest.raises(InputError, match=f"{folder[-3:]}.* is missing"):
        read_dataset(format, tmp_path)
