"""What `doctor` says is held against other tools, and against machines that are made to lack things."""

import ctypes
import json
import os
import re
import shutil

import pytest
from recording import each_user, home, stage  # noqa: F401
from support import PROFCTL, profctl, profctl_json, run, tool, write

LIBRARIES = {
    "libsnappy": ("libsnappy1v5", ["libsnappy.so.1"]),
    "libdebuginfod": ("libdebuginfod1", ["libdebuginfod.so.1"]),
    "libexpat": ("libexpat1", ["libexpat.so.1"]),
    "libcurl": ("libcurl4", ["libcurl.so.4", "libcurl-gnutls.so.4"]),
    "libcapstone": ("libcapstone4", ["libcapstone.so.4", "libcapstone.so.5"]),
}


def checks(*command, **options):
    found = json.loads(run(*(command or [PROFCTL]), "doctor", "--json", **options).stdout)["checks"]
    for check in found:
        assert set(check) == {"name", "ok", "message"}
        assert check["ok"] or re.search(r"; .*\b(install|allow|run|use|boot)\b", check["message"])
    return {check["name"]: (check["ok"], check["message"]) for check in found}


def test_the_text_and_the_json_agree():
    rows = [line.split(None, 2) for line in profctl("doctor").stdout.splitlines()[1:]]
    assert rows == [
        ["yes" if check["ok"] else "no", check["name"], check["message"]]
        for check in profctl_json("doctor")["checks"]
    ]


def test_the_kernel_gives_perf_the_same(each_user):  # noqa: F811
    def counts(event):
        result = run(
            tool("perf"), "stat", "-x,", "-e", event, "true", status=None, **each_user.options
        )
        # Where it may not see the kernel, perf goes on with ":u" after the name.
        return bool(re.search(rf"^[\d.]+,\w*,{event},", result.stderr, re.M))

    found = checks(each_user.home / "profctl", **each_user.options)
    assert found["perf_event_open"][0] == counts("cpu-clock:u")
    assert found["hardware_counters"][0] == counts("instructions:u")
    symbols = run("grep", "-qv", "^0* ", "/proc/kallsyms", status=None, **each_user.options)
    assert found["kernel_frames"][0] == (counts("cpu-clock:k") and symbols.returncode == 0)
    traced = run(tool("strace"), "-e", "none", "true", status=None, **each_user.options)
    assert found["ptrace"][0] == (traced.returncode == 0)
    # Where tracefs is not mounted, perf would mount it. The next test has that case.
    if os.path.ismount("/sys/kernel/tracing"):
        assert found["tracepoints"][0] == counts("raw_syscalls:sys_enter")


def test_root_has_tracepoints_where_tracefs_is_not_mounted():
    unmounted = ["unshare", "-m", "sh", "-c", 'umount /sys/kernel/tracing; exec "$@"', "sh"]
    event = "raw_syscalls:sys_enter"
    result = run(*unmounted, tool("perf"), "stat", "-x,", "-e", event, "true", status=None)
    if not re.search(rf"^\d+,,{event},", result.stderr, re.M):
        pytest.skip("perf gets no tracepoints in a mount namespace of its own")
    assert checks(*unmounted, PROFCTL)["tracepoints"][0]


def test_a_denied_call_names_the_setting_of_the_container(stage):  # noqa: F811
    found = checks(stage.build("confine.c"), "perf_event_open", PROFCTL)
    assert "--cap-add PERFMON" in found["perf_event_open"][1]
    for name in ("perf_event_open", "hardware_counters", "kernel_frames", "tracepoints"):
        assert not found[name][0]
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}  # that needs ptrace itself
    is_ok, message = checks(stage.build("confine.c"), "ptrace", PROFCTL, env=environment)["ptrace"]
    assert not is_ok and message.startswith("Operation not permitted")


def test_programs_that_are_there_and_that_are_not():
    found = checks()
    assert (
        found["node"][0]
        and run(shutil.which("node") or tool("node"), "--version").stdout.strip()
        in found["node"][1]
    )
    assert found["valgrind"][0] == bool(shutil.which("valgrind"))
    found = checks(env=os.environ | {"PATH": "/nowhere"})
    assert not found["node"][0] and "apt install nodejs" in found["node"][1]
    assert not found["valgrind"][0] and "install valgrind" in found["valgrind"][1]


@pytest.mark.parametrize(
    "version, is_ok",
    [
        ("v16.20.2", False),
        ("v18.16.1", False),
        ("v18.17.0", True),
        ("v19.9.0", False),
        ("v22.1.0", True),
        ("", False),
        ("v", False),
        ("20.1", False),
    ],
)
def test_the_version_of_node_decides(version, is_ok):
    write("a node", f"#!/bin/sh\necho {version}\n").chmod(0o755)
    assert checks(env=os.environ | {"PROFCTL_NODE": "./a node"})["node"][0] == is_ok


def can_load(soname):
    try:
        return bool(ctypes.CDLL(soname))
    except OSError:
        return False


def test_a_library_that_does_not_load_names_its_package():
    found = checks()
    for name, (_, sonames) in LIBRARIES.items():
        assert found[name][0] == any(map(can_load, sonames))
        for soname in sonames:
            write(f"broken/{soname}", "not a library")
    found = checks(env=os.environ | {"LD_LIBRARY_PATH": "broken"})
    for name, (package, _) in LIBRARIES.items():
        assert not found[name][0]
        assert package in found[name][1] and "broken/" in found[name][1]
