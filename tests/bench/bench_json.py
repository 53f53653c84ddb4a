"""`report` on a large file of each JSON profile format, against node, which only parses it."""

import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import PROFCTL, Results, compare, tool

FUNCTION_COUNT = 5000
NODE_COUNT = 100_000
PARSE = "JSON.parse(require('fs').readFileSync(process.argv[1], 'utf8'))"

Json = dict[str, Any]


class Program:
    """A call tree about 25 deep, and samples that stay near each other as real ones do."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        self.parents, self.functions = [-1], [0]
        path = [0]
        for node in range(1, NODE_COUNT):
            while len(path) > 1 and self.random.random() < len(path) / 50:
                path.pop()
            self.parents.append(path[-1])
            self.functions.append(self.random.randrange(FUNCTION_COUNT))
            path.append(node)
        self.names = [f"handleRequest{i}" for i in range(FUNCTION_COUNT)]

    def samples(self, count: int) -> list[int]:
        node, nodes = 0, []
        for _ in range(count):
            is_jump = self.random.random() < 0.2
            node += self.random.randrange(NODE_COUNT if is_jump else 3)
            nodes.append(node % NODE_COUNT)
        return nodes

    def stack(self, node: int) -> list[int]:
        functions = []
        while node >= 0:
            functions.append(self.functions[node])
            node = self.parents[node]
        return functions[::-1]

    def call_frame(self, node: int) -> Json:
        function = self.functions[node]
        return {
            "functionName": self.names[function],
            "scriptId": str(function // 50),
            "url": f"file:///srv/app/lib/module{function // 50}.js",
            "lineNumber": function % 50 * 20,
            "columnNumber": 4,
        }


def cpuprofile(program: Program) -> Json:
    nodes: list[Json] = []
    for node, parent in enumerate(program.parents):
        nodes.append({"id": node + 1, "callFrame": program.call_frame(node), "hitCount": 0})
        if parent >= 0:
            nodes[parent].setdefault("children", []).append(node + 1)
    samples = [node + 1 for node in program.samples(1_000_000)]
    for sample in samples:
        nodes[sample - 1]["hitCount"] += 1
    for entry in nodes:
        line, hits = entry["callFrame"]["lineNumber"] + 2, entry["hitCount"]
        parts = [hits - hits // 2, hits // 2] if entry["id"] % 3 == 0 else [hits]
        if hits:
            entry["positionTicks"] = [
                {"line": line + i, "ticks": n} for i, n in enumerate(parts) if n
            ]
    deltas = [program.random.randrange(900, 1100) for _ in samples]
    times = {"startTime": 0, "endTime": sum(deltas)}
    return {"nodes": nodes, **times, "samples": samples, "timeDeltas": deltas}


def heapprofile(program: Program) -> Json:
    nodes: list[Json] = []
    for node, parent in enumerate(program.parents):
        frame = program.call_frame(node)
        nodes.append({"callFrame": frame, "selfSize": node % 3 * 4096, "id": node, "children": []})
        if parent >= 0:
            nodes[parent]["children"].append(nodes[-1])
    sampled = enumerate(program.samples(200_000))
    samples = [{"size": 4096, "nodeId": node, "ordinal": at} for at, node in sampled]
    return {"head": nodes[0], "samples": samples}


def chrome(program: Program) -> Json:
    ends = list(range(1, NODE_COUNT + 1))
    for node in range(NODE_COUNT - 1, 0, -1):
        ends[program.parents[node]] = max(ends[program.parents[node]], ends[node])
    events = [
        {
            "args": {},
            "cat": "devtools.timeline",
            "dur": 10 * (ends[node] - node),
            "name": program.names[function],
            "ph": "X",
            "pid": 4100,
            "tid": thread,
            "ts": 86_400_000_000 + 10 * node,
        }
        for thread in range(4)
        for node, function in enumerate(program.functions)
    ]
    return {"traceEvents": events}


def speedscope(program: Program) -> Json:
    stacks = [program.stack(node) for node in program.samples(300_000)]
    profile = {"type": "sampled", "name": "main", "unit": "seconds", "startValue": 0}
    profile |= {"endValue": 3000, "samples": stacks, "weights": [0.01] * len(stacks)}
    frames = [{"name": name, "file": "app.py", "line": 1} for name in program.names]
    return {"profiles": [profile], "shared": {"frames": frames}}


def firefox(program: Program) -> Json:
    threads = []
    for thread in range(4):
        stacks, functions = program.samples(250_000), list(range(FUNCTION_COUNT))
        prefixes = [None, *program.parents[1:]]
        threads.append(
            {
                "name": f"worker {thread}",
                "pid": "1",
                "tid": str(thread),
                "stringArray": program.names,
                "funcTable": {"name": functions},
                "frameTable": {"func": functions},
                "stackTable": {"prefix": prefixes, "frame": program.functions},
                "samples": {
                    "stack": stacks,
                    "time": [round(at + program.random.random(), 6) for at in range(len(stacks))],
                    "weight": [1] * len(stacks),
                    "threadCPUDelta": [program.random.randrange(1000) for _ in stacks],
                },
            }
        )
    meta = {"preprocessedProfileVersion": 49, "sampleUnits": {"threadCPUDelta": "µs"}}
    return {"meta": meta, "libs": [], "threads": threads}


MAKERS: list[Callable[[Program], Json]] = [chrome, cpuprofile, firefox, heapprofile, speedscope]


def run(results: Results) -> None:
    program = Program()
    for make in MAKERS:
        path = Path(f"{make.__name__}.json")
        path.write_text(json.dumps(make(program), separators=(",", ":")))
        name = f"{make.__name__}, {path.stat().st_size / 1e6:.0f} MB"
        peer, ours = compare(
            {
                f"node: {name}": [tool("node"), "-e", PARSE, path],
                f"profctl report: {name}": [PROFCTL, "report", "--strict", path],
            }
        ).values()
        results.add(f"{name}: node's JSON.parse", peer.cpu_seconds / ours.cpu_seconds, at_least=1)
        results.add(f"{name}: memory of node's", ours.peak_bytes / peer.peak_bytes, at_most=1)
