"""The HTML flame graph, used as a person would use it, in headless Chromium."""

import pytest
from browser import chromium, complaints, visit
from profiles import make_pprof
from support import profctl, shared

ROW_HEIGHT = 20
SAMPLES = [
    ("main;parse;lex", (1, 4096)),
    ("main;parse", (2, 2048)),
    ("main;run;lex", (3, 1024)),
    ("main;run;run", (14, 1024)),
]
TYPES = ["alloc_objects/count", "alloc_space/bytes"]


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


class Page:
    def __init__(self, driver):
        from selenium.webdriver import ActionChains, Keys

        self.driver, self.keys = driver, Keys
        self.actions = lambda: ActionChains(driver, duration=0)

    def open(self, *arguments):
        profctl(*arguments, "-o", "page.html")
        visit(self.driver, "page.html")

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def press(self, *keys):
        self.actions().send_keys(
            *[getattr(self.keys, k) if k.isupper() else k for k in keys]
        ).perform()
        return self.text("#status")

    def point(self, share, depth):
        """Moves the pointer to `share` of the graph's width."""
        box = self.find("#canvas").rect
        x, y = (share - 0.5) * box["width"], (depth + 0.5) * ROW_HEIGHT - box["height"] / 2
        return self.actions().move_to_element_with_offset(self.find("#canvas"), int(x), int(y))

    def colour(self, share, depth):
        script = """const canvas = document.getElementById("canvas");
            const at = [arguments[0] * canvas.width, arguments[1], 1, 1];
            return [...canvas.getContext("2d").getImageData(...at).data];"""
        return self.driver.execute_script(script, share, depth * ROW_HEIGHT + 2)

    def rows(self):
        return self.driver.execute_script(
            """return [...document.querySelectorAll("#top tbody tr")].map(
                (row) => [...row.querySelectorAll("td:not(.object, .action)")].map(
                    (cell) => cell.textContent))"""
        )


@pytest.fixture
def page(driver):
    opened = Page(driver)
    opened.open("report", make_pprof("p.pb", SAMPLES, TYPES))
    yield opened
    assert complaints(driver) == []


def test_pointing_and_zooming(page):
    assert page.text("#subtitle") == "8.00 KiB alloc_space"
    page.point(0.9, 2).perform()
    assert page.text("#tooltip") == "run2.00 KiB (25.00%)run.c"
    assert page.colour(0.45, 3)[3] == 255 and page.colour(0.55, 3)[3] == 0
    page.point(0.6, 2).click().perform()
    assert page.text("#status") == "parse 6.00 KiB (75.00%) · 2.00 KiB flat"
    assert page.colour(0.62, 3)[3] == 255 and page.colour(0.7, 3)[3] == 0
    page.find("#reset").click()
    assert page.colour(0.62, 3)[3] == 0


def test_the_keyboard_reaches_everything(page):
    assert page.press("DOWN", "DOWN").startswith("parse ")
    assert page.press("RIGHT").startswith("run 2.00 KiB")
    page.press("ENTER")
    assert page.colour(0.6, 3)[3] == 255
    assert page.press("s") == "run 17 (85.00%)"
    assert page.press("BACKSPACE").startswith("main 20 ")
    assert page.press("ESCAPE").startswith("all ")
    assert page.press("/", "lex", "ENTER").startswith("lex 1 ")
    assert page.press("n").startswith("lex 3 ")
    page.press("ESCAPE")
    assert page.text("#matches") == ""
    page.press("?")
    assert page.find("#keys").is_displayed()


def test_inverted_starts_from_the_leaves(page):
    page.find("#inverted").click()
    assert page.press("DOWN") == "lex 5.00 KiB (62.50%)"
    assert page.press("DOWN") == "parse 4.00 KiB (50.00%)"
    assert page.press("RIGHT") == "run 1.00 KiB (12.50%)"


def test_merging_all_calls_of_a_function(page):
    page.find("#top tbody tr button").click()
    assert page.text("#status") == "lex 5.00 KiB (62.50%) · 5.00 KiB flat"
    page.press("i")
    assert page.text("#merged").startswith("Callers of lex")
    assert page.press("DOWN") == "parse 4.00 KiB (50.00%)"
    assert page.press("RIGHT") == "run 1.00 KiB (12.50%)"
    assert page.press("m") == "run 2.00 KiB (25.00%)"  # the recursive call counts once
    assert page.press("i", "DOWN", "RIGHT") == "run 1.00 KiB (12.50%) · 1.00 KiB flat"
    assert page.press("ESCAPE").startswith("all ") and not page.find("#merged").is_displayed()


def test_the_view_outlives_a_new_recording(page):
    from selenium.webdriver.support.wait import WebDriverWait

    page.press("s", "DOWN", "DOWN", "ENTER", "/", "le")
    saved = "#type=alloc_objects&search=le&zoom=main&zoom=run"
    WebDriverWait(page.driver, 120, 0.1).until(lambda driver: driver.current_url.endswith(saved))
    make_pprof("p.pb", [("first;lex", (20, 1)), *SAMPLES], TYPES)
    profctl("report", "p.pb", "-o", "page.html")
    page.driver.refresh()
    assert page.text("#status") == "run 17 (42.50%)"
    assert page.text("#matches") == "24 matched (60.00%)"


def test_search_counts_a_stack_once(page):
    before = page.colour(0.9, 2)
    page.find("#search").send_keys("run|lex")
    assert page.text("#matches") == "6.00 KiB matched (75.00%)"
    assert page.colour(0.9, 2) == page.colour(0.3, 3) != before
    assert page.colour(0.3, 2) != page.colour(0.3, 3)
    assert [row[-1] for row in page.rows()] == ["lex", "run"]
    page.find("#search").send_keys("(")
    assert page.text("#matches") == "0 matched (0.00%)"


def test_the_table_sorts_and_follows_the_sample_type(page):
    page.find("#type option:first-child").click()
    assert page.rows() == [
        ["14", "70.00%", "17", "85.00%", "run"],
        ["4", "20.00%", "4", "20.00%", "lex"],
        ["2", "10.00%", "3", "15.00%", "parse"],
        ["0", "0.00%", "20", "100.00%", "main"],
    ]
    for column, names in [
        (3, "main run lex parse"),
        (3, "parse lex run main"),
        (5, "lex main parse run"),
    ]:
        page.find(f"#top th:nth-child({column}) button").click()
        assert [row[-1] for row in page.rows()] == names.split()
    page.find("#top tbody td.name").click()
    assert page.text("#matches") == "4 matched (20.00%)"


def test_light_and_dark(page):
    light = sum(page.colour(0.9, 2)[:3])
    page.press("t")
    assert page.find("html").get_attribute("data-theme") == "dark"
    assert sum(page.colour(0.9, 2)[:3]) < light


def test_names_stay_text(page):
    names = [
        "</script><script>document.title='x'</script>",
        "<!--<script>",
        "<img src=x>&amp;\u2028é",
    ]
    page.open("report", make_pprof("<b>.pb", [([name], 3 - i) for i, name in enumerate(names)]))
    assert [row[-1] for row in page.rows()] == names
    assert page.driver.title == "<b>.pb - profctl" and page.text("h1") == "<b>.pb"
    page.point(0.9, 1).perform()
    assert page.text("#tooltip").startswith(names[2])
    assert not page.driver.find_elements("css selector", "img, [src], [href]:not([href^='data:'])")


def test_a_profile_without_samples(page):
    page.open("report", "p.pb", "--focus", "nothing")
    assert page.rows() == [] and page.press("DOWN", "i", "ENTER") == "all 0 (0.00%)"


def test_a_comparison_is_coloured_by_change(page):
    make_pprof("base.pb", [("a", 1), ("b", 8), ("c", 4), ("gone", 13)], ["cpu/microseconds"])
    make_pprof("new.pb", [("a", 4000), ("b", 4000), ("c", 4000)])
    page.open("diff", "base.pb", "new.pb")
    grown, shrunk, same = (page.colour(share, 1) for share in (0.2, 0.5, 0.9))
    assert grown[0] > grown[2] and shrunk[0] < shrunk[2] and same[0] == same[2]
    assert page.press("DOWN").endswith("+3.00 µs (+300.00%) from 1.00 µs")
    assert [row[0] + row[-1] for row in page.rows()[:2]] == ["-13.00 µsgone", "-4.00 µsb"]
    assert page.press("b", "DOWN").startswith("gone ")


def test_the_largest_profile(page):
    page.open("report", shared("pprof/go-cpu-large.pb.gz"))
    assert page.rows()[0][:2] == ["205.17 s", "85.38%"] and len(page.rows()) < 1000
    assert page.press("i", "DOWN") == "time.Now 205.17 s (85.38%)"
