"""Streams, graphs, memory and threads."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cupy
import fused
import numpy as np
import pytest
import torch
from kernsmith_kernels import elementwise
from transfer import to_cupy, to_numpy, to_torch


def floats(*values: float) -> Any:
    return np.array(values, "float32")


@pytest.mark.parametrize(
    "scalar",
    [2**53 + 1, np.int64(2**53 + 1), np.array(2**53 + 1, "uint64"), torch.tensor(2**53 + 1)],
    ids=["int", "numpy scalar", "numpy array", "cpu tensor"],
)
def test_integer_scalars_of_any_origin_are_exact(scalar: Any) -> None:
    a = to_torch(np.array([1], "int64"))
    assert to_numpy(elementwise("add", a, scalar)).tolist() == [2**53 + 2]
    assert to_numpy(elementwise("add", a, a, alpha=scalar)).tolist() == [2**53 + 2]


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "bfloat16", "float32", "complex64"])
def test_numpy_scalars_of_other_dtypes(dtype: str) -> None:
    one = np.ones(1, dtype)[0]
    assert to_numpy(elementwise("sub", one, to_cupy(floats(3)))).tolist() == [-2]


def test_a_parameter_is_a_tensor() -> None:
    weight = torch.nn.Parameter(to_torch(floats(1, 2)))
    assert to_numpy(elementwise("mul", weight, 2)).tolist() == [2, 4]


def test_frameworks_mix_on_the_default_stream() -> None:
    out = elementwise("add", to_torch(floats(1, 2)), to_cupy(floats(10, 20)))
    assert isinstance(out, torch.Tensor)
    assert to_numpy(out).tolist() == [11, 22]


@pytest.mark.pooled
def test_nothing_is_copied() -> None:
    a, out = to_torch(np.ones((64, 64), "float32")), to_torch(np.ones((64, 64), "float32"))
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    elementwise("add", a.T, a[0], out=out.T)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before

    def refuse(size: int) -> None:
        raise AssertionError(f"allocated {size} bytes")

    b, other = to_cupy(np.ones((64, 64), "float32")), to_cupy(np.ones((64, 64), "float32"))
    with cupy.cuda.using_allocator(refuse):
        elementwise("add", b.T, b[0], out=other.T)
    assert (to_numpy(out) == 2).all() and (to_numpy(other) == 2).all()


@pytest.mark.parametrize("explicit", [False, True])
def test_work_waits_its_turn_on_a_pytorch_stream(explicit: bool) -> None:
    a, later, out = to_torch(floats(0)), to_torch(floats(5)), to_torch(floats(0))
    # Loading a kernel can wait for the whole device, which would hide a wrong stream.
    elementwise("mul", a, 2, out=out)
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)
        a.copy_(later)
        if not explicit:
            elementwise("mul", a, 2, out=out)
    if explicit:
        elementwise("mul", a, 2, out=out, stream=stream)
    torch.cuda.synchronize()
    assert to_numpy(out).tolist() == [10]


# A capture takes only what is queued on its own stream, so it also shows which stream was used.
@pytest.mark.parametrize("given", ["current", "object", "integer"])
def test_a_cupy_graph_captures_a_call(given: str) -> None:
    a = to_cupy(floats(1, 2))
    cupy.cuda.runtime.deviceSynchronize()
    stream = cupy.cuda.Stream(non_blocking=True)
    stream.begin_capture()
    try:
        if given == "current":
            with stream:
                elementwise("add", a, 10, out=a)
        else:
            elementwise("add", a, 10, out=a, stream=stream if given == "object" else stream.ptr)
    finally:
        graph = stream.end_capture()
    assert to_numpy(a).tolist() == [1, 2]
    graph.launch(stream)
    graph.launch(stream)
    stream.synchronize()
    assert to_numpy(a).tolist() == [21, 22]


@pytest.mark.pooled
def test_a_pytorch_graph_captures_calls_that_allocate() -> None:
    fused.prepare()
    a = to_torch(np.array([0, 0], "int64"))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = elementwise("add", fused.cross(a, 1, 2, a), 100)
    for values, want in [([3, 4], [107, 114]), ([5, 6], [123, 134])]:
        a.copy_(torch.tensor(values))
        graph.replay()
        assert to_numpy(out).tolist() == want


def test_threads_do_not_share_arguments() -> None:
    tensors = [to_cupy(np.zeros(3 + index, "int32")) for index in range(8)]

    def count(index: int) -> None:
        for _ in range(100):
            elementwise("add", tensors[index], index, out=tensors[index])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(8)))
    cupy.cuda.runtime.deviceSynchronize()
    for index, tensor in enumerate(tensors):
        assert to_numpy(tensor).tolist() == [100 * index] * (3 + index)
