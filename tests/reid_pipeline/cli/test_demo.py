import json
import shutil

import pytest

from reid_pipeline.demo.stage import stage
from reid_pipeline.detection.choose import DEFAULT, FALLBACK
from tests.reid_pipeline.films import frames_of
from tests.reid_pipeline.sites import assert_ids_hold, query


def test_the_demos_people_keep_their_ids_with_the_default_detector(cli, tmp_path):
    result = cli("demo", "-o", tmp_path)
    assert "staged" in result.stdout
    assert_ids_hold(tmp_path / "results", tmp_path, idf1=85)
    ran = json.loads(query(tmp_path / "results", "SELECT value FROM meta WHERE key = 'detector'")[0][0])
    assert ran.endswith((DEFAULT, FALLBACK))
    assert result.stderr.count("could not be downloaded") == (ran == FALLBACK)
    montage = frames_of(tmp_path / "demo.mp4")
    assert (len(montage), montage[0].width) == (135, 2 * 448)


@pytest.mark.parametrize("output", [".", "cameras.yaml", "cameras.yaml/demo"])
def test_the_demo_leaves_a_users_files_alone(cli, tmp_path, output):
    (tmp_path / "cameras.yaml").write_text("mine")
    assert "give another --output" in cli("demo", "-o", tmp_path / output, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_staging_that_was_interrupted_is_finished(scene, tmp_path):
    shutil.copytree(scene, tmp_path, dirs_exist_ok=True)
    (tmp_path / "gt" / "corridor.txt").unlink()
    (tmp_path / "corridor.mp4").write_bytes(b"half")
    stage(tmp_path)
    assert len(frames_of(tmp_path / "corridor.mp4")) == 135
