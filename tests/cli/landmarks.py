"""Builds and runs testdata/programs/landmarks.c, and makes artifacts from what it prints."""

from pathlib import Path

from support import ROOT, jsonl, run, write

SOURCE = ROOT / "testdata/programs/landmarks.c"


class Landmarks:
    def __init__(self, *flags, compiler="gcc", output="app", build=True):
        if build:
            run(compiler, "-O2", "-g", "-fno-optimize-sibling-calls", *flags, SOURCE, "-o", output)
        self.path = Path(output).resolve()
        self.pcs, self.stacks, self.maps = {}, {}, ""
        for line in run(self.path).stdout.splitlines():
            kind, name, *addresses = line.split()
            if kind == "pc":
                self.pcs[name] = int(addresses[0], 16)
            elif kind == "stack":
                self.stacks[name] = addresses
            else:
                self.maps += line + "\n"

    def histogram(self, directory="run", **counts):
        write(f"{directory}/cpu.maps", self.maps)
        lines = "".join(f"{self.pcs[name]:x} {count}\n" for name, count in counts.items())
        return write(f"{directory}/cpu.hist", f"pid 1\nsamples {sum(counts.values())}\n{lines}")

    def trace(self, directory="run", **lengths):
        write(f"{directory}/allocations.maps", self.maps)
        events = [{"kind": "alloc", "len": n, "stack": self.stacks[k]} for k, n in lengths.items()]
        return write(f"{directory}/allocations.jsonl", jsonl(*events))
