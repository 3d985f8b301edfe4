"""The main paths."""

import functools
import http.server
import json
import threading

import numpy as np
from playwright.sync_api import expect

from reid_pipeline.web.server import TOKEN_VARIABLE
from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.sites import query
from tests.reid_pipeline.web.page.driving import VIEWS, open_view, press


def test_following_a_person_from_a_box_to_the_next_camera(visit, serve, results):
    page = visit(serve(results), "cameras?time_s=1")
    expect(page.locator(".state")).to_have_text(["Recorded", "Recorded"])
    page.locator("a.box").click()
    expect(page.locator("h1")).to_have_text("Person 1")
    expect(page.locator(".visits h3")).to_have_text(["entrance", "corridor"])
    handover = page.locator(".visits li").last
    for words in "after entrance", "% confidence", "look +":
        expect(handover).to_contain_text(words)
    handover.locator(".watch").click()
    expect(page.locator(".aside header")).to_contain_text("corridor")
    expect(page.locator("a.box:not(.other)")).to_have_text("1")
    press(page, "Play or pause")
    expect(page.get_by_label("Time")).to_have_value("0:08")
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")


def test_searching_by_a_box_in_a_photo_and_by_a_sighting(visit, serve, results, photo):
    page, (path, box) = visit(serve(results), "search?camera=entrance"), photo
    page.locator("input[type=file]").set_input_files(path)
    expect(page.locator(".person")).to_have_count(2)
    shown = page.locator(".cropper img").bounding_box()
    start, end = (np.reshape(box, (2, 2)) * shown["width"] / 448 + [shown["x"], shown["y"]]).tolist()
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end)
    with page.expect_response(lambda response: "box=" in response.url):
        page.mouse.up()
    expect(page.locator(".person .badge")).to_have_text(["2", "1"])
    page.locator(".person").first.click()
    page.locator(".sighting").first.get_by_text("Search").click()
    expect(page.locator(".person").first).to_contain_text("corridor")
    expect(page.locator(".person .badge")).to_have_text(["2", "1"])


def test_splitting_merging_and_undoing(visit, serve, results):
    page = visit(serve(results), "people/1")
    press(page, "Split")
    press(page, "Split off")
    expect(page.locator(".visits h3")).to_have_text(["entrance"])
    press(page, "Merge")
    page.locator("dialog .person:not([data-identity='2'])").click()
    press(page, "Merge")
    expect(page.locator(".visits li").last).to_contain_text("Merged by hand")
    page.locator("nav").get_by_text("Corrections").click()
    page.locator(".rows li").first.get_by_text("Undo").click()
    expect(page.locator(".rows li").first).to_contain_text("Undone")
    page.locator("nav").get_by_text("People").click()
    expect(page.locator(".person")).to_have_count(3)


def test_a_stale_page_forgets_nobody(visit, serve, results):
    client = serve(results)
    stale, fresh = visit(client, "people/1"), visit(client, "people/2")
    press(stale, "Forget")
    press(fresh, "Merge")
    fresh.locator("dialog .person").click()
    fresh.get_by_label("Even if one camera shows both at once").check()
    press(fresh, "Merge")
    expect(fresh.locator("h1")).to_have_text("Person 1")
    press(stale, "Forget for good")
    expect(stale.locator("dialog .problem")).to_contain_text("Person 1 has changed since you looked")
    assert query(results, "SELECT count(*) FROM sightings") == [(4,)]


def test_a_visits_thumbnails_choose_whose_evidence_is_shown(visit, serve, tmp_path):
    write_results(tmp_path, [Walk(1, "lobby", 0, 5), Walk(1, "lobby", 6, 10, confidence=0.55)], site())
    page = visit(serve(tmp_path), "people/1")
    expect(page.locator(".sighting")).to_contain_text("Given a new id")
    page.locator(".watch").last.click()
    expect(page.locator(".sighting")).to_contain_text("55% confidence")
    expect(page.get_by_label("Time")).to_have_value("2026-03-01 12:00:08")


def test_staff_leave_the_counts_and_a_forgotten_person_leaves_everything(visit, serve, results):
    page = visit(serve(results), "people/2")
    press(page, "Tag as staff")
    expect(page.locator("h1")).to_contain_text("Staff")
    page.locator("nav").get_by_text("Counts").click()
    expect(page.locator("#visitors")).to_have_text("1")
    with page.expect_download() as download:
        page.locator("[data-table=flows] a").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[1].startswith("entrance,corridor,1,")
    page.locator("nav").get_by_text("People").click()
    page.locator("[data-identity='1']").click()
    press(page, "Forget")
    press(page, "Forget for good")
    expect(page.locator(".person .badge")).to_have_text(["2"])
    assert query(results, "SELECT DISTINCT identity FROM sightings") == [(2,)]


def test_names_stay_text_and_every_view_fits_a_phone(visit, serve, results):
    name = '<img src=x onerror="throw 1"> {{7*7}} and a good deal more'
    zones = json.dumps({name: [[0, 0], [300, 0], [300, 288], [0, 288]]})
    client = serve(results, f"cameras.0.zones={zones}", "cameras.0.homography=[[0.02,0,0],[0,0.02,0],[0,0,1]]")
    page = visit(client, viewport={"width": 360, "height": 740})
    for view in *VIEWS, "people/1":
        open_view(page, view)
        if view in ("cameras", "counts", "zones", "people/1"):
            expect(page.locator("main")).to_contain_text(name)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360, view
    expect(page.locator("polyline.walk")).to_have_count(1)


def test_every_view_opens_with_a_token_on_results_that_hold_nobody(visit, serve, tmp_path, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, token := "sixteen letters or more")
    write_results(tmp_path, [], site())
    page = visit(serve(tmp_path), http_credentials={"username": "", "password": token})
    for view in VIEWS:
        open_view(page, view)
    open_view(page, "people")
    expect(page.locator(".empty")).to_contain_text("Nobody yet")


def test_times_are_the_sites_wherever_the_viewer_is(visit, serve, tmp_path):
    write_results(
        tmp_path,
        [Walk(1, "lobby", 0, 5), Walk(2, "lobby", 120, 125), Walk(3, "lobby", -86400, -86399)],
        site(timezone="Asia/Kolkata"),
    )
    page = visit(serve(tmp_path), "people")
    expect(page.locator("[data-identity='3']")).to_contain_text("28 Feb 17:30")
    page.get_by_label("From").fill("2026-03-01T17:31")
    page.keyboard.press("Enter")
    expect(page.locator(".person")).to_have_count(1)
    expect(page.locator(".person")).to_contain_text("17:32:00")
    assert page.url.endswith(f"from_s={NOON_S + 60}")


def test_another_site_can_neither_read_nor_change_anything(browser, serve, results, tmp_path):
    client = serve(results)
    (tmp_path / "index.html").write_text(f"<iframe src='{client.base_url}'></iframe>")
    attempts = """async (url) => {
        const outcome = (attempt) => attempt.then(() => "got through", () => "refused");
        const picture = Object.assign(new Image(), { src: `${url}api/clips/1/thumbnail` });
        const body = new Blob(['{"identity": 1}']);
        return Promise.all([
            picture.decode(),
            fetch(`${url}api/people`),
            fetch(`${url}api/people/1`, { method: "DELETE" }),
            fetch(`${url}api/corrections/staff`, { method: "POST", mode: "no-cors", body }),
        ].map(outcome));
    }"""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, browser.new_page() as page:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        outcomes, framed = page.evaluate(attempts, str(client.base_url)), page.frames[1].locator("nav").count()
        other.shutdown()
    assert (outcomes, framed) == (["refused"] * 4, 0)
    assert client.get("api/clips/1/thumbnail").is_success
    assert [person["staff"] for person in client.get("api/people").json()["people"]] == [False, False]
