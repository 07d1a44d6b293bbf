"""Times the library of casts.yaml beside PyTorch and a device copy.

Usage: cast_peers.py BUILD_DIR. Exits 1 if a result differs from PyTorch's or a target is missed.
"""

import importlib
import sys
from functools import partial
from typing import Any

import torch
from timing import of_copy

# A call reads and writes about this many bytes together.
BYTES = 1 << 31
TARGET = 0.9
NAMES = "uint8 int8 int32 int64 float8_e4m3fn float8_e5m2 float16 bfloat16 float32 float64".split()
SCALED = [
    ("bfloat16", "float8_e4m3fn"),
    ("float32", "float8_e4m3fn"),
    ("float8_e4m3fn", "bfloat16"),
]


def operands(source: str, target: str) -> tuple[Any, Any]:
    """Every dtype holds the input's values, so PyTorch's rules for a cast agree with ours."""
    dtypes = [getattr(torch, it) for it in (source, target)]
    rows = BYTES // sum(it.itemsize for it in dtypes) // 4096
    x = (100 * torch.rand(rows, 4096, device="cuda", dtype=torch.float16)).to(dtypes[0])
    return x, torch.empty_like(x, dtype=dtypes[1])


def require_same_bits(ours: Any, theirs: Any) -> None:
    if not torch.equal(ours.view(torch.uint8), theirs.view(torch.uint8)):
        sys.exit(f"a cast to {ours.dtype} differs from PyTorch's")


def race_cast(library: Any, source: str, target: str) -> list[float]:
    x, out = operands(source, target)
    ours = partial(library.cast, x, out=out)
    require_same_bits(ours(), x.to(out.dtype))
    return of_copy(x.nbytes + out.nbytes, ours, partial(out.copy_, x))


def race_scaled(library: Any, source: str, target: str) -> list[float]:
    x, out = operands(source, target)
    column = torch.rand(len(x), 1, device="cuda")
    jobs = []
    for scale in (0.75, column[0, 0], column):
        jobs.append(partial(library.scaled, x, scale, y=out))
        require_same_bits(jobs[-1](), (x.float() * scale).to(out.dtype))
    return of_copy(x.nbytes + out.nbytes, *jobs)


def race_layouts(library: Any, source: str, target: str) -> list[float]:
    x, out = operands(source, target)
    jobs = []
    for view, written in [(x.view(-1)[1:], out.view(-1)[:-1]), (x.view(4096, -1).T, out)]:
        jobs += [partial(library.cast, view, out=written), partial(written.copy_, view)]
        require_same_bits(jobs[-2](), view.to(out.dtype).contiguous())
    return of_copy(x.nbytes + out.nbytes, *jobs)


def main() -> int:
    sys.path.insert(0, f"{sys.argv[1]}/python")
    library = importlib.import_module("cast_speed")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("| Of a copy, ours / PyTorch's |", *(f"To {it} |" for it in NAMES))
    slowest = 1.0
    for source in NAMES:
        row = {it: race_cast(library, source, it) for it in NAMES if it != source}
        cells = ["{:.2f} / {:.2f} |".format(*row[it]) if it in row else "|" for it in NAMES]
        print(f"| {source} |", *cells)
        slowest = min(slowest, *(ours for ours, _ in row.values()))
    print("| Of a copy | Host scalar | One element | A scale for each row |")
    for source, target in SCALED:
        print(
            f"| {source} to {target} |",
            *(f"{it:.2f} |" for it in race_scaled(library, source, target)),
        )
    print("| Of a copy | Input off by 1 | PyTorch | Transposed input | PyTorch |")
    for source, target in [*SCALED, ("float32", "float16"), ("float16", "float32")]:
        print(
            f"| {source} to {target} |",
            *(f"{it:.2f} |" for it in race_layouts(library, source, target)),
        )
    print(f"The slowest cast has {slowest:.3f} of a copy's bandwidth; the target is {TARGET}.")
    return 0 if slowest >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
