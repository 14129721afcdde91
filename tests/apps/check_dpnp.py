"""SYCL, as Intel's DPC++ compiles it: dpnp gives NumPy's results, and its own tests and dpctl's pass."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from common import inside_or_main, python_with, run

PACKAGES = ["dpctl==0.22.1", "dpnp==0.20.0", "pytest"]
TENSOR_SUBJECTS = ["ctor", "indexing", "manipulation", "reductions", "searchsorted", "sorting", "top_k", "unique"]
MODULES = [
    *(f"dpctl.tests.test_sycl_{name}" for name in ["usm", "queue_memcpy"]),
    *(f"dpnp.tests.test_{name}" for name in ["memory", "ndarray", "sort", "sum"]),
    *(f"dpnp.tests.tensor.test_tensor_{name}" for name in ["asarray", "sum"]),
    *(f"dpnp.tests.tensor.test_usm_ndarray_{name}" for name in TENSOR_SUBJECTS),
]
RANDOM = np.random.default_rng(1)
REALS = RANDOM.integers(1, 100, 5000).astype(np.float32)
INTEGERS = RANDOM.integers(-50, 50, 5000).astype(np.int32)

# Each takes NumPy or dpnp, and the two arrays.
FUNCTIONS: dict[str, Callable[[ModuleType, Any, Any], Any]] = {
    "add": lambda _, reals, integers: reals + integers,
    "any": lambda module, _, integers: module.any(integers > 48),
    "argmax": lambda module, reals, _: module.argmax(reals),
    "cumsum": lambda module, _, integers: module.cumsum(integers),
    "mask": lambda _, reals, integers: reals[integers > 0],
    "prod": lambda module, reals, _: module.prod(reals[:9]),
    "sort": lambda module, reals, _: module.sort(reals),
    "sort_few": lambda module, _, integers: module.sort(integers[:300]),
    "sum": lambda module, _, integers: module.sum(integers),
    "transpose": lambda module, reals, _: module.ascontiguousarray(reals.reshape(50, 100).T),
    "unique": lambda module, _, integers: module.unique(integers),
}


def compare(kind: str) -> None:
    import dpnp

    arrays = [dpnp.asarray(array, usm_type=kind) for array in (REALS, INTEGERS)]
    assert arrays[0].sycl_device.sycl_platform.name == "clvk-rs"
    for name, function in FUNCTIONS.items():
        found, expected = dpnp.asnumpy(function(dpnp, *arrays)), function(np, REALS, INTEGERS)
        np.testing.assert_allclose(found, expected, rtol=1e-6, err_msg=name)


def own_tests(module: str) -> None:
    python, settings = python_with("dpnp", PACKAGES)
    # That test takes it for granted that a CPU can be split into sub-devices, which OpenCL leaves optional.
    wanted = "not test_memory_copy_between_contexts"
    run(python, "-m", "pytest", "-q", "--tb=short", "-k", wanted, "--pyargs", module, env=settings)


def check(kind: str) -> None:
    python, settings = python_with("dpnp", PACKAGES)
    run(python, __file__, "--inside", kind, env=settings)


if __name__ == "__main__":
    checks = {kind: partial(check, kind) for kind in ["device", "host", "shared"]}
    inside_or_main(compare, checks | {module.split(".test_")[1]: partial(own_tests, module) for module in MODULES})
