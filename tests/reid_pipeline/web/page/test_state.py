"""The address holds the state, and a redraw takes away neither focus nor typed text."""

import re
from io import BytesIO

from PIL import Image
from playwright.sync_api import expect

from tests.reid_pipeline.analytics.walks import NOON_S, Walk, site, write_results
from tests.reid_pipeline.web.page.driving import FLAT, centre, downloaded, enter, open_view, press

WALKS = [Walk(1, "lobby", 0, 5), Walk(2, "lobby", 120, 125), Walk(2, "hall", 126, 128)]


def test_a_saved_file_has_the_period_that_was_just_typed(visit, serve, tmp_path):
    write_results(tmp_path, WALKS, site())
    page = visit(client := serve(tmp_path), "counts")
    expect(page.locator("#visitors")).to_have_text("2")

    def type_and_click(to, link, visitors):
        page.get_by_label("To", exact=True).fill(to)
        link.hover()
        page.mouse.down()
        expect(page.locator("#visitors")).to_have_text(visitors)  # the charts change under a slow click
        return downloaded(page, page.mouse.up)

    report = type_and_click("2026-03-01 12:01", page.get_by_text("Save report"), "1")
    assert report == client.get(f"api/counts/report.html?to_s={NOON_S + 60}").text
    table = type_and_click("2026-03-01 12:02:03", page.locator("[data-table=dwell] a"), "2")
    expected = client.get(f"api/counts/dwell.csv?to_s={NOON_S + 123}").content.decode("utf-8-sig")
    assert table.splitlines() == expected.splitlines()


def test_a_period_can_be_typed_straight_through_and_mended(visit, serve, tmp_path):
    write_results(tmp_path, WALKS, site())
    page = visit(serve(tmp_path), "counts")
    start, end = page.get_by_label("From", exact=True), page.get_by_label("To", exact=True)
    start.fill("2026-03-01 12:01")
    page.keyboard.press("Tab")
    page.keyboard.type("2026-03-01 ")
    expect(page.locator("#visitors")).to_have_text("1")
    page.keyboard.type("11:00\n")
    expect(page.locator(".empty")).to_contain_text("It ends before it begins")
    expect(end).to_have_value("2026-03-01 11:00:00")
    expect(end).to_be_focused()
    expect(page.get_by_text("Save report")).not_to_have_attribute("href", re.compile("."))

    enter(page, "To", "2026-02-30")
    expect(page.locator(".empty")).to_contain_text('"2026-02-30" is not a time')
    enter(page, "To", "2026-03-02")
    expect(end).to_have_value("2026-03-02 00:00:00")
    expect(page.locator("#visitors")).to_have_text("1")
    assert f"to_s={NOON_S + 12 * 3600}" in page.url
    page.go_back()
    expect(end).to_have_value("2026-02-30")

    start.fill("half typed")  # and left behind, with no effect on the next view
    open_view(page, "people")
    expect(page.locator(".person")).to_have_count(2)


def test_back_and_reload_keep_the_moment(visit, serve, unbroken):
    page = visit(serve(unbroken), "cameras")
    enter(page, "Time", "0:01")
    page.locator("a.box", has_text="1").click()
    expect(page.locator("h1")).to_have_text("Person 1")
    enter(page, "Time", "0:07")
    page.wait_for_url(re.compile("time_s=7"))
    page.reload()
    expect(page.get_by_label("Time")).to_have_value("0:07")
    expect(page.locator(".aside header")).to_contain_text("corridor")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Cameras")
    expect(page.get_by_label("Time")).to_have_value("0:01")


def test_a_tiff_has_a_preview_and_back_and_reload_keep_it_with_its_box_and_results(visit, serve, unbroken, photo):
    page, (path, box) = visit(serve(unbroken), "search?camera=entrance"), photo
    Image.open(path).save(tiff := BytesIO(), "TIFF")
    page.locator("input[type=file]").set_input_files({"name": "a.tif", "mimeType": "", "buffer": tiff.getvalue()})
    page.wait_for_url(re.compile("photo="))
    page.goto(f"{page.url}&box={','.join(map(str, box))}")
    for step in lambda: page.locator(".person").first.click(), page.go_back, page.reload:
        step()
        expect(page.locator("h1")).to_be_visible()
    expect(page.locator(".person .badge")).to_have_text(["2", "1"])
    expect(page.locator(".cropper img")).to_have_js_property("naturalWidth", 448)
    expect(page.locator(".cropper .box")).to_be_visible()

    page.evaluate("() => sessionStorage.clear()")  # as in another tab
    page.reload()
    expect(page.locator(".empty")).to_contain_text("Choose the photo again")


def test_while_playing_a_box_keeps_the_focus_and_a_dot_takes_a_click(visit, serve, tmp_path):
    others = [Walk(identity, "lobby", start_s, start_s + 1) for identity, start_s in ((1, 0.5), (3, 1))]
    cameras = [{"id": "lobby", "size": [200, 120], "homography": FLAT}]
    write_results(tmp_path, [Walk(2, "lobby", 0, 300, ((150, 60), (160, 60))), *others], site(cameras), origin_s=0)
    page = visit(serve(tmp_path), "cameras?time_s=0")
    box, dot = page.locator("a.box", has_text="2"), page.locator(".spot a", has_text="2")

    def play_past(time_s):
        page.wait_for_function("([box, time_s]) => +box.hash.split('=').at(-1) > time_s", arg=[handle, time_s])

    press(page, "Play or pause")
    box.focus()
    handle = box.element_handle()
    play_past(2.2)  # the others have come and gone
    expect(box).to_be_focused()
    page.mouse.move(*centre(dot))
    page.mouse.down()
    play_past(pressed_s := float(dot.get_attribute("href").rpartition("=")[2]))
    page.mouse.up()
    expect(page.locator("h1")).to_have_text("Person 2")
    assert pressed_s < float(page.url.rpartition("time_s=")[2]) < 100  # the dot's moment, not the visit's middle


def test_an_address_that_was_cut_short_says_so(browser, serve, unbroken):
    with browser.new_page() as page:
        page.goto(f"{serve(unbroken).base_url}#/zones?draft=%7B%22entr")
        expect(page.locator(".empty")).to_contain_text("Check the address")
        page.get_by_text("start afresh").click()
        expect(page.locator("h1")).to_have_text("Zones")
