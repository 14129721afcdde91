"""PyOpenCL's own tests, a file at a time. Debian does not package them, so they come from its source on PyPI."""

import os
import sys
import tarfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

from common import main, run

FILES = ["algorithm", "array", "arrays_in_structs", "clmath", "clrandom", "enqueue_copy", "wrapper"]


def test_file(name: str) -> None:
    release, cache = version("pyopencl"), os.environ.get("XDG_CACHE_HOME", ".")
    archive = Path(cache) / f"pyopencl-{release}.tar.gz"
    if not archive.exists():
        run(
            "python3", "-m", "pip", "download", "--no-deps", "--no-binary=pyopencl", "-d", cache, f"pyopencl=={release}"
        )
    with tarfile.open(archive) as source:
        source.extractall(members=[member for member in source if member.name.startswith(f"pyopencl-{release}/test/")])
    run(sys.executable, "-m", "pytest", "-q", "--tb=short", "-rfs", f"pyopencl-{release}/test/test_{name}.py")


if __name__ == "__main__":
    main({name: partial(test_file, name) for name in FILES})
