#!/usr/bin/env python3
"""Validates the two YAML files that the playbook spec shows, as they stand there.

Usage: scripts/check-playbook-spec.py RUNBOOK SPEC
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def between(text: str, start: str, end: str) -> str:
    rest = text[text.index(start) :]
    return rest[: rest.index(end)]


def main() -> None:
    program, spec = sys.argv[1], Path(sys.argv[2]).read_text()
    playbook = between(spec, "# ── Identity", "\nSafety classes")
    # The agent owns a second playbook, which the spec does not show.
    second = playbook.replace("playbook_id: security.remediate_public_exposure", "playbook_id: security.lock_public_storage")
    files = {"agent.yaml": between(spec, "playbooks:\n", "\nEach owned"), "playbook.yaml": playbook, "second.playbook.yaml": second}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        for arguments in (["validate"], ["plan", "security.remediate_public_exposure"]):
            subprocess.run([program, "playbook", *arguments, folder], check=True)


if __name__ == "__main__":
    main()
