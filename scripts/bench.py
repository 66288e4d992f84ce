#!/usr/bin/env python3
"""Measures the figures of docs/performance.md.

Usage: scripts/bench.py [requests] [check] [scale] [build] [watch] [features] [--hurl PATH]
       scripts/bench.py openapi --openapi FILE [--openapi FILE…]

A flow is a POST that captures an id, and GETs that use it. Each checks the status and five fields.
The server is this script, on loopback. Times are medians.

`watch` saves one of 200 runbooks under `run --watch`, and measures the time until its result is printed.

`features` times each feature on a small input and on one of ten times its size, through the command and, where they
apply, `cargo test` and nextest. `--only WORD` picks some of them.

`openapi` measures the start-up with each document. If a JSON document has examples of replies, it also sends
2,000 GETs to up to 200 of its operations, with and without validation. The server answers with those examples.
"""

import argparse
import json
import os
import re
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bench_features
from bench_common import HEAD, ROLES, RUNBOOK, TOKEN_END, WORKSPACE, Server, measure, project, serve, test_program


def requests(runbook: str, hurl: str | None) -> None:
    for flows, steps, latency, jobs, runs in [(1, 1, 0, 0, 21), (200, 10, 0, 16, 9), (2000, 10, 0, 16, 3), (200, 10, 0.02, 200, 7), (200, 10, 0.02, 0, 1)]:
        Server.latency = latency
        label, flags = f"{flows * steps} requests, {latency * 1000:.0f} ms, {jobs or 'default'} jobs", ["--jobs", str(jobs)] * bool(jobs)
        with project(flows, steps) as root:
            measure(f"{label}: runbook run", [runbook, "run", "--junit", "junit.xml", *flags], root, runs, flows * steps)
            measure(f"{label}: cargo test, debug", [test_program(root), f"--test-threads={jobs or 32}"], root, runs, flows * steps)
            if hurl:
                arguments = ["--test", "--variable", f"base={os.environ['RUNBOOKS_BASE_URL']}", "--report-junit", "junit.xml"]
                measure(f"{label}: Hurl", [os.path.abspath(hurl), *arguments, *flags, "hurl"], root, runs, flows * steps)
    Server.latency = 0


def check(runbook: str) -> None:
    for flows in (200, 2000):
        with project(flows, roles=True) as root:
            measure(f"runbook check, {flows} runbooks", [runbook, "check"], root, 15)


def scale(runbook: str) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    for flows in (200, 1000, 2000):
        with project(flows, roles=True) as root:
            measure(f"{flows * 50} cells, 1024 files: runbook run", [runbook, "run"], root, 3, flows * 50)
            measure(f"{flows * 50} cells, 1024 files: cargo test, debug", [test_program(root)], root, 1, flows * 50)


def build() -> None:
    with project(5) as root:
        cargo, empty = ["cargo", "build", "-p", "runbook-harness", "--target-dir", str(root / "target")], lambda: shutil.rmtree(root / "target", ignore_errors=True)
        # Cargo builds no crate from a registry incrementally.
        alone = ["env", "CARGO_INCREMENTAL=0", *cargo]
        measure("clean build of the harness, here", [*alone, "--manifest-path", str(WORKSPACE / "Cargo.toml")], root, 3, before=empty)
        measure("clean build of the harness, in a user's crate", alone, root, 3, before=empty)
    for flows in (5, 200):
        with project(flows, roles=True) as root:
            cargo, file = ["cargo", "test", "--no-run", "--target-dir", str(root / "target")], root / "docs/runbooks/bench/flow-0.md"
            measure(f"clean build, {flows} runbooks", cargo, root, 1)
            measure(f"rebuild after one edit, {flows} runbooks", cargo, root, 5, before=lambda: file.write_text(file.read_text() + "\n"))
            measure(f"--list, {flows * 50} cells", [*(word for word in cargo if word != "--no-run"), "--", "--list"], root, 9)
            measure(f"--list, {flows * 50} cells, without Cargo", [test_program(root), "--list"], root, 9)


def watch(runbook: str) -> None:
    """Each save makes the last step pass or fail in turn, so only a run of the new text gives the line."""

    def read_until(text: str) -> None:
        assert child.stdout
        if not any(line.startswith(text) for line in child.stdout):
            sys.exit(f"run --watch ended before it printed {text!r}")

    def in_place(file: Path, text: str) -> None:
        file.write_text(text)

    def by_rename(file: Path, text: str) -> None:
        file.with_name(".saved").write_text(text)
        file.with_name(".saved").rename(file)

    with project(200) as root:
        child = subprocess.Popen([runbook, "run", "--watch"], cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        try:
            read_until("watching")
            for number, save in enumerate((in_place, by_rename)):
                file, seconds = root / f"docs/runbooks/bench/flow-{number}.md", []
                passing = file.read_text()
                failing = "Expected: 201.".join(passing.rsplit("Expected: 200.", 1))
                for text, result in [(failing, "failed:"), (passing, "passed:")] * 15:
                    Server.answered, start = 0, time.perf_counter()
                    save(file, text)
                    read_until(result)
                    seconds.append(time.perf_counter() - start)
                    read_until("watching")
                    if Server.answered != 10:
                        sys.exit(f"a save led to {Server.answered} requests, not 10")
                label = f"run --watch, 200 runbooks, saved {save.__name__.replace('_', ' ')}"
                print(f"{label:58} median {statistics.median(seconds):.3f} s  slowest {max(seconds):.3f} s, with its 10 requests", flush=True)
        finally:
            child.send_signal(signal.SIGINT)
            child.communicate()


def examples(document: dict[str, Any]) -> dict[str, Any]:
    """By a path with its values filled in, the example of the 200 of each GET that has one."""

    def resolved(node: Any) -> Any:
        while node.get("$ref", "").startswith("#/"):
            keys, node = node["$ref"][2:].split("/"), document
            for key in keys:
                node = node[key.replace("~1", "/").replace("~0", "~")]
        return node

    found = {}
    for path, item in document["paths"].items():
        response = resolved(item.get("get", {}).get("responses", {}).get("200", {}))
        media = response.get("content", {}).get("application/json", {})
        bodies = [media.get("example"), *(resolved(one).get("value") for one in media.get("examples", {}).values())]
        if body := next(filter(None, bodies), None):
            found[re.sub(r"\{.*?\}", "1", path)] = body
    return found


def example_step(number: int, path: str, body: Any) -> str:
    """As in a flow, it checks the status and up to five fields."""
    fields = body.items() if isinstance(body, dict) else []
    plain = [(key, value) for key, value in fields if isinstance(value, (str, int)) and "<" not in str(value)]
    block = f"```json\n{json.dumps(dict(plain[:5]))}\n```\n\n" if plain else ""
    return f"### S{number:02}. Step\n\nParents: none\nRequest:\n\n```http\nGET {path}\n```\n\nExpected: 200.\n\n{block}"


@contextmanager
def example_project(flows: list[list[str]], bodies: dict[str, Any], document: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name) / "docs/runbooks"
        (folder / "bench").mkdir(parents=True)
        harness = {"openapi": str(document.resolve())} if document else {}
        (folder / "runbooks.config.json").write_text(json.dumps({"version": 1, "stack": "backend", "harness": harness}))
        for n, paths in enumerate(flows):
            keys = f"id: bench.flow-{n:03}\ntitle: Flow\ncapability: bench\nsurface: api\nstatus: active"
            steps = "".join(example_step(number, path, bodies.get(path)) for number, path in enumerate(paths, 1))
            (folder / f"bench/flow-{n:03}.md").write_text(f"---\n{keys}\n---\n\n## Steps\n\n{steps}")
        yield Path(name)


def openapi(documents: list[Path], runbook: str) -> None:
    command = [runbook, "run", "--junit", "junit.xml", "--jobs", "16"]
    for document in [None, *documents]:
        with example_project([["/bench/start/up"]], {}, document) as root:
            measure(f"1 request, {document.name if document else 'no document'}", command, root, 9, 1)
    for document in documents:
        bodies = examples(json.loads(document.read_bytes())) if document.suffix == ".json" else {}
        if not bodies:
            continue
        encoded = {path: json.dumps(body).encode() for path, body in bodies.items()}
        Server.by_path = {path.encode(): HEAD % len(body) + body for path, body in encoded.items()}
        # An example may break its own schema, and a made-up request may lack a parameter.
        with example_project([[path] for path in bodies], bodies, document) as root:
            trial = json.loads(subprocess.run([runbook, "run", "--json"], cwd=root, capture_output=True, check=False).stdout)
        sound = [path for path, result in zip(bodies, sorted(trial["runbooks"], key=lambda one: one["id"])) if result["result"] == "passed"]
        paths = sound[:: max(1, len(sound) // 200)][:200]
        size = statistics.mean(len(encoded[path]) for path in paths)
        print(f"{document.name}: {len(sound)} of {len(bodies)} examples pass; {len(paths)} are used, of {size:.0f} bytes on average")
        flows = [[paths[(flow * 10 + n) % len(paths)] for n in range(10)] for flow in range(200)]
        # The first request to an operation compiles its schemas, which is a cost of starting up.
        first = [paths[n : n + 10] for n in range(0, len(paths), 10)]
        cpu = {}
        for name, work in {"first": first, "all": first + flows}.items():
            count = sum(map(len, work))
            for validated in (None, document):
                with example_project(work, bodies, validated) as root:
                    title = f"{count} requests, {document.name if validated else 'no document'}"
                    cpu[name, bool(validated)] = measure(title, command, root, 21, count).cpu
        plain, checked = (cpu["all", validated] - cpu["first", validated] for validated in (False, True))
        once = cpu["first", True] - cpu["first", False]
        print(f"{document.name}: reading it and compiling {len(paths)} operations takes {once:.3f} s of CPU")
        print(f"{document.name}: validation then adds {checked / plain - 1:.0%} to the CPU of 2000 requests")
    Server.by_path = {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["requests", "check", "scale", "build", "watch", "features"])
    parser.add_argument("--hurl", metavar="PATH", help="also measure this Hurl")
    parser.add_argument("--openapi", metavar="FILE", type=Path, action="append", default=[], help="a document for the part `openapi`")
    parser.add_argument("--runbook", metavar="PATH", help="the command to measure, in place of a release build")
    parser.add_argument("--only", metavar="WORD", default="", help="for the part `features`: only those with this word")
    arguments = parser.parse_args()
    runbook = os.path.abspath(arguments.runbook or RUNBOOK)
    if not arguments.runbook:
        subprocess.run(["cargo", "build", "-q", "--release", "-p", "runbook-cli"], cwd=WORKSPACE, check=True)
    os.environ.update(RUNBOOKS_BASE_URL=serve(), CARGO_TARGET_DIR=str(WORKSPACE / "target/bench"))
    os.environ.update({f"{role.upper()}_TOKEN": role + TOKEN_END for role in ROLES})
    parts: dict[str, Callable[[], None]] = {"requests": lambda: requests(runbook, arguments.hurl), "check": lambda: check(runbook), "scale": lambda: scale(runbook), "build": build}
    parts["openapi"] = lambda: openapi(arguments.openapi, runbook)
    parts["watch"] = lambda: watch(runbook)
    parts["features"] = lambda: bench_features.run(runbook, arguments.only)
    for part in arguments.parts:
        parts[part]()


if __name__ == "__main__":
    main()
