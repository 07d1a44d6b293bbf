"""Memory is not reused while a call on another stream, or a graph, still needs it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cupy
import kinds
import numpy as np
import pytest
import scanning
import torch
from call_kinds import PACK, SIDE, TAKE_OUT, TEMPLATE, Kind, double, each, ones

pytestmark = pytest.mark.pooled
frameworks = pytest.mark.parametrize("framework", [torch, cupy], ids=["torch", "cupy"])
streams = pytest.mark.parametrize("spelling", ["torch", "cupy", "integer"])


def full(framework: Any, value: float) -> Any:
    return ones() * value if framework is torch else cupy.full((SIDE, SIDE), value, "float16")


class Side:
    """A stream that waits for no other. `given` is what a call gets as `stream`."""

    def __init__(self, spelling: str) -> None:
        self.cupy = cupy.cuda.Stream(non_blocking=True)
        is_torch = spelling == "torch"
        self.torch = torch.cuda.Stream() if is_torch else torch.cuda.ExternalStream(self.cupy.ptr)
        self.given = {"torch": self.torch, "cupy": self.cupy, "integer": self.cupy.ptr}[spelling]


def stall(stream: Any = None) -> None:
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)


def warm_up(kind: Kind, framework: Any, side: Side) -> None:
    """Loading a kernel or growing a pool can wait for the whole device, and so hide a fault."""
    spare = [full(framework, 1) for _ in range(20)]
    torch.cuda.synchronize()
    kind.call(spare[0], **({"out": spare[1]} if kind is TEMPLATE else {}), stream=side.given)
    spare[2][...] = spare[3]
    stall()
    torch.cuda.synchronize()
    double(spare[0])


@frameworks
@streams
@each(*TAKE_OUT, PACK, TEMPLATE)
def test_dropped_tensors_outlast_the_call(kind: Kind, framework: Any, spelling: str) -> None:
    side = Side(spelling)
    warm_up(kind, framework, side)
    x, kept, dropped = full(framework, 1), full(framework, 0), full(framework, 0)
    torch.cuda.synchronize()
    stall(side.torch)
    if kind is PACK:
        kept = kind.call(x, stream=side.given)
    else:
        kind.call(x, out=kept, stream=side.given)
        kind.call(x, out=dropped, stream=side.given)
    del x, dropped
    later = [full(framework, -5) for _ in range(8)]
    torch.cuda.synchronize()
    assert (kept == kind.result).all() and all((each == -5).all() for each in later)


@frameworks
@streams
@each(*TAKE_OUT, PACK)
def test_a_result_lands_on_no_memory_in_use(kind: Kind, framework: Any, spelling: str) -> None:
    side = Side(spelling)
    warm_up(kind, framework, side)
    x, copies = full(framework, 1), [full(framework, 0) for _ in range(2)]
    zeros = full(framework, 0)
    torch.cuda.synchronize()
    # The current stream has yet to read a tensor of its own, and the result of an earlier call.
    old = [full(framework, 0), double(zeros, stream=side.given)]
    torch.cuda.synchronize()
    stall()
    copies[0][...], copies[1][...] = old
    del old
    results = [kind.call(x, stream=side.given) for _ in range(4)]
    torch.cuda.synchronize()
    assert all((each == 0).all() for each in copies)
    assert all((each == kind.result).all() for each in results)


def test_memory_that_pytorch_borrowed_outlasts_the_call() -> None:
    side = Side("torch")
    warm_up(TAKE_OUT[0], cupy, side)
    x, out = torch.from_dlpack(full(cupy, 1)), ones()
    torch.cuda.synchronize()
    stall(side.torch)
    double(x, out=out, stream=side.given)
    del x
    _later = [full(cupy, -5) for _ in range(8)]
    torch.cuda.synchronize()
    assert (out == 2).all()


def bytes_in_use() -> tuple[int, int]:
    torch.cuda.synchronize()
    gc.collect()
    return torch.cuda.memory_allocated(), cupy.get_default_memory_pool().used_bytes()


@frameworks
@streams
def test_memory_comes_back_even_after_its_stream_is_gone(framework: Any, spelling: str) -> None:
    before = bytes_in_use()
    side, x = Side(spelling), full(framework, 1)
    y = double(x, stream=side.given)
    del side, x, y
    assert (full(framework, 3) == 3).all()
    assert bytes_in_use() == before


def test_results_that_are_dropped_do_not_exhaust_cupys_pool() -> None:
    side, pool, x = Side("cupy"), cupy.cuda.MemoryPool(), full(cupy, 1)
    pool.set_limit(4 * x.nbytes)
    stall(side.torch)
    with cupy.cuda.using_allocator(pool.malloc):
        for _ in range(20):
            y = double(x, stream=side.given)
    torch.cuda.synchronize()
    assert (y == 2).all()


@contextmanager
def capture(stream: Any) -> Iterator[list[Any]]:
    graphs: list[Any] = []
    torch.cuda.synchronize()
    stream.begin_capture()
    try:
        yield graphs
    finally:
        graphs.append(stream.end_capture())


@pytest.mark.parametrize("how", ["current", "given", "given, with PyTorch's tensors"])
def test_a_cupy_graph_owns_what_its_calls_allocate(how: str) -> None:
    side, n = Side("cupy"), 1 << 22
    framework = torch if "PyTorch" in how else cupy
    x, out, keys = (cupy.ones(n, dtype) for dtype in ("float32", "float32", "int64"))
    if framework is torch:
        x, out, keys = map(torch.from_dlpack, (x, out, keys))
    options = {} if how == "current" else {"stream": side.given}

    def work() -> None:
        with side.cupy if how == "current" else cupy.cuda.Stream.null:
            scanning.scan("sum", double(x, **options), out=out, **options)
            kinds.reverse(keys, 4096, **options)

    torch.cuda.synchronize()
    work()
    before = bytes_in_use()
    with capture(side.cupy) as graphs:
        work()
    gc.collect()
    with side.cupy, torch.cuda.stream(side.torch):
        sevens = [np.full(size, 7, "float32") for size in [n] * 2 + [8192] * 4 + [128] * 200]
        later = [
            cupy.asarray(it) if framework is cupy else torch.tensor(it).cuda() for it in sevens
        ]
    for _ in range(2):
        graphs[0].launch(side.cupy)
    torch.cuda.synchronize()
    assert out[-1] == 2 * n and all((each == 7).all() for each in later)

    del later, graphs
    # CUDA reports the end of a graph from another thread.
    assert any(bytes_in_use() == before for _ in range(20))


def test_a_graph_of_stream_ordered_allocations_can_be_replayed() -> None:
    side, x = Side("cupy"), cupy.ones(1 << 22, "float32")
    out = scanning.scan("max", x)
    with side.cupy, cupy.cuda.using_allocator(cupy.cuda.malloc_async), capture(side.cupy) as graphs:
        scanning.scan("sum", x, out=out)
    for _ in range(2):
        graphs[0].launch(side.cupy)
    torch.cuda.synchronize()
    assert out[-1] == 1 << 22


def test_a_given_stream_that_captures_cannot_wait_for_a_count() -> None:
    side, x = Side("cupy"), full(cupy, 1)
    with capture(side.cupy), pytest.raises(scanning.Error, match="pass `capacity`"):
        scanning.compact("argwhere", x, stream=side.given)


def test_calls_on_other_streams_do_not_spoil_a_pytorch_graph() -> None:
    x, earlier, fork = ones(), Side("cupy"), torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    double(x, stream=earlier.given)
    with torch.cuda.graph(graph):
        doubled = double(x)
        fork.wait_stream(torch.cuda.current_stream())
        out = double(doubled, stream=fork)
        del doubled
        other = x * 9
        torch.cuda.current_stream().wait_stream(fork)
    x.fill_(3)
    graph.replay()
    assert (out == 12).all() and (other == 27).all()
