"""What the tests of language runtimes share."""

import subprocess
from contextlib import contextmanager

from support import ROOT, write

PROGRAMS = ROOT / "testdata/programs/runtimes"


def copy(name):
    """Into the working directory, where any user can read it."""
    return write(name, (PROGRAMS / name).read_bytes())


@contextmanager
def running(*command):
    """A process that has printed its first line."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()
