"""Drawing and calibrating, and the config that comes back."""

import json
import re
import shlex
import shutil
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from reid_pipeline.analytics.floor import project
from reid_pipeline.config import load_config
from reid_pipeline.results.database import ResultsDatabase
from tests.reid_pipeline.analytics.walks import Walk, site, write_results
from tests.reid_pipeline.web.page.driving import FLAT, GRID_M, click_points, downloaded, enter, open_view, press

PICTURE = (0, 0, 200, 120)
PIXELS = np.array([(20, 20), (180, 20), (160, 110), (40, 100), (100, 50)])
CONFIG = """\
# Our shop.
cameras:
  - {id: lobby, source: gone.mp4, size: [200, 120]}
  - {id: hall, source: gone.mp4, size: [200, 120]}  # by the lift
"""


@pytest.fixture
def shop(tmp_path):
    """Results in which both cameras see one person at the same pixels, and which name their config."""
    (file := tmp_path / "cameras.yaml").write_text(CONFIG)
    (folder := tmp_path / "results").mkdir()
    write_results(folder, [Walk(1, "lobby", 0, 5), Walk(1, "hall", 0, 5)], load_config(file), origin_s=0)
    with closing(ResultsDatabase(folder / "results.db")) as database:
        database.set_meta(config_file=str(file))
    return folder


def calibrate(page, camera, matches, area=GRID_M):
    page.get_by_label("Camera").select_option(camera)
    expect(page.locator(".pins")).to_have_count(2)
    click_points(page, 0, PICTURE, PIXELS)
    click_points(page, 1, area, matches)
    expect(page.locator(".large")).to_contain_text("0.0")


def test_two_cameras_are_calibrated_on_one_grid_and_the_config_takes_effect(visit, serve, shop, tmp_path):
    page = visit(serve(shop), "calibration")
    expect(page.locator(".floor small.x")).to_have_text([str(x) for x in range(0, 15, 2)])
    calibrate(page, "lobby", PIXELS / 20)
    page.locator("nav").get_by_text("People").click()
    page.go_back()
    page.reload()
    expect(page.locator(".pin")).to_have_count(10)
    page.get_by_label("Point 1 x").fill("20")
    page.keyboard.press("Tab")
    page.keyboard.type("20")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    expect(page.get_by_label("Point 1 y")).to_be_focused()
    press(page, "Save a copy on the server")
    expect(page.locator(".steps")).to_contain_text("Saved as")

    command = shlex.split(page.locator(".steps pre").first.inner_text())
    file = tmp_path / "cameras-2.yaml"
    assert command == ["reid-pipeline", "serve", str(shop), "--config", str(file)]
    expect(page.locator(".steps pre").last).to_have_text(f"reid-pipeline run {file} --output {shop}-new")
    page = visit(serve(shop, file=file), "calibration")
    calibrate(page, "hall", PIXELS / 20 + [2, 0])
    expect(page.locator(".apart.problem")).to_contain_text(re.compile(r"lobby put the same person (1\.9|2\.0)"))
    for _ in PIXELS:
        press(page, "Remove pair 1")
    calibrate(page, "hall", PIXELS / 20)
    expect(page.locator(".apart")).to_contain_text("person 0.0")
    file.write_text(text := downloaded(page, lambda: press(page, "Download")))
    assert re.findall("#.*", text) == ["# Our shop.", "# by the lift"]
    for camera in load_config(file).cameras:
        assert project(camera.homography, np.array([[100, 60]]))[0] == pytest.approx([5, 3], abs=0.1)
    assert (tmp_path / "cameras.yaml").read_text() == CONFIG


def test_a_camera_is_calibrated_against_one_that_is_not_saved_yet(visit, serve, shop, tmp_path):
    page = visit(serve(shop), "calibration")
    calibrate(page, "lobby", PIXELS / 20)
    page.get_by_label("Camera").select_option("hall")
    page.get_by_label("Against").select_option("lobby")
    calibrate(page, "hall", PIXELS, PICTURE)
    (file := tmp_path / "new.yaml").write_text(downloaded(page, lambda: press(page, "Download")))
    assert project(load_config(file).cameras[1].homography, PIXELS) == pytest.approx(PIXELS / 20, abs=0.1)


def test_a_zone_a_line_and_a_mask_are_drawn_and_then_counted(visit, serve, shop, tmp_path):
    page, square = visit(serve(shop), "zones"), [(70, 60), (130, 60), (130, 120), (70, 120)]
    click_points(page, 0, PICTURE, [(70, 60), (130, 60), (130, 119), (10, 10)])
    press(page, "Undo corner")
    click_points(page, 0, PICTURE, [(70, 119), (70, 60)])
    enter(page, "Name of zone 1", "till: #1")
    press(page, "Line")
    click_points(page, 0, PICTURE, [(100, 40), (100, 119)])
    press(page, "Flip")
    page.get_by_label("Camera").select_option("hall")
    press(page, "Mask")
    click_points(page, 0, PICTURE, [(1, 1), (40, 1), (1, 40)])
    press(page, "Finish")
    enter(page, "Points of mask 1", "900,900 950,900 950,950")
    expect(page.locator(".problem")).to_contain_text("lies outside the 200x120 picture")
    enter(page, "Points of mask 1", "0,0 40,0 0,40")
    page.locator("nav").get_by_text("Counts").click()
    page.locator("nav").get_by_text("Calibration").click()
    (file := tmp_path / "new.yaml").write_text(downloaded(page, lambda: press(page, "Download")))

    lobby, hall = load_config(file).cameras
    assert np.array(lobby.zones["till: #1"]) == pytest.approx(np.array(square), abs=1)
    assert hall.ignore == (((0, 0), (40, 0), (0, 40)),)
    page = visit(serve(shop, file=file), "counts")
    expect(page.locator("main")).to_contain_text("till: #1")
    expect(page.locator("main")).to_contain_text("1 in")


def test_no_password_reaches_the_page_or_the_results(visit, serve, shop, tmp_path):
    secret = CONFIG.replace("gone.mp4", "'rtsp://me:hunter22@127.0.0.1/a'") + "# was rtsp://me:older@127.0.0.1/b\n"
    (tmp_path / "cameras.yaml").write_text(secret)
    draft = json.dumps({"lobby": {"lines": {"door": [[10, 10], [90, 10]]}}})
    page, answers = visit(serve(shop)), []
    page.on("response", lambda response: "/api/config" in response.url and answers.append(response))
    page.goto(f"{page.url}zones?draft={draft}")
    expect(page.locator(".steps")).to_contain_text("export SOURCE_3=")
    text = downloaded(page, lambda: press(page, "Download"))
    press(page, "Save a copy on the server")
    expect(page.locator(".steps")).to_contain_text("Saved as")
    stored = [path.read_text("latin-1") for path in shop.iterdir()]
    assert not re.search("hunter22|older@", "".join([text, *stored, *(answer.text() for answer in answers)]))
    assert (tmp_path / "cameras-2.yaml").read_text().count("hunter22") == 2


def test_a_moved_recording_and_a_missing_plan_are_named_and_block_nothing(visit, serve, scene, tmp_path):
    Image.new("RGB", (400, 240), "teal").save(still := tmp_path / "still.png")
    plan = {"image": str(tmp_path / "plan.png"), "metres_per_pixel": 0.05}
    cameras = [{"id": "lobby", "homography": FLAT}]
    write_results(tmp_path, [Walk(1, "lobby", 0, 5)], site(cameras, floor_plan=plan), origin_s=0)
    page = visit(serve(tmp_path), "calibration")
    expect(page.locator(".absent")).to_contain_text("gone.mp4 has moved or changed; give its new source")
    expect(page.locator(".problem")).to_contain_text("plan.png: No such file")
    page.locator("input[type=file]").set_input_files(still)
    calibrate(page, "lobby", PIXELS / 20)
    expect(page.locator(".notice")).to_contain_text("these results do not name their config")
    open_view(page, "cameras")
    expect(page.locator(".problem")).to_contain_text("plan.png: No such file")

    moved = shutil.copy(scene / "entrance.mp4", (tmp_path / "gone.mp4"))
    with closing(ResultsDatabase(tmp_path / "results.db")) as database, database.connection as db:
        db.execute("UPDATE sources SET path = '/old/disk/gone.mp4', size = ?", [moved.stat().st_size])
    (file := tmp_path / "cameras.yaml").write_text("cameras: [{id: lobby, source: .}]")
    assert serve(tmp_path, file=file).get("api/cameras/lobby/view?time_s=1").json()["picture"]
