"""Times the library of reductions.yaml beside PyTorch and a device copy.

Usage: reduce_peers.py BUILD_DIR. Exits 1 if a result differs from PyTorch's or a target is missed.
"""

import importlib
import math
import statistics
import sys
from functools import partial
from typing import Any

import torch
from timing import median_seconds, replayed_seconds

ELEMENTS = 1 << 28
ROWS = [16, 1024, 16384, 1 << 24]
Case = tuple[str, torch.dtype, tuple[int, ...], tuple[int, ...]]
TARGETED: list[Case] = [
    ("sum", torch.bfloat16, (ELEMENTS,), (0,)),
    *[("sum", torch.bfloat16, (ELEMENTS // row, row), (axis,)) for axis in (1, 0) for row in ROWS],
    ("argmax", torch.bfloat16, (2048, 131072), (1,)),
]
OTHERS: list[Case] = [
    ("argmax", torch.bfloat16, (4096, 50257), (1,)),
    ("sum", torch.bfloat16, (256, 256, 3136), (0, 2)),
    ("sum", torch.bfloat16, (2048, 2048, 49), (0, 2)),
    ("sum", torch.bfloat16, (32768, 65, 127), (1,)),
    *[
        (op, dtype, (16384, 16384), (axis,))
        for op in ("max", "argmax", "var", "logsumexp")
        for dtype in (torch.bfloat16, torch.float32)
        for axis in (1, 0)
    ],
    ("sum", torch.bool, (ELEMENTS,), (0,)),
    ("any", torch.bool, (16384, 16384), (1,)),
    ("any", torch.bool, (64, 2047, 2047), (0,)),
]


def peer(op: str, x: Any, axes: tuple[int, ...]) -> Any:
    return getattr(torch, "amax" if op == "max" else op)(x, axes if len(axes) > 1 else axes[0])


def race(reduce: Any, case: Case, copy_rate: float) -> tuple[float, float]:
    """Prints a row of the table, and gives our speed as a fraction of PyTorch's and of a copy."""
    op, dtype, shape, axes = case
    x = torch.randn(shape, device="cuda")
    x = x > 4 if dtype == torch.bool else (x + 1).to(dtype)
    out = reduce(op, x, axes)
    torch.testing.assert_close(
        out, peer(op, x, axes), rtol=0.016 * out.is_floating_point(), atol=0.01
    )
    ours, theirs = replayed_seconds(
        partial(reduce, op, x, axes, out=out), partial(peer, op, x, axes), rounds=7
    )
    rate, their_rate = ((x.nbytes + out.nbytes) / seconds for seconds in (ours, theirs))
    print(
        f"| {op} | {str(dtype).removeprefix('torch.')} | {shape} | {axes} | {rate / 1e9:,.0f} "
        f"| {their_rate / 1e9:,.0f} | {theirs / ours:.2f} | {rate / copy_rate:.2f} |"
    )
    return theirs / ours, rate / copy_rate


def small_tensors(reduce: Any) -> None:
    """Sweeps the extents of (outer, length, inner), as the large sweep does."""
    for elements in (1 << 10, 1 << 15, 1 << 20):
        x, times = torch.randn(elements, device="cuda"), {}
        extents = [1, 3, 32, 127, 1024]
        for outer, inner in [(a, b) for a in extents for b in extents if 2 * a * b <= elements]:
            shape = (outer, elements // (outer * inner), inner)
            view = x[: math.prod(shape)].view(shape)
            out = view.sum(1)
            jobs = partial(reduce, "sum", view, 1, out=out), partial(torch.sum, view, 1, out=out)
            times[shape] = replayed_seconds(*jobs, rounds=3)
        ratios = {shape: theirs / ours for shape, (ours, theirs) in times.items()}
        worst = min(ratios, key=ratios.__getitem__)
        median = statistics.median(ours for ours, _ in times.values())
        print(
            f"{elements} elements, {len(times)} shapes: {median * 1e6:.1f} µs; of PyTorch, "
            f"{statistics.geometric_mean(ratios.values()):.2f}, and {ratios[worst]:.2f} at {worst}"
        )


def main() -> int:
    sys.path.insert(0, f"{sys.argv[1]}/python")
    reduce = importlib.import_module("reduce_speed").reduce
    source = torch.randn(ELEMENTS, device="cuda")
    copy_rate = (
        2 * source.nbytes / median_seconds(partial(torch.empty_like(source).copy_, source))[0]
    )
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print(f"A copy moves {copy_rate / 1e9:,.0f} GB/s")
    print("| Op | Dtype | Shape | Axes | Kernsmith, GB/s | PyTorch, GB/s | Of PyTorch | Of copy |")
    speeds = [race(reduce, case, copy_rate) for case in TARGETED]
    for case in OTHERS:
        race(reduce, case, copy_rate)
    small_tensors(reduce)
    return 0 if all(of_peer >= 0.95 and of_copy >= 0.8 for of_peer, of_copy in speeds) else 1


if __name__ == "__main__":
    sys.exit(main())
