"""A mock of GitHub's and GitLab's comments, on loopback, and a runner for the steps of each."""

import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from support import ROOT, module, run, write

TOKEN = "token-of-the-mock"
# The list, one comment, how to edit it, the author's key, and the job's own user.
DIALECTS = {
    "github": (
        "/repos/o/r/issues/7/comments",
        "/repos/o/r/issues/comments",
        "PATCH",
        "user",
        {"id": 1, "type": "Bot"},
    ),
    "gitlab": (
        "/projects/5/merge_requests/7/notes",
        "/projects/5/merge_requests/7/notes",
        "PUT",
        "author",
        {"id": 1},
    ),
}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = self.server.answer(self.command, self.path, self.headers, data)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    do_GET = do_POST = do_PATCH = do_PUT = answer


class Forge(HTTPServer):
    def __init__(self, kind, archive):
        super().__init__(("127.0.0.1", 0), Handler)
        self.kind, self.archive, self.comments, self.is_read_only = kind, archive, [], False
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add(self, body, author):
        self.comments.append(
            {"id": len(self.comments) + 1, "body": body, DIALECTS[self.kind][3]: author}
        )
        return self.comments[-1]

    def answer(self, method, target, headers, data):
        listing, single, edit, _, own = DIALECTS[self.kind]
        path, query = urlsplit(target).path, parse_qs(urlsplit(target).query)
        if path == "/archive":
            return (400, {}) if "Authorization" in headers else (200, self.archive)
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}
        if path == "/user":
            return (403, {}) if self.kind == "github" else (200, own)
        if (method, path) == ("GET", listing):
            size = min(100, int(query.get("per_page", [20])[0]))
            return 200, self.comments[(int(query.get("page", [1])[0]) - 1) * size :][:size]
        if self.is_read_only:
            return 403, {}
        if (method, path) == ("POST", listing):
            return 201, self.add(json.loads(data)["body"], own)
        if method == edit and (found := re.fullmatch(rf"{single}/(\d+)", path)):
            self.comments[int(found[1]) - 1]["body"] = json.loads(data)["body"]
            return 200, {}
        return 404, {}

    def run_job(self, base, head, /, status=0, **inputs):
        """Runs the Action or the template in ./checkout. Returns the log and the summary."""
        inputs = {"archive": f"{self.url}/archive", "token": TOKEN} | inputs
        here = Path.cwd()
        summary = here / ("summary" if self.kind == "github" else "checkout/profctl-report.md")
        summary.unlink(missing_ok=True)
        # Nothing of a real job that these tests run in may reach the script.
        environment = {
            name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME", "ASAN_OPTIONS")
        }
        environment |= {"HOME": str(here), "TMPDIR": str(here)}
        make_job = self.github_job if self.kind == "github" else self.gitlab_job
        script, variables = make_job(base, head, inputs, here)
        result = run(
            "bash",
            "-eo",
            "pipefail",
            "-c",
            script,
            cwd="checkout",
            env=environment | variables,
            status=status,
        )
        return result.stdout + result.stderr, summary.read_text() if summary.exists() else ""

    def github_job(self, base, head, inputs, here):
        action = load("action.yml")
        assert set(inputs) <= set(action["inputs"])
        values = {name: spec["default"] for name, spec in action["inputs"].items()} | inputs
        (step,) = action["runs"]["steps"]
        assert "${{" not in step["run"]
        event = {"pull_request": {"number": 7, "base": {"sha": base}, "head": {"sha": head}}}
        return step["run"], {
            name: values[re.fullmatch(r"\$\{\{ inputs\.(\w+) \}\}", value)[1]]
            for name, value in step["env"].items()
        } | {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_EVENT_PATH": str(write(here / "event.json", json.dumps(event))),
            "GITHUB_STEP_SUMMARY": str(here / "summary"),
            "GITHUB_OUTPUT": str(write(here / "outputs", "")),
            "GITHUB_PATH": str(write(here / "path", "")),
        }

    def gitlab_job(self, base, head, inputs, here):
        return "\n".join(load("ci/gitlab.yml")[".profctl"]["script"]), {
            f"PROFCTL_{name.upper()}": value for name, value in inputs.items()
        } | {
            "CI_API_V4_URL": self.url,
            "CI_PROJECT_DIR": str(here / "checkout"),
            "CI_MERGE_REQUEST_PROJECT_ID": "5",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
        }


def load(path):
    return module("yaml").safe_load((ROOT / path).read_text())
