"""Times elementwise calls and scans of small tensors beside PyTorch, replayed from CUDA graphs.

Usage: small_peers.py BUILD_DIR, for small.yaml. Exits 1 if a result differs or a target is missed.
"""

import importlib
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from timing import Job, replayed_seconds

SIZES = [1000, 4096, 8192, 16384, 50000, 131072, 400000, 1 << 20, 1 << 22]
TARGET = 0.9


def cases(lib: Any, size: int) -> Iterator[tuple[str, Job, Job]]:
    def make(dtype: torch.dtype, *shape: int) -> torch.Tensor:
        return torch.randint(-2, 3, shape, device="cuda").to(dtype)

    rows = size // 250
    for name, a, b in [
        ("bf16 add", make(torch.bfloat16, size), make(torch.bfloat16, size)),
        ("f32 add", make(torch.float32, size), make(torch.float32, size)),
        ("bf16 add of a row", make(torch.bfloat16, rows, 250), make(torch.bfloat16, 250)),
    ]:
        yield (
            name,
            partial(lib.binary, "add", a, b, out=torch.empty_like(a)),
            partial(torch.add, a, b, out=torch.empty_like(a)),
        )
    for name, x, axis in [
        ("f32 scan", make(torch.float32, size), 0),
        ("i64 scan", make(torch.int64, size), 0),
        ("f32 scan of rows", make(torch.float32, rows, 250), 1),
        ("f32 scan of columns", make(torch.float32, rows, 250), 0),
    ]:
        yield (
            name,
            partial(lib.scan, "sum", x, axis, out=torch.empty_like(x)),
            partial(torch.cumsum, x, axis, out=torch.empty_like(x)),
        )


def main() -> int:
    sys.path.insert(0, f"{sys.argv[1]}/python")
    lib = importlib.import_module("small")
    ratios: dict[str, list[float]] = {}
    for size in SIZES:
        for name, ours, peer in cases(lib, size):
            torch.testing.assert_close(ours(), peer(), rtol=0, atol=0)
            own, theirs = replayed_seconds(ours, peer, rounds=7)
            ratios.setdefault(name, []).append(theirs / own)
    print(f"{torch.cuda.get_device_name()}, our speed as a multiple of PyTorch's")
    print("| Elements |", " | ".join(f"{size:,}" for size in SIZES), "|")
    for name, row in ratios.items():
        print(f"| {name} |", " | ".join(f"{ratio:.2f}" for ratio in row), "|")
    return 0 if min(map(min, ratios.values())) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
