"""Times the library of scans.yaml beside CUB, PyTorch and a device copy.

Usage: scan_peers.py BUILD_DIR. Exits 1 if a result differs from PyTorch's or a target is missed.
"""

import importlib
import sys
from functools import partial
from typing import Any

import torch
from timing import Job, median_seconds

ELEMENTS = 1 << 28
SIDE = 1 << 14
Tensor = Any
SHAPES = [
    ((ELEMENTS,), 0),
    ((SIDE, SIDE), 1),
    ((SIDE, SIDE), 0),
    ((1 << 22, 64), 1),
    ((1 << 24, 16), 1),
    ((16, 1 << 24), 1),
    ((1 << 20, 256), 0),
    ((256, 1024, 1024), 1),
    ((1 << 27, 2), 0),
]


class Benchmark:
    def __init__(self, library: Any) -> None:
        self.library = library
        self.misses: list[str] = []
        self.x = torch.randn(ELEMENTS, device="cuda")
        self.out = torch.empty_like(self.x)
        self.copy = partial(self.out.copy_, self.x)

    def require(self, holds: bool, what: str) -> None:
        if not holds:
            self.misses.append(what)

    def cumsums(self) -> None:
        print("| Shape, axis | Kernsmith | PyTorch | Of PyTorch | Of copy |")
        # Their sums are exact in any order.
        steps = torch.randint(-1, 2, (ELEMENTS,), device="cuda").float()
        for shape, axis in SHAPES:
            name, x, out = f"{shape}, {axis}", self.x.view(shape), self.out.view(shape)
            # PyTorch takes many seconds over two long columns.
            has_peer = shape[-1] != 2
            exact = steps.view(shape)
            sums = (
                exact.cumsum(axis) if has_peer else torch.stack([c.cumsum(0) for c in exact.T], 1)
            )
            self.require(torch.equal(self.library.scan("sum", exact, axis), sums), f"{name}: wrong")
            scan = partial(self.library.scan, "sum", x, axis, out=out)
            ours, copy = median_seconds(scan, self.copy)
            row = f"| {name} | {rate(ours)} |"
            if has_peer:
                (peer,) = median_seconds(partial(torch.cumsum, x, axis, out=out), rounds=1)
                self.require(peer / ours >= 0.95, f"{name}: slower than PyTorch")
            row += f" {rate(peer)} | {peer / ours:.2f} |" if has_peer else " | |"
            print(f"{row} {copy / ours:.2f} |")
            self.require(copy / ours >= 0.5, f"{name}: under half of a copy")

    def flat(self) -> None:
        cub = partial(self.library.cub_sum, self.out, self.x, ELEMENTS)
        scan = partial(self.library.scan, "sum", self.x, out=self.out)
        ours, peer, copy = median_seconds(scan, cub, self.copy)
        print(
            f"Flat: {rate(ours)}; CUB: {rate(peer)}; copy: {rate(copy)}; {peer / ours:.3f} of CUB"
        )
        self.require(peer / ours >= 0.97, "flat: slower than CUB")

        x, out = self.x[: 1 << 21], self.out[: 1 << 21]
        jobs = [
            partial(self.library.scan, "sum", x.view(-1, w), 0, out=out.view(-1, w)) for w in (1, 2)
        ]
        one, two = median_seconds(*map(replayed, jobs))
        print(f"2^21 elements: flat {one * 1e4:.1f} us; as (2^20, 2) {two * 1e4:.1f} us")
        self.require(two <= 1.25 * one, "(2^20, 2): slower than flat")

    def variants(self) -> None:
        print("| Scan | Of copy |")
        square, out, scan = self.x.view(SIDE, SIDE), self.out.view(SIDE, SIDE), self.library.scan
        jobs = {
            "exclusive and reverse": partial(scan, "sum", self.x, exclusive=True, reverse=True),
            "(2^24, 16) with totals": partial(scan, "sum", self.x.view(-1, 16), total=True),
            "transposed input, axis 0": partial(scan, "sum", square.T, 0, out=out),
            "transposed input, axis 1": partial(scan, "sum", square.T, 1, out=out),
            "input off by 1": partial(scan, "sum", self.x[1:], out=self.out[:-1]),
            "max": partial(scan, "max", self.x),
            "logsumexp": partial(scan, "logsumexp", self.x),
        }
        moved = dict.fromkeys(jobs, 8)
        for dtype, size in [("uint8", 9), ("float16", 4), ("int64", 16), ("bool", 9)]:
            x = (self.x > 0).to(getattr(torch, dtype))
            jobs[f"{dtype}, flat"] = partial(scan, "sum", x)
            jobs[f"{dtype}, (16384, 16384) on axis 0"] = partial(scan, "sum", x.view(SIDE, -1), 0)
            moved |= dict.fromkeys(list(jobs)[-2:], size)
        for name, job in jobs.items():
            ours, copy = median_seconds(job, self.copy, rounds=2)
            print(f"| {name} | {copy / ours * moved[name] / 8:.2f} |")

    def compaction(self) -> None:
        print("| Operation | With a capacity, ms | Sized, ms | PyTorch, ms | Of PyTorch |")
        mask, compact = self.x > 0, self.library.compact
        sparse = self.x * mask
        cube = sparse.view(256, 1024, 1024)
        for name, arguments, peer, target in [
            ("argwhere, flat", ("argwhere", sparse), sparse.nonzero, 1.3),
            ("argwhere, 3-D", ("argwhere", cube), cube.nonzero, 1.3),
            ("select", ("select", self.x, mask), partial(self.x.masked_select, mask), 2.0),
        ]:
            out = compact(*arguments)
            self.require(torch.equal(out, peer()), f"{name}: wrong")
            sized = partial(compact, *arguments)
            ours, waiting, theirs = median_seconds(partial(sized, out=out), sized, peer)
            print(
                f"| {name} | {ours * 1e3:.3f} | {waiting * 1e3:.3f} | {theirs * 1e3:.3f} "
                f"| {theirs / ours:.2f} |"
            )
            self.require(theirs / ours >= target, f"{name}: too slow")
        ours, theirs = median_seconds(partial(compact, "count", sparse), sparse.count_nonzero)
        print(f"| count | {ours * 1e3:.3f} | | {theirs * 1e3:.3f} | {theirs / ours:.2f} |")


def rate(seconds: float) -> str:
    return f"{8 * ELEMENTS / seconds / 1e9:,.0f}"


def replayed(job: Job) -> Job:
    """A hundred calls as a graph, since Python takes longer than a short kernel."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(100):
            job()
    return partial(graph.replay)


def main() -> int:
    sys.path.insert(0, f"{sys.argv[1]}/python")
    benchmark = Benchmark(importlib.import_module("scan_speed"))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, GB/s")
    benchmark.flat()
    benchmark.cumsums()
    benchmark.variants()
    benchmark.compaction()
    for miss in benchmark.misses:
        print(miss)
    return 1 if benchmark.misses else 0


if __name__ == "__main__":
    sys.exit(main())
