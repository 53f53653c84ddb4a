"""Runs the suites named on the command line, or all: each bench_NAME.py has run(results)."""

import contextlib
import importlib
import os
import sys
import tempfile
from pathlib import Path

from harness import Results, Unavailable


def main() -> None:
    known = sorted(
        path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
    )
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"unknown suite {', '.join(sorted(unknown))}; there are: {', '.join(known)}")
    results = Results()
    for name in sys.argv[1:] or known:
        print(f"{name}:", flush=True)
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            os.environ["XDG_CACHE_HOME"] = f"{directory}/cache"
            try:
                importlib.import_module(f"bench_{name}").run(results)
            except Unavailable as cause:
                results.rows.append(f"{name}: skipped, since {cause}")
    print(f"\n{'':<66}{'measured':>14}{'target':>14}", *results.rows, sep="\n")


if __name__ == "__main__":
    os.environ.setdefault("GOCACHE", os.path.expanduser("~/.cache/go-build"))
    main()
