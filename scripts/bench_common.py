"""What the parts of bench.py share: a server on loopback, a project of flows, and the stopwatch."""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

WORKSPACE = Path(__file__).resolve().parent.parent
RUNBOOK = str(WORKSPACE / "target/release/runbook")
BODY = b'{"id":"3f2b8c1e-5d4a-4b6f-9a7e-1c2d3e4f5a6b","at":"2026-10-16T14:32:00Z","status":"draft","total":1250,"client":{"id":42,"name":"Acme"}}'
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
REPLY = HEAD % len(BODY) + BODY
TOKEN_END = "-7f3a9c1e"
ROLES = ["admin", "clerk", "editor", "viewer", "anonymous"]
HURL_CHECKS = """[Asserts]
jsonpath "$.id" isUuid
jsonpath "$.at" isIsoDate
jsonpath "$.status" == "draft"
jsonpath "$.total" == 1250
jsonpath "$.client.name" == "Acme"
"""


class Server(asyncio.Protocol):
    latency = 0.0
    answered = 0
    by_path: dict[bytes, bytes] = {}
    # Whether a request needs one of the roles' tokens.
    is_closed = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        if data.startswith((b"GET ", b"POST ")):
            Server.answered += 1
            if self.is_closed and TOKEN_END.encode() + b"\r\n" not in data:
                self.transport.write(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
            elif self.latency:
                asyncio.get_running_loop().call_later(self.latency, self.transport.write, REPLY)
            else:
                self.transport.write(self.by_path.get(data.split(b" ", 2)[1], REPLY))


def serve() -> str:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(Server, "127.0.0.1", 0, backlog=4096))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def step(number: int, steps: int) -> str:
    request = "POST /invoices" if number == 1 else f"GET /invoices/<invoice>?step={number}"
    fields = '"at": "<ISO 8601>", "status": "draft", "total": 1250, "client": { "name": "Acme" }'
    return (
        f"### S{number:02}. Step {number}\n\nParents: {f'S{number - 1:02}' if number > 1 else 'none'}\n"
        f"Request:\n\n```http\n{request}\n```\n\nExpected: 200.\n\n"
        f'```json\n{{ "id": "<{"invoice" if number == 1 < steps else "uuid"}>", {fields} }}\n```\n\n'
    )


@contextmanager
def project(flows: int, steps: int = 10, roles: bool = False) -> Iterator[Path]:
    """The same flows as runbooks, as a crate and as Hurl files."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        sign_in = {role: {"bearerEnv": f"{role.upper()}_TOKEN"} for role in ROLES[:-1]}
        config = {"version": 1, "stack": "backend", "roles": {"enabled": roles}, "harness": {"signIn": sign_in}}
        modules = "".join(f'#[runbook("bench.flow-{n}")]\nmod flow_{n} {{}}\n' for n in range(flows))
        files = {
            "docs/runbooks/runbooks.config.json": json.dumps(config),
            "docs/runbooks/roles.json": json.dumps({"version": 1, "roles": {role: {} for role in ROLES}}),
            "Cargo.toml": '[package]\nname = "bench"\nedition = "2024"\n[[test]]\nname = "runbooks"\nharness = false\n'
            f'[dependencies]\nrunbook-harness.path = "{WORKSPACE}/runbook-harness"\n',
            "tests/runbooks.rs": f"use runbook_harness::prelude::*;\n{modules}runbook_harness::main!();\n",
        }
        body = "".join(step(number, steps) for number in range(1, steps + 1))
        hurl = 'POST {{base}}/invoices\nHTTP 200\n[Captures]\nid: jsonpath "$.id"\n' + HURL_CHECKS
        hurl += "".join(f"GET {{{{base}}}}/invoices/{{{{id}}}}?step={n}\nHTTP 200\n{HURL_CHECKS}" for n in range(2, steps + 1))
        for n in range(flows):
            keys = f"id: bench.flow-{n}\ntitle: Flow\ncapability: bench\nsurface: api\nstatus: active"
            files[f"docs/runbooks/bench/flow-{n}.md"] = f"---\n{keys}\n---\n\n## Steps\n\n{body}"
            files[f"hurl/flow-{n}.hurl"] = hurl
        for path, text in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        shutil.copy(WORKSPACE / "Cargo.lock", root)
        # Our lockfile leaves out ICU, and a user's does not.
        subprocess.run(["cargo", "update", "-q", "-p", "idna_adapter"], cwd=root, check=True)
        yield root


@dataclass(frozen=True)
class Figures:
    wall: float
    cpu: float
    mib: float


def once(command: Sequence[str], root: Path, requests: int | None, code: int) -> Figures:
    """GNU time starts the command, whose peak memory would otherwise be at least this script's."""
    Server.answered = 0
    start = time.perf_counter()
    child = subprocess.Popen(["time", "-f", "%M", "-o", root / "peak", *command], cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    if os.waitstatus_to_exitcode(status) != code or requests not in (None, Server.answered):
        sys.exit(f"{command}: wait status {status}, {Server.answered} of {requests} requests")
    return Figures(wall, usage.ru_utime + usage.ru_stime, int((root / "peak").read_text()) / 1024)


def measure(
    label: str, command: Sequence[str], root: Path, runs: int, requests: int | None = 0, before: Callable[[], object] = int, code: int = 0
) -> Figures:
    """Each run must make that many `requests`, unless that is None, and exit with `code`."""
    samples = []
    for _ in range(runs):
        shutil.rmtree(root / ".runbooks", ignore_errors=True)
        (root / "junit.xml").unlink(missing_ok=True)
        before()
        samples.append(once(command, root, requests, code))
    wall, cpu, mib = (statistics.median(getattr(one, key) for one in samples) for key in ("wall", "cpu", "mib"))
    print(f"{label:58} wall {wall:7.3f} s  cpu {cpu:7.3f} s  {mib:4.0f} MiB", flush=True)
    return Figures(wall, cpu, mib)


def test_program(root: Path) -> str:
    built = subprocess.run(["cargo", "test", "--no-run", "--message-format=json"], cwd=root, capture_output=True, check=True)
    return str(next(message["executable"] for message in map(json.loads, built.stdout.splitlines()) if message.get("executable")))
