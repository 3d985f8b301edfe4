"""`batch` on what a recorder leaves behind. In the entrance, somebody is in view on frames 1 to 61 of 135."""

from datetime import UTC, datetime

import pytest
from PIL import Image

from reid_pipeline.detection.yolo import YoloDetector
from reid_pipeline.detection.yolo_compiled import CompiledYoloDetector
from reid_pipeline.linking.site import Site
from tests.reid_pipeline.films import cut_off, film, pictures_of, spoil_packet
from tests.reid_pipeline.sites import assert_ids_hold, events, export, exports, frames, query, write_config

EIGHT_IN_PARIS = datetime(2026, 3, 1, 7, tzinfo=UTC).timestamp()


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def record(scene, tmp_path):
    def record(name, *stretch, camera="entrance", **options):
        return export(scene, camera, tmp_path / "door" / f"{name}.mp4", *stretch, **options)

    return record


@pytest.fixture
def batch(cli, tmp_path, results):
    config = write_config(tmp_path, [{"id": "door", "source": "door", "boxes": "door"}], timezone="Europe/Paris")
    return lambda *flags, status=0: cli("batch", config, "-o", results, *flags, status=status)


def arrivals(results):
    """Each track's identity, and its start in seconds after eight."""
    rows = query(results, "SELECT identity, start_s FROM sightings ORDER BY start_s, identity")
    return [(identity, round(start_s - EIGHT_IN_PARIS, 1)) for identity, start_s in rows]


def seen(results):
    """The frames after eight on which somebody has a box, once for each box."""
    rows = query(results, "SELECT time_s FROM boxes ORDER BY time_s")
    return [round(15 * (time_s - EIGHT_IN_PARIS)) for (time_s,) in rows]


def test_a_folder_of_images_gives_the_videos_result_at_its_own_rate_and_offset(cli, scene, results, tmp_path, unbroken):
    (tmp_path / "door").mkdir()
    for number, picture in enumerate(pictures_of(scene / "entrance.mp4")):
        Image.fromarray(picture).save(tmp_path / "door" / f"{number}.bmp")
    door = {"id": "door", "source": "door", "boxes": scene / "gt/entrance.txt", "rate_fps": 15, "offset_s": 100}
    cli(
        "run", write_config(tmp_path, [door, {"id": "other", "source": "gone.mp4"}]), "--cameras", "door", "-o", results
    )
    assert exports(results)["door.txt"] == exports(unbroken)["entrance.txt"]
    assert [event["start_s"] for event in events(results)] == [100, 101.6]


def test_back_to_back_files_are_numbered_as_one_video(record, batch, results, unbroken):
    record("20260301_080000", 0, 2)
    record("20260301_080002", 2, 9)
    batch()
    assert exports(results)["door.txt"] == exports(unbroken)["entrance.txt"]


def test_a_gap_takes_time_and_no_frames_and_rates_may_differ(record, batch, results):
    record("20260301_080000", 0, 1)
    record("20260301_081000", 0, 1, 3)
    batch()
    assert frames(results, "door") == list(range(1, 15 + 5 + 1))
    assert arrivals(results) == [(1, 0), (1, 600)]


def test_an_overlap_is_used_once_and_a_file_inside_another_is_named(record, batch, results):
    record("20260301_080000", 0, 3)
    record("20260301_080001", 1, 2)
    record("20260301_080002", 2, 5)
    assert "20260301_080001.mp4 is left out" in batch().stderr
    assert frames(results, "door") == [*range(1, 46), *range(45 + 16, 45 + 32)]


@pytest.mark.parametrize(
    ("name", "flags", "start_s"),
    [
        ("a", [], 60),
        ("20260301_080200", [], 120),
        ("20260301_080200", ["--set", "cameras.0.start=2026-03-01 08:03"], 180),
    ],
    ids=["container", "name", "config"],
)
def test_the_config_outranks_the_name_and_the_name_the_container(record, batch, results, name, flags, start_s):
    record(name, 0, 1, created="2026-03-01T07:01:00Z")
    batch(*flags)
    assert arrivals(results) == [(1, start_s)]


def test_a_camera_with_no_known_start_begins_with_the_others(cli, labelled, results):
    said = cli("batch", labelled, "-o", results, "--set", "cameras.1.start=2026-03-01T08:00+01:00").stderr
    assert "The start of entrance is not known" in said
    assert arrivals(results) == [(1, 0), (2, 1.6), (2, 4.7), (1, 6.3)]


def test_from_and_to_pick_a_period_and_frames_count_from_the_first_file_in_it(record, batch, results):
    for name in "20260301_070000", "20260301_080000", "20260301_090000":
        record(name, 0, 4)
    batch("--from", "2026-03-01T08:00:01", "--to", "2026-03-01 07:00:03Z")
    assert frames(results, "door") == list(range(16, 46))


def test_a_period_with_no_footage_is_refused_with_the_period_that_has(record, batch):
    record("20260301_080000", 0, 2)
    said = batch("--from", "2026-03-02", status=2).stderr
    assert "runs from 2026-03-01T08:00:00+01:00 to 2026-03-01T08:00:02+01:00" in said


def test_a_new_file_is_added_without_redoing_the_old_which_may_be_gone(record, batch, results):
    old = record("20260301_080000", 0, 1)
    batch()
    before = events(results)
    record("20260301_080100", 0, 1)
    assert "Speed: 15 frames" in batch().stdout
    old.unlink()
    record("20260301_070000", 0, 1)
    assert "Speed: 15 frames" in batch().stdout
    assert events(results)[: len(before)] == before
    assert arrivals(results) == [(1, -3600), (1, 0), (1, 60)]
    assert frames(results, "door") == list(range(1, 46))


def test_a_new_file_that_would_move_the_old_ones_in_time_is_refused(record, batch):
    record("part2", 3, 6)
    batch()
    record("part1", 0, 3)
    assert "part2.mp4: files were added or removed before it" in batch(status=2).stderr


def test_a_file_that_changed_is_refused(record, batch):
    record("a", 0, 1)
    batch()
    record("a", 0, 2)
    assert "a.mp4: has changed since it was read" in batch(status=2).stderr


def test_damaged_files_are_reported_and_the_rest_goes_on(record, batch, scene, results, tmp_path):
    cut_off(record("20260301_080000", 0, 4), 0.5)
    cut_off(record("20260301_080100", 0, 4, movflags="faststart"), 0.6)
    cut_off(export(scene, "entrance", tmp_path / "door" / "20260301_080200.mkv"), 0.3)
    record("20260301_080300", 0, 1)
    for _ in "first", "resumed":
        unopened, undecoded, short = batch("--video", status=1).stderr.splitlines()
        assert "080000.mp4: has no index" in unopened
        assert "080100.mp4: cannot be read as video" in undecoded
        assert "080200.mkv: ends after" in short
    assert [start_s for identity, start_s in arrivals(results) if identity == 1] == [60, 120, 180]


@pytest.mark.parametrize("name", ["20260301_080000", "20260301_080000 (2)"], ids=["in its place", "beside it"])
def test_a_better_export_fills_in_what_a_cut_file_lost(record, batch, results, name):
    cut_off(record("20260301_080000", 0, 8, movflags="faststart"), 0.4)
    batch(status=1)
    before = seen(results)
    record(name, 0, 8)
    batch()
    assert 0 < len(before) < len(seen(results))
    after, frames = seen(results), numbered(results)
    assert "frames" not in batch().stdout
    batch("--overwrite", "--set", f"cameras.0.source=door/{name}.mp4")
    assert after == seen(results)
    assert (frames == numbered(results)) == (name == "20260301_080000")  # in its place, it is the same file


def numbered(results):
    return [line.split(",")[0] for line in (results / "mot/door.txt").read_text().splitlines()]


def test_a_good_copy_of_the_same_size_is_taken_up_and_a_bad_one_is_still_named(record, batch, results):
    spoil_packet(record("20260301_080000", 0, 2), 12)
    batch(status=1)
    spoil_packet(record("20260301_080000", 0, 2), 12)
    batch(status=1)
    record("20260301_080000", 0, 2)
    batch()
    assert query(results, "SELECT count(*) FROM boxes GROUP BY time_s, x1 HAVING count(*) > 1") == []


def test_changed_boxes_are_refused_and_new_ones_are_not(record, batch, results):
    boxes = record("20260301_080000", 0, 1).with_suffix(".txt")
    batch()
    record("20260301_080100", 0, 1)
    batch()
    before = exports(results)
    boxes.write_text("".join(boxes.read_text().splitlines(keepends=True)[1:]))
    assert "080000.txt: has changed since it was read" in batch(status=2).stderr
    assert exports(results) == before


def test_boxes_that_could_belong_to_several_videos_are_refused(record, batch, tmp_path):
    record("monday/a", 0, 1)
    film(tmp_path / "door" / "tuesday" / "a.mp4")
    assert "two of the camera's videos have the same name" in batch(status=2).stderr
    assert "several videos; give a folder" in batch("--set", "cameras.0.boxes=door/monday/a.txt", status=2).stderr


@pytest.fixture(scope="module")
def command(scene, detector):
    return "batch", scene / "cameras.yaml", "--set", f"detector.model={detector}"


@pytest.fixture(scope="module")
def detected(cli, command, tmp_path_factory):
    cli(*command, "-o", results := tmp_path_factory.mktemp("detected"))
    return results


def test_people_keep_their_ids_with_a_real_detector(detected, scene):
    assert_ids_hold(detected, scene, idf1=85)


def test_a_stopped_job_resumes_to_the_same_result(cli, command, detected, results, monkeypatch):
    add = Site.add

    def add_until_6_s(site, observation):
        if observation.time_s > 6:
            raise KeyboardInterrupt
        return add(site, observation)

    with monkeypatch.context() as patch:
        patch.setattr(Site, "add", add_until_6_s)
        cli(*command, "-o", results, status=130)
    assert exports(results) != exports(detected)
    cli(*command, "-o", results)
    assert exports(results) == exports(detected)


def test_reused_boxes_give_the_same_tracks_with_no_detection(cli, command, detected, results, monkeypatch):
    looked_at = []
    for kind in YoloDetector, CompiledYoloDetector:
        monkeypatch.setattr(kind, "__call__", lambda _, frame, size: looked_at.append(frame.number))
    cli(*command, "-o", results, "--reuse-boxes", detected)
    assert exports(results) == exports(detected)
    cli(*command, "-o", results, "--reuse-boxes", results, "--overwrite", "--set", "cameras.0.start=2026-03-01")
    assert exports(results)["corridor.txt"] == exports(detected)["corridor.txt"]
    assert not any(looked_at)  # frame 0 warms the detector up


def test_boxes_of_other_frames_are_not_reused(cli, command, detected, results):
    said = cli(*command, "-o", results, "--reuse-boxes", detected, "--set", "speed=fast", status=2).stderr
    assert "has boxes for other frames" in said
