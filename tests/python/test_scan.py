"""The scan family, against PyTorch and NumPy."""

import random
from functools import partial
from typing import Any

import cupy
import numpy as np
import pytest
import torch
from held_gpu import assert_finish_while_held
from layouts import random_shape, restrided
from scanning import Error, fill_forward, scan

NAN, INF = float("nan"), float("inf")
PEERS = {
    "sum": torch.cumsum,
    "prod": torch.cumprod,
    "min": lambda x, axis: torch.cummin(x, axis).values,
    "max": lambda x, axis: torch.cummax(x, axis).values,
    "logsumexp": torch.logcumsumexp,
}
EXACT = [torch.uint8, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def identity(op: str, dtype: Any) -> float:
    if dtype.is_floating_point:
        return {"sum": 0, "prod": 1, "min": INF}.get(op, -INF)
    limits = torch.iinfo(dtype)
    return {"sum": 0, "prod": 1, "min": limits.max, "max": limits.min}[op]


def random_input(op: str, dtype: Any, shape: list[int]) -> Any:
    if not dtype.is_floating_point:
        return (torch.randint(-(2**31), 2**31, shape) | (op == "prod")).to(dtype)
    noise = torch.randn(shape, dtype=torch.float64)
    # Factors so near 1 keep a product in range; in 16 bits they round to 1 or -1.
    return ((1 + noise / 2**14) * noise.sign() if op == "prod" else noise).to(dtype)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        *[(op, dtype) for op in ("sum", "prod", "min", "max") for dtype in EXACT + FLOATS],
        *[("logsumexp", dtype) for dtype in FLOATS[2:]],
    ],
    ids=str,
)
def test_random_layouts(op: str, dtype: Any) -> None:
    rng = random.Random(f"{op} {dtype}")
    torch.manual_seed(rng.randrange(2**31))
    for _ in range(12):
        shape = random_shape(rng, 300_000)
        axis = rng.randrange(-len(shape), len(shape))
        exclusive, reverse = rng.random() < 0.5, rng.random() < 0.5
        values = random_input(op, dtype, shape)
        x = restrided(rng, values.cuda())
        out = x if rng.random() < 0.3 else restrided(rng, torch.zeros_like(x))
        _, total = scan(op, x, axis, exclusive=exclusive, reverse=reverse, out=out, total=True)

        wide = values.to(torch.float64 if dtype.is_floating_point else torch.int64)
        wide = wide.flip(axis) if reverse else wide
        start = torch.full_like(wide.narrow(axis, 0, 1), identity(op, dtype))
        running = torch.cat([start, PEERS[op](wide, axis)], axis)
        expected = running.narrow(axis, 0 if exclusive else 1, shape[axis])
        got = torch.cat([out.flip(axis) if reverse else out, total.unsqueeze(axis)], axis).cpu()
        expected = torch.cat([expected, running.narrow(axis, -1, 1)], axis)
        where = f"{shape} axis {axis}, strides {x.stride()} and {out.stride()}"
        if op in ("min", "max") or not dtype.is_floating_point:
            assert torch.equal(got, expected.to(dtype)), where
            continue
        # A product keeps the error of every factor; a sum only those along one path of the tree.
        roundings = shape[axis] / 2 + 1 if op == "prod" else 64
        working = torch.finfo(dtype if dtype == torch.float64 else torch.float32).eps
        largest = running.nan_to_num(neginf=0).abs().max().item() + 1
        if dtype == torch.float64:
            roundings += shape[axis] ** 0.5  # the peer's own
        atol, rtol = roundings * working * largest, torch.finfo(dtype).eps
        np.testing.assert_allclose(got.double(), expected, rtol=rtol, atol=atol, err_msg=where)


@pytest.mark.parametrize("dtype", ["bool", "int32"])
@pytest.mark.parametrize("op", ["and", "or", "xor"])
def test_bitwise_on_a_reversed_cupy_view(op: str, dtype: str) -> None:
    rng = np.random.default_rng(0)
    rare = np.where(rng.random((3, 40_000)) < 1e-4, 1 << rng.integers(0, 31, (3, 40_000)), 0)
    values = ~rare.astype(dtype) if op == "and" else rare.astype(dtype)
    got = scan(op, cupy.asarray(values)[:, ::-1], 1).get()
    np.testing.assert_array_equal(
        got, getattr(np, f"bitwise_{op}").accumulate(values[:, ::-1], 1, dtype)
    )


def test_wider_outputs() -> None:
    mask = torch.rand(5, 70_001, device="cuda") < 0.5
    assert torch.equal(scan("sum", mask), mask.cumsum(1))
    large = torch.full((3, 20_000), -(2**31), dtype=torch.int32, device="cuda")
    assert torch.equal(scan("sum", large, dtype="i64"), large.cumsum(1))
    ones = torch.ones(100_000, dtype=torch.float16, device="cuda")
    assert scan("sum", ones, dtype=torch.float32)[-1].item() == 100_000
    with pytest.raises(Error, match="out=f64") as refusal:
        scan("sum", ones, dtype=torch.float64)
    assert refusal.value.status == Error.NOT_BUILT


def test_complex_numbers() -> None:
    x = torch.view_as_complex(torch.randint(-9, 10, (9000, 7, 2), device="cuda").float())
    assert torch.equal(scan("sum", x, 0), x.cumsum(0))


def test_an_own_operator_keeps_its_operands_in_order() -> None:
    x = torch.arange(1, 400_001, dtype=torch.int32, device="cuda")
    x *= torch.rand(x.shape, device="cuda") < 1e-4
    assert torch.equal(fill_forward(x), x.cummax(0).values)
    assert torch.equal(fill_forward(x.flip(0), reverse=True), x.cummax(0).values.flip(0))


@pytest.mark.parametrize(
    ("shape", "axis"), [((0,), 0), ((0, 5), 0), ((0, 5), 1), ((5, 0), 0), ((5, 0), 1)]
)
def test_empty_tensors(shape: tuple[int, ...], axis: int) -> None:
    x = torch.empty(shape, device="cuda")
    out, total = scan("prod", x, axis, total=True)
    assert out.shape == shape and torch.equal(total, x.prod(axis))


def test_many_lines_of_one_element() -> None:
    x = torch.randn(65536, 1, device="cuda")
    assert torch.equal(scan("prod", x, 1), x)


def test_f16_accumulates_in_f32() -> None:
    x = torch.full((500_000,), 0.1, dtype=torch.float16, device="cuda")
    torch.testing.assert_close(scan("sum", x).double(), x.double().cumsum(0), rtol=2**-10, atol=0)


def test_a_nan_stays() -> None:
    x = torch.tensor([1, 3, NAN, 5, 4], device="cuda")
    np.testing.assert_array_equal(scan("max", x).cpu(), [1, 3, NAN, NAN, NAN])
    np.testing.assert_array_equal(scan("min", x).cpu(), [1, 1, NAN, NAN, NAN])


def test_logsumexp_of_infinities() -> None:
    x = torch.tensor([-INF, -INF, 1000, 1000, INF, INF], device="cuda")
    torch.testing.assert_close(scan("logsumexp", x), x.logcumsumexp(0))


@pytest.mark.parametrize(
    ("op", "dtype", "first"),
    [
        ("max", torch.float16, -INF),
        ("min", torch.float32, INF),
        ("max", torch.int32, -(2**31)),
        ("min", torch.int64, 2**63 - 1),
        ("prod", torch.int32, 1),
    ],
)
def test_an_exclusive_scan_starts_from_the_identity(op: str, dtype: Any, first: float) -> None:
    x = torch.tensor([7, 2], dtype=dtype, device="cuda")
    assert scan(op, x, exclusive=True).tolist() == [first, 7]


@pytest.mark.parametrize("length", [250_000, pytest.param(1 << 26, marks=pytest.mark.huge)])
def test_deterministic(length: int) -> None:
    x = torch.full((length + 1,), 0.1, device="cuda")
    first = scan("sum", x[:-1], deterministic=True)
    assert all(
        torch.equal(scan("sum", x[at:][:length], deterministic=True), first) for at in (0, 1) * 5
    )


@pytest.mark.huge
def test_over_2_to_the_30_elements() -> None:
    x = torch.ones(2**30 + 2, dtype=torch.int32, device="cuda")
    scan("sum", x[:-1], out=x[:-1])
    assert torch.equal(x[:-1], torch.arange(1, 2**30 + 2, dtype=torch.int32, device="cuda"))
    assert x[-1].item() == 1


@pytest.mark.huge
@pytest.mark.parametrize("shape", [(3, 1_400_003, 1025), (1, 2**32 + 5, 1), (2, 3, 2**30 - 7)])
def test_over_2_to_the_32_elements(shape: tuple[int, int, int]) -> None:
    x = torch.randint(0, 256, shape, dtype=torch.uint8, device="cuda")
    out = scan("sum", x, 1, dtype=torch.uint8)
    assert torch.equal(out[:, 0], x[:, 0])
    x[:, 1:] += out[:, :-1]
    assert torch.equal(out, x)


def test_bad_calls_write_nothing() -> None:
    x, out = torch.ones(4, 6, device="cuda"), torch.zeros(4, 6, device="cuda")
    for status, words, options in [
        (Error.INVALID_ARGUMENT, "`axis` is 2", {"axis": 2}),
        (Error.INVALID_SHAPE, r"`out` has shape \[6, 4\]", {"out": out.T}),
        (Error.INVALID_SHAPE, r"`total` has shape \[6\]", {"total": x[0].clone()}),
        (Error.INVALID_ARGUMENT, "`out` overlaps `total`", {"total": out[:, 0]}),
        (Error.INVALID_DTYPE, "`dtype` is float64", {"dtype": torch.float64}),
    ]:
        with pytest.raises(Error, match=words) as refusal:
            scan("sum", x, **{"out": out, **options})
        assert refusal.value.status == status and not out.any()


@pytest.mark.huge
def test_scans_finish_while_another_kernel_holds_most_of_the_gpu() -> None:
    inputs = [torch.randn(count, device="cuda") for count in (9_000, 30_000, 1 << 22)]
    assert_finish_while_held([partial(scan, "sum", x, 0) for x in inputs])
