"""Headless browsers, for the pages that profctl writes."""

import contextlib
import os
from pathlib import Path

from support import TOOLS, missing, module, tool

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


@contextlib.contextmanager
def firefox():
    webdriver = module("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = tool("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("ui.prefersReducedMotion", 1)
    options.set_preference("network.dns.disabled", True)
    service = webdriver.firefox.service.Service(tool("geckodriver"))
    driver = webdriver.Firefox(service=service, options=options)
    try:
        yield driver
    finally:
        driver.quit()


def wait(driver, condition):
    module("selenium.webdriver.support.wait").WebDriverWait(driver, 120, 0.05).until(
        lambda _: condition()
    )


def visit(driver, path):
    driver.get(Path(path).resolve().as_uri())
    wait(driver, lambda: not driver.find_elements("css selector", "[aria-busy=true]"))


def faults(driver):
    """The serious and critical faults of accessibility that axe-core finds."""
    axe = Path(TOOLS) / "node_modules/axe-core/axe.min.js"
    if not axe.exists():
        missing("axe-core is not installed")
    if not driver.execute_script("return 'axe' in window"):
        driver.execute_script(axe.read_text())
    driver.set_script_timeout(300)
    found = driver.execute_script("return axe.run({resultTypes: ['violations']})")["violations"]
    return [
        (fault["id"], node["html"], node["failureSummary"])
        for fault in found
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"]
    ]


def complaints(driver):
    """What the page logged since the last call: exceptions, and requests that were blocked."""
    return [e["message"] for e in driver.get_log("browser") if e["level"] == "SEVERE"]
