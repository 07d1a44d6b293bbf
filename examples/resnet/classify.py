"""Runs a pretrained ResNet-18 on the library of resnet.yaml, and checks it against PyTorch.

Usage: classify.py [WEIGHTS.safetensors]. Without a file it downloads timm/resnet18.a1_in1k.
"""

import importlib.metadata
import sys
from pathlib import Path
from typing import Any

import resnet
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

Tensor = Any
# Of the largest logit.
TOLERANCE = 0.01


class PyTorch:
    def __init__(self, weights: dict[str, Tensor]) -> None:
        self.weights = weights

    def norm(self, name: str) -> list[Tensor]:
        return [
            self.weights[f"{name}.{part}"].float()
            for part in ["running_mean", "running_var", "weight", "bias"]
        ]

    def layer(
        self, x: Tensor, conv: str, norm: str, stride: int, relu: bool, residual: Tensor = None
    ) -> Tensor:
        w = self.weights[f"{conv}.weight"].float()
        y = functional.batch_norm(
            functional.conv2d(x, w, None, stride, w.shape[-1] // 2), *self.norm(norm)
        )
        y = y if residual is None else y + residual
        return y.relu() if relu else y

    def logits(self, images: Tensor) -> Tensor:
        x = functional.max_pool2d(self.layer(images, "conv1", "bn1", 2, True), 3, 2, 1)
        for block in [f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)]:
            stride, shortcut = 1, x
            if f"{block}.downsample.0.weight" in self.weights:
                stride = 2
                shortcut = self.layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2, False)
            x = self.layer(x, f"{block}.conv1", f"{block}.bn1", stride, True)
            x = self.layer(x, f"{block}.conv2", f"{block}.bn2", 1, True, shortcut)
        return functional.linear(
            x.float().mean((2, 3)), self.weights["fc.weight"], self.weights["fc.bias"]
        )


class Kernsmith(PyTorch):
    def layer(
        self, x: Tensor, conv: str, norm: str, stride: int, relu: bool, residual: Tensor = None
    ) -> Tensor:
        mean, variance, gain, shift = self.norm(norm)
        scale = gain * (variance + 1e-5).rsqrt()
        w = self.weights[f"{conv}.weight"].half().movedim(1, -1)
        y = resnet.conv(
            x.half().movedim(1, -1),
            w,
            stride=stride,
            padding=w.shape[1] // 2,
            alpha=scale,
            bias=(shift - mean * scale).half(),
            c=None if residual is None else residual.movedim(1, -1),
            activation="relu" if relu else "none",
        )
        return y.movedim(-1, 1)


def main() -> None:
    path = (
        sys.argv[1]
        if sys.argv[1:]
        else hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    )
    weights = load_file(path, device="cuda")
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    # Noise with features of several sizes, in place of photographs.
    noises = [torch.randn(64, 3, side, side, device="cuda") for side in (4, 16, 64)]
    images = sum(functional.interpolate(noise, 224, mode="bicubic") for noise in noises) / 2
    ours, theirs = (network(weights).logits(images) for network in (Kernsmith, PyTorch))

    error, largest = (ours - theirs).abs().max().item(), theirs.abs().max().item()
    agreed = (ours.argmax(1) == theirs.argmax(1)).sum().item()
    print(f"logits up to {largest:.2f} differ by at most {error:.4f}; {agreed} of 64 classes agree")
    size = (Path(resnet.__file__).parents[1] / "lib/libresnet.so").stat().st_size
    print(f"libresnet.so: {size:,} bytes")
    for package in importlib.metadata.distributions():
        if package.name.startswith("nvidia-cudnn-cu"):
            size = sum(file.size or 0 for file in package.files or [] if ".so" in file.suffixes)
            print(f"{package.name} {package.version}: {size:,} bytes")
    sys.exit(None if error <= TOLERANCE * largest else "the logits differ")


if __name__ == "__main__":
    main()
