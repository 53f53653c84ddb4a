"""Writes a web server's log, parses it with a regular expression, and prints a summary as JSON."""

import collections
import json
import random
import re
import sys

AREAS = ["users", "orders", "images", "search", "api/v2/items"]
LINE = re.compile(r"(\S+) GET (\S+) (\d+) ([\d.]+)")


class Page:
    def __init__(self):
        self.bytes = 0
        self.seconds = []
        self.clients = set()

    def add(self, client, size, seconds):
        self.bytes += int(size)
        self.seconds.append(float(seconds))
        self.clients.add(client)

    def summary(self):
        return {"hits": len(self.seconds), "bytes": self.bytes, "slowest": max(self.seconds)}


def make_lines(count):
    draw = random.randrange
    for _ in range(count):
        path = f"/{random.choice(AREAS)}/{draw(300)}"
        yield f"10.0.{draw(256)}.{draw(256)} GET {path} {draw(90000)} {draw(3000) / 1000:.3f}"


def main():
    random.seed(1)
    for _ in range(int(sys.argv[1])):
        pages = collections.defaultdict(Page)
        for line in make_lines(4000):
            client, path, size, seconds = LINE.match(line).groups()
            pages[path].add(client, size, seconds)
        ranked = sorted(pages.items(), key=lambda item: (-len(item[1].seconds), item[0]))
        text = json.dumps({path: page.summary() for path, page in ranked})
        print(next(iter(json.loads(text).items())))


main()
