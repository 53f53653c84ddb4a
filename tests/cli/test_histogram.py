import json

import pytest
from support import SAVED_AS, pprof, profctl, profctl_json, report_rows, shared, write

MAPS = "1000-2000 rwxp 00000000 00:00 0\n3000-4000 r-xp 00000000 00:00 0   [heap]\n"
HISTOGRAM = "pid 7\nsamples 10\n9000 2\n1010 3\n3000 2\n0x1011 1\n1800 2\n"
PERF_MAP = "1000 100 wasm[0]::function[7]\n"
TABLE = """10 samples
 40.00%        4 jit:wasm[0]::function[7]
 20.00%        2 ?:?
 20.00%        2 anon[r-xp]:?
 20.00%        2 anon[rwxp]:?
"""


def make(histogram=HISTOGRAM, maps=MAPS, perf_map=PERF_MAP):
    write("run/cpu.maps", maps)
    write("run/perf-7.map", perf_map)
    return write("run/cpu.hist", histogram)


def test_the_text_is_exact_from_the_source_and_from_its_ingest():
    write(
        "cats.json", json.dumps([["none", "^x"], ["wasm", r"^jit:(?P<n>wasm)\["], ["late", "wasm"]])
    )
    profctl("ingest", make().parent, "--strict")
    for source in ("run/cpu.hist", "run", "run/structured.jsonl"):
        assert profctl("report", source).stdout == TABLE
        text = profctl("report", source, "--top=1", "--cats", "cats.json").stdout
        assert text == "".join(TABLE.splitlines(True)[:2]) + "\n 60.00% other\n 40.00% wasm\n"


def test_json():
    report = profctl_json("report", make(), "--top", "1")
    assert report == {
        "sample_type": "samples",
        "unit": "count",
        "total": 10,
        "shown": 10,
        "unresolved": 6,
        "rows": [{"name": "wasm[0]::function[7]", "object": "jit", "flat": 4, "cum": 4}],
        "categories": [],
    }


def test_forty_rows_and_160_bytes():
    names = "".join(f"{0x1000 + i:x} 1 f{i}{'x' * 200}\n" for i in range(50))
    counts = "".join(f"{0x1000 + i:x} 1\n" for i in range(50))
    lines = profctl(
        "report", make(f"pid 7\nsamples 50\n{counts}", perf_map=names)
    ).stdout.splitlines()
    assert lines[1:] == ["  2.00%        1 " + f"jit:f{i}{'x' * 200}"[:160] for i in range(40)]


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(form):
    path = make(*(SAVED_AS[form](text) for text in (HISTOGRAM, MAPS, PERF_MAP)))
    assert profctl("report", path, "--strict").stdout == TABLE


def test_modules():
    names = ["stub", *(f"wasm[0]::function[{k}]" for k in range(3))]
    names += [
        *(f"wasm[0]::function[{k}]" for k in range(2, 1002)),
        "libcall",
        "array_trampoline[1]",
    ]
    perf_map = "".join(f"{0x1000 + i:x} 1 {name}\n" for i, name in enumerate(names))
    counts = "".join(f"{0x1000 + i:x} 1\n" for i in range(len(names)))
    profctl("ingest", make(f"pid 7\nsamples {len(names)}\n{counts}", perf_map=perf_map).parent)
    expected = {"module#1(1000 fns)": 1001, "small-module": 4, "array_trampoline[1]": 1}
    for source in ("run/cpu.hist", "run/structured.jsonl"):
        assert report_rows(source, "--modules") == expected


def test_the_later_perf_map_line_wins():
    perf_map = "1010 1 buried\n1000 1000 wide\n0x1011 0x1 void Hot.run(int, long)\n"
    rows = report_rows(make(perf_map=perf_map))
    assert (rows["wide"], rows["void Hot.run(int, long)"]) == (5, 1) and "buried" not in rows


def test_a_cut_perf_map_line_is_skipped():
    result = profctl("report", make(perf_map=PERF_MAP + "1800 10 half_a_na"))
    assert result.stdout == TABLE and "perf-7.map:2: the last line is cut short" in result.stderr


@pytest.mark.parametrize(
    "perf_map, address, name",
    [
        ("node/perf-11754.map", "7f90ca745b88", "JS:*fib /tmp/demo/node/app.js:1:13"),
        ("java/hot.map", "7ffafd400f08", "long Hot.fib(int)"),
    ],
)
def test_real_perf_maps(perf_map, address, name):
    path = make(f"pid 7\nsamples 1\n{address} 1\n")
    assert report_rows(path, "--perfmap", shared(f"corpus/{perf_map}"), "--strict") == {name: 1}


def test_a_cut_histogram_gives_what_is_whole():
    result = profctl("report", make("pid 7\nsamples 30\n1010 3\n1800 2"))
    assert result.stdout == "30 samples\n 10.00%        3 jit:wasm[0]::function[7]\n"
    assert (
        "cpu.hist:4: the last line is cut short" in result.stderr and "add up to 3" in result.stderr
    )
    assert profctl("report", make(HISTOGRAM.rstrip()), "--strict").stdout == TABLE
    for useless in ("pid 7\nsamples 30\n", "pid 7\nsamp", ""):
        profctl("report", make(useless), status=3)


def test_damage_in_maps_and_histograms_names_its_line():
    assert "cpu.maps:2: the last line is cut" in profctl("report", make(maps=MAPS[:-4])).stderr
    result = profctl("report", make(HISTOGRAM.replace("3000 2", "30\0\0\0 2")))
    assert "cpu.hist:5: " in result.stderr and "r-xp" not in result.stdout


def test_map_paths_are_kept_whole():
    maps = "1000-2000 r-xp 0 08:01 5 /no such/my app (deleted)\n3000-4000 r-xp 0 00:01 6 /memfd:x (deleted)\n"
    result = profctl("report", make(maps=maps, perf_map=""))
    assert "6 my app:?\n" in result.stdout and "2 memfd:x:?\n" in result.stdout
    assert "/no such/my app: " in result.stderr and "60.00%" in result.stderr
    assert "--sysroot" in result.stderr and result.stderr.count("warning") == 1


def test_control_characters_never_reach_the_terminal():
    path = make(perf_map=b"1000 100 a\x07b\xff\n")
    assert "jit:a\\x07b\\xff\n" in profctl("report", path).stdout
    assert "a\x07b\ufffd" in report_rows(path)


def test_jit_code_keeps_its_object_in_a_pprof():
    profctl("convert", make(), "-o", "a.pb.gz")
    profctl("convert", "a.pb.gz", "-o", "b.pb.gz", "--strict")
    profctl("db", "add", "store", "b.pb.gz", "--strict")
    for source in ("a.pb.gz", "b.pb.gz", "store"):
        rows = profctl_json("report", source, "--strict")["rows"]
        assert {"name": "wasm[0]::function[7]", "object": "jit", "flat": 4, "cum": 4} in rows
    assert " jit " in pprof("-raw", "a.pb.gz").split("Mappings")[1]
    assert "wasm[0]::function[7]" in pprof("-top", "a.pb.gz", "b.pb.gz")
