"""What the application checks share. `check_APP.py --list` names its checks, and `check_APP.py NAME...` runs some."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

Checks = dict[str, Callable[[], None]]

# Several applications refuse a CPU device.
AS_GPU = {"CLVK_AS_GPU": "on"}
ON_POCL = {"OCL_ICD_VENDORS": "libpocl.so.2"}


def run(*command: str | Path, env: dict[str, str] | None = None, codes: tuple[int, ...] = (0,)) -> str:
    """Runs a program that must end with one of `codes`, and gives all that it printed."""
    done = subprocess.run(
        command, env=os.environ | (env or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    output = done.stdout.decode(errors="replace")
    print("$", *command, "\n" + output, flush=True)
    assert done.returncode in codes, f"{command[0]} ended with {done.returncode}"
    return output


def python_with(name: str, packages: list[str]) -> tuple[Path, dict[str, str]]:
    """A Python in the cache that has these packages from PyPI, and the settings that it runs with."""
    folder = Path(os.environ.get("XDG_CACHE_HOME", ".")).resolve() / f"{name}-venv"
    if not folder.exists():
        run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "-q", *packages)
    # Intel's packages bring libraries of their own, among them an ICD loader.
    libraries = [str(folder / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return folder / "bin/python", {"LD_LIBRARY_PATH": ":".join(libraries)}


def inside_or_main(inside: Callable[[str], None], checks: Checks) -> None:
    """As `main`, for a file whose checks run it again in another Python, with `--inside NAME`."""
    if sys.argv[1:2] == ["--inside"]:
        inside(sys.argv[2])
    else:
        main(checks)


def main(checks: Checks) -> None:
    if sys.argv[1:] == ["--list"]:
        print(*checks, sep="\n")
        return
    for name in sys.argv[1:] or checks:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            checks[name]()
        print(f"PASSED {name}")
