"""GROMACS from conda-forge gives the same energies of a box of water with its non-bonded forces on the device."""

import os
from pathlib import Path

import numpy as np
from common import AS_GPU, main, run

PACKAGE = "gromacs=2026.3=nompi_h*"
TOPOLOGY = '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[system]\nwater\n[molecules]\n'
TERMS = ["LJ-(SR)", "Coulomb-(SR)", "Potential", "Kinetic-En."]
PARAMETERS = "nsteps = 10\ndt = 0.001\ncoulombtype = PME\nnstcalcenergy = 5\nnstenergy = 5\n"


def energies(gmx: Path, place: str) -> np.ndarray:
    settings = AS_GPU | {"GMX_GPU_DISABLE_COMPATIBILITY_CHECK": "1"}
    options = ["-nb", place, "-pme", "cpu", "-ntmpi", "1", "-ntomp", "1", "-notunepme"]
    run(gmx, "mdrun", "-s", "topol.tpr", "-deffnm", place, *options, env=settings)
    assert ("1 GPU selected" in Path(f"{place}.log").read_text()) == (place == "gpu")
    Path("terms").write_text("\n".join(TERMS) + "\n")
    run("sh", "-c", f"'{gmx}' energy -f {place}.edr -o {place}.xvg < terms")
    table = np.loadtxt(f"{place}.xvg", comments=["#", "@"])
    assert table.shape == (3, 1 + len(TERMS))
    return table


def water() -> None:
    prefix = Path(os.environ.get("XDG_CACHE_HOME", ".")).resolve() / "gromacs"
    gmx = prefix / "bin/gmx"
    if not gmx.exists():
        run("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", PACKAGE)
    Path("topol.top").write_text(TOPOLOGY)
    Path("grompp.mdp").write_text(PARAMETERS)
    run(gmx, "solvate", "-cs", "spc216", "-box", "2.6", "-o", "conf.gro", "-p", "topol.top")
    run(gmx, "grompp")
    np.testing.assert_allclose(energies(gmx, "gpu"), energies(gmx, "cpu"), rtol=1e-3)


if __name__ == "__main__":
    main({"water": water})
