#!/usr/bin/env python3
"""Runs an acceptance check that is known to fail some lines, and fails if it does anything else.

Usage: expect-failures.py PATTERN COMMAND…

Each `FAIL` line of the command must match the regular expression PATTERN, and at least one must.
"""

import re
import subprocess
import sys


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    pattern, command = sys.argv[1], sys.argv[2:]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    print(output, end="")
    failures = [line for line in output.splitlines() if line.startswith("FAIL ")]
    if not re.search(rf"^[1-9]\d* passed, {len(failures)} failed$", output, re.MULTILINE):
        sys.exit("the check did not run to its end")
    if not failures:
        sys.exit("nothing fails any more, so run the check directly")
    unexpected = [line for line in failures if not re.search(pattern, line)]
    if unexpected:
        sys.exit("these failures are not expected:\n" + "\n".join(unexpected))
    print("each failure is an expected one")
    return 0


if __name__ == "__main__":
    sys.exit(main())
