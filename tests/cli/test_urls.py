"""URLs as inputs, against a server on loopback."""

import base64
import contextlib
import gzip
import http.server
import ssl
import threading
import time
from pathlib import Path

import pytest
from support import profctl, report_rows, run, tool

STACKS = b"main;parse 30\nmain 10\n"
ROWS = {"parse": 30, "main": 10}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.split("?")[0]
        self.server.seen.append((self.path, self.headers["Authorization"]))
        time.sleep(2 if path == "/slow" else 0)
        body = gzip.compress(STACKS)
        self.send_response({"/moved": 302, "/private": 401}.get(path, 200))
        self.send_header("Location", "/cpu")
        self.send_header("Content-Length", str({"/cut": 999, "/huge": 2**40}.get(path, len(body))))
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen = []

    def start(context=None):
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return f"127.0.0.1:{server.server_port}", server.seen

    yield start
    server.shutdown()
    server.server_close()


def test_a_url_reads_like_its_file(serve):
    host, seen = serve()
    assert report_rows(f"http://{host}/moved") == ROWS
    assert report_rows(f"http://{host}/cpu", "--header", "Authorization: Bearer t") == ROWS
    assert seen[-1] == ("/cpu", "Bearer t")
    profctl("diff", f"http://{host}/cpu?id=1", f"http://{host}/cpu?id=2")
    assert [path for path, _ in seen[-2:]] == ["/cpu?id=1", "/cpu?id=2"]


def test_a_secret_reaches_the_server_and_nothing_else(serve):
    host, seen = serve()
    shown = ""
    for path, status in ("cpu", 0), ("private", 3), ("cut", 3):
        url = f"http://me:hunter2@{host}/{path}?seconds=0&token=hunter3#hunter4"
        for command in (
            ["ingest", url, "-o", "-"],
            ["report", url, "--to", "html"],
            ["db", "add", "store", url],
        ):
            result = profctl(*command, status=status)
            shown += result.stdout + result.stderr
        result = profctl("check", url, "--baseline", url, status=None)
        shown += result.stdout + result.stderr
    assert seen[0] == (
        "/cpu?seconds=0&token=hunter3",
        "Basic " + base64.b64encode(b"me:hunter2").decode(),
    )
    shown += profctl("report", f"http://me:hunter/2@{host}/", status=3).stderr
    shown += profctl("report", f"ftp://me:hunter2@{host}/", status=3).stderr
    shown += profctl("report", f"http://{host}/", "--header", "hunter2", status=2).stderr
    shown += profctl("db", "list", "store", "--json").stdout
    assert f"{host}/private" in shown and "hunter" not in shown


def test_a_header_follows_no_redirect(serve):
    host, seen = serve()
    result = profctl("report", f"http://{host}/moved", "--header", "X-Key: k", status=3)
    assert "302" in result.stderr and len(seen) == 1


def test_limits_of_time_and_size(serve):
    host, _ = serve()
    result = profctl("report", f"http://{host}/slow", "--url-timeout", "1", "-o", "x.svg", status=3)
    assert "--url-timeout" in result.stderr and not Path("x.svg").exists()
    assert report_rows(f"http://{host}/slow?seconds=30", "--url-timeout", "1") == ROWS
    assert "limit" in profctl("report", f"http://{host}/huge", status=4).stderr


def test_a_certificate_is_verified(serve):
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key"]
    run(tool("openssl"), "req", "-x509", *key, *subject, "-out", "certificate")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate", "key")
    host, seen = serve(context)
    assert "--ca-file" in profctl("report", f"https://{host}/cpu", status=3).stderr and not seen
    assert report_rows(f"https://{host}/cpu", "--ca-file", "certificate") == ROWS
