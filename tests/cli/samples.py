"""A small sample of each row of the format table, found by the format's name."""

import functools
import shutil
from pathlib import Path

from support import PROFCTL, ROOT, profctl_json

SAMPLES = ROOT / "testdata/samples"
FORMATS = profctl_json("formats")["formats"] if PROFCTL.exists() else []
READABLE = [row["name"] for row in FORMATS if row["read"]]
# Read along with a sample, and no format of their own.
COMPANIONS = (".maps", ".map")


@functools.cache
def stored_versions():
    """{format: paths} of testdata/formats, whose samples serve here too."""
    found = {}
    for file in profctl_json("formats", *sorted((ROOT / "testdata/formats").iterdir()))["files"]:
        found.setdefault(file["format"], []).append(Path(file["path"]))
    return found


def copy_samples(name):
    """Copies a format's samples to the working directory, and returns their paths."""
    directory = SAMPLES / name
    originals = sorted(directory.iterdir()) if directory.exists() else stored_versions().get(name)
    assert originals, f"testdata/samples/{name} is missing"
    for path in originals:
        (shutil.copytree if path.is_dir() else shutil.copy)(path, path.name)
    return [Path(path.name) for path in originals if path.suffix not in COMPANIONS]


def files_of(sample):
    return sorted(p for p in sample.rglob("*") if p.is_file()) if sample.is_dir() else [sample]
