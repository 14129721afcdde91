"""darktable develops a made-up raw picture with OpenCL as it does on the CPU."""

import re
import struct
from pathlib import Path

import cv2
import numpy as np
from common import AS_GPU, main, run

SIDE = 512


def write_dng(path: Path) -> None:
    y, x = np.mgrid[:SIDE, :SIDE]
    phase = y % 2 + x % 2
    mosaic = (9000 + 8000 * np.sin(x / 23 + phase) * np.cos(y / 31 - phase)).astype("<u2").tobytes()
    byte, text, short, long, ratio = 1, 2, 3, 4, 10
    identity = [part for i in range(9) for part in (i % 4 == 0, 1)]
    tags = [
        *[(tag, long, "I", [value]) for tag, value in {254: 0, 256: SIDE, 257: SIDE, 273: 8, 278: SIDE}.items()],
        *[(tag, short, "H", [value]) for tag, value in {258: 16, 259: 1, 262: 32803, 277: 1, 50778: 21}.items()],
        *[(tag, text, "B", list(b"clvk\0")) for tag in (271, 272, 50708)],
        (279, long, "I", [len(mosaic)]),
        (33421, short, "H", [2, 2]),
        (33422, byte, "B", [0, 1, 1, 2]),
        (50706, byte, "B", [1, 4, 0, 0]),
        (50721, ratio, "i", identity),
        (50728, ratio, "i", [1] * 6),
    ]
    data, entries = mosaic, b""
    for tag, kind, code, values in sorted(tags):
        value = struct.pack(f"<{len(values)}{code}", *values)
        if len(value) > 4:
            value, data = struct.pack("<I", 8 + len(data)), data + value + b"\0" * (len(value) % 2)
        entries += struct.pack("<HHI4s", tag, kind, len(values) // (2 if kind == ratio else 1), value)
    path.write_bytes(
        struct.pack("<2sHI", b"II", 42, 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)
    )


def develop(name: str, *options: str) -> tuple[np.ndarray, str]:
    folders = ["--configdir", name, "--cachedir", name]
    workflow = ["--conf", "plugins/darkroom/workflow=scene-referred"]
    output = run("darktable-cli", "raw.dng", f"{name}.png", "--core", *folders, *workflow, *options, env=AS_GPU)
    return cv2.imread(f"{name}.png").astype(int), output


def export() -> None:
    write_dng(Path("raw.dng"))
    ours, log = develop("opencl", "--conf", "opencl=TRUE", "-d", "opencl", "-d", "perf")
    assert re.search(r"processed .demosaic. on GPU", log) and not re.search(
        "fall(ing)? back|could not (run|build|create)", log
    )
    expected, _ = develop("cpu", "--disable-opencl")
    assert expected.std() > 10
    difference = abs(ours - expected)
    print(f"mean difference {difference.mean():.3f}, largest {difference.max()}")
    assert difference.mean() < 0.5 and np.quantile(difference, 0.999) <= 3


if __name__ == "__main__":
    main({"export": export})
