"""What the store's tests share: inputs, and a reader of pprof files that is not profctl's."""

import functools
import gzip
import random
from pathlib import Path

from profiles import make_pprof, message
from support import is_go_recent, jsonl, pprof_program, profctl, profctl_json, run, write

GZIP_MAGIC = b"\x1f\x8b"


def take_varint(data, at):
    value = shift = 0
    while data[at] > 127:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


class Fields(dict):
    """A protobuf message: the values of each field number."""

    def __init__(self, data):
        at = 0
        while at < len(data):
            tag, at = take_varint(data, at)
            value, at = take_varint(data, at)
            if tag & 7 == 2:
                value, at = data[at : at + value], at + value
            self.setdefault(tag >> 3, []).append(value)

    def one(self, number):
        return self.get(number, [0])[-1]

    def messages(self, number):
        return map(Fields, self.get(number, []))

    def integers(self, number):
        found = []
        for value in self.get(number, []):
            if isinstance(value, int):
                found.append(value)
                continue
            at = 0
            while at < len(value):
                item, at = take_varint(value, at)
                found.append(item)
        return found


def describe_locations(profile, text):
    """Each location in terms that do not depend on ids, or on where its file was loaded."""
    mappings = {m.one(1): m for m in profile.messages(3)} | {0: Fields(b"")}
    functions = {f.one(1): f for f in profile.messages(5)}
    locations = {}
    for location in profile.messages(4):
        mapping = mappings[location.one(2)]
        frames = []
        for line in location.messages(4):
            function = functions[line.one(1)]
            frames.append((text[function.one(2)], text[function.one(4)], line.one(2)))
        offset = location.one(3) - mapping.one(2) + mapping.one(4)
        locations[location.one(1)] = repr((text[mapping.one(5)], offset, frames))
    return locations


@functools.lru_cache(maxsize=2)
def decode_pprof(data):
    profile = Fields(gzip.decompress(data) if data[:2] == GZIP_MAGIC else data)
    text = profile[6]
    locations = describe_locations(profile, text)
    sums = {}
    for sample in profile.messages(2):
        labels = sorted((text[f.one(1)], text[f.one(2)], f.one(3)) for f in sample.messages(3))
        key = tuple(locations[n] for n in sample.integers(1)), tuple(labels)
        values = sample.integers(2)
        earlier = sums.get(key, [0] * len(values))
        sums[key] = [(a + b) % 2**64 for a, b in zip(earlier, values, strict=True)]
    return {
        "types": [(text[t.one(1)], text[t.one(2)]) for t in profile.messages(1)],
        "period": profile.one(12),
        "duration": profile.one(10),
    } | {key: values for key, values in sums.items() if any(values)}


def read_pprof(path):
    return decode_pprof(Path(path).read_bytes())


def merged_by_pprof(*paths):
    # pprof takes its first operand for the binary, if it can pass for one. A gzip file cannot.
    data = Path(paths[0]).read_bytes()
    first = write("first.gz", data if data[:2] == GZIP_MAGIC else gzip.compress(data))
    run(pprof_program(), "-symbolize=none", "-proto", "-output=merged.pb.gz", first, *paths[1:])
    return read_pprof("merged.pb.gz")


def assert_query(expected, store, *flags):
    """Names one difference, since pytest takes minutes to show them all."""
    profctl("convert", store, "--no-symbolize", "-o", "queried.pb.gz", *flags)
    found = read_pprof("queried.pb.gz")
    for key in found.keys() | expected.keys():
        assert found.get(key) == expected.get(key), (
            f"{key}: {found.get(key)}, not {expected.get(key)}"
        )


def add(store, *inputs, time=None, **labels):
    flags = [f"--label={key}={value}" for key, value in labels.items()]
    return profctl("db", "add", store, *inputs, *flags, *([f"--time={time}"] if time else []))


def add_stacks(store, stacks, **description):
    """Adds a CPU profile of {stack: nanoseconds}."""
    return add(store, make_pprof("cpu.pb", stacks.items()), **description)


def blocks(store):
    """The block files that are there, in the manifest's order."""
    listed = "".join(path.read_text() for path in Path(store).glob("*.manifest"))
    return sorted(Path(store).glob("*.block"), key=lambda path: (listed.find(path.stem), path))


def files(store):
    return {path.name: path.read_bytes() for path in Path(store).iterdir() if path.name != "lock"}


def add_time(store, nanoseconds, *flags):
    """Adds a run of one benchmark."""
    path = write(f"{store}.txt", f"BenchmarkParse-4 100 {nanoseconds} ns/op\n")
    return profctl("db", "add", store, path, *flags)


def times(store, *flags):
    history = profctl_json("db", "history", store, "BenchmarkParse", "--strict", *flags)
    return [point["value"] for point in history["points"]]


def listed_runs(store):
    """{id: labels}, oldest first."""
    listed = profctl_json("db", "list", store, "--strict")
    entries = [entry for kind in listed.values() for entry in kind]
    return {e["id"]: e["labels"] for e in sorted(entries, key=lambda entry: entry["time_ns"])}


def make_run(directory, ns_per_op, allocated_bytes):
    """A run of one Go benchmark, with an allocation trace."""
    lines = [f"BenchmarkParse-4 100 {ns_per_op + step} ns/op\n" for step in range(-3, 4)]
    write(f"{directory}/bench.txt", "pkg: app\n" + "".join(lines))
    write(f"{directory}/allocations.jsonl", jsonl({"kind": "alloc", "len": allocated_bytes}))
    return directory


def random_pprof(path, program_seed, run_seed):
    """One run of a random program: some of its locations, loaded at a random address."""
    program, chance = random.Random(program_seed), random.Random(run_seed)
    strings = {b"": 0}

    def text(words):
        return strings.setdefault(words.encode(), len(strings))

    def random_label(key):
        choices = [(2, text("a")), (2, text("b\0é")), (3, 7), (3, -(2**40))]
        return 3, message((1, text(key)), chance.choice(choices))

    def random_values():
        count = chance.choice([0, 1, 1, 2, 300, -5, 2**40])
        others = [count * factor if factor else chance.randrange(-9, 2**33) for factor in factors]
        return [(2, value) for value in [count, *others]]

    width, size = program.choice([1, 2, 4, 11]), program.choice([3, 30, 300])
    factors = [chance.choice([0, 0, 1, 4096]) for _ in range(width - 1)]
    fields = [(1, message((1, text(f"type{n}")), (2, text("count")))) for n in range(width)]
    starts = [chance.randrange(1, 2**20) << 20 | n << 44 for n in range(2)]
    for n, name in enumerate([f"/bin/app{chance.randrange(2)}", "/lib/libc.so"]):
        place = (2, starts[n]), (3, starts[n] + 2**16), (4, 4096 * n)
        fields.append((3, message((1, n + 1), *place, (5, text(name)), (7, 1))))
    for n in range(1, size + 1):
        name = text(f"f{n}" + program.choice(["", "<a, b>", "·ü", " (x)"]))
        fields.append((5, message((1, n), (2, name), (3, name), (4, text(f"{n % 5}.c")))))
        lines = [
            (4, message((1, program.randint(1, size)), (2, program.randrange(5000))))
            for _ in range(program.choice([0, 1, 1, 1, 3]))
        ]
        mapping = program.randrange(3)
        address = (starts[mapping - 1] if mapping else 0) + 16 * n
        fields.append((4, message((1, n), (2, mapping), (3, address), *lines)))
    stack = []
    least_added = 0 if is_go_recent() else 1  # an old pprof drops a sample without a stack
    for _ in range(chance.choice([0, 1, 40, 400])):
        kept = stack[: chance.choice([0, 1, len(stack) // 2, len(stack)])]
        stack = kept + [chance.randint(1, size) for _ in range(chance.randrange(least_added, 5))]
        labels = [random_label(key) for key in ("span", "size") if chance.random() < 0.2]
        fields.append((2, message(*[(1, n) for n in reversed(stack)], *random_values(), *labels)))
    fields += [(9, chance.randrange(1, 2**60)), (10, chance.randrange(2**40))]
    fields += [(11, message((1, text("type0")), (2, text("count")))), (12, chance.randrange(99))]
    return write(path, message(*fields, *[(6, words) for words in strings]))
