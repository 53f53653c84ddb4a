"""Names that are demangled wherever they come from, shortened on request, and fit to a terminal."""

import fcntl
import os
import pty
import struct
import termios

import pytest
from profiles import folded, make_pprof
from support import profctl, profctl_json, report_rows, run, tool, write

MANGLED = [
    "_ZN6engine6Parser5parseEPKci",
    "_ZNSt6vectorIiSaIiEE9push_backERKi.cold",
    "_ZN5shape4mesh9subdivide17h0123456789abcdefE",
    "_RNvNtCs1234_5shape5light5shade",
    "_Zebra_count",
    "_Rb_tree_increment",
]
SHORT = {
    "void std::sort<std::pair<int, long>*>(int*, int*)": "std::sort",
    "unsigned long const& a::max<unsigned long>(unsigned long const&)": "a::max",
    "a::B<void (int), 3>::f(std::function<void (int)>) const &": "a::B::f",
    "a::Key::operator<(a::Key const&) const": "a::Key::operator<",
    "bool a::operator< <int>(a::B<int>)": "a::operator<",
    "a::B<int>::operator->() const": "a::B::operator->",
    "void a::B::operator()<int>(int)": "a::B::operator()",
    "operator new[](unsigned long)": "operator new[]",
    "a::B::operator char const*() const": "a::B::operator char const*",
    "a::B<&a::operator>, ((1)>(2))>::g()": "a::B::g",
    "(anonymous namespace)::f(int)": "(anonymous namespace)::f",
    "f(int)::{lambda(int)#1}::operator()(int) const": "f::{lambda#1}::operator()",
    "decltype (g({parm#1})) a::call<int>(int)": "a::call",
    "a::name[abi:cxx11](int) [clone .cold]": "a::name [clone .cold]",
    "non-virtual thunk to a::B::~B()": "non-virtual thunk to a::B::~B",
    "a::cut<std::vector<int, std::alloc": "a::cut",
    "<alloc::vec::Vec<T> as core::ops::Drop>::drop": "<alloc::vec::Vec as core::ops::Drop>::drop",
    "core::mem::drop::<fn(u8) -> u8>": "core::mem::drop",
    "slices.Sort[go.shape.[]int]": "slices.Sort",
    "void Hot.run(int, long)": "Hot.run",
}
UNCHANGED = [
    "main.(*Server).serve",
    "core::slice::<impl [T]>::sort::{{closure}}",
    "java.lang.String.<init>",
    "outer.<locals>.<lambda>",
    "parse (app.py:12)",
    "(garbage collector)",
    "wasm[0]::function[7]",
    "a < b",
    ")>(<",
]


def profile_of(names):
    return make_pprof("p.pb", [([name], 100 - i) for i, name in enumerate(names)])


@pytest.mark.parametrize("form", ["folded", "pprof", "perf map"])
def test_names_are_demangled_as_by_cxxfilt(form):
    if form == "folded":
        path = write("p.folded", "".join(f"{n} {100 - i}\n" for i, n in enumerate(MANGLED)))
    elif form == "pprof":
        path = profile_of(MANGLED)
    else:
        write("perf-1.map", "".join(f"{i + 1}000 10 {n}\n" for i, n in enumerate(MANGLED)))
        counts = "".join(f"{i + 1}000 {100 - i}\n" for i in range(len(MANGLED)))
        path = write("p.hist", f"pid 1\nsamples 585\n{counts}")
    assert list(report_rows(path)) == run(tool("c++filt"), "-i", *MANGLED).stdout.splitlines()
    assert list(report_rows(path, "--focus", "engine::Parser").values()) == [100]


def test_what_tools_add_to_a_mangled_name_stays():
    path = write("p.folded", "__Z1fi 3\n_Z1gi@plt 2\n_Z1hi+0x1f 1\n")
    assert list(report_rows(path)) == ["f(int)", "g(int)@plt", "h(int)+0x1f"]


def test_a_name_that_would_demangle_to_gigabytes_stays_mangled():
    name = "_Z1f1AIiiE" + "".join(
        f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVW"
    )
    assert list(report_rows(profile_of([name]))) == [name]


def test_short_names():
    path = profile_of([*SHORT, *UNCHANGED])
    assert list(report_rows(path, "--names", "short")) == [*SHORT.values(), *UNCHANGED]
    assert list(report_rows(path)) == [*SHORT, *UNCHANGED]


def test_what_becomes_equal_is_summed_in_every_view():
    path = write(
        "p.folded", "main;f<int>(int) 4\nmain;f<int>(int);f<char>(char) 2\nmain;f(long) 1\n"
    )
    assert report_rows(path, "--names=short", column="cum") == {"main": 7, "f": 7}
    assert (
        profctl("report", path, "--names=short", "--to=folded").stdout == "main;f 5\nmain;f;f 2\n"
    )
    (listed,) = profctl_json("report", path, "--names=short", "--list=^f$")["functions"]
    assert (listed["name"], listed["flat"]) == ("f", 7)
    other = write("q.folded", "main;f<bool>(bool) 9\n")
    (change,) = profctl_json("diff", path, other, "--names=short")["functions"]
    assert (change["name"], change["delta"]) == ("f", 2)
    assert len(folded(path)) == 3


def on_terminal(columns, *arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    profctl(*arguments, stdout=theirs)
    os.close(theirs)
    text = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            text += terminal.read(4096)
    return text.decode().splitlines()


@pytest.mark.parametrize("view", [[], ["--tree"], ["--traces"], ["--peek=."]])
def test_on_a_terminal_a_name_fits_and_keeps_its_end(view):
    long = "void " + "scope::" * 9 + "Grid<" + "int, " * 40 + "int>::fill<int>(int) const"
    path = write("p.folded", f"small<int>(int);{long} 3\n")
    lines = on_terminal(80, "report", path, *view)
    assert max(map(len, lines)) <= 80
    assert any(line.endswith("::Grid<…>::fill<…>(…)") for line in lines)
    assert any(line.endswith(" small<int>(int)") for line in lines)
    assert long in profctl("report", path, *view).stdout
    for flag in "--names=full", "--json":
        assert long in "".join(on_terminal(80, "report", path, *view, flag))
