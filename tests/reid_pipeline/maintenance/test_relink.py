import shutil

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
