import json
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from reid_pipeline.config import Config, load_config
from reid_pipeline.video.segments import find_files
from tests.reid_pipeline.films import film
from tests.reid_pipeline.sites import in_new_process, write_config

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


@pytest.mark.parametrize(
    "cameras",
    [
        {"Shop1cor": ["Shop1cor.mp4"], "Shop1front": ["Shop1front.mp4"]},
        {"cam1": ["cam1.mp4"], "cam10": ["cam10.mp4"]},
        {"site": ["part1.mp4", "part2.mp4"]},
        {"site": ["monday/a.mp4", "tuesday/a.mp4"]},
        {"door": ["door/1.mp4", "door/2.mp4"], "yard": ["yard/1.mp4"]},
        {"door": ["door1.mp4", "door2.mp4"], "door_back": ["door_back1.mp4", "door_back2.mp4"]},
        {f"ch0{n}": [f"ch0{n}_202603010{hour}0000.mp4" for hour in (n, 8)] for n in (1, 2)},
        {n: [f"2026-03-01/{hour}/{n}/06.56.mp4" for hour in (17, 18)] for n in ("porch", "yard")},
        {n: [f"2026-03-01_{hour}-30-00-{n}.mp4" for hour in (14, 15)] for n in ("back", "front")},
        {n: [f"20260301_{hour}3000_N{n}.mp4" for hour in (14, 15)] for n in "FR"},
        {f"NVR_0{n}": [f"NVR_0{n}_20260301{hour}3000.mp4" for hour in (14, 15)] for n in (1, 2)},
        {n: [f"2026-03-01/{n}/dav/{hour}/{hour}.30.00[M].mp4" for hour in (14, 15)] for n in ("001", "002")},
        {f"10-1-1-{n}_01": [f"10.1.1.{n}_01_20260301{hour}3000.mp4" for hour in (n, 15)] for n in (11, 12)},
        {"site": ["20260301_143000_part1.mp4", "20260301_143000_part2.mp4"]},
        {"site": ["01-20260301143000.mp4", "02-20260301144000.mp4"]},
        {"site": ["2026/03/01/RecM01_20260301_143000_6D28808.mp4", "2026/03/02/RecM01_20260302_143000_ABCDEF.mp4"]},
    ],
    ids=lambda cameras: next(iter(cameras.values()))[0],
)
def test_init_finds_the_cameras_in_a_folder(cli, tmp_path, cameras):
    site = tmp_path / "[old]" / "site"
    expected = {name: [film(site / file, 1) for file in files] for name, files in cameras.items()}
    cli("init", site, "-o", tmp_path / "a.yaml")
    found = load_config(tmp_path / "a.yaml").cameras
    assert {camera.id.removesuffix("-dav"): find_files(camera.source) for camera in found} == expected


@pytest.mark.parametrize(
    ("names", "keys", "warning"),
    [
        (["a", "b"], {}, None),
        (["20260301_080000", "20260301_090000"], {}, None),
        (["20260301_080000", "b"], {}, "The start of b is not known"),
        (["20260301_080000", "20000101_000000"], {}, "a starts 9556 days, 8:00:00 after b ends"),
        (["20260301_080000", "1772352000"], {}, "Set timezone"),
        (["20260301_080000", "1772352000"], {"timezone": "UTC"}, None),
    ],
)
def test_clocks_that_may_not_line_up_are_named(cli, tmp_path, names, keys, warning):
    cameras = [{"id": id, "source": film(tmp_path / f"{name}.mp4", 1)} for id, name in zip("ab", names, strict=True)]
    said = cli("check", write_config(tmp_path, cameras, **keys))
    assert warning in said.stderr if warning else not said.stderr
    assert ("unknown time" in said.stdout) == ("b" in names)


def test_cameras_of_different_days_do_not_start_together(cli, tmp_path):
    cameras = [{"id": f"c{day}", "source": film(tmp_path / f"2026-03-{day}.mp4", 1)} for day in (14, 15)]
    assert "seem to be of different times" in cli("check", write_config(tmp_path, cameras), status=2).stderr


def test_a_zone_may_overhang_the_picture_and_is_named_if_far(cli, tmp_path):
    zones = {"near": [[-5, -5], [70, -5], [70, 50]], "far": [[-100, -100], [900, -100], [-100, 900]]}
    config = write_config(tmp_path, [{"id": "a", "source": film(tmp_path / "a.mp4", 1), "zones": zones}])
    (warning,) = cli("check", config).stderr.splitlines()
    assert "zones.far reaches far beyond the 64x48 picture" in warning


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
    schema = Config.model_json_schema()
    page = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("configuration.md", "activity.md"))
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section["properties"]}
    assert {key for key in keys if not re.search(rf"[`.]{key}[`.]", page)} == set()
