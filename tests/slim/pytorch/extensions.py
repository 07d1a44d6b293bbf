"""Runs one package's own CUDA kernels, and prints where it was found and a digest of the result."""

import importlib
import json
import sys

import torch
from workloads import digest


def torchvision(package):
    corners = torch.rand(500, 2, device="cuda") * 20
    boxes = torch.cat([corners, corners + 8], 1)
    kept = package.ops.nms(boxes, torch.rand(500, device="cuda"), 0.5)
    return package.ops.roi_align(torch.rand(1, 3, 32, 32, device="cuda"), [boxes[kept]], 4)


def torchaudio(package):
    poles, zeros = torch.tensor([[1.0, -0.5, 0.1], [0.3, 0.2, 0.1]], device="cuda")
    return package.functional.lfilter(torch.rand(4, 1000, device="cuda"), poles, zeros)


def bitsandbytes(package):
    weights = torch.randn(256, 256, device="cuda", dtype=torch.float16)
    return package.functional.dequantize_4bit(*package.functional.quantize_4bit(weights))


torch.manual_seed(0)
package = importlib.import_module(sys.argv[1])
print(json.dumps({"file": package.__file__, "digest": digest(globals()[sys.argv[1]](package))}))
