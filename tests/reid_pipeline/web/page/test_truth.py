"""What the page says is true."""

import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from playwright.sync_api import expect

from reid_pipeline.health import CameraHealth, Snapshot
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.types import BOX, Frame
from reid_pipeline.web.server import TOKEN_VARIABLE, listen, serving
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.web.page.driving import FLAT, centre, enter, open_view, press, settle

SIZED = [{"id": name, "size": [200, 120]} for name in ("lobby", "hall")]


class Running:
    """Two cameras that each show their first track, until they are taken down."""

    def __init__(self):
        self.down = set()

    def health(self):
        states = {name: "down" if name in self.down else "up" for name in ("lobby", "hall")}
        return [CameraHealth(name, state, None, time.time(), 0.2, 50, 0, 1) for name, state in states.items()]

    def snapshot(self, camera):
        frame = Frame(1, time.time(), 200, 120, lambda width, height: np.zeros((height, width, 3), np.uint8))
        box = (1 if camera == "lobby" else 2, 1, frame.time_s, (40, 50, 60, 100), 1, False, True)
        return None if camera in self.down else Snapshot(frame, 1, np.array([box], BOX))


def write_live(folder, walks, config, origin_s):
    write_results(folder, walks, config, origin_s)
    with closing(ResultsDatabase(folder / "results.db")) as database:
        database.set_meta(live=True)
        with database.connection as db:
            db.execute("UPDATE sources SET path = NULL")


def test_a_live_page_follows_the_first_person_a_camera_that_goes_down_and_the_servers_end(visit, tmp_path):
    config = site([own | {"source": f"rtsp://127.0.0.1/{own['id']}", "homography": FLAT} for own in SIZED])
    write_live(tmp_path, [], config, time.time())
    (later := tmp_path / "later").mkdir()
    # Its observations reach into the future, so they are fresh however slow the test is.
    write_live(later, [Walk(7, "lobby", 0, 200), Walk(8, "hall", 0, 200)], config, time.time())
    with ExitStack() as server:
        listener = server.enter_context(listen("127.0.0.1", 0))
        url = server.enter_context(serving(listener, tmp_path, config, running := Running()))
        page = visit(SimpleNamespace(base_url=url), "cameras")
        expect(page.locator(".state")).to_have_text(["Up", "Up"])
        with (
            closing(sqlite3.connect(later / "results.db")) as new,
            closing(sqlite3.connect(tmp_path / "results.db")) as old,
        ):
            new.backup(old)
        expect(page.locator(".spot")).to_have_text(["7", "8"])
        expect(page.locator(".heading")).to_contain_text("2 people in view")
        page.locator("a.box", has_text="7").focus()

        running.down.add("hall")
        expect(page.locator(".state")).to_have_text(["Up", "Down"])
        expect(page.locator(".heading")).to_contain_text("1 person in view · 1 camera has no footage")
        expect(page.locator(".spot")).to_have_text(["7"])
        expect(page.locator("a.box")).to_be_focused()
    expect(page.locator(".state")).to_have_text(["No answer", "No answer"])
    expect(page.locator(".lost")).to_contain_text("The server does not answer")
    expect(page.locator(".box, .spot, .screen img")).to_have_count(0)
    expect(page.locator(".heading")).to_have_text("Cameras")


def test_nobody_is_here_now_once_a_live_run_has_stopped(visit, serve, tmp_path):
    write_live(tmp_path, [Walk(1, "lobby", 0, 5)], site([{"id": "lobby", "source": "rtsp://127.0.0.1/a"}]), NOON_S)
    page = visit(serve(tmp_path), "people")
    expect(page.locator(".person")).to_have_count(1)
    press(page, "Here now")
    expect(page.locator(".empty")).to_contain_text("Nobody matches")


def test_the_hooks_results_play_as_boxes_with_no_picture_and_gain_cameras(visit, serve, tmp_path):
    hooked = [own | {"source": "hook://"} for own in SIZED]
    write_live(tmp_path, [Walk(1, "lobby", 0, 5)], site(hooked[:1]), 0)
    page = visit(serve(tmp_path), "cameras")
    expect(page.locator(".state")).to_have_text(["Not being fed"])
    expect(page.locator(".absent")).to_contain_text("These results keep no pictures")
    with closing(ResultsDatabase(tmp_path / "results.db")) as database:
        database.set_meta(settings=site(hooked).model_dump(mode="json"))
    expect(page.locator(".tile h2")).to_have_text(["lobby", "hall"])
    expect(page.locator(".state")).to_have_count(2)
    page.locator("a.box").click()
    expect(page.locator("h1")).to_have_text("Person 1")


def test_a_click_on_a_label_opens_that_id_whatever_box_covers_it(visit, serve, tmp_path):
    walks = [Walk(3, "lobby", 0, 2, ((100, 100),) * 2), Walk(7, "lobby", 0, 2, ((95, 90),) * 2)]
    write_results(tmp_path, walks, site(SIZED), origin_s=0)
    page = visit(serve(tmp_path), "cameras?time_s=1")
    page.mouse.click(*centre(page.locator(".box span", has_text="3")))
    expect(page.locator("h1")).to_have_text("Person 3")
    page.mouse.click(*centre(page.locator(".box span", has_text="7")))
    expect(page.locator("h1")).to_have_text("Person 7")


def test_filtered_people_and_matches_show_and_open_at_what_the_filter_holds(visit, serve, tmp_path):
    walks = [Walk(1, "lobby", 0, 60), Walk(1, "hall", 30, 90), Walk(2, "lobby", 0, 5)]
    write_results(tmp_path, walks, site(SIZED), origin_s=0)
    page = visit(client := serve(tmp_path))
    for view in "people?", "search?like=2&":
        page.goto(f"{client.base_url}#/{view}camera=hall&from_s=40&to_s=44")
        expect(page.locator(".person small")).to_have_text(["hall", "0:40"])
        assert client.get(page.locator(".person img").get_attribute("src")).content == b"crop 2"
        page.locator(".person").click()
        expect(page.locator(".aside header")).to_contain_text("hall")
        expect(page.get_by_label("Time")).to_have_value("0:42")


def test_the_token_works_in_the_url_and_every_example_of_the_api_runs(
    visit, serve, labelled, results, photo, monkeypatch
):
    monkeypatch.setenv(TOKEN_VARIABLE, token := "sixteen-letters-or-more")
    file = Path(shutil.copy(labelled, results.parent))  # an example saves a copy beside it
    page = visit(serve(results, file=file), "people/1", login=f"me:{token}@")
    page.locator(".watch").last.click()
    expect(page.locator(".aside header")).to_contain_text("corridor")
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")
    open_view(page, "api")
    for words in "Every request needs the token", "Body, as application/json", "By default 48.":
        expect(page.locator("main")).to_contain_text(words)
    assert token not in page.content()

    (results / "photo.jpg").write_bytes(photo[0].read_bytes())
    refused = set()
    examples = page.locator(".example", has_not_text="--no-buffer").all_text_contents()  # a stream has no end
    for example in sorted(examples, key=lambda command: "DELETE" in command):
        words = [word.replace(f"${TOKEN_VARIABLE}", token) for word in shlex.split(example)]
        options = ["--silent", "--noproxy", "*", "--output", "answer", "--write-out", "%{http_code}"]
        if (status := subprocess.run([*words, *options], cwd=results, capture_output=True).stdout) != b"200":
            refused.add((words[-1].partition("/api/")[2], int(status)))
    # These are well formed, and ask for what this site lacks or forbids.
    assert refused == {("floor/plan", 404), ("corrections/merge", 400), ("corrections/NAME", 404)}


def test_a_correction_outdates_the_annotated_video_until_it_is_drawn_again(visit, serve, cli, labelled, results):
    cli("run", labelled, "-o", results, "--video")
    page = visit(client := serve(results), "people/1")
    assert client.get("api/videos/stale").json() == []
    page.locator(".visits li").last.get_by_text("Split").click()
    press(page, "Split off")
    expect(page.locator(".notice")).to_contain_text("The annotated video is out of date: corridor.mp4.")
    press(page, "Undo")
    expect(page.locator(".visits h3")).to_have_count(2)
    expect(page.locator(".notice")).to_have_count(0)
    client.post("api/corrections/merge", json={"identity": 1, "other": 2, "anyway": True})
    open_view(page, "corrections")
    expect(page.locator(".notice")).to_contain_text("corridor.mp4, entrance.mp4")
    cli("run", labelled, "-o", results, "--video")
    assert client.get("api/videos/stale").json() == []


def test_gapped_footage_has_marks_a_time_field_and_play_that_skips(visit, serve, tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 5), Walk(1, "hall", 7200, 7300)], site(SIZED))
    page = visit(serve(tmp_path), "cameras")
    expect(page.locator(".has-footage, .has-people")).to_have_count(4)
    track, late = page.locator(".marks").bounding_box(), page.locator(".has-footage").last.bounding_box()
    assert abs((late["x"] - track["x"]) / track["width"] - 7200 / 7300) < 0.002
    enter(page, "Time", "2026-03-01 13:00")
    expect(page.locator(".heading")).to_contain_text("No camera has footage")
    enter(page, "Time", "15:00")
    expect(page.locator("#toast")).to_contain_text("not within 2026-03-01 12:00:00 – 14:01:40")  # noqa: RUF001
    for view in "cameras", "people/1":
        open_view(page, view)
        enter(page, "Time", "12:00:04.8")
        settle(page)
        press(page, "Play or pause")
        expect(page.get_by_label("Time")).to_have_value(re.compile("14:00:"))
        expect(page.locator("a.box")).to_have_attribute("href", re.compile("camera=hall"))
