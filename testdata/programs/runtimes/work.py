"""A fixed amount of ordinary work, a dozen frames deep and partly in C. Prints its wall time."""

import json
import re
import sys
import time

DOCUMENT = {"rows": [{"id": i, "name": f"row {i}", "tags": ["a", "b"]} for i in range(200)]}


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round():
    text = json.dumps(DOCUMENT, indent=1)
    words = sorted(re.findall(r"\w+", text), key=lambda word: word[::-1])
    return len(json.loads(text)["rows"]) + len(words) + fibonacci(17)


start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    one_round()
print(f"took {time.perf_counter() - start:.6f} seconds")
