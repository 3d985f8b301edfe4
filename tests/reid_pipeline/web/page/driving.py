"""What a user does on the page."""

from playwright.sync_api import expect

PATIENCE_MS = 60_000
VIEWS = ("cameras", "people", "search", "counts", "corrections", "zones", "calibration", "api")
FLAT = [[0.02, 0, 0], [0, 0.02, 0], [0, 0, 1]]  # a homography
GRID_M = (-1, -1, 15, 11)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def open_view(page, view):
    page.evaluate("(view) => { location.hash = `#/${view}` }", view)
    expect(page.locator("h1")).to_have_text(view.replace("people/", "person "), ignore_case=True)
    settle(page)


def settle(page):
    """Waits until what is shown is the answer to what was asked."""
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_points(page, side, area, points):
    """Clicks on the first or second picture, which shows this area."""
    layer, (left, top, right, bottom) = page.locator(".pins").nth(side), area
    layer.scroll_into_view_if_needed()
    box = layer.bounding_box()
    for x, y in points:
        across, down = (x - left) / (right - left), (y - top) / (bottom - top)
        page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])


def downloaded(page, click):
    with page.expect_download() as download:
        click()
    return download.value.path().read_text("utf-8-sig")
