"""OpenVINO's GPU plugin gives its CPU plugin's results on small networks with random weights."""

# OpenVINO is installed only where the checks run, so its types are not known.
# ruff: noqa: ANN401

from functools import partial
from typing import Any

import numpy as np
from common import AS_GPU, inside_or_main, python_with, run

RANDOM = np.random.default_rng(1)


def weights(*shape: int, inputs: int) -> np.ndarray:
    return RANDOM.normal(0, inputs**-0.5, shape).astype(np.float32)


def convolution(ops: Any, x: Any, channels: int, side: int, stride: int) -> Any:
    given, pads = x.shape[1], [side // 2] * 2
    kernel = weights(channels, given, side, side, inputs=given * side * side)
    return ops.convolution(x, kernel, [stride] * 2, pads, pads, [1, 1]) + weights(1, channels, 1, 1, inputs=100)


def dense(ops: Any, x: Any, outputs: int) -> Any:
    given = list(x.shape)[-1]
    return ops.matmul(x, weights(given, outputs, inputs=given), False, False)


def resnet18(ops: Any, x: Any) -> Any:
    x = ops.relu(convolution(ops, x, 64, 7, 2))
    x = ops.max_pool(x, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0)
    for channels, stride in [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]:
        inner = convolution(ops, ops.relu(convolution(ops, x, channels, 3, stride)), channels, 3, 1)
        x = ops.relu(ops.add(inner, x if stride == 1 else convolution(ops, x, channels, 1, stride)))
    return dense(ops, ops.reduce_mean(x, [2, 3]), 1000)


def transformer(ops: Any, x: Any) -> Any:
    def normal(y: Any) -> Any:
        return ops.mvn(y, [2], True, 1e-5, "inside_sqrt")

    def heads(y: Any) -> Any:
        return ops.transpose(ops.reshape(dense(ops, y, 128), [1, 32, 4, 32], False), [0, 2, 1, 3])

    for _ in range(2):
        query, key, value = (heads(normal(x)) for _ in range(3))
        scores = ops.softmax(ops.matmul(query, key, False, True) * np.full(1, 32**-0.5, np.float32), 3)
        mixed = ops.transpose(ops.matmul(scores, value, False, False), [0, 2, 1, 3])
        x = x + dense(ops, ops.reshape(mixed, [1, 32, 128], False), 128)
        x = x + dense(ops, ops.gelu(dense(ops, normal(x), 512), "erf"), 128)
    return x


NETWORKS = {"resnet18": (resnet18, [1, 3, 64, 64]), "transformer": (transformer, [1, 32, 128])}


def compare(name: str) -> None:
    import openvino
    import openvino.opset13 as ops

    network, shape = NETWORKS[name]
    parameter, data = ops.parameter(shape, np.float32), weights(*shape, inputs=1)
    core, model = openvino.Core(), openvino.Model([network(ops, parameter)], [parameter])
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    expected, found = (core.compile_model(model, device, settings)(data)[0] for device in ["CPU", "GPU"])
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def check(name: str) -> None:
    # Its other dependency only reports usage to Intel.
    python, settings = python_with("openvino", ["--no-deps", "openvino==2026.5.1", "numpy"])
    run(python, __file__, "--inside", name, env=settings | AS_GPU)


if __name__ == "__main__":
    inside_or_main(compare, {name: partial(check, name) for name in NETWORKS})
