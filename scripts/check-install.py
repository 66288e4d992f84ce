#!/usr/bin/env python3
"""Installs Runbook as a stranger would, and follows the tutorials with it.

Usage: scripts/check-install.py

It installs once from a git URL and once from the packages of `cargo package`, in a folder outside the
checkout. A vendored copy of the dependencies, with those packages, stands in for crates.io.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

WORKSPACE = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"(?P<lead>[^\n]*)\n\n(?P<fence>`{3,})(?P<language>\w+)\n(?P<text>.*?)\n(?P=fence)\n", re.S)
NAMED_FILE = re.compile(r"`([\w./-]*\.\w+)`[^`]*:$")


def run(command: str, folder: Path, env: Mapping[str, str], succeeds: bool = True) -> str:
    print(f"$ {command}", flush=True)
    done = subprocess.run(["bash", "-ec", command], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if (done.returncode == 0) != succeeds:
        sys.exit(f"{done.stdout}\nit ended with {done.returncode}")
    return done.stdout


def require(wanted: str, output: str) -> None:
    """Spacing and measured times do not count."""

    def plain(text: str) -> str:
        return " ".join(re.sub(r", \d+ ms", "", text).split())

    for line in wanted.splitlines():
        if plain(line) not in plain(output):
            sys.exit(f"{output}\nthis does not show: {line}")


def follow(page: str, folder: Path, env: Mapping[str, str]) -> None:
    """Runs each `sh` block, looks for each `text` block in its output, and writes each block that has a path above it."""
    output = ""
    for block in BLOCK.finditer(page):
        text, path = block["text"], NAMED_FILE.search(block["lead"])
        if block["language"] == "sh":
            output = ""
            for line in text.splitlines():
                output += run(line, folder, env, succeeds=not line.endswith("# fails"))
                folder = folder / line.partition("&& cd ")[2]
        elif block["language"] == "text":
            require(text, output)
        elif path:
            (folder / path[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / path[1]).write_text(text + "\n")
        else:
            sys.exit(f"nothing says where this goes:\n{text}")


def section(page: str, start: str, end: str) -> str:
    text = (WORKSPACE / "docs" / page).read_text()
    return text[text.index(start) : text.index(end)]


def publish(source: Path, registry: Path) -> None:
    run(f"cargo vendor -q --locked --versioned-dirs {registry}", source, os.environ)
    crates = " ".join(f"-p {folder.name}" for folder in source.glob("runbook-*"))
    run(f"cargo package -q --locked --no-verify {crates} --target-dir ../packaged", source, os.environ)
    for package in source.with_name("packaged").glob("package/*.crate"):
        with tarfile.open(package) as archive:
            archive.extractall(registry, filter="data")
        checksum = {"files": {}, "package": hashlib.sha256(package.read_bytes()).hexdigest()}
        (registry / package.stem / ".cargo-checksum.json").write_text(json.dumps(checksum))
        require("LICENSE-APACHE\nLICENSE-MIT\nREADME.md", " ".join(os.listdir(registry / package.stem)))


@contextmanager
def billing() -> Iterator[str]:
    run("cargo build -q --workspace --bins --test cli", WORKSPACE, os.environ)
    with subprocess.Popen([WORKSPACE / "target/debug/billing"], env={"PORT": "0"}, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


def main() -> None:
    with tempfile.TemporaryDirectory() as name, billing() as url:
        top = Path(name)
        source, home = top / "runbook", top / "cargo"
        shutil.copytree(WORKSPACE, source, symlinks=True, ignore=shutil.ignore_patterns("target", ".git", ".runbooks"))
        run("git init -q && git add -A && git -c user.name=test -c user.email=test@example.test commit -qm Start", source, os.environ)
        publish(source, top / "registry")
        home.mkdir()
        (home / "config.toml").write_text(f'source.crates-io.replace-with = "own"\nsource.own.directory = "{top / "registry"}"\n')

        def installed(way: str, arguments: str) -> dict[str, str]:
            # Debug builds in one target folder keep this to minutes. A newcomer's machine has no CI set.
            env = {**os.environ, "CARGO_HOME": str(home), "CARGO_TARGET_DIR": str(top / "target"), "CARGO_PROFILE_DEV_DEBUG": "0", "CI": ""}
            run(f"cargo install -q --debug --locked --root {way} {arguments} runbook-cli", top, env)
            return {**env, "PATH": f"{top / way / 'bin'}:{env['PATH']}"}

        tutorial = section("getting-started.md", "## 1.", "## Next").replace("http://127.0.0.1:8080", url)
        env = installed("git", f"--git {source.as_uri()}")
        follow(tutorial, top / "git", env)
        require(f'git = "{source.as_uri()}"', (top / "git/billing-tests/Cargo.toml").read_text())
        require("passed", run("runbook run service.answers", top / "git/billing-tests", env))

        env = installed("packages", "")
        follow(tutorial[: tutorial.index("## 2.")], top / "packages", env)
        require('runbook-harness = { version = "', (top / "packages/billing-tests/Cargo.toml").read_text())
        require("passed", run("runbook run", top / "packages/billing-tests", env))
        follow(re.sub(r" --path \S+", "@0.1", section("pipelines.md", "## From nothing", "## Units")), top / "packages", env)
    print("both ways of installing work")


if __name__ == "__main__":
    main()
