#!/usr/bin/env python3
"""Shows that the checks of the example runbooks can fail.

Usage: scripts/mutate.py [billing] [kinto]

Each expected status, JSON value, header value, table cell and placeholder name is changed, one at a time,
and each predicate is turned into one that contradicts it. Every such mutant becomes a runbook of its own
in a scratch crate, so that one `cargo test` runs them all.
Exits with 1 if an unchanged runbook is red, or a mutant is green.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

WORKSPACE = Path(__file__).resolve().parent.parent
OTHER_TYPE = {"uuid": "integer", "ISO 8601": "uuid", "integer": "string", "number": "string", "string": "number"}
STATUS = re.compile(r"(?:Expected:|: (?:denied|partial|allowed)\.|returns) (\d{3})\b")
JSON_BLOCK = re.compile(r"```json\n(.*?)```", re.S)
JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*"(\s*:)?|-?\d+(?:\.\d+)?|true|false|null')
PHRASE_VALUE = re.compile(r"(?:(?: is| contains| goes to) `|with the header `[\w-]+: )([^`]*)`")
BLOCK_OR_SPAN = re.compile(r"```.*?```|`[^`\n]*`", re.S)
# In longer strings, these are text.
NAME = re.compile(r"<(?!p>)(\w[\w ]*)>")
STEP = re.compile(r"^### .*?(?=^##)", re.S | re.M)
TABLE_ROW = re.compile(r"^\|.*\|$", re.M)
TABLE_CELL = re.compile(r"(?<=\|) *`?([^|`]*?)`? *(?=\|)")
ITEM = re.compile(r"(?:Some|Every) item of [^.]*? is `(\{[^`]*)`")
UNCHANGED = re.compile(r"Read-back: `[^`]*`(?: as \w+)? is unchanged\.")
# A predicate, and one that cannot hold where it does.
CONTRADICTIONS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"is at least": "is less than",
    r"is at most": "is greater than",
    r"is greater than": "is at most",
    r"is less than": "is at least",
    r"is between `[^`]*` and": "is greater than",
    r"(is within \d+ \w+ of `<now)>": r"\1 + 1 years>",
    r"is one of": "is not one of",
    r"matches(?= `)": "does not match",
    r"differs from": "is",
    r"exists(?=\.)": "does not exist",
    r"does not exist": "exists",
    r"There is no (`[^`]*` header)": r"The \1 exists",
    r"has (?:at most )?(\d+) items?": lambda found: f"has at least {int(found[1]) + 1} items",
    r"(is sorted by `[^`]*`), descending": r"\1",
    r"(is sorted by `[^`]*`)\.": r"\1, descending.",
    r"(?:Some|Every) item of": "No item of",
    r"No item of(?= [^.]*? is `)": "Some item of",
    # A key that the items share: in billing's list, and in Kinto's `data`.
    r"(The list has no duplicate) `id`": r"\1 `owner`",
    r"(`data` has no duplicate) `id`": r"\1 `status`",
}


@dataclass(frozen=True)
class Mutation:
    kind: str
    start: int
    end: int
    text: str


def other_value(value: str) -> str:
    if value.startswith('"'):
        return f'{value[:-1]}x"'
    return {"true": "false", "false": "true", "null": "0"}.get(value) or f"{value}1".lstrip("0")


def json_values(text: str, start: int, end: int) -> Iterator[Mutation]:
    for found in JSON_VALUE.finditer(text, start, end):
        if not found[1] and not NAME.fullmatch(found[0][1:-1]):
            yield Mutation("JSON value", *found.span(), other_value(found[0]))


def predicates(text: str, step: re.Match[str]) -> Iterator[Mutation]:
    expected = text.index("Expected:", *step.span())
    for pattern, other in CONTRADICTIONS.items():
        for found in re.compile(pattern).finditer(text, expected, step.end()):
            yield Mutation("predicate", *found.span(), other(found) if callable(other) else found.expand(other))
    for found in UNCHANGED.finditer(text, *step.span()):
        # What a denied role leaves unchanged, an allowed one changes. So say it of those too.
        role_lines = text.index("\n- ", expected)
        yield Mutation("predicate", role_lines, role_lines, f"\n{found[0]}\n")


def table_cells(text: str, step: re.Match[str]) -> Iterator[Mutation]:
    """Only the columns that the step expects, since another input may rightly get the same reply."""
    rows = [list(TABLE_CELL.finditer(text, *row.span())) for row in TABLE_ROW.finditer(text, *step.span())]
    checks = step[0].partition("Expected:")[2]
    for row in rows[2:]:
        for column, cell in zip(rows[0], row):
            if f"<{column[1]}>" in checks:
                yield Mutation("table cell", *cell.span(1), str(int(cell[1]) + 1) if cell[1].isdigit() else f"{cell[1]}x")


def mutations(text: str) -> Iterator[Mutation]:
    steps, not_covered = text.index("## Steps"), text.index("## Not covered")
    for found in STATUS.finditer(text, steps, not_covered):
        yield Mutation("status", *found.span(1), str(int(found[1]) + 1))
    for block in JSON_BLOCK.finditer(text):
        yield from json_values(text, *block.span(1))
    for item in ITEM.finditer(text, steps, not_covered):
        yield from json_values(text, *item.span(1))
    for step in STEP.finditer(text):
        yield from predicates(text, step)
        yield from table_cells(text, step)
    for found in PHRASE_VALUE.finditer(text, steps, not_covered):
        if not NAME.fullmatch(found[1]) and not found[1].startswith('{"'):
            yield Mutation("header or phrase value", *found.span(1), f"{found[1]}x")
    # With a column that nothing reads, the crate would not build.
    cells = {cell for row in TABLE_ROW.findall(text) for cell in TABLE_CELL.findall(row)}
    for code in BLOCK_OR_SPAN.finditer(text):
        # The prose of Preconditions and Cleanup is no claim.
        if code[0].startswith("```") or steps < code.start() < not_covered:
            for found in NAME.finditer(text, *code.span()):
                if found[1] not in cells:
                    yield Mutation("placeholder", *found.span(1), OTHER_TYPE.get(found[1], f"{found[1]}x"))


def scratch_crate(example: str, root: Path) -> None:
    shutil.copytree(WORKSPACE / "examples" / example, root, ignore=shutil.ignore_patterns(".runbooks", "desk"))
    shutil.copy(WORKSPACE / "Cargo.lock", root)
    shared = (WORKSPACE / "Cargo.toml").read_text()
    shared = re.sub(r"members = .*", "", shared).replace('path = "', f'path = "{WORKSPACE}/')
    (root / "Cargo.toml").write_text((root / "Cargo.toml").read_text() + "\n" + shared)


def write_mutants(root: Path) -> dict[str, tuple[str, str]]:
    """The kind and the place of each mutant, by its id."""
    tests = root / "tests/runbooks.rs"
    code, modules, mutants = tests.read_text(), [], {}
    for file in sorted((root / "docs/runbooks").glob("[a-z]*/*.md")):
        own = f"{file.parent.name}.{file.stem}"
        text = file.read_text()
        if "wrong-on-purpose" in text:
            text = text.replace("Expected: 204.", "Expected: 200.")
            file.write_text(text)
        module = re.search(rf'#\[runbook\("{re.escape(own)}"\)\]\nmod \w+ (\{{\n.*?\n\}})', code, re.S)
        for change in mutations(text):
            number = len(mutants)
            line = text.count("\n", 0, change.start) + 1
            place = f"{file.name}:{line}: {text[change.start : change.end]} to {change.text}"
            mutants[f"{own}-m{number}"] = (change.kind, place)
            mutant = text[: change.start] + change.text + text[change.end :]
            file.with_stem(f"{file.stem}-m{number}").write_text(mutant.replace(f"id: {own}", f"id: {own}-m{number}", 1))
            if module:
                modules.append(f'#[runbook("{own}-m{number}")]\nmod m{number} {module[1]}\n')
    tests.write_text(code + "".join(modules))
    return mutants


def is_red(result: dict[str, list[dict[str, str]]]) -> bool:
    states = {cell["state"] for cell in result["cells"]}
    return bool(states & {"failed", "blocked"} or result.get("cleanupFailures"))


def mutate(example: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / example
        scratch_crate(example, root)
        mutants = write_mutants(root)
        environment = os.environ | {"CARGO_TARGET_DIR": str(WORKSPACE / "target")}
        done = subprocess.run(["cargo", "test", "--test", "runbooks"], cwd=root, env=environment, capture_output=True, text=True)
        lines = [line for file in root.glob(".runbooks/runs/*.jsonl") for line in file.read_text().splitlines() if line]
        red = {result["id"]: is_red(result) for result in map(json.loads, lines) if "id" in result}
    if not mutants.keys() < red.keys():
        sys.exit(done.stderr[-4000:])
    wrong = [f"red as it is: {own}" for own in red if own not in mutants and red[own]]
    wrong += [f"still green: {place}" for own, (_, place) in mutants.items() if not red[own]]
    kinds = Counter(kind for kind, _ in mutants.values())
    print(*wrong, f"{example}: {sum(map(red.__getitem__, mutants))} of {len(mutants)} mutants are red: {dict(kinds)}", sep="\n")
    return not wrong


if __name__ == "__main__":
    sys.exit(0 if all([mutate(example) for example in sys.argv[1:] or ["billing", "kinto"]]) else 1)
