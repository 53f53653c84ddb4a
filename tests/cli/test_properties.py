"""What must hold for every profile, tried on random ones. The expected values are counted here,
from the samples that the file was made of."""

import collections
import random
import re

import pytest
from profiles import folded, make_pprof, report_table, sum_rows, walk
from support import profctl, profctl_json

NAMES = ["main", "run", "parse", "lex", "emit", "a b", "f<T, U>::g()", "größe"]
TYPES = ["samples/count", "cpu/nanoseconds"]

pytestmark = pytest.mark.parametrize("seed", range(6))


def random_samples(seed, signs=(1,)):
    """With recursion, inlining, repeated stacks, zeros, and values that no double can hold."""
    dice = random.Random(seed)

    def location():
        frames = dice.choices(NAMES, k=dice.choice([1, 1, 1, 2, 3]))
        return "+".join(f"{name}:{dice.randint(1, 3)}" for name in frames)

    samples, stacks = [], [[]]
    for _ in range(dice.randint(20, 60)):
        stack = dice.choice(stacks)[: dice.randint(0, 9)]
        stack += [location() for _ in range(dice.randint(0 if stack else 1, 3))]
        stacks.append(stack)
        value = dice.choice(signs) * dice.choice([0, 1, dice.randrange(1000), 2**53 + 1])
        labels = {"route": dice.choice("abc"), "size": dice.choice([8, -1, 2**40])}
        labels = {key: label for key, label in labels.items() if dice.random() < 0.7}
        samples.append((stack, (dice.randint(0, 5), value), labels))
    return samples


def names_of(stack):
    return [frame.rsplit(":", 1)[0] for location in stack for frame in location.split("+")]


def sums(pairs):
    counter = collections.Counter()
    for key, value in pairs:
        counter[key] += value
    return {key: value for key, value in counter.items() if value}


def expected_folded(samples):
    return sums((";".join(names_of(stack)), values[1]) for stack, values, _ in samples)


def expected_traces(samples, column=1):
    return sums(
        ((tuple(reversed(names_of(stack))), frozenset(labels.items())), values[column])
        for stack, values, labels in samples
    )


def traces(*arguments):
    found = profctl_json("report", *arguments, "--traces")["traces"]
    return sums(((tuple(t["stack"]), frozenset(t["labels"].items())), t["value"]) for t in found)


def expected_table(stacks):
    return sum_rows(
        (name, value * (name == names[-1]), value) for names, value in stacks for name in set(names)
    )


def test_round_trips(seed):
    samples = random_samples(seed, signs=(1, 1, -1))
    path = make_pprof("0.pb", samples, TYPES)
    lines = report_table(path, "--by", "line")
    for copy in ("1.pb.gz", "2.jsonl", "3.pb.gz"):
        profctl("convert", path, "--strict", "-o", copy)
        path = copy
    assert traces(path) == expected_traces(samples)
    assert traces(path, "--sample-type", "samples") == expected_traces(samples, column=0)
    assert report_table(path, "--by", "line") == lines
    profctl("convert", make_pprof("4.pb", random_samples(seed), TYPES), "-o", "5.folded")
    assert folded("5.folded", "--strict") == expected_folded(random_samples(seed))


def test_merging_in_any_order_and_any_grouping(seed):
    dice = random.Random(seed)
    everything, paths = [], []
    for part, (unit, scale) in enumerate(
        [("nanoseconds", 1), ("microseconds", 10**3), ("ms", 10**6)]
    ):
        samples = [
            (stack, (count, value // scale), labels)
            for stack, (count, value), labels in random_samples(f"{seed}.{part}", signs=(1, -1))
        ]
        paths.append(make_pprof(f"{part}.pb", samples, ["samples/count", f"cpu/{unit}"]))
        everything += [(s, (count, value * scale), labels) for s, (count, value), labels in samples]
    pictures = set()
    for _ in range(2):
        dice.shuffle(paths)
        profctl("convert", *paths[:2], "-o", "two.pb.gz")
        assert traces(*paths) == traces(paths[2], "two.pb.gz") == expected_traces(everything)
        pictures.add(profctl("convert", *paths, "--max-nodes=9", "--to=svg").stdout)
    assert len(pictures) == 1


def test_every_view_keeps_the_totals(seed):
    samples = random_samples(seed)
    path = make_pprof("p.pb", samples, TYPES)
    stacks = [(names_of(stack), values[1]) for stack, values, _ in samples]
    total = sum(value for _, value in stacks)
    table = expected_table(stacks)
    assert report_table(path) == table
    for column, key in enumerate(["flat", "cum"]):
        top = profctl_json("report", path, "--top=3", "--sort", key)["rows"]
        assert [row[key] for row in top] == sorted(v[column] for v in table.values())[:-4:-1]
    for view in ("--peek", "--list"):
        functions = profctl_json("report", path, view, "")["functions"]
        assert {f["name"]: (f["flat"], f["cum"]) for f in functions} == table
    assert sum(line["flat"] for f in functions for line in f["lines"]) == total
    for by in ("line", "file", "object", "address", "thread", "label:route"):
        assert sum(flat for flat, _ in report_table(path, "--by", by).values()) == total
    tags = profctl_json("report", path, "--tags")["tags"]
    assert {(t["key"], v["label"]): v["value"] for t in tags for v in t["values"]} == sums(
        (label, values[1]) for _, values, labels in samples for label in labels.items()
    )
    assert folded(path) == expected_folded(samples)
    assert sum(folded(path, "--leaf-frames=2", "--aggregate-callees").values()) == total
    limit = random.Random(seed).randint(1, 12)
    tree = profctl_json("report", path, "--tree", f"--max-nodes={limit}")["tree"]
    assert sum(node["cum"] for node in tree) == total
    assert all(n["cum"] == n["flat"] + sum(c["cum"] for c in n["children"]) for n in walk(tree))
    prefixes = sums((tuple(s[: i + 1]), value) for s, value in stacks for i in range(len(s)))
    kept = [node["cum"] for node in walk(tree) if node["name"] != "other"]
    assert sorted(kept) == sorted(prefixes.values())[-limit:]


def test_filters(seed):
    samples = random_samples(seed)
    path = make_pprof("p.pb", samples, TYPES)
    stacks = [(names_of(stack), values[1]) for stack, values, _ in samples]
    name = random.Random(seed).choice(NAMES)
    pattern = f"^{re.escape(name)}$"
    assert report_table(path, "--focus", pattern) == expected_table(
        s for s in stacks if name in s[0]
    )
    assert report_table(path, "--ignore", pattern) == expected_table(
        s for s in stacks if name not in s[0]
    )
    assert report_table(path, "--hide", pattern) == expected_table(
        ([n for n in names if n != name], value) for names, value in stacks
    )
    site = stacks[seed][0][:3]
    assert profctl_json("report", path, "--call-site", ";".join(site))["call_site"] == {
        "total": sum(v for names, v in stacks if names[: len(site)] == site),
        "flat": sum(
            v for names, v in stacks if names[: len(site)] == site and names[-1] == site[-1]
        ),
        "location_total": sum(v for names, v in stacks if site[-1] in names),
        "location_flat": sum(v for names, v in stacks if names[-1] == site[-1]),
    }
    assert traces(path, "--where=route=a,b", "--where=size!=8") == expected_traces(
        s for s in samples if s[2].get("route") in ("a", "b") and s[2].get("size") != 8
    )
