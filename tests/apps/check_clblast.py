"""CLBlast's own tests, which compare each routine with the CPU's BLAS."""

import re
from functools import partial
from pathlib import Path

from common import main, run


def routine(program: Path) -> None:
    output = re.sub(r"\x1b\[[\d;]*m", "", run(program, "-q"))
    assert re.search(r"\b[1-9]\d* test\(s\) passed", output) and not re.search(r"\b[1-9]\d* test\(s\) failed", output)


if __name__ == "__main__":
    programs = sorted(Path("/usr/bin").glob("clblast_test_*"))
    main({program.name.removeprefix("clblast_test_"): partial(routine, program) for program in programs})
