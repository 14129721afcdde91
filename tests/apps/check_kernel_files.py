"""darktable's and hashcat's kernel files lower to valid Vulkan SPIR-V, with `clvk compile`."""

import os
from functools import partial
from pathlib import Path

from common import Checks, main, run

DARKTABLE = Path("/usr/share/darktable/kernels")
HASHCAT = Path("/usr/share/hashcat/OpenCL")
# What hashcat itself passes for a GPU of an unknown vendor.
HASHCAT_OPTIONS = (
    f"-w -D KERNEL_STATIC -D INCLUDE_PATH={HASHCAT} -D XM2S(x)=#x -D M2S(x)=XM2S(x) -D LOCAL_MEM_TYPE=1 "
    "-D VENDOR_ID=2147483648 -D CUDA_ARCH=0 -D HAS_VPERM=0 -D VECT_SIZE=1 -D DEVICE_TYPE=4 -D DGST_R0=0 -D DGST_R1=3 "
    "-D DGST_R2=2 -D DGST_R3=1 -D DGST_ELEM=8 -D KERN_TYPE=0 -D ATTACK_EXEC=11 -D ATTACK_KERN=3 -D ATTACK_MODE=3 "
    "-D FIXED_LOCAL_SIZE=8 -D _unroll"
)


def lower(path: Path, options: str) -> None:
    Path("shaders").mkdir()
    run(os.environ["CLVK_COMMAND"], "compile", path, "--emit", "vulkan", "-o", "shaders", "--options", options)
    shaders = list(Path("shaders").iterdir())
    assert shaders
    for shader in shaders:
        run("spirv-val", "--target-env", "vulkan1.1", shader)


if __name__ == "__main__":
    checks: Checks = {f"darktable_{path.stem}": partial(lower, path, "-w") for path in sorted(DARKTABLE.glob("*.cl"))}
    for pattern in ("m00000_*.cl", "m01400_*.cl", "m03200-*.cl"):
        checks |= {f"hashcat_{p.stem}": partial(lower, p, HASHCAT_OPTIONS) for p in sorted(HASHCAT.glob(pattern))}
    main(checks)
