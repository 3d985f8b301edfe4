import json
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from reid_pipeline.config import Config, load_config
from tests.reid_pipeline.films import film
from tests.reid_pipeline.sites import in_new_process

ROOT = Path(__file__).parents[3]
LIST_MODULES = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"


@pytest.mark.parametrize("command", ["--help", "check"])
def test_help_and_check_load_no_heavy_library(labelled, command):
    done = in_new_process(command, labelled, before=LIST_MODULES)
    modules = set(done.stderr.split())
    assert (done.returncode, "typer" in modules) == (0, True)
    assert not modules & {"torch", "openvino", "ultralytics", "transformers"}


def test_check_describes_the_site_and_writes_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "door" / "20260301_080000.mp4", 20)
    film(tmp_path / "door" / "20260301_090000.mp4", 30)
    Path("a.yaml").write_text("cameras: [{id: '010', source: door}]\ntimezone: Asia/Tokyo\nidentity:\ntransits:\n")
    said = cli("check", "a.yaml").stdout
    assert "010: 2 files, 64x48 at 10 frames/s, 5 s from 2026-03-01 08:00:00+09:00" in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.yaml", "door"]


def test_a_start_of_digits_alone_is_a_date(labelled):
    config = load_config(labelled, ["cameras[0].start=20260301"])
    assert config.timestamp(config.cameras[0].start) == datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def test_init_writes_a_config_that_is_ready_to_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a/door.mp4", "b/Door.mp4", "entre\u0301e #1: [bold].mp4", "aux.mp4", "yard.2/a.mp4", "gate/a.mp4":
        film(tmp_path / name, 1)
    sources = "a/door.mp4", "b/Door.mp4", "entre\u0301e #1: [bold].mp4", "aux.mp4", "yard.2", "gate/*.mp4"
    Path("site").mkdir()
    cli("init", *sources, "-o", "site/cameras.yaml")
    ids = [camera.id for camera in load_config("site/cameras.yaml").cameras]
    assert ids == ["door", "Door-2", "entrée-1-bold", "camera", "yard-2", "gate"]
    assert "ready to run" in cli("check", "site/cameras.yaml").stdout


def test_inits_hints_are_valid_once_uncommented(cli, tmp_path):
    url, path = "rtsp://me:hunter2@127.0.0.1/main", tmp_path / "cameras.yaml"
    assert "hunter2" not in cli("init", url, "-o", path).output
    path.write_text(re.sub(r"(?m)^( *)# (\w+: )", r"\1\2", path.read_text()))
    config = load_config(path)
    assert (config.cameras[0].source, len(config.cameras[0].homography), config.overlaps) == (url, 3, ())


def test_init_replaces_a_config_only_when_asked(cli, scene, tmp_path):
    (path := tmp_path / "cameras.yaml").write_text("mine")
    assert "exists already" in cli("init", scene / "entrance.mp4", "-o", path, status=2).stderr
    assert "no such file" in cli("init", scene / "gone.mp4", "-o", path, "--overwrite", status=2).stderr
    assert path.read_text() == "mine"
    cli("init", scene / "entrance.mp4", "-o", path, "--overwrite")
    assert load_config(path).cameras[0].id == "entrance"


def test_evaluate_prints_a_table_or_json(cli, unbroken, scene):
    assert re.search(r"across cameras +100\.0 +100\.0 +2 +2", cli("evaluate", unbroken, scene).stdout)
    scores = json.loads(cli("evaluate", unbroken / "mot", scene / "gt", "--json").stdout)
    assert scores["cameras"]["corridor"] == scores["site"] == {"idf1": 100, "hota": 100, "ids": 2, "people": 2}


def test_evaluate_names_a_camera_that_has_no_results(cli, unbroken, scene, tmp_path):
    shutil.copy(scene / "gt" / "entrance.txt", tmp_path / "[bold]yard.txt")
    assert "[bold]yard.txt: No such file" in cli("evaluate", unbroken, tmp_path, status=2).stderr


def test_every_example_config_loads():
    assert min(len(load_config(path).cameras) for path in ROOT.glob("configs/*.yaml")) >= 2


def test_every_config_key_is_documented():
    schema, page = Config.model_json_schema(), (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section["properties"]}
    assert {key for key in keys if not re.search(rf"[`.]{key}[`.]", page)} == set()
