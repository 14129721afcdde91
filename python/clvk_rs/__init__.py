"""clvk-rs, an OpenCL driver that runs on Vulkan. This folder holds the driver and the `clvk` command."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Becomes the `clvk` command, which finds the driver beside itself."""
    os.execv(Path(__file__).with_name("clvk"), ["clvk", *sys.argv[1:]])
