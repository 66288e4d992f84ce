#!/usr/bin/env python3
"""Checks that the modules of each crate depend one way, and that the matcher stays pure.

    scripts/check-imports.py [CRATE ...]

A name counts as coming from the file that defines it, however it is re-exported. Files in
different folders count as their folders: if `a/x.rs` uses `b/y.rs`, nothing in `b` may use `a`.
A folder's `mod.rs` counts as one more file in it.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The matcher may use no other module of its crate, and none of these.
PURE_CRATE, PURE_MODULE = "runbook-runner", "check"
IMPURE = re.compile(
    r"\b(reqwest|hyper|tokio|runbook_browser|async|Instant|SystemTime|std::(fs|net|env|process|thread|io))\b"
)

Name = tuple[str, ...]

COMMENT_OR_TEXT = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\br(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'""", re.S
)
USE = re.compile(r"(\bpub\b(?:\([^)]*\))?\s+)?\buse\s+([\w:{][^;]*);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


@dataclass
class Module:
    """One file, or several that features choose between."""

    file: Path
    code: str = ""
    # What each `use` brings in, by the name that it gets.
    imports: dict[str, Name] = field(default_factory=dict)
    # Every path that the code needs. A re-export alone needs nothing.
    needs: list[Name] = field(default_factory=list)


def use_tree(text: str) -> Iterator[tuple[str, Name]]:
    """Gives ("c", (a, b)) and ("d", (a, d)) for `a::{b as c, d}`."""
    prefixes: list[Name] = [()]
    path: Name = ()
    alias = None
    tokens = iter(re.findall(r"\w+|[{},*]", text) + [","])
    for token in tokens:
        if token == "as":
            alias = next(tokens)
        elif token == "{":
            prefixes.append(prefixes[-1] + path)
            path = ()
        elif token in ",}":
            if path:
                whole = prefixes[-1] + (() if path == ("self",) else path)
                yield alias or whole[-1], whole
            path, alias = (), None
            if token == "}":
                prefixes.pop()
        else:
            path += (token,)


def read_crate(source: Path) -> dict[Name, Module]:
    modules: dict[Name, Module] = {}
    for file in sorted(source.rglob("*.rs")):
        name = file.relative_to(source).with_suffix("").parts
        if name[-1] == "mod" or name in [("lib",), ("main",)]:
            name = name[:-1]
        code = COMMENT_OR_TEXT.sub(" ", file.read_text(encoding="utf-8"))
        module = modules[name] = Module(file, code)
        rest = USE.sub(" ", code)
        for public, tree in USE.findall(code):
            for alias, path in use_tree(tree):
                module.imports.setdefault(alias, path)
                if not public or re.search(rf"(?<!mod )\b{re.escape(alias)}\b", rest):
                    module.needs.append(path)
        module.needs += [tuple(path.split("::")) for path in PATH.findall(rest)]
    return modules


def resolve(modules: dict[Name, Module], here: Name, path: Name, depth: int = 0) -> Name | None:
    """The module that defines `path`, as written in `here`. None if it is of another crate."""
    for place, word in enumerate(path):
        imported = modules[here].imports.get(word)
        if word == "crate":
            here = ()
        elif word == "super":
            here = here[:-1]
        elif here + (word,) in modules:
            here += (word,)
        elif imported and imported != (word,) and depth < 20:
            return resolve(modules, here, imported + path[place + 1 :], depth + 1)
        elif word != "self":
            return here if place > 0 else None
    return here


def problems_of(crate: Path) -> Iterator[str]:
    modules = read_crate(crate / "src")
    uses: dict[Name, dict[Name, str]] = {}
    for name, module in modules.items():
        is_pure = crate.name == PURE_CRATE and name[:1] == (PURE_MODULE,)
        file = module.file.relative_to(ROOT)
        if is_pure and (found := IMPURE.search(module.code)):
            yield f"{file}: the matcher must be pure, but uses `{found[0]}`"
        for path in module.needs:
            other = resolve(modules, name, path)
            if other is None or other == name:
                continue
            example = f"{file} uses {'::'.join(path)}"
            if is_pure and other[:1] != (PURE_MODULE,):
                yield f"{example}, but the matcher must use no other module"
            shared = 0
            while name[: shared + 1] == other[: shared + 1]:
                shared += 1
            uses.setdefault(name[: shared + 1], {}).setdefault(other[: shared + 1], example)
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            cycle: list[Name] = error.args[1][::-1]
            examples = [uses[user][used] for user, used in zip(cycle, cycle[1:])]
            yield "these modules import each other:\n  " + "\n  ".join(examples)
            del uses[cycle[0]][cycle[1]]


def main() -> int:
    crates = [ROOT / name for name in sys.argv[1:]] or sorted(ROOT.glob("runbook-*"))
    problems = [problem for crate in crates for problem in problems_of(crate)]
    for problem in problems:
        print(problem)
    print(f"{len(crates)} crates, {len(problems)} problems")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
