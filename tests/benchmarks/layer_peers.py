"""Times the library of layers.yaml beside PyTorch and a device copy.

Usage: layer_peers.py BUILD_DIR. Exits 1 if a result differs from PyTorch's or a target is missed.
"""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from timing import of_copy, replayed_seconds
from torch.nn import functional

ELEMENTS = 1 << 28
LENGTHS = [64, 80, 256, 576, 1024, 4096, 5120, 16384, 32768, 50257, 131072, 1 << 20]
GATHERED_LENGTHS = [20, 64, 100, 128, 300, 576, 1001, 4096, 50257]
# A model that generates text has these few rows.
FEW_ROWS = [(1, 576), (1, 4096), (32, 4096), (1, 128256), (32, 128256)]
PEERS: dict[str, Callable[..., Any]] = {
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "layer_norm": lambda x, weight, bias: functional.layer_norm(x, x.shape[-1:], weight, bias),
    "rms_norm": lambda x, weight: functional.rms_norm(x, x.shape[-1:], weight, 1e-5),
}
TERMS = {"layer_norm": ["weight", "bias"], "rms_norm": ["weight"]}
# Each has the operation, the input's shape, and the window, the stride and the padding.
POOLINGS = [
    ("max", (256, 112, 112, 64), 3, 2, 1),
    ("max", (64, 112, 112, 256), 2, 2, 0),
    ("max", (512, 28, 28, 256), 3, 1, 1),
    ("avg", (256, 56, 56, 256), 2, 2, 0),
    ("avg", (512, 35, 35, 192), 3, 1, 1),
    ("avg", (2048, 7, 7, 2048), 7, 7, 0),
    ("avg", (128, 112, 112, 96), 112, 112, 0),
    ("max", (256, 16000, 64), 4, 4, 0),
    ("max", (16, 16, 112, 112, 64), 2, 2, 0),
    ("max", (256, 20, 20, 512), 5, 1, 2),
    ("avg", (256, 20, 20, 512), 5, 1, 2),
]


def random(*shape: int) -> Any:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def operands(op: str, rows: int, length: int) -> tuple[Any, dict[str, Any]]:
    return random(rows, length), {name: random(length) for name in TERMS.get(op, [])}


def compiled(op: str) -> Callable[..., Any]:
    """Each shape gets its own code, which is faster than that for dynamic shapes."""
    torch.compiler.reset()
    return torch.compile(PEERS[op], dynamic=False)  # type: ignore[no-any-return]


def show(name: str, speeds: list[float]) -> None:
    print(f"| {name} |", *(f"{it:.2f} |" for it in speeds))


def race_norm(norm: Any, op: str, length: int) -> bool:
    x, terms = operands(op, ELEMENTS // length, length)
    ours = partial(norm, op, x, **terms)
    exact = PEERS[op](x[:9].float(), **{name: it.float() for name, it in terms.items()})
    torch.testing.assert_close(ours()[:9].float(), exact, rtol=2**-7, atol=1e-5)
    peers = [partial(it, x, **terms) for it in (PEERS[op], compiled(op))]
    own, *others = speeds = of_copy(2 * x.nbytes, ours, *peers)
    show(f"{op} | {length}", speeds)
    return own >= max(0.8 if length <= 32768 else 0.6, max(others) / 1.05)


def race_few_rows(norm: Any, op: str, shape: tuple[int, int]) -> None:
    x, terms = operands(op, *shape)
    jobs = [partial(it, x, **terms) for it in (partial(norm, op), PEERS[op], compiled(op))]
    show(f"{op} | {shape}", [it * 1e6 for it in replayed_seconds(*jobs, rounds=3)])


def race_rows(library: Any, length: int) -> bool:
    table = random(ELEMENTS // length, length)
    index = torch.randperm(len(table), device="cuda")
    rows = library.rows(table, index)
    restored = library.rows_scatter(rows, index, out=torch.empty_like(table))
    if not torch.equal(rows, table[index]) or not torch.equal(restored, table):
        sys.exit(f"rows of {length} are wrong")
    speeds = of_copy(
        2 * table.nbytes + index.nbytes,
        partial(library.rows, table, index),
        partial(table.index_select, 0, index),
        partial(library.rows_scatter, rows, index, out=table),
        partial(table.index_copy_, 0, index, rows),
    )
    show(f"rows | {length}", speeds)
    return speeds[0] >= 0.9


def race_pool(
    pool: Any, op: str, shape: tuple[int, ...], window: int, stride: int, padding: int
) -> bool:
    x = random(*shape)
    ours = partial(pool, op, x, window=window, stride=stride, padding=padding)
    function = getattr(functional, f"{op}_pool{x.ndim - 2}d")
    theirs = partial(function, x.movedim(-1, 1), window, stride, padding)
    torch.testing.assert_close(ours(), theirs().movedim(1, -1), rtol=2**-7, atol=1e-5)
    speeds = of_copy(x.nbytes + ours().nbytes, ours, theirs)
    show(f"{op} | {shape} | {window}, {stride}", speeds)
    return speeds[0] >= 0.6


def main() -> int:
    sys.path.insert(0, f"{sys.argv[1]}/python")
    library = importlib.import_module("layer_speed")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("| Of a copy | Row | Gather | PyTorch | Scatter | PyTorch |")
    met = [race_rows(library, length) for length in GATHERED_LENGTHS]
    print("| Of a copy | Input | Window, stride | Kernsmith | PyTorch |")
    met += [race_pool(library.pool, *it) for it in POOLINGS]
    print("| Of a copy | Row | Kernsmith | PyTorch | Compiled |")
    met += [race_norm(library.norm, op, length) for op in PEERS for length in LENGTHS]
    print("| In µs | Shape | Kernsmith | PyTorch | Compiled |")
    for shape in FEW_ROWS:
        race_few_rows(library.norm, "rms_norm" if shape[1] <= 4096 else "softmax", shape)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
