"""Calls the library of mixed.yaml, and prints a digest of each result.

Usage: workload.py three|wide
"""

import hashlib
import sys

import mixed
import torch


def random(*shape, dtype=torch.float16):
    return (torch.randn(shape, device="cuda") * 9).to(dtype)


def rms_norm(x):
    out = torch.empty_like(x)
    mixed.rms_norm(out, x, *x.shape, 1e-5)
    return out


torch.manual_seed(0)
x = random(500, 96)
calls = [
    lambda: mixed.binary("mul", x, x),
    lambda: mixed.binary("lt", x.float(), 0.5),
    lambda: rms_norm(x),
]
if sys.argv[1] == "wide":
    images, taps = random(2, 30, 30, 64), random(64, 3, 3, 1)
    calls += [
        lambda: mixed.cumulative("sum", x.int(), axis=0, dtype="int64"),
        lambda: mixed.matmul(
            random(3, 40, 512, dtype=torch.int8), random(512, 72, dtype=torch.int8)
        ),
        lambda: mixed.matmul(
            random(300, 512, dtype=torch.int16), random(512, 72, dtype=torch.int16)
        ),
        lambda: mixed.conv2d(images, taps, groups=64, padding=[(2, 0), (1, 1)]),
        lambda: mixed.conv2d_dgrad(images, random(64, 2, 2, 32), (2, 60, 60, 32), stride=2),
    ]
for call in calls:
    try:
        print(hashlib.sha256(call().cpu().numpy().tobytes()).hexdigest())
    except mixed.Error as error:
        print(error)
