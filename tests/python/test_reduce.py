"""The reduce family, against PyTorch in f64."""

import random
from typing import Any

import cupy
import pytest
import torch
from layouts import random_shape, restrided
from reducing import Error, largest_magnitude, reduce

NAN, INF = float("nan"), float("inf")
EXACT = [torch.bool, torch.uint8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
OF_ANY = ["sum", "prod", "min", "max", "argmin", "argmax", "any", "all"]
PEERS = {"min": torch.amin, "max": torch.amax}


def expected(op: str, x: Any, axes: list[int]) -> Any:
    """PyTorch takes several axes only for some operations, so they are flattened into one."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    wide = torch.complex128 if x.is_complex() else torch.float64
    wide = wide if x.is_floating_point() or x.is_complex() else torch.int64
    rows = x.permute(*kept, *sorted(axes)).reshape(*[x.shape[axis] for axis in kept], -1)
    return PEERS.get(op, getattr(torch, op))(rows.to(wide), -1)


def random_input(op: str, dtype: Any, shape: list[int]) -> Any:
    if op in ("any", "all") or dtype == torch.bool:
        is_rare = torch.rand(shape, device="cuda") < 1 / max(shape)
        return (~is_rare if op in ("all", "prod", "min", "argmin") else is_rare).to(dtype)
    if dtype in EXACT:
        return (torch.randint(-(2**31), 2**31, shape, device="cuda") | (op == "prod")).to(dtype)
    noise = torch.randn(shape, device="cuda", dtype=dtype if dtype.is_complex else torch.float64)
    # Factors so near 1 keep a product in range, and an offset keeps a sum from cancelling.
    return ((1 + noise / 2**14) * noise.sign() if op == "prod" else (noise + 3) / 64).to(dtype)


def assert_agrees(op: str, x: Any, axes: list[int], got: Any) -> None:
    right = expected(op, x, axes).reshape(got.shape)
    if op in ("min", "max") or not (got.is_floating_point() or got.is_complex()):
        assert torch.equal(got, right.to(got.dtype)), (x.shape, x.stride(), axes)
        return
    # Every factor of a product adds a rounding, whatever the order.
    roundings = 32 + (x.numel() / got.numel() / 2 if op == "prod" else 0)
    unit = torch.finfo(torch.promote_types(got.dtype, torch.float32)).eps
    relative = roundings * unit + torch.finfo(got.dtype).eps
    # A short sum may cancel, so its error is relative to the size of its terms.
    absolute = roundings * unit / 16 + torch.finfo(got.dtype).smallest_normal * relative
    right = right.where(right.to(got.dtype).isfinite(), right.to(got.dtype).to(right.dtype))
    torch.testing.assert_close(
        got.to(right.dtype), right, rtol=relative, atol=absolute, equal_nan=True,
        msg=lambda message: f"{x.shape} {x.stride()} {axes}: {message}",
    )  # fmt: skip


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        *[(op, dtype) for op in OF_ANY for dtype in EXACT + FLOATS],
        *[(op, dtype) for op in ("mean", "var", "logsumexp") for dtype in FLOATS],
        *[(op, dtype) for op in ("sum", "mean") for dtype in (torch.complex64, torch.complex128)],
    ],
    ids=str,
)
def test_random_shapes_strides_and_axes(op: str, dtype: Any) -> None:
    rng = random.Random(f"{op} {dtype}")
    torch.manual_seed(rng.randrange(2**31))
    for _ in range(6):
        shape = random_shape(rng, rng.choice([3_000, 300_000]))
        x = restrided(rng, random_input(op, dtype, shape))
        axes = [axis for axis in rng.sample(range(x.ndim), x.ndim) if rng.random() < 0.6]
        keepdims = rng.random() < 0.5
        got = reduce(op, x, [axis - rng.choice([0, x.ndim]) for axis in axes], keepdims=keepdims)
        extents = [1 if axis in axes else extent for axis, extent in enumerate(shape)]
        assert [*got.shape] == [it for at, it in enumerate(extents) if keepdims or at not in axes]
        assert_agrees(op, x, axes, got)


@pytest.mark.huge
@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize("op", ["sum", "argmax", "var", "logsumexp"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
def test_tensors_that_fill_the_gpu(op: str, dtype: Any) -> None:
    """A large call has fewer lanes and more parts than a small one."""
    rng = random.Random(f"{op} {dtype}")
    for _ in range(40):
        shape = random_shape(rng, 40_000_000)
        if rng.random() < 0.5:
            shape[-1] = -(-shape[-1] // 8) * 8
        x = restrided(rng, random_input(op, dtype, shape))
        axes = [axis for axis in range(x.ndim) if rng.random() < 0.5]
        got = reduce(op, x, axes)
        assert_agrees(op, x, axes, got)
        assert torch.equal(reduce(op, x, axes).nan_to_num(), got.nan_to_num())


@pytest.mark.huge
def test_over_2_to_the_32_elements() -> None:
    count = 2**32 + 2**20
    x = torch.ones(count, dtype=torch.uint8, device="cuda")
    x[-5], x[-2], x[-9] = 7, 7, 0
    assert reduce("sum", x).item() == count + 11
    assert reduce("argmax", x).item() == count - 5
    assert reduce("argmin", x[1:]).item() == count - 10
    assert not reduce("all", x).item()
    columns = reduce("sum", x.view(-1, 16), 0)
    assert columns.tolist() == [count // 16 + extra - 1 for extra in x[-16:].tolist()]
    # There are too many outputs for one launch.
    for pairs, axis in [(x.view(-1, 2), 1), (x.view(2, -1), 0)]:
        assert torch.equal(reduce("max", pairs, axis), torch.maximum(*pairs.unbind(axis)))
    halves = torch.full((count,), 0.5, dtype=torch.bfloat16, device="cuda")
    assert reduce("sum", halves, dtype=torch.float32).item() == count / 2


@pytest.mark.parametrize("shape", [(4_000_000,), (250_000, 4), (8_192, 1_024)], ids=str)
def test_a_long_sum_of_tenths_keeps_its_precision(shape: tuple[int, ...]) -> None:
    x = torch.full(shape, 0.1, device="cuda")
    right = x.double().sum(0)
    error = ((reduce("sum", x, 0) - right) / right).abs().max().item()
    assert error <= 8 * torch.finfo(torch.float32).eps


def test_16_bit_floats_add_in_f32_and_integers_widen() -> None:
    ones = torch.ones(70_001, device="cuda")
    assert reduce("sum", ones.bfloat16()).item() == 70_144
    assert reduce("sum", ones.half(), dtype=torch.float32).item() == 70_001
    assert reduce("mean", ones.half() * 60_000).item() == 60_000
    for dtype in EXACT:
        total = reduce("sum", ones.to(dtype))
        assert (total.dtype, total.item()) == (torch.int64, 70_001)
    assert reduce("sum", ones.to(torch.uint8), dtype=torch.uint8).item() == 70_001 % 256


@pytest.mark.parametrize("op", ["mean", "var"])
def test_the_statistics_of_integers_are_floats(op: str) -> None:
    pixels = torch.randint(0, 256, (8, 3, 101, 101), device="cuda")
    right = getattr(torch, op)(pixels.double(), (0, 2, 3))
    for dtype, result in [(torch.uint8, torch.float32), (torch.int32, torch.float64)]:
        torch.testing.assert_close(reduce(op, pixels.to(dtype), (0, 2, 3)), right.to(result))


def test_a_bool_is_no_axis() -> None:
    with pytest.raises(Error, match="`axes` has True"):
        reduce("sum", torch.ones(2, 2, device="cuda"), True)


def test_the_first_of_equals_and_nan_win() -> None:
    x = torch.zeros(3, 100_000, device="cuda")
    x[0, [70_000, 99_999]], x[1, 5], x[1, [60_000, 90_000]], x[2, 0] = 2, INF, NAN, -0.0
    assert reduce("argmax", x, 1).tolist() == [70_000, 60_000, 0]
    assert reduce("argmin", x, 1).tolist() == [0, 60_000, 0]
    assert reduce("argmax", x.T).item() == 60_000 * 3 + 1
    assert reduce("max", x, 1).isnan().tolist() == [False, True, False]


def test_infinities() -> None:
    x = torch.tensor([[-INF, -INF], [INF, INF], [INF, -INF], [-INF, 2]], device="cuda")
    assert reduce("logsumexp", x, 1).tolist() == [-INF, INF, INF, 2]
    assert reduce("var", x, 1).isnan().all()


def test_variance_with_a_large_mean_and_a_correction() -> None:
    x = torch.randn(1_000_000, device="cuda") + 1e4
    assert reduce("var", x).item() == pytest.approx(x.double().var().item(), rel=1e-4)
    assert reduce("var", torch.full((5_000,), 3e30, device="cuda")).item() == 0
    pair = torch.tensor([1.0, 3.0], device="cuda")
    assert [reduce("var", pair, correction=it).item() for it in (None, 0, 1.5)] == [2, 1, 4]


def test_an_empty_axis_gives_the_identity_or_an_error() -> None:
    x = torch.empty(2, 0, device="cuda")
    for op, identity in [("sum", 0), ("prod", 1), ("any", 0), ("all", 1), ("logsumexp", -INF)]:
        assert reduce(op, x, 1).tolist() == [identity] * 2
    assert reduce("mean", x, 1).isnan().all() and reduce("var", x, 1).isnan().all()
    assert reduce("max", x, 0).shape == (0,)
    for op in ("min", "max", "argmin", "argmax"):
        with pytest.raises(Error, match="axis 1 of `x` is empty"):
            reduce(op, x, 1)


def test_an_operator_of_ones_own_on_a_reversed_cupy_array() -> None:
    x = cupy.arange(-5_000, 4_000, dtype="float32").reshape(3, -1)[:, ::-1]
    assert largest_magnitude(x, 1).tolist() == [5_000, 2_000, 3_999]


@pytest.mark.pooled
def test_a_graph_replays_both_launches() -> None:
    x, graph = torch.ones(3_000_000, device="cuda"), torch.cuda.CUDAGraph()
    reduce("sum", x)
    with torch.cuda.graph(graph):
        total = reduce("sum", x)
    x.fill_(2)
    graph.replay()
    assert total.item() == 6_000_000
