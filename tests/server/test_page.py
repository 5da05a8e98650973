import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

pytestmark = pytest.mark.slow

NAME = "<img src=x onerror=alert(1)> Zoë/#?"


@pytest.fixture
def browser(tmp_path, monkeypatch):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver on PATH")
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update"]
    for flag in [*flags, f"user-data-dir={tmp_path / 'profile'}", "window-size=1100,800"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_enroll_identify_and_remove(serve, browser, fixtures):
    client = serve(token="a long enough secret")

    def part(id_):
        return browser.find_element("id", id_)

    def shows(id_, text):
        WebDriverWait(browser, 60).until(lambda _: text in part(id_).text)

    def choose(folder):
        part("files").send_keys("\n".join(map(str, (fixtures / "prints" / folder).iterdir())))

    browser.get(str(client.base_url))
    shows("message", "token")
    part("token").send_keys("a long enough secret\n")
    shows("summary", "0 people")

    choose("enroll/ada")
    for item in browser.find_elements("css selector", "#samples li"):
        item.find_element("tag name", "input").send_keys(item.text.removesuffix(".png"))
    part("name").send_keys(NAME + "\n")
    shows("message", "Enrolled 2 samples")
    choose("enroll/ben")
    part("name").send_keys("ben\n")
    shows("summary", "2 people, 4 templates")

    for folder, decision in {"probes/stranger": "No match", "probes/ada": f"Match: {NAME}"}.items():
        choose(folder)
        part("identify").click()
        shows("decision", decision)
    assert "of 4 scores" in part("work").text
    assert len(browser.find_elements("css selector", "#candidates tr")) == 2
    if path := os.environ.get("BIOFUSE_SCREENSHOT"):
        browser.save_screenshot(path)

    browser.find_element("css selector", "#people button").click()
    browser.switch_to.alert.accept()
    shows("summary", "1 person")
    loaded = browser.execute_script(
        "return performance.getEntriesByType('resource').map(r => r.name)"
    )
    assert all(url.startswith(str(client.base_url)) for url in loaded)
