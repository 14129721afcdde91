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


def main(checks: Checks) -> None:
    if sys.argv[1:] == ["--list"]:
        print(*checks, sep="\n")
        return
    for name in sys.argv[1:] or checks:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            checks[name]()
        print(f"PASSED {name}")
