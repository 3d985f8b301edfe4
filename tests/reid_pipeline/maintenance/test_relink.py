import shutil

import pytest

from tests.reid_pipeline.folders import asking, config, filmed, ids, logged, record, rows
from tests.reid_pipeline.identity.script import Walk
from tests.reid_pipeline.sites import CAMERAS, assert_ids_hold, exports, in_new_process, query, write_config

NO_MODELS = "import sys; sys.modules.update(dict.fromkeys(['torch', 'openvino', 'ultralytics'], None))"
FORGETFUL, USUAL = "identity.match_window=0.5s", "identity.match_window=12h"


def test_relink_needs_no_video_and_no_model(cli, scene, tmp_path):
    site, results = shutil.copytree(scene, tmp_path / "site"), tmp_path / "results"
    config = write_config(site, [{"id": name, "source": f"{name}.mp4", "boxes": "gt"} for name in CAMERAS])
    cli("run", config, "-o", results, "--set", FORGETFUL)
    assert query(results, "SELECT count(DISTINCT identity) FROM sightings") == [(4,)]
    shutil.rmtree(site)
    relinked = in_new_process("relink", results, "--set", USUAL, before=NO_MODELS)
    assert relinked.stdout.startswith("2 people and 2 handovers, after 2 changes."), relinked.stderr
    assert_ids_hold(results, scene)
    assert query(results, "SELECT alias, identity FROM aliases") == [(3, 2), (4, 1)]


def test_relinking_again_changes_nothing(cli, unbroken, tmp_path):
    shutil.copytree(unbroken, tmp_path, dirs_exist_ok=True)
    assert cli("relink", tmp_path, "--set", FORGETFUL).stdout.startswith("4 people and 0 handovers, after 2 changes.")
    once = exports(tmp_path)
    assert "after 0 changes" in cli("relink", tmp_path, "--set", FORGETFUL).stdout
    assert exports(tmp_path) == once


def test_a_folder_with_no_results_is_refused_and_left_empty(cli, tmp_path):
    assert "holds no results.db" in cli("relink", tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_ids_that_were_never_revised_can_be_relinked(cli, labelled, scene, tmp_path):
    cli("run", labelled, "-o", tmp_path, "--set", "identity.revise=false", "--set", FORGETFUL)
    assert cli("relink", tmp_path, "--set", USUAL).stdout.startswith("2 people and 2 handovers, after 2 changes")
    assert_ids_hold(tmp_path, scene)


def test_a_new_offset_gives_the_results_of_a_run_that_had_it(cli, tmp_path):
    site = config(transits=[{"between": ["lobby", "hall"], "min_s": 10, "max_s": 60}])
    record(tmp_path, site, filmed(Walk("lobby", 0, ["A"] * 4), Walk("hall", 6, ["A"] * 4), Walk("hall", 30, ["B"] * 4)))
    name = asking(tmp_path).tag_staff(3)
    assert ids(tmp_path) == [1, 2, 3]
    for _ in range(2):
        cli("relink", tmp_path, "--set", "cameras.1.offset_s=20.08")
        assert rows(tmp_path, "SELECT identity, start_s, end_s FROM sightings ORDER BY track") == [
            (1, 0, 3),
            (1, 26.08, 29.08),
            (3, 50.08, 53.08),
        ]
    assert [event["start_s"] for event in logged(tmp_path) if "track" in event] == [0, 26.08, 50.08]
    asking(tmp_path).undo(name)
    asking(tmp_path).forget(1)
    assert rows(tmp_path, "SELECT DISTINCT track FROM clips") == [(3,)]
    assert rows(tmp_path, "SELECT key FROM store_gallery WHERE key LIKE 'sighting/%'") == [("sighting/3",)]


@pytest.mark.parametrize(
    ("command", "key"),
    [
        (["relink"], "speed=fast"),
        (["relink"], "cameras[0].ignore=[[[0, 0], [9, 0], [9, 9]]]"),
        (["forget", 1], "results.blur=true"),
        (["search", "--like", 1], "cameras.0.offset_s=3"),
        (["report"], "identity.match_window=1h"),
        (["serve"], "cameras.0.offset_s=3"),
        (["reembed"], "detector.size=640"),
    ],
)
def test_a_key_that_the_command_would_not_act_on_is_refused(cli, unbroken, command, key):
    assert "would not act on it" in cli(command[0], unbroken, *command[1:], "--set", key, status=2).stderr
