"""Headless Chromium, for the pages that profctl writes."""

import contextlib
import os
from pathlib import Path

from support import module, tool

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900
    --force-prefers-reduced-motion"""


@contextlib.contextmanager
def chromium():
    webdriver = module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(tool("chromedriver"))
    driver = webdriver.Chrome(service=service, options=options)
    try:
        yield driver
    finally:
        driver.quit()


def visit(driver, path):
    driver.get(Path(path).resolve().as_uri())


def complaints(driver):
    """What the page logged since the last call: exceptions, and requests that were blocked."""
    return [e["message"] for e in driver.get_log("browser") if e["level"] == "SEVERE"]
