"""FFmpeg's OpenCL filters give the pictures that they give on PoCL. They have no other path to fall back on."""

from functools import partial
from pathlib import Path

import numpy as np
from common import ON_POCL, main, run

TWO = "split[a][b];[b]transpose_opencl=cclock_flip[c];[a][c]"
FILTERS = {
    "avgblur": "avgblur_opencl=3",
    "boxblur": "boxblur_opencl=2:2",
    "colorkey": "colorkey_opencl=red:0.3:0.2",
    "convolution": "convolution_opencl=0m='0 -1 0 -1 5 -1 0 -1 0'",
    "dilation": "dilation_opencl",
    "erosion": "erosion_opencl",
    "nlmeans": "nlmeans_opencl=s=8:r=5",
    "overlay": TWO + "overlay_opencl=x=32:y=16",
    "pad": "pad_opencl=160:160:8:8:blue",
    "prewitt": "prewitt_opencl",
    "roberts": "roberts_opencl",
    "sobel": "sobel_opencl",
    "transpose": "transpose_opencl=clock",
    "unsharp": "unsharp_opencl",
    "xfade": TWO + "xfade_opencl=wipeleft:0.1:0",
}


def frames(name: str, env: dict[str, str]) -> np.ndarray:
    layout = "yuv420p" if name in ("nlmeans", "overlay") else "rgba"
    source = ["-f", "lavfi", "-i", "testsrc2=size=128x128:duration=0.12"]
    graph = f"format={layout},hwupload,{FILTERS[name]},hwdownload,format={layout}"
    device = ["-init_hw_device", "opencl=device:0.0", "-filter_hw_device", "device"]
    run("ffmpeg", "-y", "-v", "warning", *device, *source, "-filter_complex", graph, "-f", "rawvideo", "out", env=env)
    return np.frombuffer(Path("out").read_bytes(), np.uint8).astype(int)


def compare(name: str) -> None:
    ours, theirs = frames(name, {}), frames(name, ON_POCL)
    assert ours.size > 0 and ours.std() > 1
    np.testing.assert_allclose(ours, theirs, atol=2)


if __name__ == "__main__":
    main({name: partial(compare, name) for name in FILTERS})
