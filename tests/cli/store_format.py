"""A second reader of stores, written from docs/store-format.md, which it thereby tests."""

import collections
import ctypes
import struct
from pathlib import Path

from stores import take_varint

MAGIC = b"PROFBLK\n"
KINDS = """index entries benchmarks strings functions frames locations mappings labels stacks samples
    series medians timings"""
Section = collections.namedtuple("Section", "kind partition chunk offset size")


def xxh3(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(bytes(data), ctypes.c_size_t(len(data)))


def unzstd(frame):
    zstd, size = ctypes.CDLL("libzstd.so.1"), ctypes.c_size_t
    plain = ctypes.create_string_buffer(zstd.ZSTD_getFrameContentSize(frame, size(len(frame))))
    assert zstd.ZSTD_decompress(plain, size(len(plain)), frame, size(len(frame))) == len(plain)
    return plain.raw


def unzigzag(code):
    return code >> 1 ^ -(code & 1)


class Column:
    def __init__(self, data=b""):
        self.data, self.at, self.previous, self.highest = data, 0, 0, 0

    def __bool__(self):
        return self.at < len(self.data)

    def number(self):
        value, self.at = take_varint(self.data, self.at)
        return value

    def signed(self):
        return unzigzag(self.number())

    def delta(self):
        self.previous = (self.previous + self.signed()) % 2**64
        return self.previous

    def fixed(self):
        self.at += 8
        return int.from_bytes(self.data[self.at - 8 : self.at], "little")

    def decimal(self):
        digits, places = divmod(self.number(), 8)
        return (
            digits / 10**places
            if places < 7
            else struct.unpack("<d", struct.pack("<Q", self.fixed()))[0]
        )

    def text(self):
        zeros, start = self.number(), self.at
        for _ in range(zeros + 1):
            self.at = self.data.index(0, self.at) + 1
        return self.data[start : self.at - 1].decode()

    def reference(self):
        code = self.number()
        if code not in (0, 2):
            self.previous = self.highest + (1 if code == 1 else unzigzag(code - 3))
            self.highest = max(self.highest, self.previous)
        return code and self.previous


def unpack(frame):
    plain, table = Column(unzstd(frame)), collections.defaultdict(Column)
    while plain:
        number, length = plain.number(), plain.number()
        table[number] = Column(plain.data[plain.at : plain.at + length])
        plain.at += length
    return table


def reseal(path, revision=0, version=2):
    """Makes a block look like another profctl's."""
    data = Path(path).read_bytes()
    summed = data[-48:-24] + struct.pack("<II", revision, version)
    Path(path).write_bytes(data[:-48] + summed + struct.pack("<Q", xxh3(summed)) + MAGIC)


class Block:
    def __init__(self, path):
        self.data = data = Path(path).read_bytes()
        start, index_sum, size, _, version, footer_sum = struct.unpack("<QQQIIQ", data[-48:-8])
        assert (data[:8], data[-8:], size) == (MAGIC, MAGIC, len(data)) and version in (1, 2)
        assert (xxh3(data[-48:-16]), xxh3(data[start:-48])) == (footer_sum, index_sum)
        index, offset, self.sections = unpack(data[start:-48]), 8, []
        while index[1]:
            kind, partition, chunk, _, size = (index[n].number() for n in range(1, 6))
            assert xxh3(data[offset : offset + size]) == index[6].fixed()
            self.sections.append(Section(KINDS.split()[kind], partition, chunk, offset, size))
            offset += size
        assert offset == start
        self.index = Section("index", 0, 0, start, len(data) - 48 - start)

    def table(self, kind, partition=0, chunk=0):
        (section,) = (s for s in self.sections if s[:3] == (kind, partition, chunk))
        return unpack(self.data[section.offset : section.offset + section.size])

    def location_names(self, partition):
        """For each location, its functions from the outermost."""
        strings, names, frames, locations = [""], [""], [[]], [[]]
        table = self.table("strings", partition)
        while table[1]:
            strings.append(table[1].text())
        table = self.table("functions", partition)
        while table[1]:
            names.append(strings[table[1].reference()])
        table = self.table("frames", partition)
        while table[1]:
            name, distance = names[table[1].reference()], table[2].number()
            frames.append([*frames[-distance], name])
        table = self.table("locations", partition)
        while table[4]:
            locations.append(frames[table[4].reference()])
        return locations

    def stacks(self, partition, chunk):
        names, table = self.location_names(partition), self.table("stacks", partition, chunk)
        callees, path, stacks = collections.defaultdict(list), [0], [""]
        while table[1]:
            climb, is_sampled = divmod(table[1].number(), 2)
            del path[len(path) - climb :]
            recent, rank = callees[path[-1]], table[2].number()
            location = (
                recent.pop(rank - 1) if rank else (recent or path[-1:])[0] + table[3].signed()
            )
            recent.insert(0, location)
            path.append(location)
            if is_sampled:
                stacks.append(";".join(name for at in path for name in names[at]))
        return stacks

    def results(self):
        """Yields (run id, name, metric, samples)."""
        entries, ids, series = self.table("entries"), [], []
        while entries[37]:
            ids.append(f"{entries[37].fixed():016x}")
        for _, group, chunk, *_ in (s for s in self.sections if s.kind == "medians"):
            if not series:
                table = self.table("series")
                series = [(table[3].text(), table[4].text()) for _ in table[1].data]
            medians, timings = self.table("medians", group, chunk), None
            while medians[1]:
                run = ids[64 * (chunk - 1) + medians[1].delta()]
                name, metric = series[32 * (group - 1) + medians[2].delta()]
                count = medians[4].number()
                samples = [medians[5].decimal()] if count else []
                if count > 1:
                    timings = timings or self.table("timings", group, chunk)
                    samples = [timings[1].decimal() for _ in range(count)]
                yield run, name, metric, samples

    def profiles(self):
        """Yields (time, labels, {type: {stack: value}})."""
        table, chunks = self.table("entries"), {}

        def pairs(column):
            texts = table[column + 1]
            return {texts.text(): texts.text() for _ in range(table[column].number())}

        while table[1]:
            time_ns, labels, partition = table[1].delta(), pairs(9), table[15].number()
            if partition:
                key = partition, table[17].number()
                if key not in chunks:
                    chunks[key] = self.stacks(*key), self.table("samples", *key)
                yield time_ns, labels, read_samples(*chunks[key], table[18].number(), pairs(20))


def read_samples(stacks, table, count, types):
    is_sorted, ids = table[1].number() & 1, [0]
    for _ in range(count):
        ids.append(ids[-1] + table[2].number() if is_sorted else table[2].reference())
    values, sums = [], {name: collections.Counter() for name in types}
    for position, name in enumerate(types if count else []):
        is_multiple, factor, column = (
            table[6].number(),
            table[7].signed(),
            table[8 + min(position, 7)],
        )
        values = [factor * (values[n] if is_multiple else column.signed()) for n in range(count)]
        for stack, value in zip(ids[1:], values, strict=True):
            sums[name][stacks[stack]] += value
    return sums


def manifests(directory):
    return sorted(Path(directory).glob("*.manifest"))


def listed_blocks(directory):
    """Oldest first. Where a kill left the manifest before the latest too, those of both."""
    marker, paths = Path(directory) / "profctl-store", {}
    is_old = marker.read_text().startswith("profctl-store 1\n")
    assert is_old or marker.read_text() == "profctl-store 2\n"
    for manifest in [marker] if is_old else manifests(directory):
        *lines, last = manifest.read_text().splitlines(keepends=True)
        checksum = f"{xxh3(''.join(lines).encode()):016x}"
        assert last == f"checksum {checksum}\n" and (is_old or manifest.stem == checksum)
        for name in (line.split()[1] for line in lines if line.startswith("block ")):
            paths[name] = Path(directory) / f"{name:0>8}.block"
            assert is_old or int(name, 16) == xxh3(paths[name].read_bytes())
    return list(paths.values())


def read_store(directory):
    return [profile for path in listed_blocks(directory) for profile in Block(path).profiles()]


def read_results(directory):
    return sorted(row for path in listed_blocks(directory) for row in Block(path).results())


def fuzz_input(path):
    """A block in the form that tests/fuzz/store.c takes."""
    block = Block(path)
    return b"".join(
        struct.pack("<BBBBH", KINDS.split().index(s.kind), *s[1:3], number, len(column.data))
        + column.data
        for s in block.sections
        for number, column in (block.table(*s[:3]) or {1: Column()}).items()
    )
