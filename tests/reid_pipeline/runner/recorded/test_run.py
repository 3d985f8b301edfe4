import shutil

import numpy as np
import pytest
import redis

from reid_pipeline.results import folder
from reid_pipeline.results.annotate import PALETTE
from reid_pipeline.results.mot import read_mot
from tests.reid_pipeline.films import film, pictures_of
from tests.reid_pipeline.sites import CAMERAS, assert_ids_hold, events, export, exports, frames, query, write_config


def test_people_keep_their_ids_across_cameras(unbroken, scene):
    assert_ids_hold(unbroken, scene)
    assert query(unbroken, "SELECT identity, camera FROM sightings ORDER BY start_s") == [
        (1, "entrance"),
        (2, "entrance"),
        (2, "corridor"),
        (1, "corridor"),
    ]


def test_a_handover_says_where_the_person_came_from_and_why(unbroken):
    handover = next(event for event in events(unbroken) if event.get("camera") == "corridor")
    assert (handover["kind"], handover["from_camera"]) == ("matched", "entrance")
    assert handover["evidence"]["appearance"] > 0
    assert 0.5 < handover["confidence"] <= 1


def test_redis_gives_the_same_results_and_its_password_stays_out_of_them(
    cli, labelled, unbroken, start_redis, tmp_path
):
    port = start_redis("--user", "worker", "on", ">hunter2", "~*", "+@all")
    said = cli("run", labelled, "-o", tmp_path, "--set", f"store=redis://worker:hunter2@127.0.0.1:{port}/0").output
    assert exports(tmp_path) == exports(unbroken)
    assert redis.Redis("127.0.0.1", port).xlen("reid:events") == len(events(unbroken))
    assert "hunter2" not in said
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_second_run_on_one_redis_knows_the_first_runs_people(cli, scene, redis_url, tmp_path):
    (tmp_path / "both" / "mot").mkdir(parents=True)
    for camera in CAMERAS:
        own = [{"id": camera, "source": scene / f"{camera}.mp4", "boxes": scene / f"gt/{camera}.txt"}]
        cli("run", write_config(tmp_path, own, store=redis_url), "-o", tmp_path / camera)
        shutil.copy(tmp_path / camera / "mot" / f"{camera}.txt", tmp_path / "both" / "mot")
    assert_ids_hold(tmp_path / "both", scene)


def test_cutting_the_footage_short_changes_no_event_before_its_last_2_s(cli, scene, tmp_path):
    early = []
    for end_s in 9, 8:
        (site := tmp_path / str(end_s)).mkdir()
        for camera in CAMERAS:
            export(scene, camera, site / f"{camera}.mkv", to_s=end_s, codec="ffv1")  # lossless, for the same pixels
        cameras = [{"id": camera, "source": f"{camera}.mkv", "boxes": f"{camera}.txt"} for camera in CAMERAS]
        cli("run", write_config(site, cameras), "-o", site / "results")
        early.append([event for event in events(site / "results") if event["time_s"] < 6])
    assert early[0] == early[1]
    assert "matched" in {event["kind"] for event in early[0]}


@pytest.mark.parametrize("revise", [True, False])
def test_a_track_that_slid_to_another_person_gets_their_id_from_the_cut_on(cli, scene, tmp_path, revise):
    """Both cameras' footage is played as one, and the user's tracker hands person 2's track to person 1."""
    entrance, corridor = (pictures_of(scene / f"{camera}.mp4") for camera in CAMERAS)
    film(tmp_path / "a.mp4", entrance[:70] + corridor[95:], rate=15)
    first, second = (read_mot(scene / "gt" / f"{camera}.txt") for camera in CAMERAS)
    second = second[(second[:, 1] == 1) & (second[:, 0] > 95)] + [70 - 95, 1, 0, 0, 0, 0, 0]
    np.savetxt(tmp_path / "a.txt", np.vstack([first, second]), "%d", ",")
    config = write_config(tmp_path, [{"id": "a", "source": "a.mp4", "boxes": "a.txt"}], identity={"revise": revise})
    cli("run", config, "-o", results := tmp_path / "results")
    assert [event["kind"] for event in events(results)] == ["new", "new", "split" if revise else "matched"]
    assert read_mot(results / "mot" / "a.txt")[-1, 1] == events(results)[0]["identity"]


def test_users_detections_are_tracked(cli, labelled, scene, tmp_path):
    overrides = []
    for index, camera in enumerate(CAMERAS):
        rows = read_mot(scene / "gt" / f"{camera}.txt")
        rows[:, [1, 6]] = -1
        np.savetxt(tmp_path / f"{camera}.txt", rows, "%d", ",")
        overrides += "--set", f"cameras[{index}].boxes={tmp_path}"
    cli("run", labelled, "-o", tmp_path / "results", *overrides)
    assert_ids_hold(tmp_path / "results", scene, idf1=95)


def test_a_camera_that_sees_nobody_gets_an_empty_file(cli, labelled, tmp_path):
    everywhere = "[[[0, 0], [448, 0], [448, 288], [0, 288]]]"
    ignored = (part for index in (0, 1) for part in ("--set", f"cameras.{index}.ignore={everywhere}"))
    assert "0 people and 0 handovers" in cli("batch", labelled, "-o", tmp_path, *ignored).stdout
    assert exports(tmp_path) == {"events.jsonl": "", "entrance.txt": "", "corridor.txt": ""}


def test_crops_are_kept_unless_turned_off(cli, labelled, unbroken, tmp_path):
    cli("run", labelled, "-o", tmp_path, "--set", "results.crops=false")
    assert query(unbroken, "SELECT DISTINCT substr(jpeg, 9, 4) FROM crops") == [(b"WEBP",)]
    assert query(tmp_path, "SELECT * FROM crops") == []
    assert exports(tmp_path) == exports(unbroken)


def test_a_persons_label_is_inside_their_box_and_has_one_colour_in_every_video(cli, labelled, unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    cli("run", labelled, "-o", tmp_path, "--video")
    for camera in CAMERAS:
        pictures = pictures_of(tmp_path / folder.VIDEO / f"{camera}.mp4")
        rows = read_mot(tmp_path / folder.MOT / f"{camera}.txt").astype(int)
        assert len(pictures) == 135 > frames(tmp_path, camera)[-1]
        for identity in 1, 2:
            frame, _, left, top, *_ = rows[rows[:, 1] == identity][18]
            label, colours = pictures[frame - 1][top + 2, left + 5], np.array([c.as_rgb() for c in PALETTE.colors])
            assert np.abs(colours - label).sum(1).argmin() == identity
