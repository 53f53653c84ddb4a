"""A profile's page, used as a person would use it."""

from browser import visit, wait
from profiles import sum_rows
from support import jsonl, profctl, write

ROW_HEIGHT = 20
MS = 1_000_000


def write_timed(path, types, samples, **facts):
    """A sample is (time or None, stack, values by type, labels)."""
    types = [dict(zip(("type", "unit"), name.split("/"), strict=True)) for name in types]
    rows = [("profile", {"sample_types": types, "format": "pprof"} | facts)]
    for time_ns, stack, values, labels in samples:
        frames = [{"function": name} for name in reversed(stack.split(";"))]
        row = {"values": values, "labels": labels, "stack": frames}
        rows.append(("sample", row | ({} if time_ns is None else {"time_ns": time_ns})))
    common = {"schema": "tiny.profiling.structured/v1", "workload": "w", "source": path}
    return write(path, jsonl(*[common | {"kind": kind, "row": row} for kind, row in rows]))


def phases():
    """A second of wall time, in steps of 10 ms. `main` parses for 400 ms, and then waits for
    `worker`, which waits until then, and sorts and hashes by turns. The heap has its peak in the
    first phase."""
    samples = []
    for step in range(100):
        work = "work;sort" if step % 3 else "work;hash"
        stacks = ("main;parse", "work;wait") if step < 40 else ("main;wait", work)
        for tid, name, stack in zip((1, 2), ("main", "worker"), stacks, strict=True):
            state = "waiting" if stack.endswith("wait") else "running"
            labels = {"pid": 1, "tid": tid, "thread": name, "state": state}
            values = {"wall": 10 * MS, "cpu": 10 * MS * (state == "running")}
            samples.append((10 * MS * step, stack, values, labels))
    samples.append((None, "main;parse", {"alloc_space": 4096}, {}))
    points = [(0, 1024), (200, 4096), (400, 2048), (1000, 0)]
    curve = [{"time_ns": ms * MS, "live_bytes": size} for ms, size in points]
    types = ["alloc_space/bytes", "wall/nanoseconds", "cpu/nanoseconds"]
    return write_timed("phases.jsonl", types, samples, heap_curve=curve)


class Page:
    def __init__(self, driver):
        from selenium.webdriver import ActionChains, Keys

        self.driver, self.keys = driver, Keys
        self.actions = lambda: ActionChains(driver, duration=0)
        self.run = driver.execute_script

    def open(self, *arguments):
        result = profctl(*arguments, "-o", "page.html")
        visit(self.driver, "page.html")
        return result

    def wait(self, condition):
        wait(self.driver, condition)

    def resize(self, width, height=900):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.wait(lambda: self.run("return innerWidth") == width)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def click(self, selector, text):
        found = self.driver.find_elements("css selector", selector)
        found[[t.startswith(text) for t in self.texts(selector)].index(True)].click()

    def press(self, *keys):
        keys = [getattr(self.keys, k) if k.isupper() else k for k in keys]
        self.actions().send_keys(*keys).perform()
        return self.text("#status")

    def point(self, share, depth):
        """Moves the pointer to `share` of the graph's width."""
        box = self.find("#canvas").rect
        x, y = (share - 0.5) * box["width"], (depth + 0.5) * ROW_HEIGHT - box["height"] / 2
        return self.actions().move_to_element_with_offset(self.find("#canvas"), int(x), int(y))

    def drag(self, selector, start, end):
        """Across a row of the timeline, between two shares of its width."""
        canvas = self.find(selector)
        actions = self.actions()
        for share, act in ((start, actions.click_and_hold), (end, actions.release)):
            actions.move_to_element_with_offset(
                canvas, int((share - 0.5) * canvas.rect["width"]), 0
            )
            act()
        actions.perform()

    def pixel(self, selector, share, y):
        script = """const canvas = document.querySelector(arguments[0]);
            const at = [arguments[1] * canvas.width, arguments[2], 1, 1];
            return [...canvas.getContext("2d").getImageData(...at).data];"""
        return self.run(script, selector, share, y)

    def colour(self, share, depth):
        return self.pixel("#canvas", share, depth * ROW_HEIGHT + 2)

    def rows(self, body="#top tbody", part="textContent"):
        script = """return [...document.querySelector(arguments[0]).rows].map((row) =>
            [...row.querySelectorAll("td:not(.object)")].map((cell) => cell[arguments[1]]))"""
        return self.run(script, body, part)

    def names(self):
        return [row[-1] for row in self.rows()]

    def numbers(self, body="#top tbody"):
        """The rows of a table, with the exact values and the full names that their titles hold."""
        return [
            (row[-1], *[int(title.split()[0].replace(",", "")) for title in row[:-1] if title])
            for row in self.rows(body, "title")
        ]

    def table(self):
        """As report_table() gives it."""
        return sum_rows(self.numbers())
