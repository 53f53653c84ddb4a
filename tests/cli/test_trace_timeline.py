"""The timeline of the HTML page, in headless Chromium."""

import pytest
from browser import chromium, complaints, visit
from support import profctl, profctl_json, write
from traces import event, story, write_rows


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


def texts(driver, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
    return driver.execute_script(script, selector)


def open_timeline(driver, rows, *flags):
    profctl("report", write_rows("e.jsonl", rows), *flags, "-o", "page.html")
    visit(driver, "page.html")
    driver.find_element("css selector", "[data-panel=timeline]").click()


def test_each_process_has_a_row_with_its_totals(driver):
    open_timeline(driver, story())
    assert texts(driver, ".timeline-process b") == ["server", "worker", "gzip"]
    assert texts(driver, ".timeline-process span")[2] == "pid 300 · exit 3"
    server, worker, _ = texts(driver, ".timeline-lanes")
    assert "CPU samples40" in server and "Syscalls112" in server and "io_uring4" in server
    assert "Off-CPU5.25 ms" in worker
    assert complaints(driver) == []


@pytest.mark.parametrize("flags", [[], ["--since", "+4.5ms"]])
def test_a_dragged_stretch_names_the_flags_that_select_it(driver, flags):
    from selenium.webdriver import ActionChains, Keys

    open_timeline(driver, story(), *flags)
    whole = texts(driver, ".timeline-lanes div")[0]
    canvas = driver.find_element("css selector", ".timeline-row canvas")
    drag = ActionChains(driver, duration=0).click_and_hold(canvas).move_by_offset(150, 0)
    drag.release().perform()
    (stretch,) = texts(driver, "#timeline-flags")
    total = profctl_json("report", "e.jsonl", *stretch.split())["total"]
    assert 0 < total < 20
    assert texts(driver, ".timeline-lanes div")[0] == f"CPU samples{total}"
    ActionChains(driver).send_keys(Keys.ESCAPE).perform()
    assert texts(driver, ".timeline-lanes div")[0] == whole
    assert complaints(driver) == []


def test_one_event_and_a_name_that_looks_like_markup(driver):
    name = "</script><img src=x>"
    open_timeline(driver, [event("cpu_sample", 0, stack="[user];main", process_name=name)])
    assert texts(driver, ".timeline-process b") == [name]
    assert complaints(driver) == []


def test_a_profile_has_no_timeline():
    page = profctl("report", write("p.folded", "main 1\n"), "--to", "html").stdout
    assert 'id="timeline"' not in page
