"""Times the library of conv/convs.yaml beside cuDNN, CUTLASS and PyTorch in f64.

Usage: conv_peers.py BUILD_DIR, which also holds cutlass_i8.so. Exits 1 if a result is wrong or a
target is missed.
"""

import ctypes
import importlib
import statistics
import sys
from functools import partial
from typing import Any

import torch
from timing import Job, replayed_seconds

Tensor = Any
# Images, side and channels, under a 3×3 filter.
PROBLEMS = [(64, 56, 256), (128, 28, 128), (128, 7, 512)]


def first(tensor: Tensor) -> Tensor:
    """The same memory, with the channels where PyTorch has them."""
    return tensor.permute(0, 3, 1, 2)


def pytorch(x: Tensor, w: Tensor, **options: int) -> Tensor:
    return torch.nn.functional.conv2d(first(x), first(w), **options).permute(0, 2, 3, 1)


def pytorch_gradient(which: int, dy: Tensor, x: Tensor, w: Tensor) -> Tensor:
    wanted, ones = [which == 0, which == 1, False], [1, 1]
    gradients = torch.ops.aten.convolution_backward(
        first(dy), first(x), first(w), None, ones, ones, ones, False, [0, 0], 1, wanted
    )
    return gradients[which].permute(0, 2, 3, 1)


def timed(seconds: float, operations: int) -> str:
    return f"{seconds * 1e6:.1f} µs, {operations / seconds / 1e12:.0f} TOP/s"


class Benchmark:
    def __init__(self, folder: str) -> None:
        sys.path.insert(0, f"{folder}/python")
        self.library: Any = importlib.import_module("convs")
        self.peer = ctypes.CDLL(f"{folder}/cutlass_i8.so").cutlass_i8
        self.peer.argtypes = [
            ctypes.c_int,
            *[ctypes.c_void_p] * 3,
            *[ctypes.c_int] * 3,
            ctypes.c_void_p,
        ]
        self.misses: list[str] = []

    def require(self, holds: bool, what: str) -> None:
        if not holds:
            self.misses.append(what)

    def race(self, name: str, ours: Job, theirs: Job, operations: int) -> float:
        """Gives our speed, of cuDNN's."""
        got: Tensor = ours()
        expected: Tensor = theirs()
        self.require((got - expected).abs().max() <= 2**-8 * expected.abs().max(), f"{name}: wrong")
        own, peer = replayed_seconds(ours, theirs)
        print(
            f"{name}: {timed(own, operations)}; cuDNN {timed(peer, operations)}; {peer / own:.3f}"
        )
        return peer / own

    def halves(self, images: int, side: int, channels: int) -> float:
        x, dy = torch.randn(2, images, side, side, channels, dtype=torch.half, device="cuda")
        w = torch.randn(channels, 3, 3, channels, dtype=torch.half, device="cuda")
        operations, library = 2 * x.numel() * 9 * channels, self.library
        ours = partial(library.conv2d, x, w, padding=1)
        ratio = self.race("f16", ours, partial(pytorch, x, w, padding=1), operations)
        ours = partial(library.conv2d_dgrad, dy, w, x.shape, padding=1)
        self.race("f16 dgrad", ours, partial(pytorch_gradient, 0, dy, x, w), operations)
        ours = partial(library.conv2d_wgrad, x, dy, w.shape, padding=1)
        self.race("f16 wgrad", ours, partial(pytorch_gradient, 1, dy, x, w), operations)
        return ratio

    def cutlass(self, has_3_stages: bool, out: Tensor, x: Tensor, w: Tensor) -> Tensor:
        pointers, stream = [it.data_ptr() for it in (out, x, w)], torch.cuda.current_stream()
        if status := self.peer(
            has_3_stages, *pointers, *x.shape[:2], x.shape[3], stream.cuda_stream
        ):
            raise RuntimeError(f"CUTLASS returned status {status}")
        return out

    def integers(self, images: int, side: int, channels: int) -> None:
        shapes, library = [(images, side, side, channels), (channels, 3, 3, channels)], self.library
        x, w = (torch.randint(-32768, 32768, it, dtype=torch.int16, device="cuda") for it in shapes)
        x8, w8, out = x.to(torch.int8), w.to(torch.int8), torch.empty_like(x, dtype=torch.int32)
        jobs: dict[str, Job] = {"i8": partial(library.conv2d, x8, w8, padding=1)}
        for name, has_3_stages in [("CUTLASS, 3 stages", True), ("CUTLASS, most stages", False)]:
            jobs[name] = partial(self.cutlass, has_3_stages, out, x8, w8)
            self.require(torch.equal(jobs[name](), jobs["i8"]()), f"i8 differs from {name}")
        in_f64 = partial(pytorch, x.double(), w.double(), padding=1)
        exact, split = in_f64().round().long(), library.conv2d_pack(w)
        for dtype in ["int32", "int64"]:
            for name, kernel, weights in [
                ("fused", library.conv2d, w),
                ("fused, weights split", library.conv2d, split),
                ("accumulate", library.accumulate, w),
                ("separate", library.separate, w),
            ]:
                job = jobs[f"{dtype} {name}"] = partial(kernel, x, weights, padding=1, dtype=dtype)
                self.require(
                    torch.equal(job(), exact.to(getattr(torch, dtype))), f"{dtype} {name}: wrong"
                )
        times = dict(zip(jobs, replayed_seconds(*jobs.values()), strict=True))
        (times["PyTorch, f64"],) = replayed_seconds(in_f64, rounds=3)
        for name, seconds in times.items():
            ratio = seconds / times["i8"]
            print(f"{name}: {timed(seconds, 2 * x.numel() * 9 * channels)}, {ratio:.2f} of i8's")
        self.require(
            times["i8"] <= min(times["CUTLASS, 3 stages"], times["CUTLASS, most stages"]),
            "i8 is slower than CUTLASS",
        )
        self.require(
            times["int32 fused"] <= 5 * times["i8"], "i16 takes over 5 times as long as i8"
        )
        self.require(6 * times["int64 fused"] <= times["PyTorch, f64"], "i16 is under 6 times f64")

    def others(self) -> None:
        for name, input_shape, filter_shape, options in [
            ("7×7 stem", (64, 224, 224, 3), (64, 7, 7, 3), {"stride": 2, "padding": 3}),
            ("depthwise", (64, 56, 56, 256), (256, 3, 3, 1), {"padding": 1, "groups": 256}),
        ]:
            x, w = (
                torch.randn(it, dtype=torch.half, device="cuda")
                for it in (input_shape, filter_shape)
            )
            ours = partial(self.library.others, x, w, **options)
            self.race(
                name, ours, partial(pytorch, x, w, **options), 2 * ours().numel() * w[0].numel()
            )


def main() -> None:
    torch.backends.cudnn.benchmark = True
    print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}")
    benchmark, ratios = Benchmark(sys.argv[1]), []
    for problem in PROBLEMS:
        print(f"\n{problem}")
        ratios.append(benchmark.halves(*problem))
        benchmark.integers(*problem)
    mean = statistics.geometric_mean(ratios)
    print(f"\nf16 forward: {mean:.3f} of cuDNN")
    benchmark.require(mean >= 0.9, "f16 is under 0.9 of cuDNN")
    benchmark.others()
    sys.exit("\n".join(benchmark.misses) or None)


if __name__ == "__main__":
    main()
