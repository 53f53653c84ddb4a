"""Usage: compare.py github|gitlab

What the Action and the GitLab template run. It installs profctl, compares the checkout with its base,
writes the job's summary, and keeps one comment up to date. It exits as `profctl compare` did.

Settings come from PROFCTL_* variables, and go on only as single arguments: no shell sees them here.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

EXIT_USAGE, EXIT_INPUT = 2, 3
PAGE_SIZE = 100
TIMEOUT_SECONDS = 60
QUOTED_CHARACTERS_MAX = 4000


class Failure(Exception):
    """The comparison cannot start."""

    def __init__(self, message: str, status: int = EXIT_INPUT) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Service:
    """What differs between GitHub and GitLab."""

    base: str
    report: Path
    api: str
    comments: str  # the path of the change's comments; empty when the job is for no change
    comment: str  # the path of one, less its id
    edit_method: str
    author_key: str
    remedy: str


def setting(name: str) -> str:
    return os.environ.get(f"PROFCTL_{name}", "").strip()


def words_of(name: str) -> list[str]:
    try:
        return shlex.split(setting(name))
    except ValueError as error:
        raise Failure(f"{name.lower()}: {error}", EXIT_USAGE) from None


def git(*arguments: str) -> str:
    """Empty when git fails."""
    result = subprocess.run(
        ["git", *arguments], stdout=subprocess.PIPE, text=True, errors="replace"
    )
    return result.stdout.strip() if result.returncode == 0 else ""


def github(scratch: Path) -> Service:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    request = event.get("pull_request")
    base = request["base"]["sha"] if request else event.get("before", "")
    # The usual checkout is a merge into the base's newest commit, which the event may not know yet.
    header = git("cat-file", "commit", "HEAD").partition("\n\n")[0]
    parents = re.findall(r"^parent (\w+)$", header, re.M)
    if request and parents[1:] == [request["head"]["sha"]]:
        base = parents[0]
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    return Service(
        base=base,
        report=scratch / "report.md",
        api=os.environ["GITHUB_API_URL"],
        comments=f"{issues}/{request['number']}/comments" if request else "",
        comment=f"{issues}/comments",
        edit_method="PATCH",
        author_key="user",
        remedy="the job needs `pull-requests: write`, which a fork's does not get",
    )


def gitlab() -> Service:
    def request(key: str) -> str:
        return os.environ.get(f"CI_MERGE_REQUEST_{key}", "")

    notes = f"/projects/{request('PROJECT_ID')}/merge_requests/{request('IID')}/notes"
    return Service(
        # The first is set only when the checkout is a merge into that commit.
        base=request("TARGET_BRANCH_SHA")
        or request("DIFF_BASE_SHA")
        or os.environ.get("CI_COMMIT_BEFORE_SHA", ""),
        report=Path(os.environ["CI_PROJECT_DIR"], "profctl-report.md"),
        api=os.environ["CI_API_V4_URL"],
        comments=notes if request("IID") else "",
        comment=notes,
        edit_method="PUT",
        author_key="author",
        remedy="PROFCTL_TOKEN must be an access token with the `api` scope",
    )


def append_for_github(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text + "\n")


def unpack(source: str, home: Path) -> None:
    try:
        if re.match("https?://", source):
            with urllib.request.urlopen(source, timeout=TIMEOUT_SECONDS) as response:
                archive = response.read()
        else:
            archive = Path(source).read_bytes()
    except OSError as error:
        raise Failure(f"cannot get profctl's archive: {error}") from None
    checksum = hashlib.sha256(archive).hexdigest()
    if setting("SHA256").lower() not in ("", checksum):
        raise Failure(f"the archive's SHA-256 is {checksum}, not {setting('SHA256')}")
    subprocess.run(
        ["tar", "-xzf", "-", "-C", home, "--strip-components=1"], input=archive, check=True
    )


def build_from_source(home: Path) -> None:
    source, build = Path(__file__).resolve().parents[1], home / "bin"
    subprocess.run([source / "scripts/install-deps", "build"], check=True)
    subprocess.run(
        ["cmake", "-S", source, "-B", build, "-GNinja", "-DBUILD_TESTING=OFF"], check=True
    )
    subprocess.run(["cmake", "--build", build, "--target", "profctl"], check=True)


def install(home: Path) -> str:
    if setting("ARCHIVE"):
        unpack(setting("ARCHIVE"), home)
    elif found := shutil.which("profctl"):
        return found
    else:
        build_from_source(home)
    append_for_github("GITHUB_PATH", str(home / "bin"))
    return str(home / "bin/profctl")


def find_commit(name: str) -> str:
    """A job's checkout is shallow as a rule, so the commit may have to be fetched."""
    if not name.strip("0"):
        raise Failure("this event has no commit to compare with; name a base", EXIT_USAGE)
    verify = ["rev-parse", "--verify", "--quiet", "--end-of-options"]
    if commit := git(*verify, f"{name}^{{commit}}"):
        return commit
    depth = ["--depth=1"] if git("rev-parse", "--is-shallow-repository") == "true" else []
    if subprocess.run(
        ["git", "fetch", "--quiet", "--no-tags", *depth, "--", "origin", name]
    ).returncode:
        raise Failure(f"the base {name} is not in the checkout, and cannot be fetched from origin")
    return git(*verify, "FETCH_HEAD^{commit}")


def compare(service: Service, scratch: Path) -> tuple[int, str]:
    """The exit status, and the report."""
    command, workloads = words_of("COMMAND"), words_of("WORKLOADS")
    if bool(command) == bool(workloads):
        raise Failure("give either a command or workloads", EXIT_USAGE)
    base = find_commit(setting("BASE") or service.base)
    arguments = ["compare", f"--git={base}", f"--output={service.report}", *words_of("FLAGS")]
    if setting("BUILD"):
        arguments.append(f"--build={setting('BUILD')}")
    arguments += ["--", *command] if command else workloads
    service.report.unlink(missing_ok=True)
    result = subprocess.run(
        [install(scratch), *arguments], stderr=subprocess.PIPE, text=True, errors="replace"
    )
    sys.stderr.write(result.stderr)
    if result.returncode not in (0, 1) or not service.report.exists():
        status = result.returncode if result.returncode > 1 else EXIT_INPUT
        return status, describe_failure(result.stderr or f"profctl ended with {result.returncode}")
    sides = f"Compared {git('rev-parse', 'HEAD')[:12]} with {base[:12]}."
    return result.returncode, f"{service.report.read_text('utf-8', 'replace')}\n{sides}\n"


def describe_failure(cause: str) -> str:
    """In a block of code, no text is markup, a mention or one of GitLab's quick actions."""
    cause = cause.strip()[-QUOTED_CHARACTERS_MAX:]
    fence = "`" * max(3, 1 + max(map(len, re.findall("`*", cause))))
    return f"### profctl: the comparison could not run\n\n{fence}\n{cause}\n{fence}\n"


def call(service: Service, token: str, method: str, path: str, body: str | None = None) -> Any:
    data = None if body is None else json.dumps({"body": body}).encode()
    request = urllib.request.Request(
        service.api + path, data, {"Content-Type": "application/json"}, method=method
    )
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        return json.load(response)


def find_comment(service: Service, token: str, marker: str) -> int | None:
    """Anybody can write the marker, so the author counts too."""
    try:
        own_id = call(service, token, "GET", "/user")["id"]
    except urllib.error.HTTPError as error:
        if error.code != 403:
            raise
        own_id = None  # A job's token on GitHub belongs to a bot, which may not ask.
    for page in count(1):
        comments = call(
            service, token, "GET", f"{service.comments}?per_page={PAGE_SIZE}&page={page}"
        )
        for comment in comments:
            author = comment.get(service.author_key) or {}
            is_own = author.get("id") == own_id if own_id else author.get("type") == "Bot"
            if is_own and comment["body"].startswith(marker):
                return int(comment["id"])
        if len(comments) < PAGE_SIZE:
            break
    return None


def keep_comment(service: Service, token: str, name: str, report: str) -> None:
    marker = f"<!-- profctl {hashlib.sha256(os.fsencode(name)).hexdigest()[:16]} -->"
    body = f"{marker}\n{report}"
    if (found := find_comment(service, token, marker)) is None:
        call(service, token, "POST", service.comments, body)
    else:
        call(service, token, service.edit_method, f"{service.comment}/{found}", body)


def run(service: Service, token: str, scratch: Path) -> tuple[int, str]:
    """The exit status, and a warning or nothing."""
    try:
        status, report = compare(service, scratch)
    except (Failure, OSError, subprocess.CalledProcessError) as error:
        print(f"profctl: error: {error}", file=sys.stderr)
        status = error.status if isinstance(error, Failure) else EXIT_INPUT
        report = describe_failure(str(error))
    if name := setting("NAME"):
        title = " ".join(name.replace("`", "'").split())
        report = f"## `{title}`\n\n{report}"
    service.report.write_text(report, "utf-8")
    append_for_github("GITHUB_STEP_SUMMARY", report.rstrip("\n"))
    append_for_github("GITHUB_OUTPUT", f"status={status}\nreport={service.report}")
    try:
        if service.comments and token:
            keep_comment(service, token, name, report)
        elif service.comments:
            print("profctl: note: there is no token, so no comment was written", file=sys.stderr)
    except (OSError, ValueError) as error:
        return status, f"the comment was not written ({error}); {service.remedy}"
    return status, ""


def main() -> int:
    if sys.argv[1:] not in (["github"], ["gitlab"]):
        print(__doc__, file=sys.stderr)
        return EXIT_USAGE
    is_github = sys.argv[1] == "github"
    # The change's own code does not inherit it.
    token = os.environ.pop("PROFCTL_TOKEN", "").strip()
    scratch = Path(tempfile.mkdtemp(prefix="profctl-", dir=os.environ.get("RUNNER_TEMP")))
    service = github(scratch) if is_github else gitlab()
    # GitHub would obey a line of a build's or a benchmark's output that starts with "::".
    resume = secrets.token_hex(16)
    if is_github:
        print(f"::stop-commands::{resume}", flush=True)
    sys.stderr = sys.stdout  # so that nothing arrives before that line, or after the next
    os.dup2(1, 2)
    try:
        status, warning = run(service, token, scratch)
    finally:
        if is_github:
            print(f"\n::{resume}::")
    if warning:
        print(("::warning::" if is_github else "profctl: warning: ") + " ".join(warning.split()))
    return status


if __name__ == "__main__":
    sys.exit(main())
