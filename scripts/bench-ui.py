#!/usr/bin/env python3
"""Measures ui runbooks beside Playwright Test, on the same Chromium and the same pages.

Usage: scripts/bench-ui.py [--runbook PATH] [--runs N] [--flows N] [small] [table]

It needs Linux, Chromium and npm. The CPU time is that of a tool and of every process that it starts,
the browser's too. The server is this script, on loopback, and is not counted. Times are medians.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

WORKSPACE = Path(__file__).resolve().parent.parent
PLAYWRIGHT = "@playwright/test@1.66.1"
JOBS = "2"
PR_SET_CHILD_SUBREAPER = 36
CLICKED_ROWS = [7, 250, 500, 750, 993]


@dataclass
class Work:
    """One flow, in the words of each tool."""

    title: str
    page: str
    actions: list[str]
    calls: list[str]
    result: str


ROWS = "".join(
    f"<tr><td>Order {n}<td>Client {n % 37}<td>{n * 3}.00<td><button onclick='out.textContent = `Opened {n}`'>Open</button>" for n in range(1000)
)
WORKS = {
    "small": Work(
        "A small form",
        "<h1>Order</h1><label>Client <input id=client></label><label>Size <select id=size><option>Small<option>Large</select></label>"
        "<label><input type=checkbox> Paid</label><button onclick='out.textContent = `Saved ${client.value}`'>Save</button><p id=out>",
        ['Type "Acme" in "Client"', 'Select "Large" in "Size"', 'Tick "Paid"', 'Click "Save"'],
        [
            'getByLabel("Client").fill("Acme")',
            'getByLabel("Size").selectOption("Large")',
            'getByLabel("Paid").check()',
            'getByRole("button", { name: "Save" }).click()',
        ],
        "Saved Acme",
    ),
    "table": Work(
        "Five clicks in 1,000 rows",
        f"<h1>Orders</h1><p id=out></p><table>{ROWS}</table>",
        [f'Click "Open" in the row of "Order {n}"' for n in CLICKED_ROWS],
        [
            f'locator("tr", {{ has: page.getByText("Order {n}", {{ exact: true }}) }}).getByRole("button", {{ name: "Open" }}).click()'
            for n in CLICKED_ROWS
        ],
        f"Opened {CLICKED_ROWS[-1]}",
    ),
}


class Pages(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        work = WORKS.get(self.path[1:])
        body = f"<!doctype html>{work.page}".encode() if work else b""
        self.send_response(200 if work else 204)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def write_runbooks(root: Path, name: str, flows: int, url: str) -> None:
    folder = root / "docs/runbooks/bench"
    folder.mkdir(parents=True)
    (folder.parent / "runbooks.config.json").write_text(json.dumps({"version": 1, "stack": "frontend", "app": {"baseUrl": url}}))
    actions = "".join(f"{n}. {action}.\n" for n, action in enumerate(WORKS[name].actions, 1))
    for flow in range(flows):
        (folder / f"flow-{flow}.md").write_text(
            f"---\nid: bench.flow-{flow}\ntitle: Flow\ncapability: bench\nsurface: ui\nroles: []\nstatus: draft\n---\n\n## Steps\n\n"
            f'### S01. Flow\n\nParents: none\nPage: /{name}\nActions:\n{actions}Expected: the page shows "{WORKS[name].result}".\n'
        )


def write_playwright(root: Path, name: str, flows: int, url: str, chromium: str) -> None:
    config = {"fullyParallel": True, "reporter": "dot", "use": {"viewport": {"width": 1280, "height": 800}, "launchOptions": {"executablePath": chromium}}}
    (root / "playwright.config.js").write_text(f"module.exports = {json.dumps(config)};")
    calls = "".join(f"await page.{call};" for call in WORKS[name].calls)
    (root / "bench.spec.js").write_text(
        f'const {{ test, expect }} = require("@playwright/test");\nfor (let n = 0; n < {flows}; n++) test(`flow ${{n}}`, async ({{ page }}) => {{'
        f'await page.goto("{url}/{name}"); {calls} await expect(page.getByText("{WORKS[name].result}")).toBeVisible(); }});'
    )


def measure(command: list[str], folder: Path, chromium: str) -> tuple[float, float]:
    """The wall time and the CPU time of a run that passes."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    done = subprocess.run(command, cwd=folder, env={**os.environ, "RUNBOOKS_BROWSER": chromium}, capture_output=True, text=True)
    wall = time.monotonic() - start
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    try:
        while True:
            os.wait()
    except ChildProcessError:
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*")
    parser.add_argument("--runbook", type=Path, default=WORKSPACE / "target/release/runbook")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--flows", type=int, default=10)
    options = parser.parse_args()
    chromium = shutil.which(os.environ.get("RUNBOOKS_BROWSER", "chromium"))
    if not chromium:
        raise SystemExit("install Chromium, or name it in RUNBOOKS_BROWSER")
    # The processes of a browser that is killed become our children, so their time is counted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    tools = WORKSPACE / "target/playwright"
    tools.mkdir(parents=True, exist_ok=True)
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--no-fund", "--prefix", str(tools), PLAYWRIGHT], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Pages)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    commands = [
        [str(options.runbook.resolve()), "run", "--jobs", JOBS],
        [str(tools / "node_modules/.bin/playwright"), "test", "--workers", JOBS],
    ]
    print(f"| {options.flows} flows: wall time, CPU time | `runbook run` | Playwright | Share of its CPU |\n|---|---|---|---|")
    for name in options.works or WORKS:
        with tempfile.TemporaryDirectory(dir=tools) as scratch:
            root = Path(scratch)
            write_runbooks(root, name, options.flows, url)
            write_playwright(root, name, options.flows, url, chromium)
            # The two take turns, so that other load on the machine falls on both.
            rounds = [[measure(command, root, chromium) for command in commands] for _ in range(options.runs)]
        ours, theirs = ([statistics.median(times) for times in zip(*runs)] for runs in zip(*rounds))
        print(f"| {WORKS[name].title} | {ours[0]:.1f} s, {ours[1]:.1f} s | {theirs[0]:.1f} s, {theirs[1]:.1f} s | {ours[1] / theirs[1]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
