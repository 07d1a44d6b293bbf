"""GEMMs whose sums are divided among blocks: within a cluster, and through the workspace."""

from functools import partial

import pytest
import torch
from held_gpu import assert_finish_while_held
from products import matmul

SHAPES = [(1, 1024, 8192), (24, 200, 70_000), (128, 128, 65_536), (777, 1280, 8192)]
# Here the blocks load B only once, for all their tiles.
SHAPES += [(300_000, 40, 256), (200_001, 200, 64)]


def operands(shape, dtype):
    m, n, k = shape
    a, b = (torch.randint(-3, 4, (rows, k), device="cuda").to(dtype) for rows in (m, n))
    return a, b.T


@pytest.mark.pooled
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", [torch.int8, torch.float32], ids=str)
def test_a_graph_is_exact_with_a_dirty_workspace(shape, dtype, monkeypatch):
    workspace, graph = (
        torch.empty(1 << 26, dtype=torch.uint8, device="cuda"),
        torch.cuda.CUDAGraph(),
    )
    monkeypatch.setattr("products._Torch.scratch", lambda *_: (workspace.data_ptr(), None))
    a, b = operands(shape, dtype)
    matmul(a, b)
    with torch.cuda.graph(graph):
        # With a stream, the module finds the workspace, and not the binding.
        got = matmul(a, b, stream=torch.cuda.current_stream())
    for _ in range(3):
        workspace.random_(1, 256)
        a.random_(-3, 4)
        graph.replay()
        assert torch.equal(got.double(), a.double() @ b.double())


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_run_gives_the_same_bits(shape):
    a, b = (torch.randn_like(it) for it in operands(shape, torch.float16))
    first = matmul(a, b, dtype=torch.float32)
    assert all(torch.equal(matmul(a, b, dtype=torch.float32), first) for _ in range(10))


@pytest.mark.huge
def test_calls_finish_while_another_kernel_holds_most_of_the_gpu():
    assert_finish_while_held([partial(matmul, *operands(it, torch.half)) for it in SHAPES])
