#!/usr/bin/env python3
"""Checks the shape of the source: no cycle of imports between folders, and only `os` knows the operating system."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Folders whose parts must not import one another in a cycle, each with its module's path within its crate.
LAYERED = {
    "clvk/src/runtime": ["runtime"],
    "vk-backend/src": [],
    "spirv-lowering/src": [],
    "spirv-lowering/src/passes": ["passes"],
}

# The crates of the driver and the command, which must reach the operating system through `os`.
PORTABLE = ["clvk", "interop", "llvm-to-spirv", "locks", "opengl", "selftest", "shader-target", "spirv-lowering"]
PORTABLE += ["test-kit", "vk-backend"]
SYSTEM = re.compile(
    r'\b(libc|rustix|windows_sys)::|\bos::(unix|linux|windows|fd)\b|"/(proc|sys|dev|etc)\b'
    r"|\bcfg\w*!?\(.*\b(unix|windows|target_(os|family|vendor|env))\b|\bconsts::(OS|FAMILY)\b"
)


def code_of(path: Path) -> str:
    """The file without its comments and unit tests."""
    return re.sub(r"//.*", "", path.read_text().split("#[cfg(test)]")[0])


def first_segments(text: str) -> Iterator[str]:
    """The first name of the path at the start of `text`, or of each path in its braces."""
    if not text.startswith("{"):
        yield from re.findall(r"^\w+", text)
        return
    depth, is_first = 0, False
    for token in re.findall(r"\w+|[{},]", text):
        depth += (token == "{") - (token == "}")
        if depth == 0:
            return
        if is_first:
            yield token
        is_first = depth == 1 and token in "{,"


def imports(folder: Path, prefix: list[str]) -> dict[str, set[str]]:
    """For each module in `folder`, the others that it names, directly or through a re-export at the folder's top."""
    files = {path: path.relative_to(folder).with_suffix("").parts for path in sorted(folder.rglob("*.rs"))}
    graph: dict[str, set[str]] = {parts[0]: set() for parts in files.values() if parts[0] not in ("mod", "lib")}
    owners = {name: name for name in graph}
    top = next(path for path, parts in files.items() if parts[0] not in graph)
    for module, names in re.findall(r"use (?:self::)?(\w+)::([^;]*);", code_of(top)):
        owners |= {name: module for name in re.findall(r"\w+", names) if module in graph and name not in graph}

    for path, parts in files.items():
        if parts[0] not in graph:
            continue
        absolute = "".join(f"{name}::" for name in ["crate", *prefix])
        relative = "super::" * len([part for part in parts if part != "mod"])
        code = code_of(path)
        for match in re.finditer(f"{absolute}|{relative}", code):
            named = {owners[name] for name in first_segments(code[match.end() :]) if name in owners}
            graph[parts[0]] |= named - {parts[0]}
    return graph


def problems() -> Iterator[str]:
    for folder, prefix in LAYERED.items():
        try:
            TopologicalSorter(imports(ROOT / folder, prefix)).prepare()
        except CycleError as error:
            yield f"{folder}: a cycle of imports: {' -> '.join(reversed(error.args[1]))}"
    for path in sorted(path for folder in PORTABLE for path in (ROOT / folder / "src").rglob("*.rs")):
        for number, line in enumerate(code_of(path).splitlines(), 1):
            if SYSTEM.search(line):
                yield f"{path.relative_to(ROOT)}:{number}: this belongs in the crate `os`: {line.strip()}"


if __name__ == "__main__":
    found = list(problems())
    print("\n".join(found) or "Imports run one way, and only `os` calls the operating system")
    sys.exit(1 if found else 0)
