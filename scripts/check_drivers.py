#!/usr/bin/env python3
"""Checks the compiler against Vulkan drivers whose GPUs are not at hand. docs/drivers.md says what that shows.

It needs the debug build and scripts/install-drivers.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
DRIVERS = Path(os.environ.get("CLVK_TOOLS", "/opt/clvk-rs"), "drivers")
ON_DRIVER = ROOT / "scripts/on-driver"
BENCH = ROOT / "tools/src/bin/bench"
CHAINS = ROOT / "tests/drivers"

DEVICES = ["radv-navi21", "radv-renoir", "anv-tgl", "anv-dg2", "turnip-618", "turnip-740", "nvk-162", "honeykrisp"]
ARM_DEVICES = ["panvk-a867", "v3dv"]
COUNTED_DEVICES = ["radv-navi21", "anv-tgl", "turnip-660", "nvk-162", "honeykrisp"]

# How many times the instructions of its GLSL version a kernel may need.
MOST = 1.15
# The kernels that need more, and how much. docs/drivers.md gives the reasons.
KNOWN_MISSES = {
    "anv-tgl": {"triad": 2.1, "stencil": 1.9, "nbody": 1.35, "spmv": 2.15},
    "turnip-660": {"fused": 30.0, "triad": 1.65, "tiled": 1.25, "stencil": 1.9, "spmv": 1.95},
}


@dataclass(frozen=True)
class Pair:
    """A kernel, and a GLSL shader that does the same."""

    source: Path
    kernel: str
    glsl: Path
    local_size: str
    options: str = ""


# A loop that runs several rounds at a time has more instructions, and executes fewer. This compares like with like.
ROLLED = r'''-D "for=_Pragma(\"nounroll\") for"'''

PAIRS = [
    Pair(CHAINS / "multiply_add.cl", "contracted", CHAINS / "multiply_add.comp", "64"),
    Pair(CHAINS / "multiply_add.cl", "fused", CHAINS / "multiply_add.comp", "64"),
    Pair(BENCH / "kernels/triad.cl", "triad", BENCH / "glsl/triad.comp", "256"),
    Pair(BENCH / "kernels/gemm.cl", "tiled", BENCH / "glsl/sgemm_tiled.comp", "16,16", "-D real=float -D WORK=4"),
    Pair(BENCH / "kernels/stencil.cl", "stencil", BENCH / "glsl/stencil.comp", "32,4,2"),
    Pair(BENCH / "kernels/nbody.cl", "nbody", BENCH / "glsl/nbody.comp", "256"),
    Pair(BENCH / "kernels/spmv.cl", "spmv", BENCH / "glsl/spmv.comp", "128", ROLLED),
]


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def kernel_files(device: str, filters: list[str], variables: dict[str, str]) -> bool:
    command = ["cargo", "test", "--locked", "--workspace", "--test", "kernels", "--", "-q", *filters]
    environment = os.environ | variables | {"CLVK_TEST_COMPILE_ON": device}
    return subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode == 0


@cache
def build_for_arm() -> dict[str, str]:
    """Builds the driver and the kernel files' runner for aarch64, and gives the variables that choose them."""
    build = [str(ROOT / "scripts/cross"), "aarch64-unknown-linux-gnu", "build", "--release"]
    subprocess.run([*build, "-p", "clvk"], cwd=ROOT, check=True)
    command = [*build, "-p", "tests", "--test=kernels", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    programs = {
        each["target"]["name"]: each["executable"]
        for each in map(json.loads, messages.splitlines())
        if each.get("executable")
    }
    library = Path(programs["kernels"]).parent.with_name("libclvk.so")
    return {"CLVK_TEST_COMPILE_WITH": programs["kernels"], "CLVK_TEST_ICD": str(library)}


def present(devices: list[str]) -> list[str]:
    """Leaves out Intel's GPUs unless their no-op kernel is there, which Debian does not build."""
    if any(DRIVERS.glob("mesa/usr/lib/*/libintel_noop_drm_shim.so")):
        return devices
    print("Skipped Intel's GPUs: there is no libintel_noop_drm_shim.so. See docs/drivers.md")
    return [device for device in devices if not device.startswith("anv-")]


def check_compiles(devices: list[str], filters: list[str]) -> bool:
    """Builds and launches the kernel files on each device, under the validation layer."""
    failed = []
    for device in devices or present(DEVICES) + ARM_DEVICES:
        print(f"== the kernel files on {device}", flush=True)
        if not kernel_files(device, filters, build_for_arm() if device in ARM_DEVICES else {}):
            failed.append(device)
    if failed:
        print(f"The kernel files fail on {', '.join(failed)}")
    return not failed


def check_metal(_: list[str], filters: list[str]) -> bool:
    """Translates the shaders for Apple's GPU to Metal's language, as MoltenVK would."""
    print("== the kernel files' shaders in Metal", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        is_whole = kernel_files("honeykrisp", filters, {"CLVK_DUMP": folder})
        shaders = sorted(Path(folder).glob("*.spv"))
        for shader in shaders:
            output_of(ON_DRIVER, "honeykrisp", "spirv-cross", "--msl", "--msl-version", "30100", shader)
    print(f"{len(shaders)} shaders were translated")
    return is_whole and len(shaders) > 0


def instructions(device: str, shader: Path) -> int:
    rows = [line.split("\t") for line in output_of(ON_DRIVER, device, BUILT / "shader-stats", shader).splitlines()]
    return next(int(value) for _, name, value in rows if name.lower() in ("instructions", "instruction count"))


def count_pair(device: str, pair: Pair) -> tuple[int, int]:
    """The instructions that the driver makes of the kernel, and of the GLSL."""
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "kernel.spv"), Path(folder, "glsl.spv")
        what = ["--kernel", pair.kernel, "--local-size", pair.local_size, "--options", pair.options]
        output_of(
            ON_DRIVER, device, BUILT / "clvk", "compile", pair.source, "--device", "--emit=vulkan", "-o", ours, *what
        )
        output_of("glslangValidator", "-V", pair.glsl, "-o", theirs)
        return instructions(device, ours), instructions(device, theirs)


def check_counts(devices: list[str], _: list[str]) -> bool:
    """Compares kernels with GLSL that does the same, by the drivers' own counts of instructions."""
    print(f"== instructions\n{'device':14}{'kernel':12}{'ours':>7}{'GLSL':>7}{'ratio':>7}", flush=True)
    passed = True
    for device in devices or present(COUNTED_DEVICES):
        for pair in PAIRS:
            ours, theirs = count_pair(device, pair)
            most = KNOWN_MISSES.get(device, {}).get(pair.kernel, MOST)
            verdict = "" if ours <= most * theirs else f"  more than {most}"
            print(f"{device:14}{pair.kernel:12}{ours:7}{theirs:7}{ours / theirs:7.2f}{verdict}", flush=True)
            passed &= not verdict
    return passed


CHECKS: dict[str, Callable[[list[str], list[str]], bool]] = {
    "compile": check_compiles,
    "metal": check_metal,
    "counts": check_counts,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="append", choices=CHECKS, help="only this check; it can be repeated")
    parser.add_argument("--device", action="append", help="only this device of scripts/on-driver; it can be repeated")
    parser.add_argument("filter", nargs="?", help="only the kernel files whose names contain this")
    arguments = parser.parse_args()
    filters = [arguments.filter] if arguments.filter else []
    results = [CHECKS[name](arguments.device or [], filters) for name in arguments.check or CHECKS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
