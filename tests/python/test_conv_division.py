"""Convolutions whose sums are divided among blocks, or whose phases run side by side."""

from functools import partial

import pytest
import torch
from filters import conv, conv_dgrad, conv_wgrad
from held_gpu import assert_finish_while_held
from test_conv import all_three, without_cudnn  # noqa: F401

# Each has the input, the filter and the options.
LAYERS = [
    ((1, 7, 7, 1024), (128, 3, 3, 1024), {"padding": 1}),
    ((8, 28, 28, 64), (64, 3, 3, 64), {"padding": 1, "stride": 2}),
    ((64, 56, 56, 128), (96, 1, 1, 128), {}),
    ((4, 56, 56, 3), (24, 5, 5, 3), {"padding": 2, "stride": 2}),
    ((8, 28, 28, 48), (48, 3, 3, 1), {"padding": 1, "groups": 48}),
    ((8, 14, 14, 64), (64, 3, 3, 4), {"padding": 1, "groups": 16}),
]


def calls_of(layer, dtype=torch.half):
    """Gives x, w and dy, and a call for each direction."""
    *shapes, options = layer
    x, w = (torch.randn(it, dtype=dtype, device="cuda") for it in shapes)
    dy = torch.randn_like(conv(x, w, **options))
    return (x, w, dy), [
        partial(conv, x, w, **options),
        partial(conv_dgrad, dy, w, x.shape, **options),
        partial(conv_wgrad, x, dy, w.shape, **options),
    ]


@pytest.mark.pooled
@pytest.mark.parametrize("layer", LAYERS, ids=str)
@pytest.mark.parametrize("dtype", [torch.half, torch.float32], ids=str)
def test_a_graph_is_exact_with_a_dirty_workspace(layer, dtype, monkeypatch):
    workspace = torch.empty(1 << 26, dtype=torch.uint8, device="cuda")
    monkeypatch.setattr("filters._Torch.scratch", lambda *_: (workspace.data_ptr(), None))
    (tensors, calls), graph = calls_of(layer, dtype), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [call(stream=torch.cuda.current_stream()) for call in calls]
    for _ in range(3):
        workspace.random_(1, 256)
        for tensor in tensors:
            tensor.random_(-2, 3)
        graph.replay()
        for got, expected in zip(results, all_three(*tensors, layer[-1]), strict=True):
            assert torch.equal(got, expected.to(dtype))


@pytest.mark.parametrize("layer", LAYERS, ids=str)
def test_every_run_gives_the_same_bits(layer):
    for call in calls_of(layer)[1]:
        first = call()
        assert all(torch.equal(call(), first) for _ in range(10))


@pytest.mark.huge
def test_calls_finish_while_another_kernel_holds_most_of_the_gpu():
    assert_finish_while_held([call for layer in LAYERS for call in calls_of(layer)[1]])
