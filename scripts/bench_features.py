"""The part `features` of bench.py. A feature whose time grows faster than its input shows as a growth above 10."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench_common import BODY, HEAD, Server, measure, project, test_program

RUNS = 3


@dataclass
class Job:
    """What to time in one project."""

    size: str
    root: Path
    arguments: list[str]
    # The variables with which a test binary does the same. None if only the command can.
    variables: list[str] | None = None
    under_nextest: bool = True
    before: Callable[[], object] = field(default=int)


Feature = Callable[[str, int], AbstractContextManager[Job]]


@contextmanager
def crate(flows: int, roles: bool = False) -> Iterator[Path]:
    with project(flows, roles=roles) as root:
        manifest = root / "Cargo.toml"
        manifest.write_text(manifest.read_text() + 'runbook-harness.features = ["jsonpath", "xpath", "openapi"]\n')
        yield root


def only_step(root: Path, text: str) -> None:
    file = root / "docs/runbooks/bench/flow-0.md"
    file.write_text(file.read_text().split("### S01")[0] + f"### S01. Step\n\n{text}\n")


@contextmanager
def large_reply(body: str, content_type: str, checks: str) -> Iterator[Job]:
    Server.by_path = {b"/orders": HEAD.replace(b"application/json", content_type.encode()) % len(body) + body.encode()}
    with crate(1) as root:
        only_step(root, f"Request:\n\n```http\nGET /orders\n```\n\nExpected: 200. {checks}")
        yield Job(f"{len(body) / 1e6:.0f} MB", root, ["run"], [])
    Server.by_path = {}


def jsonpath(_: str, scale: int) -> AbstractContextManager[Job]:
    count = 14_000 * scale
    orders = [{"id": n, "state": "paid", "client": {"name": f"Client {n}"}, "lines": [{"sku": f"A-{n}", "qty": 2}, {"sku": "B-2", "qty": 1}]} for n in range(count)]
    checks = f"`$.orders[?@.id == {count - 1}].state` is `paid`. `$..qty` is at least `1`. `$..password` does not exist."
    return large_reply(json.dumps({"orders": orders}), "application/json", checks)


def xpath(_: str, scale: int) -> AbstractContextManager[Job]:
    count = 17_000 * scale
    orders = "".join(f'<order id="{n}"><state>paid</state><client name="Client {n}"/><line qty="2">A</line><line qty="1"/></order>' for n in range(count))
    checks = f"`//order[@id='{count - 1}']/state` is `paid`. `//line/@qty` is at least `1`. `count(//order)` is `{count}`."
    return large_reply(f"<orders>{orders}</orders>", "application/xml", checks)


@contextmanager
def table(_: str, scale: int) -> Iterator[Job]:
    rows = "".join(f"| `{n}` | client-{n} | 200 |\n" for n in range(100 * scale))
    request = 'POST /invoices\n\n{ "total": "<total>", "client": "<client>" }'
    with crate(1) as root:
        only_step(root, f"For each row:\n\n| total | client | status |\n|---|---|---|\n{rows}\nRequest:\n\n```http\n{request}\n```\n\nExpected: <status>.")
        yield Job(f"{100 * scale} rows", root, ["run"], [])


def document(kinds: int) -> str:
    """Five operations for each kind of record. The first kind is that of the flows."""
    paths: dict[str, Any] = {}
    for n in range(kinds):
        name = f"kind{n}-items" if n else "invoices"
        texts = {key: {"type": "string"} for key in ["id", "at", "status", *(f"field{k}" for k in range(20))]}
        schema = {"type": "object", "required": ["id"], "properties": {**texts, "total": {"type": "integer"}, "client": {"type": "object"}}}
        content = {"description": "", "content": {"application/json": {"schema": schema}}}
        read, write = {"responses": {"200": content}}, {"requestBody": content, "responses": {"200": content}}
        paths[f"/{name}"] = {"get": read, "post": write}
        paths[f"/{name}/{{id}}"] = {"get": read, "put": write, "delete": read}
    return json.dumps({"openapi": "3.0.3", "info": {"title": "", "version": "1"}, "paths": paths})


@contextmanager
def validation(_: str, scale: int) -> Iterator[Job]:
    with crate(20 * scale) as root:
        (root / "openapi.json").write_text(document(20 * scale))
        config = root / "docs/runbooks/runbooks.config.json"
        config.write_text(config.read_text().replace('"harness": {', '"harness": {"openapi": "openapi.json", '))
        yield Job(f"{20 * scale} runbooks", root, ["run"], [])


@contextmanager
def probe(_: str, scale: int) -> Iterator[Job]:
    Server.is_closed = True
    with crate(20 * scale, roles=True) as root:
        for file in (root / "docs/runbooks/bench").iterdir():
            file.write_text(file.read_text().replace("status: active", "roles: [admin, clerk]\nstatus: active"))
        yield Job(f"{20 * scale} runbooks", root, ["probe"], ["RUNBOOKS_PROBE=1"])
    Server.is_closed = False


@contextmanager
def mutate(_: str, scale: int) -> Iterator[Job]:
    with crate(20 * scale) as root:
        yield Job(f"{20 * scale} runbooks", root, ["mutate"], ["RUNBOOKS_MUTATE=1"], under_nextest=False)


@contextmanager
def import_(_: str, scale: int) -> Iterator[Job]:
    with project(0, roles=True) as root:
        (root / "openapi.json").write_text(document(100 * scale))
        remove_drafts = lambda: [shutil.rmtree(path) for path in (root / "docs/runbooks").iterdir() if path.is_dir()]
        yield Job(f"{500 * scale} operations", root, ["import", "openapi.json", "--write"], before=remove_drafts)


@contextmanager
def import_har(_: str, scale: int) -> Iterator[Job]:
    entries = []
    for n in range(50 * scale):
        body = BODY.decode().replace("3f2b8c1e", f"{n:08x}")
        response = {"status": 200, "content": {"mimeType": "application/json", "text": body}}
        for method, path in [("POST", ""), ("GET", "/" + json.loads(body)["id"])]:
            entries.append({"request": {"method": method, "url": f"http://127.0.0.1/invoices{path}"}, "response": response})
    with project(0) as root:
        (root / "flow.har").write_text(json.dumps({"log": {"entries": entries}}))
        yield Job(f"{len(entries)} requests", root, ["import", "flow.har"])


@contextmanager
def after_a_failed_run(runbook: str, scale: int, arguments: list[str]) -> Iterator[Job]:
    with project(20 * scale, roles=True) as root:
        for file in (root / "docs/runbooks/bench").iterdir():
            file.write_text(file.read_text().replace("Expected: 200.", "Expected: ?"))
        yield Job(f"{1000 * scale} cells", root, arguments, before=lambda: subprocess.run([runbook, "run"], cwd=root, capture_output=True, check=False))


FEATURES: dict[str, Feature] = {
    "JSONPath": jsonpath,
    "XPath": xpath,
    "table": table,
    "OpenAPI validation": validation,
    "probe": probe,
    "mutate": mutate,
    "import of OpenAPI": import_,
    "import of HAR": import_har,
    "accept": lambda runbook, scale: after_a_failed_run(runbook, scale, ["accept"]),
    "report": lambda runbook, scale: after_a_failed_run(runbook, scale, ["report"]),
}


def commands(runbook: str, job: Job) -> dict[str, list[str]]:
    found = {"runbook": [runbook, *job.arguments]}
    if job.variables is not None:
        found["cargo test"] = ["env", *job.variables, test_program(job.root)]
        if job.under_nextest:
            found["nextest"] = ["env", *job.variables, "cargo", "nextest", "run"]
    return found


def run(runbook: str, only: str) -> None:
    for name, feature in FEATURES.items():
        small: dict[str, float] = {}
        for scale in (1, 10) if only in name else ():
            with feature(runbook, scale) as job:
                for way, command in commands(runbook, job).items():
                    runs = RUNS if way == "runbook" else 1
                    cpu = measure(f"{name}, {job.size}: {way}", command, job.root, runs, None, job.before).cpu
                    if way in small:
                        print(f"{'':58} grows {cpu / small[way]:.1f} times")
                    small[way] = cpu
