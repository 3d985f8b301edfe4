"""The main paths in Firefox. Playwright drives only its own build of that, so these use Selenium."""

import shutil

import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from reid_pipeline.config import load_config
from reid_pipeline.web.server import TOKEN_VARIABLE
from tests.reid_pipeline.web.page.driving import PATIENCE_MS


@pytest.fixture
def firefox(closed_port, tmp_path):
    """Whatever it wants from another host goes to a proxy that is not there, and no name is looked up."""
    if not (shutil.which("firefox") and shutil.which("geckodriver")):
        pytest.fail("firefox or geckodriver is not on PATH; `make test` installs them")
    options = FirefoxOptions()
    options.binary_location = shutil.which("firefox")
    options.add_argument("--headless")
    preferences = {"network.proxy.type": 1, "network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
    for scheme in "http", "ssl":
        preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": closed_port}
    preferences |= {"network.dns.forceResolve": "127.0.0.1", "network.trr.mode": 5}
    preferences |= {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    for name, value in preferences.items():
        options.set_preference(name, value)
    with Firefox(options, FirefoxService(shutil.which("geckodriver"))) as driver:
        driver.set_window_size(1280, 1400)
        yield User(driver)


class User:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        wait = WebDriverWait(self.driver, PATIENCE_MS / 1000, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector, text=""):
        return self.until(lambda: [element for element in self.all(selector) if text in element.text])[0]

    def click(self, selector, text=""):
        self.find(selector, text).click()

    def point_at(self, side, *shares):
        layer = self.until(lambda: self.all(".pins")[side:])[0]
        actions, size = ActionChains(self.driver, duration=0), layer.size
        for x, y in shares:
            actions.move_to_element_with_offset(layer, (x - 0.5) * size["width"], (y - 0.5) * size["height"]).click()
        actions.perform()


def test_the_main_paths(firefox, serve, results, photo, tmp_path, monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, token := "sixteen-letters-or-more")
    user, url = firefox, str(serve(results).base_url).replace("//", f"//me:{token}@")

    user.driver.get(f"{url}#/cameras?time_s=1")
    user.click("a.box", "1")
    user.find("h1", "Person 1")
    user.click(".play")
    user.find(".aside header", "corridor")
    user.driver.back()
    user.find("h1", "Cameras")
    assert user.find("[aria-label=Time]").get_property("value") == "0:01"

    user.click("nav a", "Search")
    user.find("input[type=file]").send_keys(str(photo[0]))
    user.find(".person")
    user.driver.refresh()
    user.until(lambda: user.find(".cropper img").get_property("naturalWidth") == 448)
    user.click("[data-identity='2']")
    user.click("button", "Tag as staff")
    user.find("h1", "Staff")

    user.click("nav a", "Counts")
    user.find("#visitors", "1")
    user.find(".when input").send_keys("0:01", Keys.TAB, "0:05")
    user.click("a", "Save report")
    user.until(lambda: any("0:01 to 0:05" in report.read_text() for report in tmp_path.glob("report*.html")))

    user.click("nav a", "Zones")
    user.point_at(0, (0.2, 0.5), (0.8, 0.5), (0.5, 0.9), (0.2, 0.5))
    user.find(".place", "zone 1")
    user.click("nav a", "Calibration")
    user.find("h1", "Calibration")
    user.until(lambda: len(user.all(".pins")) == 2)
    for side in 0, 1:
        user.point_at(side, (0.1, 0.2), (0.9, 0.2), (0.8, 0.9), (0.2, 0.8), (0.5, 0.4))
    user.find(".large", "0.0")
    user.click("button", "Download")
    file = tmp_path / "cameras-new.yaml"
    user.until(lambda: file.exists() and file.stat().st_size)
    entrance = load_config(file).cameras[0]
    assert entrance.homography and list(entrance.zones) == ["zone 1"]
