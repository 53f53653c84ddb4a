"""Whatever a profile calls its functions, files, labels and sample types, that stays text."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from profiles import folded, make_pprof
from support import profctl, report_rows

PRINTABLE = [
    "</script><b>",
    "<!--<script>",
    "]]></title>&amp;",
    "\"quoted\", 'too' \\",
    "# 100%s%n 7",
    "größe 名前 🔥",
]
CONTROLS = ["\x1b[2J\x1b]0;title\x07", "a\nb 1\r", "\x00\x08\t\x7f", "\x9b31m\x85"]
BROKEN = "\udc9b\udcff\udcc3"
NAMES = [*PRINTABLE, *CONTROLS, BROKEN]
AS_JSON = [*PRINTABLE, *CONTROLS, "\ufffd" * 3]
UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]")


@pytest.fixture
def path():
    everything = "".join(NAMES).replace("/", "")
    samples = [([name], (1, 100 - i), {name: name}) for i, name in enumerate(NAMES)]
    return make_pprof(
        "\x1b[2J<b>.pb", samples, [f"{everything}2/count", f"{everything}/{everything}"]
    )


@pytest.mark.parametrize(
    "flags",
    [f"--by={by}" for by in ("function", "line", "file", "address", f"label:{CONTROLS[-1]}")]
    + [f"--to={form}" for form in ("folded", "svg", "html", "structured")]
    + ["--tree", "--peek=.", "--list=.", "--traces", "--tags", "--sample-type=none"],
    ids=ascii,
)
def test_no_control_character_reaches_the_terminal(path, flags):
    for form in [[]] if "--to" in flags else [[], ["--json"]]:
        result = profctl("report", path, flags, *form, status=None)
        assert result.returncode == (2 if "none" in flags else 0), result.stderr
        assert re.search("31m|0;title", result.stdout + result.stderr)
        assert not UNSAFE.findall(result.stdout + result.stderr)


def test_json_gives_names_back(path):
    assert list(report_rows(path)) == AS_JSON
    profctl("convert", path, "-o", "copy.jsonl")
    assert list(report_rows("copy.jsonl", "--strict")) == AS_JSON


def test_folded_has_one_line_for_each_stack(path):
    stacks = folded(path)
    assert sorted(stacks.values(), reverse=True) == [100 - i for i in range(len(NAMES))]
    assert {name.replace(";", ":").replace("#", r"\x23") for name in PRINTABLE} < set(stacks)
    profctl("convert", path, "-o", "copy.folded")
    assert report_rows("copy.folded", "--strict") == stacks


def test_svg_gains_no_element(path):
    picture = ElementTree.fromstring(profctl("convert", path, "--to=svg").stdout)
    tags = {element.tag.split("}")[1] for element in picture.iter()}
    assert tags == {"svg", "style", "g", "rect", "text", "title"}
    titles = [element.text.rsplit(" (", 1)[0] for element in picture.iterfind(".//{*}title")]
    assert len(titles) == len(NAMES) + 1 and set(PRINTABLE) < set(titles)


class Document(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], {}
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes).get("id")))

    def handle_data(self, text):
        if self.tags:
            self.texts.setdefault(self.tags[-1][1], text)


def test_html_gains_no_element(path):
    page = Document(profctl("convert", path, "--to=html").stdout)
    plain = Document(profctl("convert", make_pprof("p.pb", [("f", 1)]), "--to=html").stdout)
    assert page.tags == plain.tags
    functions = json.loads(page.texts["flame-data"])["functions"]
    assert sorted(name for name, _, _ in functions) == sorted(AS_JSON)


def test_no_control_character_is_in_markdown(path):
    text = profctl("diff", path, path, "--to=markdown").stdout
    assert "31m" in text and not UNSAFE.findall(text)
