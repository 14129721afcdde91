"""PyOpenCL's array algorithms, which make a new buffer for nearly every result."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyopencl as cl
from opencl import context, driver
from pyopencl import algorithm, array, clrandom, scan
from workload import Workload


def check_normal(values: np.ndarray) -> None:
    """The first four moments must be within six standard errors of a normal distribution's."""
    for power, moment, variance in ((1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96)):
        found = np.mean(values.astype(float) ** power)
        assert abs(found - moment) < 6 * np.sqrt(variance / len(values)), f"moment {power} is {found}"


def workloads(small: bool) -> Iterator[Workload]:
    queue, count = cl.CommandQueue(context), 1 << (14 if small else 24)
    keys = np.random.default_rng(1).integers(0, 1 << 30, count, np.int32)
    reals, odd = (keys / 1e9).astype(np.float32), keys[keys & 1 == 1]
    device_keys, device_reals = array.to_device(queue, keys), array.to_device(queue, reals)

    def workload(name: str, compute: Callable[[], Any], check: Callable[[np.ndarray], None]) -> Workload:
        last = {}

        def run() -> None:
            last["result"] = compute()
            queue.finish()

        return Workload(f"PyOpenCL {name}", driver, run, lambda: check(last["result"].get()))

    sort = algorithm.RadixSort(context, "int *a", "a[i]", ["a"])
    yield workload(
        "sort",
        lambda: sort(device_keys, key_bits=30)[0][0],
        lambda found: np.testing.assert_array_equal(found, np.sort(keys)),
    )
    add, sums = scan.InclusiveScanKernel(context, np.uint32, "a+b", "0"), array.empty(queue, count, np.uint32)
    yield workload(
        "scan",
        lambda: (add(device_keys.view(np.uint32), sums), sums)[1],
        lambda found: np.testing.assert_array_equal(found, np.cumsum(keys, dtype=np.uint32)),
    )
    yield workload(
        "array expression",
        lambda: (device_reals * 2 + device_reals) * device_reals - 1,
        lambda found: np.testing.assert_allclose(found, (reals * 2 + reals) * reals - 1, atol=1e-6),
    )
    generator = clrandom.PhiloxGenerator(context, seed=1)
    yield workload("normal random numbers", lambda: generator.normal(queue, count, np.float32), check_normal)
    yield workload(
        "select",
        lambda: algorithm.copy_if(device_keys, "ary[i] & 1")[0],
        lambda found: np.testing.assert_array_equal(found[: len(odd)], odd),
    )
