"""tinygrad's neural networks, whose kernels it generates."""

import os
from collections.abc import Callable, Iterator

import numpy as np
from workload import Workload

# tinygrad reads these as it is imported.
os.environ.update(DEV="CL", CACHELEVEL="0")
from tinygrad import Device, Tensor, TinyJit


def softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def convolve(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    padded = np.pad(image, ((0, 0), (0, 0), (1, 1), (1, 1)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    return np.einsum("ncyxij,kcij->nkyx", windows, weights, optimize=True)


def residual_layers(x: np.ndarray, layers: list[np.ndarray]) -> np.ndarray:
    for layer in layers:
        y = x.astype(float) @ layer
        y = y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        x = x + (y - y.mean(-1, keepdims=True)) / np.sqrt(y.var(-1, keepdims=True) + 1e-5)
    return x


def workloads(small: bool) -> Iterator[Workload]:
    device, generator, size = Device[Device.DEFAULT], np.random.default_rng(1), 64 if small else 2048
    driver = f"driver {device.driver_version} on {device.device_name}"

    def random(*shape: int) -> np.ndarray:
        return generator.standard_normal(shape, np.float32)

    def workload(
        name: str, x: np.ndarray, model: Callable[[Tensor], Tensor], reference: Callable[[np.ndarray], np.ndarray]
    ) -> Workload:
        compiled, tensor, last = TinyJit(lambda x: model(x).realize()), Tensor(x).realize(), {}

        def run() -> None:
            for _ in range(1 if small else 10):
                last["result"] = compiled(tensor)
            device.synchronize()

        def check() -> None:
            right = reference(x)
            np.testing.assert_allclose(last["result"].numpy(), right, rtol=1e-3, atol=1e-3 * np.abs(right).mean())

        return Workload(f"tinygrad {name}", driver, run, check)

    yield workload("matrix product", random(size, size), lambda x: x @ x, lambda x: x @ x)
    weights = random(64, 64, 3, 3)
    weights_tensor = Tensor(weights).realize()
    yield workload(
        "convolution",
        random(size // 64, 64, 56, 56),
        lambda x: x.conv2d(weights_tensor, padding=1).relu(),
        lambda x: np.maximum(convolve(x, weights), 0),
    )
    yield workload("softmax", random(size, size), lambda x: x.softmax(), softmax)
    yield workload(
        "attention",
        random(1, size // 64, 512, 64),
        lambda x: x.scaled_dot_product_attention(x, x),
        lambda x: softmax(x @ x.swapaxes(-1, -2) / 8) @ x,
    )
    layers = [random(size // 8, size // 8) / 16 for _ in range(40)]
    layer_tensors = [Tensor(layer).realize() for layer in layers]

    def deep(x: Tensor) -> Tensor:
        for layer in layer_tensors:
            x = (x @ layer).gelu().layernorm() + x
        return x

    yield workload("40 small layers", random(8, size // 8), deep, lambda x: residual_layers(x, layers))
