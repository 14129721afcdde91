"""OpenCV's functions give on a UMat what they give on the CPU, and do run kernels."""

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import AS_GPU, main, run

Image = np.ndarray | cv2.UMat
TURN = cv2.getRotationMatrix2D((100, 80), 20, 1.2)
NOISE = np.random.default_rng(1).integers(0, 256, (256, 256, 3), np.uint8)
COLOUR = cv2.normalize(cv2.GaussianBlur(NOISE, (0, 0), 3), None, 0, 255, cv2.NORM_MINMAX)
GREY = cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY)
REAL = GREY.astype(np.float32) / 255

# Each function with its input, and how far its two implementations may differ.
FUNCTIONS: dict[str, tuple[Callable[[Image], Image], np.ndarray, float]] = {
    "bilateral": (lambda image: cv2.bilateralFilter(image, 5, 30, 3), GREY, 1),
    "box": (lambda image: cv2.blur(image, (5, 5)), COLOUR, 1),
    "colour": (lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2HSV), COLOUR, 1),
    "dft": (lambda image: cv2.dft(image, flags=cv2.DFT_COMPLEX_OUTPUT), REAL, 0.05),
    "dilate": (lambda image: cv2.dilate(image, np.ones((5, 5), np.uint8)), COLOUR, 0),
    "equalise": (cv2.equalizeHist, GREY, 1),
    "exp": (cv2.exp, REAL, 1e-4),
    "gaussian": (lambda image: cv2.GaussianBlur(image, (7, 7), 1.5), COLOUR, 2),
    "gemm": (lambda image: cv2.gemm(image, image, 1, image, 0), REAL, 1e-3),
    "integral": (cv2.integral, GREY, 0),
    "median": (lambda image: cv2.medianBlur(image, 5), COLOUR, 0),
    "pyramid": (cv2.pyrDown, COLOUR, 1),
    "resize": (lambda image: cv2.resize(image, (301, 177)), COLOUR, 1),
    "sobel": (lambda image: cv2.Sobel(image, cv2.CV_16S, 1, 0), COLOUR, 0),
    "transpose": (cv2.transpose, COLOUR, 0),
    "warp": (lambda image: cv2.warpAffine(image, TURN, (200, 200), borderMode=cv2.BORDER_CONSTANT), COLOUR, 8),
}


def compare(name: str) -> None:
    function, picture, tolerance = FUNCTIONS[name]
    assert cv2.ocl.useOpenCL()
    np.testing.assert_allclose(function(cv2.UMat(picture)).get(), function(picture), atol=tolerance)


def check(name: str) -> None:
    # OpenCV falls back to the CPU in silence. It says when a kernel fails, and caches each program that it builds.
    cache = Path("cache").resolve()
    cache.mkdir()
    settings = {
        "OPENCV_OPENCL_DEVICE": ":GPU:",
        "OPENCV_OPENCL_RAISE_ERROR": "1",
        "OPENCV_OPENCL_CACHE_DIR": str(cache),
    }
    output = run(sys.executable, __file__, env=AS_GPU | settings | {"FUNCTION": name})
    assert not re.search("error|failed|build log", output, re.IGNORECASE)
    programs = {path.name.split("--")[-1].rsplit("_", 1)[0] for path in cache.rglob("*.bin")}
    print("programs:", *programs)
    assert programs, "the function ran on the CPU"


if __name__ == "__main__":
    if "FUNCTION" in os.environ:
        compare(os.environ["FUNCTION"])
    else:
        main({name: partial(check, name) for name in FUNCTIONS})
