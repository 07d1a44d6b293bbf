"""The compact family, against PyTorch."""

import random
from typing import Any

import cupy
import pytest
import torch
from layouts import random_shape, restrided
from scanning import Error, compact

DTYPES = [torch.bool, torch.int64, torch.float16, torch.float32, torch.complex64]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_random_layouts(dtype: Any) -> None:
    rng = random.Random(str(dtype))
    for _ in range(15):
        shape = random_shape(rng, 400_000)
        mask = torch.rand(shape, device="cuda") < rng.choice([0.001, 0.5, 0.99])
        x = restrided(rng, (torch.randint(1, 99, shape, device="cuda") * mask).to(dtype))
        assert torch.equal(compact("argwhere", x), x.nonzero()), shape
        assert compact("count", x).item() == mask.sum().item()
        other = restrided(rng, torch.rand(shape[rng.randrange(len(shape)) :], device="cuda") < 0.5)
        out, indices = compact("select", x, other, indices=True)
        assert torch.equal(out, x.masked_select(other)) and torch.equal(out, x.flatten()[indices])


@pytest.mark.parametrize("capacity", [0, 1, 9000, 30_000])
def test_the_count_is_true_and_nothing_overruns(capacity: int) -> None:
    x = torch.arange(40_000, device="cuda") % 2
    memory = torch.full((30_001, 1), -7, device="cuda")
    out, count = compact("argwhere", x, out=memory[:capacity])
    kept = min(capacity, 20_000)
    assert count.item() == 20_000 and torch.equal(out[:kept], x.nonzero()[:kept])
    assert (memory[kept:] == -7).all()


@pytest.mark.parametrize("convert", [torch.asarray, cupy.from_dlpack], ids=["torch", "cupy"])
@pytest.mark.parametrize("side", [False, True])
def test_allocated_outputs_are_padded_past_the_count(convert: Any, side: bool) -> None:
    x = torch.tensor([0.0, 5.0, 0.0, 0.0], device="cuda")
    x, mask = convert(x), convert(x > 0)
    options = {"capacity": 3, "stream": torch.cuda.Stream() if side else None}
    torch.cuda.synchronize()
    # These leave other values in the memory that the outputs get.
    dirty = [compact("select", x, mask, indices=True, **options) for _ in range(4)]
    torch.cuda.synchronize()
    for index in range(12):
        dirty[index // 3][index % 3][...] = 77
    del dirty
    torch.cuda.synchronize()
    hits, _ = compact("argwhere", x, **options)
    out, indices, _ = compact("select", x, mask, indices=True, **options)
    torch.cuda.synchronize()
    assert hits.tolist() == [[1], [-1], [-1]]
    assert (out.tolist(), indices.tolist()) == ([5, 0, 0], [1, -1, -1])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("capacity", [None, 100, 30_000])
def test_valid_boxes(dtype: Any, capacity: int | None) -> None:
    boxes = torch.rand(4, 25_200, 6, device="cuda").to(dtype)
    boxes[1, :, 4], boxes[2, ::3, 4] = 0.3, float("nan")
    out, indices, counts = compact("valid", boxes, boxes[..., 4], 0.3, capacity=capacity)
    assert out.shape == (4, capacity or counts.max().item(), 6)
    for batch, rows in enumerate(boxes):
        kept = (rows[:, 4] > 0.3).nonzero()[:, 0]
        shown = min(len(kept), out.shape[1])
        assert counts[batch].item() == len(kept)
        assert torch.equal(indices[batch, :shown], kept[:shown])
        assert torch.equal(out[batch, :shown], rows[kept[:shown]])
        assert (indices[batch, shown:] == -1).all() and not out[batch, shown:].any()


def test_negative_zero_is_zero_and_nan_is_not() -> None:
    for dtype in (torch.float16, torch.float32, torch.complex64):
        x = torch.tensor([-0.0, float("nan"), 0.0, 1e-7, -1], dtype=dtype, device="cuda")
        assert compact("argwhere", x).tolist() == [[1], [3], [4]]


@pytest.mark.parametrize("shape", [(), (0,), (5, 0), (9, 2000)])
def test_no_hits(shape: tuple[int, ...]) -> None:
    assert compact("argwhere", torch.zeros(shape, device="cuda")).shape == (0, len(shape))


def test_cupy_on_a_stream_of_its_own() -> None:
    x = cupy.arange(100_000, dtype=cupy.float32)
    mask = x % 3 == 0
    cupy.cuda.Device().synchronize()
    stream = cupy.cuda.Stream(non_blocking=True)
    out = compact("select", x, mask, stream=stream)
    stream.synchronize()
    assert cupy.array_equal(out, x[mask])


@pytest.mark.huge
@pytest.mark.parametrize("hits", [2**31 - 1, 2**31 + 1])
def test_about_2_to_the_31_hits(hits: int) -> None:
    x = torch.ones(hits + 3, dtype=torch.bool, device="cuda")
    x[:3] = False
    out = compact("argwhere", x)
    assert out.shape == (hits, 1)
    for start in range(0, hits, 2**28):
        part = out[start : start + 2**28, 0]
        assert torch.equal(part, torch.arange(start + 3, start + 3 + len(part), device="cuda"))


@pytest.mark.huge
def test_over_2_to_the_32_elements() -> None:
    x = torch.zeros(3, 2**31 + 1, dtype=torch.bool, device="cuda")
    x[0, 5] = x[2, 2**31] = True
    assert compact("argwhere", x).tolist() == [[0, 5], [2, 2**31]]
    assert compact("count", x.logical_not_()).item() == x.numel() - 2


def test_bad_calls_write_nothing() -> None:
    x, count = torch.ones(4, 6, device="cuda"), torch.tensor(-1, device="cuda")
    for status, words, arguments, options in [
        (Error.INVALID_ARGUMENT, "select needs a mask", ("select", x), {}),
        (Error.INVALID_DTYPE, "`by` is f32, but it must be bool", ("select", x, x), {}),
        (Error.INVALID_SHAPE, r"`by` has shape \[6, 4\]", ("select", x, x.T > 0), {}),
        (Error.INVALID_SHAPE, r"must be \[4, 2\]", ("argwhere", x), {"out": x.long()}),
        (Error.INVALID_SHAPE, "valid takes", ("valid", x, x, 0.5), {}),
        (Error.INVALID_ARGUMENT, "negative", ("argwhere", x), {"capacity": -1}),
    ]:
        with pytest.raises(Error, match=words) as refusal:
            compact(*arguments, count=count, **options)
        assert refusal.value.status == status and count.item() == -1


def test_only_its_own_operations_are_offered() -> None:
    with pytest.raises(Error, match="one of argwhere, count, select, valid$"):
        compact("sum", torch.ones(3, device="cuda"))
