"""Shapes, strides and broadcasts. A whole buffer is compared, so stray writes show too."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import reference as ref
from kernsmith_kernels import elementwise
from transfer import to_cupy, to_numpy, to_torch

# Each width of element, and outputs narrower and wider than their inputs.
KERNELS = [
    ("int8", "sub"),
    ("uint8", "div"),
    ("int16", "xor"),
    ("float16", "sub"),
    ("float32", "sub"),
    ("float32", "gt"),
    ("int64", "sub"),
    ("complex128", "sub"),
]


class Operand:
    """The same view of a buffer on the host and of its copy on the GPU."""

    def __init__(self, buffer: ref.Array, view: Callable[[Any], Any]) -> None:
        self.host_buffer, self.gpu_buffer = buffer, to_cupy(buffer)
        self.host, self.gpu = view(buffer), view(self.gpu_buffer)

    def __str__(self) -> str:
        return f"{self.host.shape} by {self.host.strides}"


def random_shape(rng: np.random.Generator) -> list[int]:
    rank = int(rng.integers(1, 9))
    extents = [1, 2, 3, 4, 5] if rank > 3 else [1, 2, 3, 16, 17, 33, 64, 130, 257, 1025]
    while math.prod(shape := rng.choice(extents, rank).tolist()) > 20_000:
        pass
    return list(shape)


def random_operand(rng: np.random.Generator, dtype: str, shape: list[int]) -> Operand:
    rank = len(shape)
    order = rng.permutation(rank).tolist() if rng.random() < 0.5 else list(range(rank))
    stored = [shape[order.index(axis)] for axis in range(rank)]
    slices = [slice(None)] * rank
    for axis in rng.permutation(rank)[: rng.integers(0, 4)]:
        step, start = int(rng.choice([1, 1, 2, -1, -3])), int(rng.integers(0, 3))
        stored[axis] = start + (stored[axis] - 1) * abs(step) + 1
        stop = start - 1 if start else None
        slices[axis] = slice(start, None, step) if step > 0 else slice(None, stop, step)
    offset = int(rng.choice([0, 0, 1, 3, 8]))
    buffer = ref.random_values(rng, dtype, offset + math.prod(stored))
    return Operand(buffer, lambda x: x[offset:].reshape(stored)[tuple(slices)].transpose(order))


def broadcastable(rng: np.random.Generator, shape: list[int]) -> list[int]:
    if rng.random() < 0.5:
        return shape
    return [1 if rng.random() < 0.4 else extent for extent in shape[rng.integers(len(shape)) :]]


def problem(op: str, dtype: str, a: Operand, b: Operand, out: Operand) -> str:
    out.host[...] = ref.answer(op, dtype, a.host, b.host)
    elementwise(op, a.gpu, b.gpu, out=out.gpu)
    found = ref.mismatch(to_numpy(out.gpu_buffer), out.host_buffer)
    return found and f"a {a}, b {b}, out {out}: {found}"


def output_dtype(op: str, dtype: str) -> str:
    return ref.answer(op, dtype, 1, 1).dtype.name


def report(problems: list[str]) -> None:
    found = [text for text in problems if text]
    assert not found, "\n".join([f"{len(found)} of {len(problems)} failed", *found[:4]])


@pytest.mark.parametrize(("dtype", "op"), KERNELS)
def test_random_layouts(dtype: str, op: str) -> None:
    rng = np.random.default_rng(KERNELS.index((dtype, op)))
    problems = []
    for _ in range(100):
        shape = random_shape(rng)
        a, b = (random_operand(rng, dtype, broadcastable(rng, shape)) for _ in range(2))
        out = random_operand(rng, output_dtype(op, dtype), shape)
        if out.host.dtype == dtype and rng.random() < 0.3:
            a, b = (out, b) if rng.random() < 0.5 else (a, out)
        problems.append(problem(op, dtype, a, b, out))
    report(problems)


@pytest.mark.parametrize(("dtype", "op"), KERNELS)
def test_misaligned_starts_and_short_tails(dtype: str, op: str) -> None:
    rng = np.random.default_rng(0)

    def tail(dtype: str, length: int) -> Operand:
        start = int(rng.integers(0, 17))
        return Operand(ref.random_values(rng, dtype, start + length), lambda x: x[start:])

    result = output_dtype(op, dtype)
    lengths = [*range(1, 35), 255, 256, 257, 4095, 4096, 4097, 100_003]
    report([problem(op, dtype, tail(dtype, n), tail(dtype, n), tail(result, n)) for n in lengths])


@pytest.mark.parametrize("shape", [(256, 512), (257, 515), (70_001, 3), (3, 70_001)])
@pytest.mark.parametrize(("dtype", "op"), KERNELS)
def test_a_transposed_operand(dtype: str, op: str, shape: tuple[int, int]) -> None:
    rng = np.random.default_rng(0)
    a = Operand(ref.random_values(rng, dtype, shape), lambda x: x)
    b = Operand(ref.random_values(rng, dtype, shape[::-1]), lambda x: x.T)
    out = Operand(ref.random_values(rng, output_dtype(op, dtype), shape), lambda x: x)
    report([problem(op, dtype, a, b, out)])


def test_pytorch_views_are_read_and_written_where_they_lie() -> None:
    a, b, out = ref.random_values(np.random.default_rng(0), "float32", (3, 40, 30))
    x, y, z = to_torch(a), to_torch(b), to_torch(out)
    view = z[5:20, 1::3]
    assert elementwise("sub", x.T[3:18, :20:2], y[7, 2:12].expand(15, 10), out=view) is view
    out[5:20, 1::3] = a.T[3:18, :20:2] - b[7, 2:12]
    assert not ref.mismatch(to_numpy(z), out)


def test_interleaved_views_of_one_buffer_do_not_overlap() -> None:
    a = to_cupy(np.arange(6, dtype="int32"))
    elementwise("mul", a[1::2], 10, out=a[::2])
    assert to_numpy(a).tolist() == [10, 1, 30, 3, 50, 5]
