"""CLBlast's matrix products, through its C interface."""

import ctypes
from collections.abc import Iterator

import numpy as np
import pyopencl as cl
from opencl import context, driver
from pyopencl import array
from workload import Workload

ROW_MAJOR, NOT_TRANSPOSED = 101, 111


def product(letter: str, scalar: type[ctypes.c_float | ctypes.c_double], order: int, tolerance: float) -> Workload:
    gemm = getattr(ctypes.CDLL("libclblast.so.1"), f"CLBlast{letter}gemm")
    queue = cl.CommandQueue(context)
    left, right = np.random.default_rng(1).random((2, order, order)).astype(scalar)
    matrices = [array.to_device(queue, matrix) for matrix in (left, right, np.zeros_like(left))]
    size = ctypes.c_size_t(order)
    a, b, c = ((ctypes.c_void_p(matrix.data.int_ptr), ctypes.c_size_t(0), size) for matrix in matrices)
    arguments = (ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, size, size, size, scalar(1), *a, *b, scalar(0), *c)

    def run() -> None:
        status = gemm(*arguments, ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None)
        assert status == 0, f"CLBlast returned {status}"
        queue.finish()

    def check() -> None:
        np.testing.assert_allclose(matrices[2].get(), left @ right, rtol=tolerance)

    return Workload(f"CLBlast {letter}GEMM", driver, run, check)


def workloads(small: bool) -> Iterator[Workload]:
    order = 128 if small else 4096
    yield product("S", ctypes.c_float, order, 1e-4)
    yield product("D", ctypes.c_double, order, 1e-12)
