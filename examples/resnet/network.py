"""Runs ResNet-18 on the library of resnet.yaml.

PyTorch prepares the weights once, and holds the memory. It computes nothing of a call.
"""

from typing import Any

import resnet
import torch

Tensor = Any
EPSILON = 1e-5


class Layer:
    """Holds a convolution and the batch norm after it, which becomes a scale and a bias."""

    def __init__(self, weights: dict[str, Tensor], conv: str, norm: str, stride: int) -> None:
        parts = ["running_mean", "running_var", "weight", "bias"]
        mean, variance, gain, shift = (weights[f"{norm}.{part}"].float() for part in parts)
        self.filter = weights[f"{conv}.weight"].movedim(1, -1).half().contiguous()
        self.scale = gain * (variance + EPSILON).rsqrt()
        self.bias = (shift - mean * self.scale).half()
        self.stride, self.padding = stride, self.filter.shape[1] // 2

    def __call__(self, x: Tensor, activation: str, residual: Tensor = None) -> Tensor:
        return resnet.conv(
            x,
            self.filter,
            stride=self.stride,
            padding=self.padding,
            alpha=self.scale,
            bias=self.bias,
            c=residual,
            activation=activation,
        )


class Block:
    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        shortcut = f"{name}.downsample"
        shrinks = f"{shortcut}.0.weight" in weights
        self.first = Layer(weights, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1)
        self.second = Layer(weights, f"{name}.conv2", f"{name}.bn2", 1)
        self.shortcut = Layer(weights, f"{shortcut}.0", f"{shortcut}.1", 2) if shrinks else None

    def __call__(self, x: Tensor) -> Tensor:
        residual = self.shortcut(x, "none") if self.shortcut else x
        return self.second(self.first(x, "relu"), "relu", residual)


class ResNet18:
    """Takes f32 images of one `shape`, [n, 3, height, width], and gives f32 logits.

    `weights` are on the GPU, and have the names of torchvision's `state_dict`.
    """

    def __init__(self, weights: dict[str, Tensor], shape: tuple[int, int, int, int]) -> None:
        self.stem = Layer(weights, "conv1", "bn1", 2)
        names = [f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)]
        self.blocks = [Block(weights, name) for name in names]
        self.classes, self.bias = weights["fc.weight"].half().T, weights["fc.bias"].float()

        # Two kernels see each of these buffers with other axes, so a call needs no new view.
        batch, channels, height, width = shape
        options: dict[str, Any] = {"dtype": torch.float16, "device": self.bias.device}
        self.pixels = torch.empty(batch, height, width, channels, **options)
        self.planes = self.pixels.movedim(-1, 1)
        self.averages = torch.empty(batch, 1, 1, len(self.classes), **options)
        self.features = self.averages.flatten(1)

    def __call__(self, images: Tensor) -> Tensor:
        resnet.cast(images, out=self.planes)
        x = resnet.pool("max", self.stem(self.pixels, "relu"), window=3, stride=2, padding=1)
        for block in self.blocks:
            x = block(x)
        resnet.pool("avg", x, out=self.averages)
        return resnet.linear(self.features, self.classes, bias=self.bias)
