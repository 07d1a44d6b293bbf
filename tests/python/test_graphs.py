"""Kernels that take a workspace, replayed from a CUDA graph."""

from typing import Any

import pytest
import scanning
import torch


@pytest.mark.pooled
def test_replays_with_a_dirty_workspace(monkeypatch: pytest.MonkeyPatch) -> None:
    workspace = torch.empty(1 << 22, dtype=torch.uint8, device="cuda")
    sizes = []

    def scratch(_self: Any, size: int, _device: int, _stream: int) -> tuple[int, None]:
        sizes.append(size)
        return workspace.data_ptr(), None

    monkeypatch.setattr(scanning._Torch, "scratch", scratch)
    x = torch.zeros(30_000, 40, dtype=torch.int64, device="cuda")
    flat, columns, count = torch.empty_like(x), torch.empty_like(x), x.new_empty(())
    hits = x.new_empty(x.numel(), 2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        # With a stream, the module finds the workspace, and not the binding.
        stream = torch.cuda.current_stream()
        scanning.scan("sum", x.view(-1), out=flat.view(-1), stream=stream)
        scanning.scan("max", x, 0, out=columns, stream=stream)
        scanning.compact("argwhere", x, out=hits, count=count)
        with pytest.raises(scanning.Error, match="pass `capacity`"):
            scanning.compact("argwhere", x)
    assert len(sizes) == 3 and max(sizes) <= len(workspace)

    for _ in range(4):
        workspace.random_(1, 256)
        x.random_(-2, 3)
        graph.replay()
        assert torch.equal(flat.view(-1), x.view(-1).cumsum(0))
        assert torch.equal(columns, x.cummax(0).values)
        assert torch.equal(hits[: count.item()], x.nonzero())
