"""Times the library of speed.yaml beside PyTorch and a device copy.

Usage: speed.py BUILD_DIR. Exits 1 if a result differs from PyTorch's or a target is missed.
"""

import importlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from timing import median_seconds

SIDE = 1 << 14
ELEMENTS = SIDE * SIDE
Tensor = Any


@dataclass
class Case:
    name: str
    out: Tensor
    a: Tensor
    b: Tensor
    # How many operands of the output's size cross the memory bus.
    passes: int
    least_of_copy: float = 0.0
    least_of_torch: float = 0.0


def cases(out: Tensor, a: Tensor, b: Tensor) -> Iterator[Case]:
    def flat(tensor: Tensor, skip: int = 0) -> Tensor:
        return tensor[skip : skip + ELEMENTS]

    def rows(tensor: Tensor, width: int = SIDE) -> Tensor:
        return tensor[: ELEMENTS // width * width].view(-1, width)

    yield Case("contiguous", flat(out), flat(a), flat(b), 3, least_of_torch=0.97)
    yield Case("all off by 1", flat(out, 1), flat(a, 1), flat(b, 1), 3, least_of_copy=0.8)
    yield Case("off by 1, 2 and 3", flat(out, 1), flat(a, 2), flat(b, 3), 3, least_of_copy=0.8)
    yield Case("broadcast row", rows(out), rows(a), b[:SIDE], 2, least_of_copy=0.8)
    yield Case("one transposed", rows(out), rows(a), rows(b).T, 3, least_of_copy=0.6)
    yield Case("scalar", flat(out), flat(a), 3, 2)
    yield Case("broadcast column", rows(out), rows(a), b[:SIDE, None], 2)
    yield Case("broadcast row of 1001", rows(out, 1001), rows(a, 1001), b[:1001], 2)
    yield Case("broadcast row of 3", rows(out, 3), rows(a, 3), b[:3], 2)


def random_tensor(dtype: Any) -> Tensor:
    if dtype.is_floating_point:
        return torch.randn(ELEMENTS + 3, dtype=dtype, device="cuda")
    return torch.randint(-128, 128, (ELEMENTS + 3,), dtype=dtype, device="cuda")


def compare_layouts(library: Any, name: str, dtype: Any) -> list[str]:
    out, a, b = (random_tensor(dtype) for _ in range(3))
    copy = partial(out[:ELEMENTS].copy_, a[:ELEMENTS])
    misses = []
    for case in cases(out, a, b):
        ours = partial(library.binary, "mul", case.a, case.b, out=case.out)
        out.fill_(77)
        if not torch.equal(ours(), case.a * case.b):
            misses.append(f"{name}, {case.name}: the result differs from PyTorch's")
        seconds = median_seconds(ours, partial(torch.mul, case.a, case.b, out=case.out), copy)
        moved = [case.passes * case.out.numel()] * 2 + [2 * ELEMENTS]
        speed, peer, limit = (
            count * dtype.itemsize / taken / 1e9
            for count, taken in zip(moved, seconds, strict=True)
        )
        print(
            f"| {case.name} | {name} | {speed:,.0f} | {peer:,.0f} | {limit:,.0f} "
            f"| {speed / peer:.2f} | {speed / limit:.2f} |"
        )
        if speed < case.least_of_torch * peer or speed < case.least_of_copy * limit:
            misses.append(f"{name}, {case.name}: too slow")
    return misses


def compare_fusion(library: Any, name: str, dtype: Any) -> None:
    out, a, b = (random_tensor(dtype)[:ELEMENTS] for _ in range(3))

    def unfused() -> Tensor:
        return torch.mul(torch.nn.functional.silu(a), b, out=out)

    expected = unfused().clone()
    out.fill_(77)
    torch.testing.assert_close(library.swiglu(a, b, out=out), expected, rtol=2e-3, atol=1e-5)
    ours, peer = median_seconds(partial(library.swiglu, a, b, out=out), unfused)
    print(f"swiglu {name}: {ours * 1e3:.3f} ms; PyTorch's silu and mul: {peer * 1e3:.3f} ms")


def main() -> int:
    sys.path.insert(0, f"{sys.argv[1]}/python")
    library = importlib.import_module("speed")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, GB/s")
    print("| Layout | Dtype | Kernsmith | PyTorch | Copy | Of PyTorch | Of copy |")
    dtypes = {"f32": torch.float32, "f16": torch.float16, "i8": torch.int8}
    misses = [miss for item in dtypes.items() for miss in compare_layouts(library, *item)]
    for name in ("f32", "f16"):
        compare_fusion(library, name, dtypes[name])
    for miss in misses:
        print(miss)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
