import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.reid_pipeline.web.page.driving import PATIENCE_MS

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.fail("chromium is not on PATH; `make test` installs it")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY)


@pytest.fixture(scope="package")
def window(browser):
    """A window costs far more than a tab, and the page keeps nothing outside its tab."""
    context = browser.new_context(timezone_id="America/Denver")  # which no site under test is in
    context.new_page()  # the window would close with its last tab
    return context


@pytest.fixture
def visit(browser, window, serve):  # the servers must outlast the pages
    """Opens a view. The test fails if the page throws, breaks its own policy or asks another server for anything."""
    faults, opened = [], []

    def visit(client, view="", login="", **options):
        opened.append(page := browser.new_page(**options) if options else window.new_page())
        url = str(client.base_url)
        own = url.replace("//", f"//{login}"), url, "blob:", "data:"
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(f"{own[0]}#/{view}")
        return page

    yield visit
    for page in opened:
        page.close()
    assert not faults
