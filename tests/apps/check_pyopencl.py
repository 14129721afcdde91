"""PyOpenCL's array arithmetic, reductions and scans give numpy's results."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pyopencl.clmath as clmath
from common import main
from pyopencl.algorithm import copy_if

COUNT = 100_003


def arrays() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    rng = np.random.default_rng(1)
    x, y = rng.uniform(0.5, 2, (2, COUNT)).astype(np.float32)
    n = rng.integers(-1000, 1000, COUNT, dtype=np.int32)
    dx, dy, dn = (cla.to_device(queue, values) for values in (x, y, n))

    np.testing.assert_allclose((2 * dx + dy / dx - dy**2).get(), 2 * x + y / x - y**2, atol=1e-5)
    np.testing.assert_allclose((clmath.sin(dx) * clmath.exp(dy)).get(), np.sin(x) * np.exp(y), rtol=1e-5)
    np.testing.assert_array_equal((abs(dn) * 3 - dn).get(), abs(n) * 3 - n)

    np.testing.assert_allclose(cla.dot(dx, dy).get(), np.dot(x.astype(np.float64), y), rtol=1e-5)
    assert cla.sum(dn).get() == n.sum()
    assert cla.max(dx).get() == x.max()

    np.testing.assert_array_equal(cla.cumsum(dn).get(), np.cumsum(n))
    kept, count, _ = copy_if(dn, "ary[i] > 500")
    np.testing.assert_array_equal(kept.get()[: count.get()], n[n > 500])
    print(f"PyOpenCL agrees with numpy on {context.devices[0].name}")


if __name__ == "__main__":
    main({"arrays": arrays})
