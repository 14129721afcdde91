"""CLBlast's own tests, which compare each routine with the CPU's BLAS."""

import re
from functools import partial
from pathlib import Path

from common import main, run

# Routines that CLBlast 1.5.3 fails on any driver. The first one's reference converts the index's bits to a half. The
# others upload their factors as halves, and their kernels read floats.
BROKEN = {"iHAMAX", "HAXPYBATCHED", "HGEMMBATCHED"}


def check(program: Path) -> None:
    output = re.sub(r"\x1b\[[\d;]*m", "", run(program, "-q", codes=(0, 1)))
    routines = re.findall(r"Starting tests for the '(\w+)' routine(.*?)(?=Starting tests|\Z)", output, re.DOTALL)
    assert routines, "no routine was tested"
    for name, report in routines:
        assert "Completed all test-cases" in report or "All tests skipped" in report, name
        # A kernel that does not build counts as skipped, so this goes by each case's mark.
        marks = set("".join(re.findall(r"^   ([-:.X/\\o]+)$", report, re.MULTILINE)))
        assert name in BROKEN or marks <= set("-:.o"), f"{name} has the marks {sorted(marks)}"


if __name__ == "__main__":
    programs = sorted(Path("/usr/bin").glob("clblast_test_*"))
    main({program.name.removeprefix("clblast_test_"): partial(check, program) for program in programs})
