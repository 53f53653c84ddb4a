"""A profile's page, used as a person would use it, in headless Chromium."""

import re
import shlex

import pytest
from browser import faults, firefox
from pages import Page, phases
from profiles import make_pprof, report_table
from support import profctl, profctl_json, shared, write

SAMPLES = [
    ("main;parse;lex", (1, 4096)),
    ("main;parse", (2, 2048)),
    ("main;run;lex", (3, 1024)),
    ("main;run;run", (14, 1024)),
]
TYPES = ["alloc_objects/count", "alloc_space/bytes"]


@pytest.fixture
def page(page):
    page.open("report", make_pprof("p.pb", SAMPLES, TYPES))
    return page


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
    page.find("#merge-callees").click()
    assert page.text("#status") == "lex 5.00 KiB (62.50%) · 5.00 KiB flat"
    page.press("i")
    assert page.texts("#chips button") == ["Callers of lex"]
    assert page.press("DOWN") == "parse 4.00 KiB (50.00%)"
    assert page.press("RIGHT") == "run 1.00 KiB (12.50%)"
    assert page.press("m") == "run 2.00 KiB (25.00%)"  # the recursive call counts once
    assert page.press("i", "DOWN", "RIGHT") == "run 1.00 KiB (12.50%) · 1.00 KiB flat"
    assert page.press("ESCAPE").startswith("all ") and page.texts("#chips button") == []


def test_the_view_outlives_a_new_recording(page):
    page.press("s", "DOWN", "DOWN", "ENTER", "/", "le")
    saved = "#type=alloc_objects&search=le&function=run&zoom=main&zoom=run"
    assert page.driver.current_url.endswith(saved)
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
    assert page.names() == ["lex", "run"]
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
        assert page.names() == names.split()
    page.click("#top td.name", "parse")
    assert page.text("#details-facts") == "2 flat, 10.00% · 3 cum, 15.00%"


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
    assert page.names()[1:] == names[1:]  # the first loses what looks like template arguments
    page.press("l")
    assert page.names() == names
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
    assert page.text("h1") == "base.pb → new.pb"
    assert page.text("#subtitle") == "12.00 µs cpu · -14.00 µs (-53.85%) from 26.00 µs"
    assert [[*row[:2], row[-1]] for row in page.rows()[:3]] == [
        ["-13.00 µs", "-100.00%", "gone"],
        ["-4.00 µs", "-50.00%", "b"],
        ["+3.00 µs", "+300.00%", "a"],
    ]
    assert page.press("b", "DOWN").startswith("gone ")


def test_the_largest_profile(page):
    page.open("report", shared("pprof/go-cpu-large.pb.gz"))
    assert page.rows()[0][:2] == ["205.17 s", "85.38%"] and len(page.rows()) < 1000
    assert page.press("i", "DOWN") == "time.Now 205.17 s (85.38%)"


def test_back_undoes_a_step_and_a_reload_keeps_the_view(page):
    page.point(0.3, 2).click().perform()
    page.point(0.3, 3).click().perform()
    page.driver.back()
    page.wait(lambda: page.text("#status").startswith("parse "))
    page.driver.back()
    page.wait(lambda: page.text("#status").startswith("all "))
    assert page.colour(0.55, 3)[3] == 0
    page.driver.forward()
    page.wait(lambda: page.text("#status").startswith("parse "))
    page.click("#top th button", "Function")
    page.click("#tabs button", "Functions")
    page.find("#theme").click()
    page.driver.refresh()
    assert page.names() == ["lex", "main", "parse", "run"]
    assert page.text("#tabs [aria-pressed=true]") == "Functions"
    assert page.find("html").get_attribute("data-theme") == "dark"


def test_an_address_that_names_what_is_not_there(page):
    bad = "#tab=timeline&type=x&zoom=main&zoom=y&merged=z&sort=-q&where=a=b&time=9-1&search=("
    page.driver.get(page.driver.current_url + bad)
    page.wait(lambda: page.text("#status") == "main 8.00 KiB (100.00%)")


@pytest.mark.parametrize(
    "flags", ["--focus lex", "--ignore parse --hide run", "--call-site main;run"]
)
def test_a_filtered_page_says_so_and_has_the_shares_of_the_text(page, flags):
    page.open("report", "p.pb", *flags.split())
    assert " ".join(page.texts("#filtered code")) == flags
    text = profctl("report", "p.pb", *flags.split()).stdout
    shares = re.findall(r"([\d.]+%) +\S+ +(\S+%) +(\w+)$", text, re.MULTILINE)
    assert shares and sorted(shares) == sorted((r[1], r[3], r[4]) for r in page.rows())
    assert re.search(r"shown \(\S+\)", text)[0] in page.text("#subtitle")


def test_a_difference_by_pprof_has_shares_of_its_base(page):
    samples = [("f", -4, {"pprof::base": "true"}), ("f", 5), ("g", 2)]
    page.open("report", make_pprof("d.pb", samples), "--focus", "g")
    assert page.rows() == [["2 ns", "50.00%", "2 ns", "50.00%", "g"]]


def test_a_page_of_damaged_input_says_so(page):
    assert not page.find("#caveats").is_displayed()
    page.open("report", write("cut.folded", "main;f 1\nmain;g 2\nmain;h\n"))
    assert page.text("#caveats").startswith("profctl gave a warning")


def test_an_empty_default_type_gives_way(page):
    make_pprof("e.pb", [("f", (3, 0))], TYPES)
    assert "alloc_space has no samples" in page.open("report", "e.pb").stderr
    assert page.text("#subtitle") == "3 alloc_objects"
    assert page.texts("#type option") == ["alloc_objects", "alloc_space (empty)"]


def test_a_public_profile_whose_default_type_is_empty(page):
    page.open("report", shared("pprof/dotnet-labels.pb"))
    assert page.rows() and page.colour(0.5, 0)[3] == 255


def test_tiny_children_leave_a_mark_and_can_be_reached(page):
    tiny = "".join(f"main;tiny{i:04} 1\n" for i in range(5000))
    page.open("report", write("t.folded", tiny + "main 5000\n"))
    assert page.colour(0.25, 2)[3] == 255 and page.colour(0.75, 2)[3] == 0
    page.point(0.25, 2).perform()
    assert "One of 5,000 frames too narrow to draw" in page.text("#tooltip")
    assert page.press("DOWN", "DOWN", "RIGHT").startswith("tiny0001 1 ")
    page.press("ENTER")
    assert page.colour(0.75, 2)[3] == 255


STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
SHORT_NAMES = {
    f"void app::Index<{STRING}, int>::add<int>({STRING} const&)": "app::Index::add ‹int›",
    f"void app::Index<{STRING}, long>::add<int>({STRING} const&)": "app::Index::add ‹long›",
    "std::less<int>::operator()(int const&, int const&) const": "std::less::operator()",
    "bool std::operator< <char>(std::pair<char, char>)": "std::operator<",
    "operator new(unsigned long)": "operator new",
    "(anonymous namespace)::run(int)": "(anonymous namespace)::run",
    "main::{lambda(int)#1}::operator()(int) const": "main::{lambda#1}::operator()",
    "net/http.(*conn).serve": "net/http.(*conn).serve",
    "slices.Sort[go.shape.int]": "slices.Sort",
    "<alloc::vec::Vec<T> as core::ops::Drop>::drop": "<alloc::vec::Vec as core::ops::Drop>::drop",
    "java.lang.String.<init>": "java.lang.String.<init>",
    "wasm[0]::function[7]": "wasm[0]::function[7]",
    "cut<short": "cut",
}


def test_long_names_are_told_apart_and_read_in_full_by_keyboard(page):
    page.resize(400)
    samples = [([name], 99 if i < 2 else 20 - i) for i, name in enumerate(SHORT_NAMES)]
    page.open("report", make_pprof("long.pb", samples))
    assert page.names() == list(SHORT_NAMES.values())
    page.run("""window.drawn = [];
        CanvasRenderingContext2D.prototype.fillText = (text) => drawn.push(text)""")
    cut = """return [...document.querySelectorAll("html, #status code, #top, #details, td")]
        .filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.outerHTML)"""
    first, second = list(SHORT_NAMES)[:2]
    assert page.press("DOWN").endswith(first) and page.text("#details-full") == first
    assert page.press("RIGHT").endswith(second)
    assert page.run(cut) == []
    drawn = page.run("return drawn")
    assert all(any(t.endswith(end) for t in drawn) for end in ("add ‹int›", "add ‹long›"))
    page.press("l")
    assert page.names() == list(SHORT_NAMES)
    assert page.run(cut) == []


def test_callers_callees_and_lines(page):
    samples = [
        ("main;f:3;g", 1),
        ("main;f:3;f:3;g;f:4", 2),
        ("other;f:4", 4),
        ("other;f:5;h", 8),
    ]
    write("src/f.c", "// secret\nvoid f() {\n  g();\n  x <<= 1; // </script>\n  h();\n}\n")
    page.open("report", make_pprof("c.pb", samples), "--source-dir", "src")
    assert "secret" not in page.driver.page_source
    page.click("#top td.name", "f")
    assert page.numbers("#callers") == [("other", 12), ("main", 3), ("g", 2)]
    assert page.numbers("#callees") == [("h", 8), ("g", 3)]
    costs = [["", "3 ns", "3"], ["6 ns", "6 ns", "4"], ["", "8 ns", "5"]]
    assert page.rows("#lines") == [["f.c"], *[[*row, ""] for row in costs]]
    assert "--embed-source" in page.text("#lines-note")
    page.click("#callees button", "h")
    assert page.text("#details-name") == "h" and page.numbers("#callers") == [("f", 8)]
    page.open("report", "c.pb", "--source-dir", "src", "--embed-source")
    page.click("#top td.name", "f")
    assert [*costs[1], "  x <<= 1; // </script>"] in page.rows("#lines")
    write("src/f.c", "void f();\n")
    result = page.open("report", "c.pb", "--source-dir", "src", "--embed-source")
    assert result.stderr.count("it has changed since") == 1 and "a warning" in page.text("#caveats")


def test_labels_select_as_where_does(page):
    samples = [
        ("a", 1, {"thread": "io", "user": "x,y"}),
        ("b", 2, {"thread": "io", "user": "<b>z"}),
        ("c", 4, {"thread": "ui", "user": "x,y"}),
        ("d", 8, {"thread": "gc", "user": "x,y"}),
    ]
    page.open("report", make_pprof("l.pb", samples), "--ignore", "^c$")
    page.press("f")
    assert page.texts("#labels label") == ["gc8 ns", "io3 ns", "x,y9 ns", "<b>z2 ns"]
    page.click("#labels label", "x,y")
    assert page.text("#subtitle") == "13 ns cpu selected · 9 ns shown (69.23%)"
    page.click("#labels label", "io")
    page.press("ESCAPE")
    assert page.table() == {"a": (1, 1)}
    assert page.table() == report_table("l.pb", *shlex.split(page.text("#flags")))
    page.click("#chips button", "user")
    assert page.table() == {"a": (1, 1), "b": (2, 2)}


def test_a_profile_too_large_to_hold_is_folded_with_exact_totals(page):
    """Each of 13,000 stacks has 100 nodes of its own."""
    chain = ";".join(f"f{i}" for i in range(99))
    write("big.folded", "".join(f"main;own{i};{chain} {1 + i % 7}\n" for i in range(13_000)))
    page.open("report", "big.folded")
    total = sum(1 + i % 7 for i in range(13_000))
    assert page.text("#subtitle") == f"{total:,} samples"
    assert "700,002 smallest nodes" in page.text("#caveats")
    assert page.table()["f98"] == (total, total)
    page.press("/", "f98")
    assert page.text("#matches").startswith("at least ")


def test_the_numbers_are_those_of_report(page):
    path = shared("pprof/java-cpu.pb.gz")
    page.open("report", path)
    scroll = """const table = document.getElementById("top");
        for (let i = 0; i < 100; i++) { table.scrollTop = 1e9; table.onscroll(); }"""
    page.run(scroll)
    rows = profctl_json("report", path, "--top", "0")["rows"]
    assert sorted(page.numbers()) == sorted((r["name"], r["flat"], r["cum"]) for r in rows)


def luminance(colour):
    linear = [c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in colour[:3]]
    return sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def least_contrast(page, count):
    """Between the text and `count` equal frames below the root, which axe-core cannot see."""
    text = [int(n) for n in re.findall(r"\d+", page.find("body").value_of_css_property("color"))]
    script = """const canvas = document.getElementById("canvas"), count = arguments[0];
        return Array.from({length: count}, (_, i) => [...canvas.getContext("2d").getImageData(
            (i + 0.5) * canvas.width / count, 22, 1, 1).data])"""
    pairs = [sorted(map(luminance, (text, frame))) for frame in page.run(script, count)]
    return min((light + 0.05) / (dark + 0.05) for dark, light in pairs)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_everything_is_readable_and_accessible(page, theme):
    page.press(*"t" * (theme == "dark"))
    make_pprof("new.pb", [(f"package{i % 20}.f{i}", 10) for i in range(80)])
    make_pprof("base.pb", [(f"package{i % 20}.f{i}", i * i // 30) for i in range(80)])
    page.open("report", "new.pb")
    assert page.find("html").get_attribute("data-theme") == theme
    assert least_contrast(page, 80) >= 4.5
    page.press("/", "f1")
    assert least_contrast(page, 80) >= 4.5
    page.open("diff", "base.pb", "new.pb")
    assert least_contrast(page, 80) >= 4.5
    page.press("/", "f1", "ENTER")
    assert faults(page.driver) == []
    page.open("report", phases(), "--ignore", "hash")
    page.press("v")
    page.drag(".timeline-row canvas", 0.2, 0.8)
    page.click(".timeline-name button", "worker")
    assert faults(page.driver) == []
    page.resize(400)
    assert faults(page.driver) == []
    page.press("f")
    assert page.find("#labels").is_displayed() and faults(page.driver) == []


def test_firefox():
    with firefox() as driver:
        page = Page(driver)
        page.open("report", phases())
        page.drag(".timeline-row canvas", 0.05, 0.3)
        assert page.names() == ["parse", "main"] and page.colour(0.5, 2)[3] == 255
        assert page.press("ESCAPE", "/", "sort", "ENTER").startswith("sort 400.00 ms (40.00%)")
        # A page of this size is packed.
        page.open("report", write("p.folded", "".join(f"{i:0500} {i}\n" for i in range(3000))))
        assert page.text("#subtitle") == "4,498,500 samples"
