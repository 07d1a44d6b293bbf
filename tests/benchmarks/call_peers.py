"""Times the host's side of a call from Python, beside PyTorch, Triton and apache-tvm-ffi.

Usage: call_peers.py BUILD_DIR, for calls.yaml. Exits 1 if a result differs or a target is missed.
"""

import importlib
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl
import tvm_ffi
from timing import Job
from tvm_ffi import libinfo

# The launch queue must not fill within a round, or the GPU's time would count.
ROUNDS, CALLS = 201, 200


# Triton evaluates the annotations, and knows only its own types.
@triton.jit  # type: ignore[untyped-decorator]
def triton_rms_norm(
    out: tl.tensor, x: tl.tensor, cols: tl.tensor, eps: tl.tensor, width: tl.constexpr
) -> None:
    offsets = tl.arange(0, width)
    places, inside = tl.program_id(0) * cols + offsets, offsets < cols
    values = tl.load(x + places, mask=inside, other=0.0)
    tl.store(out + places, values * tl.rsqrt(tl.sum(values * values) / cols + eps), mask=inside)


def through_tvm_ffi(build: Path) -> Any:
    binary, own = build / "tvm_ffi_mul.so", Path(libinfo.find_libtvm_ffi())
    includes = [build / "include", libinfo.find_include_path(), libinfo.find_dlpack_include_path()]
    command = ["g++", "-std=c++17", "-O3", "-shared", "-fPIC", *(f"-I{it}" for it in includes)]
    command += [str(Path(__file__).with_name("tvm_ffi_mul.cpp")), f"-o{binary}"]
    command += [str(build / "lib/libcalls.so"), str(own), f"-Wl,-rpath,{build}/lib:{own.parent}"]
    subprocess.run(command, check=True)
    return tvm_ffi.load_module(str(binary))


def host_microseconds(job: Job) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        job()
    return (time.perf_counter() - start) / CALLS * 1e6


def compare(name: str, ours: Job, peer: Job, most: float = math.inf) -> bool:
    """Rounds alternate, so that a drifting host affects both alike."""
    ours(), peer()
    rounds = [(host_microseconds(ours), host_microseconds(peer)) for _ in range(ROUNDS)]
    own, theirs = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(one / other for one, other in rounds)
    print(f"| {name} | {own:.2f} | {theirs:.2f} | {ratio:.2f} | {'missed' * (ratio > most)}")
    return ratio <= most


def main() -> int:
    build = Path(sys.argv[1]).absolute()
    sys.path.insert(0, str(build / "python"))
    lib, tvm = importlib.import_module("calls"), through_tvm_ffi(build)
    a, b, out = (torch.randn(256, device="cuda") for _ in range(3))
    left, right = (torch.randn(64, 64, device="cuda", dtype=torch.float16) for _ in range(2))
    x, y = (torch.randn(8, 256, device="cuda") for _ in range(2))
    weight, transposed = torch.nn.Parameter(b), right.T
    operator, tvm_mul, tvm_mul_out = torch.ops.calls.binary.default, tvm.mul, tvm.mul_out

    def triton_launch() -> None:
        triton_rms_norm[(8,)](y, x, 256, 1e-5, 256)

    triton_launch()
    for ours, peer in [
        (lib.binary("mul", a, b), a * b),
        (operator("mul", a, b), a * b),
        (tvm_mul(a, b), a * b),
        (lib.matmul(left, transposed), left @ transposed),
        (lib.scan("sum", a), torch.cumsum(a, 0)),
        (lib.rms_norm(x, eps=1e-5), y),
    ]:
        torch.testing.assert_close(ours, peer, rtol=2e-3, atol=1e-4)

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, microseconds")
    print("| Call | Kernsmith | Peer | Ratio |")
    cases: list[tuple[str, Job, Job, float]] = [
        ("mul", lambda: lib.binary("mul", a, b), lambda: torch.mul(a, b), 1),
        (
            "mul, out=",
            lambda: lib.binary("mul", a, b, out=out),
            lambda: torch.mul(a, b, out=out),
            0.85,
        ),
        ("matmul", lambda: lib.matmul(left, transposed), lambda: torch.mm(left, transposed), 1),
        ("cumsum", lambda: lib.scan("sum", a), lambda: torch.cumsum(a, 0), 1),
        ("template, Triton", lambda: lib.rms_norm(x, eps=1e-5, out=y), triton_launch, 0.5),
        (
            "allocating template, Triton",
            lambda: lib.rms_norm(x, eps=1e-5),
            triton_launch,
            math.inf,
        ),
        ("mul, tvm-ffi", lambda: lib.binary("mul", a, b), lambda: tvm_mul(a, b), math.inf),
        (
            "mul, out=, tvm-ffi",
            lambda: lib.binary("mul", a, b, out=out),
            lambda: tvm_mul_out(a, b, out),
            math.inf,
        ),
        ("mul as an operator", lambda: operator("mul", a, b), lambda: torch.mul(a, b), math.inf),
        (
            "mul of a parameter",
            lambda: lib.binary("mul", a, weight),
            lambda: torch.mul(a, weight),
            math.inf,
        ),
    ]
    return 0 if all([compare(*case) for case in cases]) else 1


if __name__ == "__main__":
    sys.exit(main())
