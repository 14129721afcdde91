"""Several Open MPI ranks build the same programs at once on one cold cache, each choosing its device."""

import os
import sys
from pathlib import Path

from common import main, run

RANKS = 4


def cold_cache() -> None:
    check = Path(__file__).with_name("check_pyopencl.py")
    # On a machine with one device every rank takes it. PyOpenCL's own cache would hide the driver's.
    count = run("clinfo", "--list").count("Device #")
    rank = f'CLVK_DEVICE=$((OMPI_COMM_WORLD_LOCAL_RANK % {count})) exec "$0" "$1"'
    env = {"CLVK_CACHE_DIR": str(Path("cache").resolve()), "PYOPENCL_NO_CACHE": "1"}
    root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    output = run("mpirun", *root, "--oversubscribe", "-n", str(RANKS), "sh", "-c", rank, sys.executable, check, env=env)
    assert output.count("agrees with numpy") == RANKS
    assert any(path.is_file() for path in Path("cache").rglob("*"))


if __name__ == "__main__":
    main({"cold_cache": cold_cache})
