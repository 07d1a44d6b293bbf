"""The conv family, and i16 GEMMs, against PyTorch in f64."""

import random
from typing import Any

import cupy
import filters
import pytest
import torch
from bounds import allowed_error
from filters import Error, conv, conv_dgrad, conv_pack, conv_wgrad, matmul, matmul_pack
from layouts import aligned, restrided
from torch.nn import functional

STRATEGIES = [conv, filters.accumulate, filters.separate]


@pytest.fixture(autouse=True)
def without_cudnn(monkeypatch: pytest.MonkeyPatch) -> None:
    """PyTorch's own convolution only multiplies and adds, so in f64 it is exact on integers."""
    monkeypatch.setattr(torch.backends.cudnn, "enabled", False)


def integers(bits: int, *shape: int) -> Any:
    dtype = torch.int16 if bits > 8 else torch.int8
    return torch.randint(-(2 ** (bits - 1)), 2 ** (bits - 1), shape, dtype=dtype, device="cuda")


def pytorch(x: Any, w: Any, padding: Any = 0, flip: bool = False, **options: Any) -> Any:
    rank, wide = x.ndim - 2, torch.complex128 if x.is_complex() else torch.float64
    x, w = x.to(wide).movedim(-1, 1), w.to(wide).movedim(-1, 1)
    pairs = [(padding, padding)] * rank if isinstance(padding, int) else padding
    x = functional.pad(x, [side for pair in reversed(pairs) for side in pair])
    w = w.flip(list(range(2, rank + 2))) if flip else w
    return getattr(functional, f"conv{rank}d")(x, w, **options).movedim(1, -1)


def odd_geometry(rng: random.Random, rank: int) -> tuple[list[int], list[int], dict[str, Any]]:
    """The shapes of the input and the filter, and the options."""
    groups, per_group, filters = rng.choice([1, 1, 2, 7]), *rng.choices([1, 3, 17, 64, 72], k=2)
    taps, stride, dilation = ([rng.randint(1, 3) for _ in range(rank)] for _ in range(3))
    extents = [
        (t - 1) * d + rng.randint(1, 24 // rank) for t, d in zip(taps, dilation, strict=True)
    ]
    padding = [(rng.randint(0, 4), rng.randint(0, 4)) for _ in range(rank)]
    options = {"stride": stride, "dilation": dilation, "padding": padding, "groups": groups}
    shapes = [rng.randint(1, 5), *extents, groups * per_group], [groups * filters, *taps, per_group]
    return *shapes, {**options, "flip": rng.random() < 0.5}


def all_three(x: Any, w: Any, dy: Any, options: dict[str, Any]) -> list[Any]:
    x, w = x.double().requires_grad_(), w.double().requires_grad_()
    y = pytorch(x, w, **options)
    return [y.detach(), *torch.autograd.grad(y, [x, w], dy.double())]


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_every_direction_is_within_its_bound(dtype: Any, rank: int) -> None:
    rng = random.Random(f"{dtype} {rank}")
    for _ in range(8):
        *shapes, options = odd_geometry(rng, rank)
        x, w = (restrided(rng, torch.randn(it, dtype=dtype, device="cuda")) for it in shapes)
        y = conv(x, w, **options)
        dy = restrided(rng, torch.randn_like(y))
        got = [y, conv_dgrad(dy, w, x.shape, **options), conv_wgrad(x, dy, w.shape, **options)]
        counts = all_three(*map(torch.ones_like, (x, w, dy)), options)
        sizes = all_three(x.abs(), w.abs(), dy.abs(), options)
        squares = all_three(*(it.double().square() for it in (x, w, dy)), options)
        for ours, right, count, size, square in zip(
            got, all_three(x, w, dy, options), counts, sizes, squares, strict=True
        ):
            allowed = allowed_error(dtype, "mul", count, right, size, square)
            bound = allowed + torch.finfo(dtype).eps * right.abs() + 2**-25
            assert ((ours - right).abs() <= bound).all(), (shapes, options)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("flip", [False, True])
def test_operands_that_end_within_16_bytes(dtype: Any, flip: bool) -> None:
    """Under memcheck, this shows that nothing after them is read."""
    x, w = (aligned(integers(2, *it).to(dtype)) for it in [(2, 5, 6, 63), (70, 3, 3, 63)])
    expected = pytorch(x, w, padding=1, flip=flip)
    assert torch.equal(conv(x, w, padding=1, flip=flip).double(), expected)


def test_complex_numbers() -> None:
    x, w = (torch.complex(*integers(4, 2, *it).float()) for it in [(2, 9, 8, 5), (7, 3, 2, 5)])
    assert torch.equal(conv(x, w, padding=1), pytorch(x, w, padding=1).cfloat())


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_integers_are_exact(bits: int) -> None:
    rng = random.Random(bits)
    for _ in range(8):
        *shapes, options = odd_geometry(rng, 2)
        x, w = (restrided(rng, integers(bits, *shape)) for shape in shapes)
        expected = pytorch(x, w, **options).long()
        packed = conv_pack(w, "i4" if bits == 4 else None)
        for kernel in STRATEGIES if bits == 16 else [conv]:
            for operands in [(conv_pack(x, "i4"), packed)] if bits == 4 else [(x, w), (x, packed)]:
                assert torch.equal(kernel(*operands, **options).long(), expected), (shapes, options)


@pytest.mark.parametrize(("a", "b"), [(-32768, -32768), (32767, 32767), (-1, 255)])
def test_i16_extremes_stay_exact_however_long_the_sum(a: int, b: int) -> None:
    for channels in [4_500, 40_000]:
        x, w = integers(16, 1, 4, 3, channels).fill_(a), integers(16, 2, 3, 3, channels).fill_(b)
        for kernel in STRATEGIES:
            assert kernel(x, w).flatten().tolist() == [9 * channels * a * b] * 4


def test_i16_output_rounds_halves_up_and_saturates() -> None:
    x = torch.tensor([1, 2, 6, -2, -6, -3, 32767, -32768], dtype=torch.int16, device="cuda")
    w = torch.tensor([1, 5], dtype=torch.int16, device="cuda")
    got = conv(x.view(1, 1, 8, 1), w.view(2, 1, 1, 1), alpha=0.25, dtype=torch.int16)
    assert got[0, 0].T.tolist() == [
        [0, 1, 2, 0, -1, -1, 8192, -8192],
        [1, 3, 8, -2, -7, -4, 32767, -32768],
    ]


def test_i16_gemm_with_a_split_operand() -> None:
    for a, b in [
        (integers(16, 70, 300), integers(16, 300, 41)),
        (integers(16, 3, 9, 50), integers(16, 3, 50, 20)),
    ]:
        expected = (a.double() @ b.double()).long()
        for right in [b, matmul_pack(b, axis=-2), matmul_pack(b)]:
            assert torch.equal(matmul(a, right), expected)
        a, b = a.to(torch.int8), b.to(torch.int8)
        assert torch.equal(matmul(a, matmul_pack(b, axis=-2)), (a.double() @ b.double()).int())


def test_three_channels_depthwise_dilation_and_wide_padding() -> None:
    for channels, shape, options in [
        (3, (16, 7, 7, 3), {"stride": 2, "padding": 3}),
        (32, (32, 3, 3, 1), {"groups": 32, "padding": 1}),
        (128, (8, 3, 3, 128), {"dilation": 5}),
        (128, (8, 2, 2, 128), {"padding": 9}),
        (128, (8, 2, 2, 128), {"padding": 140, "stride": 11}),
    ]:
        x, w = integers(8, 2, 19, 23, channels), integers(8, *shape)
        assert torch.equal(conv(x, w, **options), pytorch(x, w, **options).int()), options


@pytest.mark.parametrize(
    ("groups", "channels", "filters"), [(2, 40, 24), (6, 4, 2), (13, 1, 1), (16, 1, 1)]
)
def test_an_infinity_stays_in_its_group(groups: int, channels: int, filters: int) -> None:
    shapes = (2, 6, 6, groups * channels), (groups * filters, 3, 3, channels)
    x, w, dy = (integers(3, *it).half() for it in [*shapes, (2, 4, 4, groups * filters)])
    y, dx, dw = (it.half() for it in all_three(x, w, dy, {"groups": groups}))
    x[..., channels:] = dy[..., filters:] = torch.inf
    assert torch.equal(conv(x, w, groups=groups)[..., :filters], y[..., :filters])
    assert torch.equal(
        conv_dgrad(dy, w, x.shape, groups=groups)[..., :channels], dx[..., :channels]
    )
    assert torch.equal(conv_wgrad(x, dy, w.shape, groups=groups)[:filters], dw[:filters])


@pytest.mark.parametrize("groups", [1, 16], ids=["tiles", "direct"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_an_infinite_weight_over_the_padding_gives_nan(dtype: Any, groups: int) -> None:
    x, w = (integers(2, *it).to(dtype).fill_(1) for it in [(1, 5, 5, 16), (16, 3, 3, 16 // groups)])
    w[:, 0, 0] = torch.inf
    got, expected = conv(x, w, padding=1, groups=groups), torch.full_like(x, torch.inf)
    expected[:, 0] = expected[:, :, 0] = torch.nan
    torch.testing.assert_close(got, expected, equal_nan=True)


@pytest.mark.huge
@pytest.mark.parametrize("images", [16384, 40000])
def test_tensors_of_2_gib_and_more(images: int) -> None:
    x, w = integers(2, images, 16, 16, 256).half(), integers(2, 256, 3, 3, 256).half()
    chosen = [0, 1, images // 2 - 1, images // 2, images - 1]
    # Without its first channel, the input is unaligned and must be copied.
    for first in [0, 1]:
        got = conv(x[..., first:], w[..., first:], padding=1)[chosen]
        assert torch.equal(got, pytorch(x[chosen, ..., first:], w[..., first:], padding=1).half())


@pytest.mark.pooled
def test_replays_from_a_graph() -> None:
    x, w, small = (
        integers(16, 4, 9, 9, 40),
        integers(16, 24, 3, 3, 40),
        integers(3, 4, 9, 9, 40).half(),
    )
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = [kernel(x, w, padding=1) for kernel in STRATEGIES]
        dy = conv(small, w.sign().half(), stride=2)
        dx = conv_dgrad(dy, w.sign().half(), small.shape, stride=2)
    for _ in range(3):
        x.random_(-32768, 32768)
        small.random_(-1, 2)
        graph.replay()
        assert all(torch.equal(got, pytorch(x, w, padding=1).long()) for got in results)
        expected = all_three(small, w.sign(), dy, {"stride": 2})
        assert torch.equal(dy, expected[0].half()) and torch.equal(dx, expected[1].half())


def test_cupy() -> None:
    x, w = integers(16, 2, 5, 6, 7), integers(16, 3, 2, 2, 7)
    got = conv(cupy.asarray(x), conv_pack(cupy.asarray(w)))
    assert got.tolist() == pytorch(x, w).long().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stride": 0}, "`stride` has 0"),
        ({"padding": [1, 2, 3]}, "`padding` has 3 values"),
        ({"padding": "same"}, "`padding` has 'same'"),
        ({"dilation": 9}, "`w` spans 19 with its `dilation`, but `x` only 5"),
        ({"groups": 3}, "`groups` is 3, which must divide"),
        ({"groups": 2}, "`w` has 4 channels, but `x` has 2 in each group"),
        ({"alpha": 0.3, "dtype": "int16"}, "`alpha` is a shift"),
    ],
)
def test_a_refusal_names_the_argument(options: dict[str, Any], message: str) -> None:
    with pytest.raises(Error, match=message):
        conv(integers(16, 1, 5, 5, 4), integers(16, 2, 3, 3, 4), **options)
