"""Builds the driver and the `clvk` command with cargo, and puts them in the wheel."""

from __future__ import annotations

import importlib.util
import os
import platform
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

OLDEST_CLANG = 15


def has_clang() -> bool:
    """Whether the build will find a Clang by itself."""
    if os.environ.get("CLVK_CLANG") or any(shutil.which(f"clang-{n}") for n in range(OLDEST_CLANG, OLDEST_CLANG + 24)):
        return True
    plain = shutil.which("clang")
    if plain is None:
        return False
    return int(subprocess.check_output([plain, "-dumpversion"], text=True).split(".")[0]) >= OLDEST_CLANG


def platform_tag() -> str:
    """The wheel runs with any Python, and with a glibc that is no older than the one it was built with."""
    tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    libc, version = platform.libc_ver()
    return tag.replace("linux", "manylinux_" + "_".join(version.split(".")[:2])) if libc == "glibc" else tag


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return [] if has_clang() else ["ziglang>=0.14"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("cargo") is None:
            raise SystemExit("Building clvk-rs from source needs Rust 1.88 or later, with cargo in PATH.")
        environment = dict(os.environ)
        zig = None if has_clang() else importlib.util.find_spec("ziglang")
        if zig is not None and zig.origin is not None:
            environment["CLVK_CLANG"] = str(Path(zig.origin).with_name("zig"))
        command = ["cargo", "build", "--release", "--locked", "--package", "clvk"]
        subprocess.run(command, cwd=self.root, env=environment, check=True)

        built = Path(self.root, os.environ.get("CARGO_TARGET_DIR", "target"), "release")
        build_data["force_include"].update({str(built / name): f"clvk_rs/{name}" for name in ("libclvk.so", "clvk")})
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag()}"
