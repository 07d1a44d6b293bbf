"""GEMMs whose sums are divided among blocks: within a cluster, and through the workspace."""

import cupy
import pytest
import torch
from products import matmul

SHAPES = [(1, 1024, 8192), (24, 200, 70_000), (128, 128, 65_536), (777, 1280, 8192)]
# It ends by itself after some seconds, so that a failure is no hang.
HOLDER = """
extern "C" __global__ void hold(volatile int* state) {
  atomicAdd((int*)state + 1, 1);
  for (const long long start = clock64(); state[0] == 0 && clock64() - start < 2e10;) {}
}
"""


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
    limits, holder = cupy.cuda.Device().attributes, cupy.RawKernel(HOLDER, "hold")
    blocks = limits["MultiProcessorCount"] * 3 // 4
    holder.max_dynamic_shared_size_bytes = size = limits["MaxSharedMemoryPerBlockOptin"]
    state, own = torch.zeros(2, dtype=torch.int32, device="cuda"), torch.cuda.Stream()
    other, cases = cupy.cuda.Stream(non_blocking=True), [operands(it, torch.half) for it in SHAPES]
    torch.cuda.synchronize()
    with torch.cuda.stream(own):
        # CUDA waits for the GPU when it first loads a kernel, so each is loaded before.
        expected = [matmul(*it) for it in cases]
        results = [it.clone().zero_() for it in expected]
        state[:1].fill_(0)
        own.synchronize()
        holder((blocks,), (32,), (state.data_ptr(),), shared_mem=size, stream=other)
        while state[1].item() < blocks:
            pass
        for case, result in zip(cases, results, strict=True):
            matmul(*case, out=result)
        own.synchronize()
        is_still_held = not other.done
        state[:1].fill_(1)
    torch.cuda.synchronize()
    assert is_still_held and all(map(torch.equal, results, expected))
