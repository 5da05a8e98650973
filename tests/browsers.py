"""A real browser, and a page in it as a user sees it: by its visible words."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.servers import TOKEN

DESKTOP, PHONE = 1280, 390
both_widths = pytest.mark.parametrize("width", [DESKTOP, PHONE])
_FLAGS = [
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
    *("disable-background-networking", "disable-component-update"),
]
_HOLD = """const real = fetch, held = new Promise((resolve) => { window.release = resolve; });
window.fetch = (url, ...rest) => (`${url}`.includes(arguments[0]) ? held : Promise.resolve())
  .then(() => real(url, ...rest));"""
_FIND = """const [selector, text] = arguments;
const scope = document.querySelector("dialog[open]") ?? document;
const words = (one) => one.getAttribute("aria-label") ?? one.textContent;
return [...scope.querySelectorAll(selector)].filter(
  (one) => one.checkVisibility() && words(one).trim().startsWith(text));"""


@contextmanager
def chromium(profile, *flags):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    os.environ["SE_AVOID_STATS"] = "true"
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*_FLAGS, *as_root, *flags, f"user-data-dir={profile}"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, driver, width=DESKTOP):
        self.driver = driver
        self.resize(width)

    def sign_in(self, address):
        """By the link that `biofuse serve` prints."""
        self.driver.get(f"{address}/#token={TOKEN}")
        self.shows("role admin")
        self.driver.get("about:blank")

    def hold(self, pattern):
        """Requests whose address has it wait until `release`."""
        self.driver.execute_script(_HOLD, pattern)

    def release(self):
        self.driver.execute_script("release()")

    def value(self, label):
        return self.control(label).get_property("value")

    def resize(self, width):
        self.width = width
        metrics = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    @property
    def text(self):
        return self.driver.execute_script("return document.body.innerText")

    def until(self, condition, what=""):
        wait = WebDriverWait(self.driver, 90, 0.05, [StaleElementReferenceException])
        try:
            return wait.until(lambda _: condition())
        except Exception as error:
            raise AssertionError(f"waited for {what!r}, and saw:\n{self.text}") from error

    def shows(self, text):
        self.until(lambda: text in self.text, text)

    def lacks(self, text):
        self.until(lambda: text not in self.text, f"no {text}")

    def all(self, selector, text=""):
        return self.driver.execute_script(_FIND, selector, text)

    def find(self, selector, text="", at=0):
        return self.until(lambda: self.all(selector, text)[at : at + 1], text or selector)[0]

    def click(self, text, at=0):
        def attempt():
            target = self.find("button, main a, label", text, at)
            if target.get_attribute("aria-disabled") or not target.is_enabled():
                return False
            self.driver.execute_script("arguments[0].scrollIntoView({ block: 'center' })", target)
            target.click()
            return True

        self.until(attempt, text)

    def go(self, screen):
        self.find("nav a", screen).click()
        self.find("h1", screen)

    def control(self, label, at=0):
        return self.find("label", label, at).find_element("css selector", "input, select, textarea")

    def type(self, label, text, at=0):
        self.control(label, at).send_keys(Keys.CONTROL, "a", Keys.NULL, text)

    def select(self, label, text, at=0):
        Select(self.control(label, at)).select_by_visible_text(text)

    def choose(self, *files, at=0):
        self.control("Drop", at).send_keys("\n".join(map(str, files)))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, text, *keys):
        """To the next control whose words, or whose label's, start so. Then it presses the keys."""
        words = """const one = document.activeElement;
            return one.getAttribute("aria-label") ?? (one.closest("label") ?? one).textContent;"""
        for _ in range(80):
            self.press(Keys.TAB)
            if self.driver.execute_script(words).strip().startswith(text):
                self.press(*keys)
                return
        raise AssertionError(f"the Tab key never reaches {text!r}")

    def check(self, name):
        """It fits the window, has raised no error, and axe-core finds nothing serious."""
        if folder := os.environ.get("BIOFUSE_SCREENSHOTS"):
            self.photograph(Path(folder) / f"{name}-{self.width}.png")
        run = self.driver.execute_script
        assert run("return document.documentElement.scrollWidth") <= self.width, name
        errors = [one for one in self.driver.get_log("browser") if one["source"] != "network"]
        assert not errors, (name, errors)
        if axe := os.environ.get("BIOFUSE_AXE"):
            if not run("return Boolean(window.axe)"):
                run(Path(axe).read_text("utf-8"))
            script = "axe.run({ preload: false }).then(arguments[0])"
            found = self.driver.execute_async_script(script)["violations"]
            serious = [one for one in found if one["impact"] in ("serious", "critical")]
            assert not [(one["id"], one["nodes"][0]["html"]) for one in serious], name

    def photograph(self, path):
        height = self.driver.execute_script("return document.documentElement.scrollHeight")
        metrics = {"width": self.width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.save_screenshot(path)
        self.resize(self.width)
